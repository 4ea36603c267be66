import type { Site } from "./site.ts";
import { intactStamps } from "./stamps.ts";
import type { SubmoduleMove } from "./submodules.ts";
import { listInSubmodules } from "./submodules.ts";
import { readInventory } from "./untracked.ts";
import type { Differences } from "./worktree.ts";

/** A workspace's changes, sorted by what a snapshot does with them. */
export interface Survey {
  written: string[];
  deleted: string[];
  /** What no snapshot can hold: changed files inside submodules, nested repositories, and names that are not UTF-8. */
  beyondReach: string[];
  /** Of those, the submodules that were moved and their tracked files that were changed. */
  inSubmodules: string[];
  /** Ignored files that `setup` or `.worktreeinclude` brought, and that have been staged or un-ignored since. */
  leftOut: string[];
}

/** Sorts the differences from the last reset, less what `setup` and `.worktreeinclude` put there. `moves` will land. */
export async function survey(site: Site, differences: Differences, moves: SubmoduleMove[] = []): Promise<Survey> {
  const { files, state } = site;
  const [changedInside, newInside, brought] = await Promise.all([
    listInSubmodules(site, ["--modified"], moves),
    listInSubmodules(site, ["--others", "--exclude-standard"], moves),
    broughtFiles(site, differences.untracked),
  ]);
  const litter = await files.ignored(newInside);

  const { stamps, running } = state.setup;
  const bySetup = new Set((await intactStamps(files.folder, stamps)).map(([path]) => path));
  const earlierWork = running && new Set(running.work);
  const isWork = (path: string): boolean => earlierWork?.has(path) ?? !bySetup.has(path);
  // Git cannot be told a name that is not UTF-8, and a submodule's new commit may exist nowhere else.
  const isSubmodule = (path: string): boolean => Object.hasOwn(state.submodules, path);
  const isBeyondReach = (path: string): boolean => /\/$|\uFFFD/.test(path) || isSubmodule(path);

  const included = new Set(state.included);
  const changed = [
    ...differences.modified.filter((path) => !moves.some((move) => move.path === path)),
    ...differences.untracked.filter((path) => !included.has(path) && !brought.has(path)),
  ].filter(isWork);
  return {
    written: changed.filter((path) => !isBeyondReach(path)),
    deleted: differences.deleted.filter(isWork),
    beyondReach: [
      ...changed.filter(isBeyondReach),
      ...[...changedInside, ...newInside.filter((path) => !litter.has(path))].filter(isWork),
    ],
    inSubmodules: [...changed.filter(isSubmodule), ...changedInside.filter(isWork)],
    leftOut: [...brought].filter(isWork),
  };
}

/** Those of the new files that `setup` or `.worktreeinclude` brought, and that are ignored now or were at the base. */
async function broughtFiles(site: Site, paths: string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const provided = new Set([...site.state.included, ...(await readInventory(site))]);
  // A nested repository ends in a slash here, and not in the inventory.
  const suspects = paths.filter((path) => provided.has(path.replace(/\/$/, "")));
  return (await site.baseRules.ignored(suspects)).union(await site.files.ignored(suspects));
}
