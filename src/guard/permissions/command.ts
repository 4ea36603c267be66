import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { limits } from "../../model/limits.ts";
import type { PermissionRequest } from "../../model/rights.ts";
import { onlyReads, readsFolders } from "../bash/read-only.ts";
import { type Part, readScript, type Script } from "../bash/script.ts";
import type { Arg } from "../bash/words.ts";
import { mightRun, unwrap } from "../bash/wrappers.ts";
import { pathsChanged } from "../bash/writers.ts";
import { isFolder, isWithin, realPath } from "../paths.ts";
import type { FileJudge } from "./files.ts";
import { matchesCommand, namesCommand, ruleForCommand, rulesFor } from "./matching.ts";
import { allowed, combine, denied, deniedByRule, type Policy, type Verdict } from "./policy.ts";

type Request = Extract<PermissionRequest, { kind: "command" }>;

/** A longer argument is no file's name. */
const LONGEST_PATH = 4_096;

/** Judges a shell command. Each of its parts must pass, by its program and by the files that it names. */
export function judgeCommand(request: Request, policy: Policy, files: FileJudge): Verdict {
  const command = request.command.trim();
  if (command.length > limits.textLength) {
    return denied(`The command is longer than ${limits.textLength} characters. Put long text in a file.`);
  }
  const needsNoAsk =
    policy.mode === "bypass" || ((policy.mode === "sandbox" || policy.mayExperiment) && request.confined);
  if (needsNoAsk && policy.deny.length === 0) return allowed;

  const folder = resolve(files.workspace, request.cwd ?? ".");
  const script = readScript(command, folder);
  const forbidden = byDenyRules(command, script, policy, files);
  if (forbidden) return forbidden;
  if (needsNoAsk) {
    if (script.parsed || rulesFor("Bash", policy.deny).length === 0) return allowed;
    return denied("The command cannot be parsed, so the deny rules cannot be applied. Correct it or make it simpler.");
  }
  if (isTrusted(command, [folder], policy, files)) return allowed;

  const text = `Run: ${command}${realPath(folder) === files.workspace ? "" : ` (in ${folder})`}`;
  const verdict = combine(
    script.parts.flatMap((part) => [...byFiles(part, files), byProgram(part, policy, files)]),
    text,
  );
  const rules = commandRules(policy);
  if (verdict.kind === "deny") return verdict;
  if (rules.some((rule) => rule.pattern === null || namesCommand(rule, command))) return allowed;
  const hasUnknownFile = script.parts.some((part) =>
    [...part.reads, ...part.writes].some(({ value }) => value === null),
  );
  const understood = script.parsed && script.clear && !hasUnknownFile;
  // A rule for just `python` in `cat a | python` would allow any other input too, so the ask is for the whole command.
  const hasUnknownInput = script.parts.some(
    (part) => (part.hasInput || part.reads.length > 0) && byProgram(part, policy, files).kind === "ask",
  );
  return understood && !hasUnknownInput ? verdict : { kind: "ask", text, rules: [ruleForCommand(command)] };
}

/** A rule may let a command write, so none counts in read-only mode. */
function commandRules(policy: Policy): ReturnType<typeof rulesFor> {
  return policy.mode === "read-only" ? [] : rulesFor("Bash", policy.allow);
}

/** Whether the command is one that a person chose, such as the check, and runs in the workspace. */
function isTrusted(command: string, folders: readonly string[], policy: Policy, files: FileJudge): boolean {
  const inWorkspace = folders.every((folder) => isWithin(realPath(folder), files.workspace));
  return inWorkspace && policy.trusted.some((trusted) => trusted.trim() === command);
}

/** A command as it was typed, and as the program gets it. */
function spellings(args: readonly Arg[]): [typed: string, received: string] {
  // The names that one pattern matched all have that pattern as their text, and it was typed once.
  const typed = args.filter(({ text }, index) => !text.includes("*") || text !== args[index - 1]?.text);
  return [typed.map(({ text }) => text).join(" "), args.map(({ value, text }) => value ?? text).join(" ")];
}

/** A denial if a `deny` rule matches the command, anything that it might run, or a file that it names. */
function byDenyRules(command: string, script: Script, policy: Policy, files: FileJudge): Verdict | null {
  const rules = rulesFor("Bash", policy.deny);
  const runs = rules.length === 0 ? [] : script.parts.flatMap((part) => [unwrap(part.args), ...mightRun(part.args)]);
  const withoutPath = runs.map((args) =>
    args.map((arg, index) => (index === 0 && arg.value ? { ...arg, value: basename(arg.value) } : arg)),
  );
  const texts = [command, ...[...runs, ...withoutPath].flatMap(spellings)].map((text) =>
    script.hereDocuments.reduce((rest, body) => rest.replace(`\n${body}`, "\n"), text),
  );
  const rule = rules.find((one) => texts.some((text) => matchesCommand(one, text)));
  if (rule) return deniedByRule("This command", rule);

  const verdicts = script.parts.flatMap((part) =>
    part.folders.flatMap((from) => [
      ...pathsRead(part).map((path) => (existsSync(resolve(from, path)) ? files.forbidden("Read", path, from) : null)),
      ...pathsWritten(part).map((path) => files.forbidden("Edit", path, from)),
    ]),
  );
  return verdicts.find(Boolean) ?? null;
}

/** The files that a command names, and the folders that it searches, as far as its text shows. */
export function filesRead(command: string, folder: string): string[] {
  return readScript(command, folder).parts.flatMap((part) => {
    const searches = readsFolders(unwrap(part.args)[0]?.value ?? "");
    const paths = part.folders.flatMap((from) => pathsSearched(part).map((path) => resolve(from, path)));
    return paths.filter((path) => searches || !isFolder(path));
  });
}

function knownValues(args: readonly Arg[]): string[] {
  return args.flatMap(({ value }) => value ?? []);
}

function pathsWritten(part: Part): string[] {
  const paths = [...knownValues(part.writes), ...pathsChanged(knownValues(unwrap(part.args)))];
  return paths.filter((path) => path.length <= LONGEST_PATH);
}

/** Whatever might name a file: any argument, and the value in `--file=NAME` or `-fNAME`. */
function pathsRead(part: Part): string[] {
  const [name, ...args] = unwrap(part.args);
  const named = /^(echo|printf)$/.test(name?.value ?? "") ? [] : knownValues(args);
  const inOptions = named.flatMap((arg) => {
    if (/^-[^-]/.test(arg)) return [2, 3, 4, 5, 6, 7, 8].map((start) => arg.slice(start));
    return arg.includes("=") ? [arg.slice(arg.indexOf("=") + 1)] : [];
  });
  const paths = [...named, ...inOptions, ...knownValues(part.reads)];
  return [...new Set(paths)].filter((path) => path !== "" && path.length <= LONGEST_PATH && path !== "/dev/stdin");
}

function pathsSearched(part: Part): string[] {
  const [name, ...args] = knownValues(unwrap(part.args));
  // With no path, these search the folder that they are in.
  const here = name === "rg" || (/grep$/.test(name ?? "") && args.some((arg) => /^-[^-]*[rd]|^--(rec|dir)/.test(arg)));
  return [...(here ? ["."] : []), ...pathsRead(part)];
}

function byFiles(part: Part, files: FileJudge): Verdict[] {
  const searches = readsFolders(knownValues(unwrap(part.args))[0] ?? "");
  return part.folders.flatMap((from) => [
    ...pathsSearched(part).map((path) => (searches ? files.search : files.read)(path, from)),
    ...knownValues(part.writes).map((path) => files.edit(path, from)),
  ]);
}

function byProgram(part: Part, policy: Policy, files: FileJudge): Verdict {
  const args = unwrap(part.args);
  if (part.assignments.length === 0) {
    // The runner judges `teamwright` as it judges the member's tools.
    if (args.length === 0 || args[0]?.value === "teamwright") return allowed;
    if (part.writes.length === 0 && onlyReads(args)) return allowed;
  }
  const texts = [args, part.args].flatMap(spellings).map((text) => [...part.assignments, text].join(" ").trim());
  const rules = commandRules(policy);
  const passes = (text: string): boolean =>
    isTrusted(text, part.folders, policy, files) || rules.some((rule) => matchesCommand(rule, text));
  const [, , typed = ""] = texts;
  return texts.some(passes) ? allowed : { kind: "ask", text: typed, rules: [ruleForCommand(typed)] };
}
