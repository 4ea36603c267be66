import { homedir } from "node:os";
import { relative, resolve } from "node:path";
import { programs } from "../agents/programs/index.ts";
import { keyPaths } from "./keys.ts";
import { pathMatcher, ruleForPath, rulesFor } from "./matching.ts";
import { isWithin, processFolder, realPath } from "./paths.ts";
import { allowed, denied, deniedByRule, type Policy, type Verdict } from "./policy.ts";

/** Judges paths by where they really lead. `from` is the folder that a relative one starts at. */
export interface FileJudge {
  workspace: string;
  /** By the deny rules alone. */
  forbidden(tool: "Read" | "Edit", path: string, from: string): Verdict | null;
  read(path: string, from: string): Verdict;
  /** Reading everything below a folder. */
  search(path: string, from: string): Verdict;
  edit(path: string, from: string): Verdict;
}

const codeSettings = [".git", ...programs.flatMap((program) => program.codeSettings)];

/** Whether git or an agent program would run what this file names, with no guard in between. */
function runsCode(path: string): boolean {
  return codeSettings.some((name) => `/${path.toLowerCase()}/`.includes(`/${name}/`));
}

export function judgeFiles(policy: Policy): FileJudge {
  const real = (paths: string[]): string[] => paths.map((path) => realPath(path));
  const workspace = realPath(policy.workspace);
  const writable = [workspace, ...real(policy.writable)];
  const open = [...writable, ...real(policy.readable)];
  const keys = real(keyPaths(homedir(), process.env));
  const closed = [...keys, ...real(policy.hidden)];
  const denying = (tool: string): { text: string; matches(path: string): boolean }[] =>
    rulesFor(tool, policy.deny).map((rule) => ({ text: rule.text, matches: pathMatcher(rule, workspace) }));
  const denyRules = { Read: denying("Read"), Edit: denying("Edit") };

  /** The innermost folder decides: a workspace inside a hidden folder is open, and keys inside a workspace are not. */
  function secret(path: string, typed: string): Verdict | null {
    const cover = closed.find(
      (folder) => isWithin(path, folder) && !open.some((one) => isWithin(path, one) && isWithin(one, folder)),
    );
    if (cover === undefined && !processFolder.test(path)) return null;
    const why = cover === undefined || keys.includes(cover) ? "may hold the user's keys" : "is in a private folder";
    return denied(`${typed} ${why}, and is closed to agents. Keep to the workspace, ${policy.workspace}.`);
  }

  function forbidden(tool: "Read" | "Edit", path: string, from: string): Verdict | null {
    const rule = denyRules[tool].find(({ matches }) => matches(resolve(from, path)) || matches(realPath(path, from)));
    return rule ? deniedByRule(`${tool === "Read" ? "Reading" : "Editing"} ${path}`, rule) : null;
  }

  function byRule(tool: "Read" | "Edit", path: string): Verdict {
    if (rulesFor(tool, policy.allow).some((rule) => pathMatcher(rule, workspace)(path))) return allowed;
    return { kind: "ask", text: `${tool} ${path}`, rules: [ruleForPath(tool, path, workspace)] };
  }

  function read(path: string, from: string): Verdict {
    const byDenyRule = forbidden("Read", path, from);
    return byDenyRule ?? (policy.mode === "bypass" ? null : secret(realPath(path, from), path)) ?? allowed;
  }

  function search(path: string, from: string): Verdict {
    const verdict = read(path, from);
    if (verdict.kind === "deny" || policy.mode === "bypass") return verdict;
    const folder = realPath(path, from);
    if (![...closed, "/proc"].some((one) => isWithin(one, folder) && !open.includes(one))) return allowed;
    return denied(
      `${path} holds the user's keys or a private folder, so it cannot be searched. Name a folder below it.`,
    );
  }

  function edit(path: string, from: string): Verdict {
    const byDenyRule = forbidden("Edit", path, from);
    if (byDenyRule || policy.mode === "bypass") return byDenyRule ?? allowed;
    if (policy.mode === "read-only") return denied(`${path} cannot be edited in read-only mode.`);
    const target = realPath(path, from);
    const ordinary = writable.some((folder) => isWithin(target, folder) && !runsCode(relative(folder, target)));
    const onlyReadable =
      !writable.some((folder) => isWithin(target, folder)) && closed.some((one) => isWithin(target, one));
    const refusal = secret(target, path) ?? (onlyReadable ? denied(`${path} may be read, but not edited.`) : null);
    return refusal ?? (ordinary ? allowed : byRule("Edit", target));
  }

  return { workspace, forbidden, read, search, edit };
}
