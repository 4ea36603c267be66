import { mkdir, readdir, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readPlain, removeAll } from "../files.ts";
import type { Repository } from "../repository.ts";
import { cloneTemplate, renewedTemplate, writeClone } from "./clone.ts";
import { copyIncluded, includedFiles, removeChangedCopies } from "./included.ts";
import { undoChangedData } from "./setup.ts";
import type { Place, Site } from "./site.ts";
import { intactStamps } from "./stamps.ts";
import type { Target, WorkspaceState } from "./state.ts";
import { movedHeads } from "./submodule-moves.ts";
import { fillSubmodules, submodulesIn } from "./submodules.ts";
import { survey } from "./survey.ts";

export interface Carried {
  /** A commit whose changes are merged into the files. */
  carry?: string | undefined;
  /** `carry` is the head of a branch, and brings along all that the branch has gained. */
  isBranch?: boolean;
}

/** Works out what a reset must put in the folder, before anything there is touched. */
export async function aim(
  repository: Repository,
  commit: string,
  { carry, isBranch }: Carried,
): Promise<Target & { conflicts: string[] }> {
  const tree = await repository.treeOf(commit);
  const merged = carry ? await (isBranch ? repository.merge(commit, carry) : repository.apply(commit, carry)) : null;
  const indexTree = merged?.tree ?? tree;
  const submodules = await submodulesIn(repository, indexTree);
  const attributes = await repository.checkoutFile(indexTree, ".gitattributes");
  return { start: { commit, tree }, indexTree, submodules, attributes, conflicts: merged?.conflicts ?? [] };
}

/**
 * Moves a used folder to the target, and rewrites only the files that differ. The index of `old.files` becomes the
 * workspace's own. Returns null if the folder must be made anew.
 */
export async function reuseFolder(old: Site, target: Target): Promise<WorkspaceState | null> {
  const { repository, atReset: files } = old;
  if (old.state.setup.running || old.state.attributes !== target.attributes) return null;
  if (!isDeepStrictEqual(old.state.submodules, target.submodules) || (await movedHeads(old)).size > 0) return null;
  const [template, listed] = await Promise.all([
    renewedTemplate(repository, old.state.template),
    includedFiles(repository),
  ]);
  if (!template) return null;
  await old.files.checkOut(target.indexTree);
  const stamps = await intactStamps(files.folder, old.state.setup.stamps);
  // The checkout has undone what setup did to tracked files.
  const key = stamps.length < old.state.setup.stamps.length ? null : old.state.setup.key;
  const state: WorkspaceState = {
    ...old.state,
    ...target,
    template,
    included: [...new Set([...old.state.included, ...listed])],
    setup: { ...old.state.setup, key, stamps },
    saved: { tree: target.indexTree, commit: null },
    queried: undefined,
  };
  const site = { ...old, state };

  // What only the last task's rules ignored would now pass for the next task's work.
  const untracked = await old.files.untracked();
  const { written, beyondReach } = await survey(site, { modified: [], deleted: [], untracked });
  if (beyondReach.length > 0) return null;
  try {
    for (const path of written) await rm(join(files.folder, path), { force: true });
    // What one check wrote to a file such as `dev.db` must not decide the next.
    if (state.disposable) {
      state.setup = await undoChangedData(site);
      await removeChangedCopies(site);
    }
  } catch {
    // A folder that was made read-only, for one.
    return null;
  }

  await rename(old.files.index, files.index);
  await writeClone({ ...old, files }, template, target);
  await copyIncluded(repository, files.folder, state.included);
  return { ...state, workBegan: await timeOfClone(files.folder) };
}

/** Makes the folder from nothing, whatever an earlier try left. */
export async function makeFolder(place: Place, target: Target): Promise<WorkspaceState> {
  const { repository, files } = place;
  const stateFolder = dirname(files.index);
  const leftovers = (await readdir(stateFolder)).filter((name) => /^(index|setup|state\.json\.)/.test(name));
  for (const name of leftovers) await removeAll(join(stateFolder, name));
  await removeAll(files.folder);
  await mkdir(files.folder, { recursive: true });

  const [template, included] = await Promise.all([cloneTemplate(repository), includedFiles(repository)]);
  await files.checkOut(target.indexTree);
  await writeClone(place, template, target);
  const submoduleUrls = Object.keys(target.submodules).length > 0 ? await fillSubmodules(place) : {};
  // The configuration names the submodules now, so that `git submodule update --init` has nothing to write there.
  template.config = (await readPlain(join(files.folder, ".git", "config"))) ?? "";
  await copyIncluded(repository, files.folder, included);
  return {
    ...target,
    saved: { tree: target.indexTree, commit: null },
    template,
    filled: Object.keys(submoduleUrls),
    submoduleUrls,
    included,
    setup: { key: null, roots: [], stamps: [] },
    workBegan: await timeOfClone(files.folder),
    disposable: false,
  };
}

/** Files are dated by a clock that lags ours, so their times can only be compared with that of another file. */
async function timeOfClone(folder: string): Promise<number> {
  return (await stat(join(folder, ".git", "HEAD"))).ctimeMs;
}
