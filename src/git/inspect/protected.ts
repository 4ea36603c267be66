import { posix } from "node:path";
import picomatch from "picomatch";
import type { Settings } from "../../model/settings.ts";
import { foldersAbove } from "../files.ts";
import type { Repository } from "../repository.ts";
import { checkDefinition } from "./check-definition.ts";

// The changes that wait for a person's review, because they could make a check pass or give an agent more rights.

/** What decides how agents run and what they may do. */
const ownFiles = [
  "teamwright.{yaml,yml}",
  ".teamwright",
  ".claude/settings*.json",
  ".claude/agents",
  ".mcp.json",
  ".worktreeinclude",
];

interface Protection {
  /** The lines of the checks. */
  commands: string[];
  /** The patterns of the setting `protect`. */
  protect: string[];
  /** The scripts of the hooks. */
  files: string[];
  /** A task's own check, if the user wrote it. */
  taskCheck?: string | null;
  /** The commands of the user's criteria. */
  criteria?: string[];
}

export function protectionOf({ check, quickCheck, protect, hooks }: Settings): Protection {
  return { commands: [check, quickCheck].filter((line) => line !== null), protect, files: Object.keys(hooks.files) };
}

/** The changed files that a person must review. */
export async function protectedChanges(
  repository: Repository,
  from: string,
  to: string,
  { commands, protect, files, taskCheck, criteria = [] }: Protection,
): Promise<string[]> {
  const changes = await repository.changedFiles(from, to);
  const changed = changes.map(({ path }) => path);
  const scriptsOf = (commands: string[]): Promise<string[]> =>
    checkDefinition(repository, { from, to, commands, changed });

  const filters = await filterChanges(repository, from, to, changed);
  // Letter case is ignored, as the file systems of macOS ignore it.
  const named = [...files, ...filters, ...(await scriptsOf(commands))].map((path) =>
    posix.normalize(path).toLowerCase(),
  );
  // A link in a folder's place would replace all that is below it.
  const exact = new Set([".claude", ...named, ...named.flatMap(foldersAbove)]);
  const globs = [...ownFiles, ...protect.map((glob) => glob.replace(/^\.?\/|\/$/g, "")).filter(Boolean)];
  const matches = picomatch(globs, { dot: true, nocase: true });
  const isAlwaysProtected = (path: string): boolean =>
    exact.has(path.toLowerCase()) || [path, ...foldersAbove(path)].some((part) => matches(part));

  // A task's check or a criterion often runs the very program that is to be written, so their new files are not protected.
  // Nor is a criterion's program if it is among the sources, or if another command examines its output.
  const scripts = [
    ...(await scriptsOf(taskCheck ? [taskCheck] : [])),
    ...(await scriptsOf(criteria)).filter((path) => /\.(ba|z)?sh$/.test(path)),
    ...(await scriptsOf(criteria.map(decidingCommands))).filter((path) => !/(^|\/)(src|lib|app|bin)\//.test(path)),
  ];
  const protectedIfOld = new Set(scripts.map((path) => path.toLowerCase()));
  return changes
    .filter(
      ({ path, status }) => isAlwaysProtected(path) || (status !== "added" && protectedIfOld.has(path.toLowerCase())),
    )
    .map(({ path }) => path);
}

/** A line without the commands whose output is piped or substituted into another. */
function decidingCommands(line: string): string {
  const pipelines = line.replace(/\$\([^()]*\)/g, "").split(/&&|\|\||[;\n]/);
  return pipelines.map((pipeline) => pipeline.split("|").at(-1)).join("; ");
}

/**
 * The `.gitattributes` files that change which files go through a filter, in a project that has one. A filter such as
 * git-crypt's encrypts, so without its line a secret lands in plain text. An added line can override it too.
 */
async function filterChanges(repository: Repository, from: string, to: string, changed: string[]): Promise<string[]> {
  const paths = changed.filter((path) => posix.basename(path).toLowerCase() === ".gitattributes");
  const search = ["grep", "--quiet", "--text", "-e", "filter=", from, "--", ":(glob)**/.gitattributes"];
  if (paths.length === 0 || (await repository.git.answer(search)) === null) return [];
  const linesOf = async (commit: string, path: string): Promise<string[][]> =>
    ((await repository.read(commit, path)) ?? "").split("\n").map((line) => line.trim().split(/\s+/));
  const names = new Set(["filter"]);
  const setsFilter = ([pattern = "", ...attributes]: string[]): boolean =>
    !pattern.startsWith("#") && attributes.some((attribute) => names.has(attribute.replace(/^[-!]|=.*/g, "")));
  // A macro, such as `[attr]secret filter=crypt`, sets the filter wherever it is named.
  for (const line of await linesOf(from, ".gitattributes"))
    if (line[0]?.startsWith("[attr]") && setsFilter(line)) names.add(line[0].slice("[attr]".length));
  const found: string[] = [];
  for (const path of paths) {
    const [before, after] = [await linesOf(from, path), await linesOf(to, path)];
    if (before.filter(setsFilter).join("\n") !== after.filter(setsFilter).join("\n")) found.push(path);
  }
  return found;
}
