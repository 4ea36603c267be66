import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { relative, resolve } from "node:path";
import { programs } from "../../agents/programs/index.ts";
import { entriesBelow, isWithin, processFolder, realPath } from "../paths.ts";
import { keyPaths, loginFiles } from "../secrets/keys.ts";
import { isEnvFile } from "../secrets/settings-files.ts";
import { allowsPath, pathDenier, ruleForEdit, rulesFor } from "./matching.ts";
import { allowed, denied, deniedByRule, type Policy, type Verdict } from "./policy.ts";
import type { Rule } from "./rules.ts";

/** Judges paths by where they really lead. `from` is the folder that a relative one starts at. */
export interface FileJudge {
  workspace: string;
  /** A denial if a `deny` rule names the path. */
  forbidden(tool: "Read" | "Edit", path: string, from: string): Verdict | null;
  /** A denial if a `deny` rule names a file below this folder, whose path starts at the workspace. */
  forbiddenBelow(path: string): Verdict | null;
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
  const keys = real([...keyPaths(homedir(), process.env), ...loginFiles(homedir(), process.env)]);
  const closed = [...keys, ...real(policy.hidden)];
  // A rule about the project's files also covers the user's own copies of them.
  const roots = [...new Set([workspace, realPath(policy.checkout ?? workspace)])];
  const deniers = (tool: string): ReturnType<typeof pathDenier>[] =>
    roots.map((root) => pathDenier(tool, policy.deny, root));
  const [readDeniers, editDeniers] = [deniers("Read"), deniers("Edit")];

  /**
   * A denial if the path is closed to agents. The innermost folder decides: a workspace inside a hidden folder is open,
   * and keys inside a workspace are not.
   */
  function closedPath(path: string, typed: string): Verdict | null {
    const cover = closed.find(
      (folder) => isWithin(path, folder) && !open.some((one) => isWithin(path, one) && isWithin(one, folder)),
    );
    // The secrets of another project are not known, and so could not be masked.
    const isForeignEnv = isEnvFile(path) && existsSync(path) && !open.some((one) => isWithin(path, one));
    if (cover === undefined && !isForeignEnv && !processFolder.test(path)) return null;
    const why = cover === undefined || keys.includes(cover) ? "may hold the user's keys" : "is in a private folder";
    return denied(`${typed} ${why}, and is closed to agents. Keep to the workspace, ${policy.workspace}.`);
  }

  function forbidden(tool: "Read" | "Edit", path: string, from: string): Verdict | null {
    const readings = [resolve(from, path), realPath(path, from)];
    const find = (list: typeof readDeniers): Rule[] =>
      list.flatMap((denier) => readings.flatMap((one) => denier(one) ?? []));
    // A path that may not be read may not be edited either. A bare `Read` only takes the reading tools away.
    const [rule] =
      tool === "Read"
        ? find(readDeniers)
        : [...find(editDeniers), ...find(readDeniers).filter(({ pattern }) => pattern)];
    return rule ? deniedByRule(`${tool === "Read" ? "Reading" : "Editing"} ${path}`, rule) : null;
  }

  function forbiddenBelow(path: string): Verdict | null {
    if (rulesFor("Read", policy.deny).length === 0) return null;
    for (const entry of entriesBelow(realPath(path, workspace))) {
      const rule = readDeniers.map((denier) => denier(entry)).find(Boolean);
      if (rule) return deniedByRule(`Searching ${path}, which holds ${entry},`, rule);
    }
    return null;
  }

  function read(path: string, from: string): Verdict {
    const byDenyRule = forbidden("Read", path, from);
    return byDenyRule ?? (policy.mode === "bypass" ? null : closedPath(realPath(path, from), path)) ?? allowed;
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
    const target = realPath(path, from);
    if (policy.mode === "read-only") {
      const isExperiment =
        policy.mayExperiment && isWithin(target, workspace) && !runsCode(relative(workspace, target));
      return isExperiment
        ? (closedPath(target, path) ?? allowed)
        : denied(`${path} cannot be edited in read-only mode.`);
    }
    const ordinary = writable.some((folder) => isWithin(target, folder) && !runsCode(relative(folder, target)));
    const onlyReadable =
      !writable.some((folder) => isWithin(target, folder)) && closed.some((one) => isWithin(target, one));
    const refusal = closedPath(target, path) ?? (onlyReadable ? denied(`${path} may be read, but not edited.`) : null);
    if (refusal) return refusal;
    if (ordinary || rulesFor("Edit", policy.allow).some((rule) => allowsPath(rule, target, workspace))) return allowed;
    return { kind: "ask", text: `Edit ${target}`, rules: [ruleForEdit(target, workspace)] };
  }

  return { workspace, forbidden, forbiddenBelow, read, search, edit };
}
