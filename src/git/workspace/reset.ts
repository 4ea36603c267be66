import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { entryAt, readPlain, removeAll } from "../files.ts";
import { type ChangedFile, parseRawDiff } from "../repository.ts";
import { cloneTemplate, renewedTemplate, writeClone } from "./clone.ts";
import { copyIncluded, includedFiles, removeChangedCopies } from "./included.ts";
import { undoChangedData } from "./setup.ts";
import { intactStamps, type ReadyWorkspace, type Target, type WorkspaceParts, type WorkspaceState } from "./state.ts";
import { fillSubmodules, movedHeads } from "./submodules.ts";
import { findWork } from "./work.ts";
import { SUBMODULE } from "./worktree.ts";

// The two ways to put a folder at a commit. The caller has saved the folder's work by now.

/**
 * Moves a used folder to the target, and rewrites only the files that differ. The index of `old.files` becomes the
 * workspace's own. Returns null if the folder must be made anew.
 */
export async function reuseFolder(old: ReadyWorkspace, target: Target): Promise<WorkspaceState | null> {
  const { repository, atReset: files } = old;
  const [changes, template, listed, moved] = await Promise.all([
    changesOnTheWay(old, target),
    renewedTemplate(repository, old.state.template),
    includedFiles(repository),
    movedHeads(old),
  ]);
  // A checkout neither converts unchanged files under new attributes nor fills a submodule.
  const needsNewFolder = ({ path, mode, oldMode }: ChangedFile): boolean =>
    /^\.git(attributes|modules)$/.test(path) || mode === SUBMODULE || oldMode === SUBMODULE;
  if (old.state.setup.running || !template || moved.size > 0 || changes.some(needsNewFolder)) return null;

  await old.files.checkOut(target.indexTree);
  const stamps = await intactStamps(files.folder, old.state.setup.stamps);
  // The checkout has undone what setup did to tracked files.
  const undidSetup = stamps.length < old.state.setup.stamps.length;
  const state: WorkspaceState = {
    ...old.state,
    ...target,
    template,
    included: [...new Set([...old.state.included, ...listed])],
    setup: { ...old.state.setup, key: undidSetup ? null : old.state.setup.key, stamps },
    saved: { tree: target.indexTree, commit: null },
    queried: undefined,
  };
  // The checkout has removed the last task's new files. But what only its ignore rules hid would now pass for the next
  // task's work, and what a check wrote was never recorded in the index.
  const mayHaveLeftovers =
    state.disposable || undidSetup || changes.some(({ path }) => basename(path) === ".gitignore");
  try {
    if (mayHaveLeftovers && !(await removeLeftovers({ ...old, state }))) return null;
    // What one check wrote to a file such as `dev.db` must not decide the next.
    if (state.disposable) {
      state.setup = await undoChangedData({ ...old, state });
      await removeChangedCopies({ ...old, state });
    }
  } catch {
    // Something cannot be removed, such as a file in a folder that was made read-only.
    return null;
  }

  await rename(old.files.index, files.index);
  const workBegan = await writeClone({ ...old, files }, template, target);
  await copyIncluded(repository, files.folder, state.included);
  return { ...state, workBegan };
}

/** How the target differs from the tree of the last reset, and from the files as they are now. */
async function changesOnTheWay(old: ReadyWorkspace, { indexTree }: Target): Promise<ChangedFile[]> {
  const trees = [...new Set([old.state.indexTree, old.filesTree])].filter((tree) => tree !== indexTree);
  if (trees.length === 0) return [];
  const input = trees.map((tree) => `${tree} ${indexTree}\n`).join("");
  const diff = ["diff-tree", "--stdin", "-r", "-z", "--ignore-submodules=none"];
  return parseRawDiff(await old.repository.git.text(diff, { input }));
}

/** Removes the untracked files that a snapshot would take for work. False if something else is there, such as a repository. */
async function removeLeftovers(workspace: ReadyWorkspace): Promise<boolean> {
  const untracked = await workspace.files.untracked();
  const { written, uncapturable } = await findWork(workspace, { modified: [], deleted: [], untracked });
  for (const path of written) await rm(join(workspace.files.folder, path), { force: true });
  return uncapturable.length === 0;
}

/** Makes the folder from nothing, whatever an earlier try left. */
export async function makeFolder(parts: WorkspaceParts, target: Target): Promise<WorkspaceState> {
  const { repository, files } = parts;
  const stateFolder = dirname(files.index);
  const leftovers = (await readdir(stateFolder)).filter((name) => /^(index|setup|state\.json\.)/.test(name));
  for (const name of leftovers) await removeAll(join(stateFolder, name));
  await removeAll(files.folder);
  await mkdir(files.folder, { recursive: true });

  const [template, included] = await Promise.all([cloneTemplate(repository), includedFiles(repository)]);
  await files.checkOut(target.indexTree);
  const workBegan = await writeClone(parts, template, target);
  const entries = (await entryAt(join(files.folder, ".gitmodules"))) ? [...(await files.entries())] : [];
  const submodules = entries.filter(([, { mode }]) => mode === SUBMODULE).map(([path, { id }]) => [path, id]);
  const submoduleUrls = submodules.length > 0 ? await fillSubmodules(parts) : {};
  // The configuration names the submodules now, so that `git submodule update --init` has nothing to write there.
  template.config = (await readPlain(join(files.folder, ".git", "config"))) ?? "";
  await copyIncluded(repository, files.folder, included);
  return {
    ...target,
    saved: { tree: target.indexTree, commit: null },
    template,
    submodules: Object.fromEntries(submodules),
    filled: Object.keys(submoduleUrls),
    submoduleUrls,
    included,
    setup: { key: null, roots: [], stamps: [] },
    workBegan,
    disposable: false,
  };
}
