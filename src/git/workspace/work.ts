import { providedPaths, type ReadyWorkspace, untouchedSinceSetup } from "./state.ts";
import { listInSubmodules, type SubmoduleMove } from "./submodules.ts";
import { type Differences, ignoreRulesOf } from "./worktree.ts";

/** A task's changes to a workspace, sorted by what a snapshot does with them. */
export interface FoundWork {
  written: string[];
  deleted: string[];
  /** What no snapshot can hold: changed files inside submodules, nested repositories, and names that are not UTF-8. */
  uncapturable: string[];
  /** Of those, the submodules that were moved and their tracked files that were changed. */
  inSubmodules: string[];
  /** Ignored files that `setup` or `.worktreeinclude` brought, and that have been staged or un-ignored since. */
  leftOut: string[];
}

/**
 * Tells a task's work from what `setup` and `.worktreeinclude` put there, among the differences from the last reset.
 * `moves` are the submodules' moves that will land.
 */
export async function findWork(
  workspace: ReadyWorkspace,
  differences: Differences,
  moves: SubmoduleMove[] = [],
): Promise<FoundWork> {
  const { files, state } = workspace;
  const [changedInside, newInside, neverCommitted, bySetup] = await Promise.all([
    listInSubmodules(workspace, ["--modified"], moves),
    listInSubmodules(workspace, ["--others", "--exclude-standard"], moves),
    providedAndIgnored(workspace, differences.untracked),
    untouchedSinceSetup(workspace),
  ]);
  const ignoredInside = await files.ignored(newInside);

  // If setup was killed, all that has changed since it began is taken to be setup's.
  const workBeforeSetup = state.setup.running && new Set(state.setup.running.work);
  const isWork = (path: string): boolean => workBeforeSetup?.has(path) ?? !bySetup.has(path);
  const isSubmodule = (path: string): boolean => Object.hasOwn(state.submodules, path);
  // Git cannot be told a name that is not UTF-8, and a submodule's new commit may exist nowhere else.
  const isUncapturable = (path: string): boolean => /\/$|\uFFFD/.test(path) || isSubmodule(path);

  const included = new Set(state.included);
  const changed = [
    ...differences.modified.filter((path) => !moves.some((move) => move.path === path)),
    ...differences.untracked.filter((path) => !included.has(path) && !neverCommitted.has(path)),
  ].filter(isWork);
  return {
    written: changed.filter((path) => !isUncapturable(path)),
    deleted: differences.deleted.filter(isWork),
    uncapturable: [
      ...changed.filter(isUncapturable),
      ...[...changedInside, ...newInside.filter((path) => !ignoredInside.has(path))].filter(isWork),
    ],
    inSubmodules: [...changed.filter(isSubmodule), ...changedInside.filter(isWork)],
    leftOut: [...neverCommitted].filter(isWork),
  };
}

/** Those of the new files that `setup` or `.worktreeinclude` brought, and that are ignored now or were at the team's base. */
async function providedAndIgnored(workspace: ReadyWorkspace, paths: string[]): Promise<Set<string>> {
  const { repository, base, sharedFolder, files } = workspace;
  const provided = paths.length > 0 ? await providedPaths(workspace) : new Set();
  // Git ends the name of a nested repository in a slash.
  const suspects = paths.filter((path) => provided.has(path.replace(/\/$/, "")));
  if (suspects.length === 0) return new Set();
  const baseRules = await ignoreRulesOf(repository, base, sharedFolder);
  return (await baseRules.ignored(suspects)).union(await files.ignored(suspects));
}
