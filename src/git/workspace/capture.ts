import { basename, join } from "node:path";
import { entryAt, entryWithin } from "../files.ts";
import { parseRawDiff } from "../repository.ts";
import { isOwnClone, workInClone } from "./clone.ts";
import { type ReadyWorkspace, untouchedSinceSetup } from "./state.ts";
import { publishedMoves } from "./submodules.ts";
import { type FoundWork, findWork } from "./work.ts";
import { type Entry, isRegularFile, SUBMODULE, Worktree } from "./worktree.ts";

// Turns a workspace's files into a tree, with the runner's own git directory and index.

/** What a snapshot does not hold. */
export interface Omissions extends Pick<FoundWork, "inSubmodules" | "leftOut"> {
  /** Work that only the folder holds, in words. */
  uncaptured: string[];
  /** The new repositories inside the folder. Each ends in a slash. */
  nested: string[];
}

export type Captured = Omissions & { tree: string };

/** Records the workspace's files in the index of `workspace.files`, and says what no tree can hold. */
export async function captureFiles(workspace: ReadyWorkspace): Promise<Captured> {
  for (let tries = 1; ; tries++) {
    try {
      const { found, changed } = await recordChanges(workspace);
      return {
        // After a failed try the index may hold a part of the changes.
        tree: changed || tries > 1 ? await workspace.files.writeTree() : workspace.filesTree,
        uncaptured: [...found.uncapturable.map(describe), ...(await workInClone(workspace))],
        inSubmodules: found.inSubmodules,
        nested: found.uncapturable.filter((path) => path.endsWith("/")),
        leftOut: found.leftOut,
      };
    } catch (error) {
      // Git gives up on a file that an agent removes or shortens while it is being read, and may be killed.
      if (tries === 3) throw error;
    }
  }
}

function describe(path: string): string {
  if (path.endsWith("/")) return `the nested repository ${path}`;
  return path.includes("\uFFFD") ? `${path}, whose name is not UTF-8` : `a change to a submodule, at ${path}`;
}

async function recordChanges(workspace: ReadyWorkspace): Promise<{ found: FoundWork; changed: boolean }> {
  const { files, state } = workspace;
  const [differences, staged] = await Promise.all([files.differences(), readStaged(workspace)]);
  const moves = await publishedMoves(workspace, staged.submodules);
  const untracked = [...new Set([...differences.untracked, ...staged.added])];
  const found = await findWork(workspace, { ...differences, untracked }, moves);

  const deleted = new Set([...found.deleted, ...staged.removed]);
  const written = found.written.filter((path) => !deleted.has(path));
  const bySetup = new Set(state.setup.stamps.map(([path]) => path));
  const hasNewAttributes = written.some((path) => basename(path) === ".gitattributes");
  const converted = hasNewAttributes ? staged.restaged.filter((path) => !bySetup.has(path)) : [];
  await files.record(written, [...deleted], converted);

  // The files do not show a submodule's new commit, or a mode that was only staged.
  const entries = new Map<string, Entry>(moves.map(({ path, commit }) => [path, { mode: SUBMODULE, id: commit }]));
  if (staged.modes.size > 0) {
    for (const [path, entry] of await files.entries()) {
      const mode = staged.modes.get(path);
      if (mode && isRegularFile(entry.mode) && !bySetup.has(path)) entries.set(path, { ...entry, mode });
    }
  }
  await files.setEntries(entries);
  return { found, changed: written.length + deleted.size + entries.size > 0 };
}

/** What a task did to the clone's own index since the last reset, which its files alone may not show. */
interface Staged {
  /** New files, ignored or not. */
  added: string[];
  /** Files that are still in the folder, but were untracked and ignored (`git rm --cached`) or renamed by letter case. */
  removed: string[];
  /** Files that are stored as another blob, as by `git add --renormalize`. */
  restaged: string[];
  /** The files that were made executable, or the reverse, with their modes. */
  modes: Map<string, string>;
  /** The new commit of each submodule that was moved. */
  submodules: Map<string, string>;
}

async function readStaged({ repository, atReset, state }: ReadyWorkspace): Promise<Staged> {
  const staged: Staged = { added: [], removed: [], restaged: [], modes: new Map(), submodules: new Map() };
  const index = join(atReset.folder, ".git", "index");
  const indexFile = await entryAt(index);
  // A reset dates the index to a whole second, which git all but never does. Such an index is untouched.
  if (!indexFile?.isFile() || indexFile.mtimeMs % 1_000 === 0 || !(await isOwnClone(atReset.folder))) return staged;
  // An index is only data, so reading an agent's runs nothing. The filter leaves out the files that are in a conflict.
  const diff = ["diff-index", "--cached", "-z", "--diff-filter=u", "--ignore-submodules=none", state.indexTree];
  const outcome = await new Worktree(repository, atReset.folder, index).git.run(diff);
  // A damaged index says nothing, but a git that was killed must be run again.
  if (outcome.code === null) throw repository.git.failure(diff, outcome);
  const readsModes = async (): Promise<boolean> =>
    (await repository.git.answer(["config", "--type=bool", "core.fileMode"])) !== "false";

  const missing: string[] = [];
  for (const { path, status, mode, oldMode, blob, oldBlob } of parseRawDiff(outcome.stdout)) {
    if (mode === SUBMODULE) staged.submodules.set(path, blob);
    const file = await entryWithin(atReset.folder, path);
    if (!file?.isFile() && !file?.isSymbolicLink()) continue;
    if (status === "deleted") missing.push(path);
    else if (status === "added") staged.added.push(path);
    else if (blob !== oldBlob) staged.restaged.push(path);
    if (!isRegularFile(mode) || mode === (status === "added" ? "100644" : oldMode)) continue;
    // Where git reads modes from the disk, a later change to the file overrules what was staged.
    if (file.ctimeMs <= indexFile.mtimeMs || !(await readsModes())) staged.modes.set(path, mode);
  }
  const ignored = await atReset.ignored(missing);
  const renamed = new Set(staged.added.map((path) => path.toLowerCase()));
  return { ...staged, removed: missing.filter((path) => ignored.has(path) || renamed.has(path.toLowerCase())) };
}

/** The tree with only the changes to tracked files that are not setup's. Null if there are none. */
export async function captureTracked(workspace: ReadyWorkspace): Promise<string | null> {
  const { files, filesTree, state } = workspace;
  const bySetup = await untouchedSinceSetup(workspace);
  const counts = (path: string): boolean => !bySetup.has(path) && !Object.hasOwn(state.submodules, path);
  const { modified, deleted } = await files.trackedChanges();
  if (![...modified, ...deleted].some(counts)) return null;
  const tree = await files.withCopy(async (copy) => {
    await copy.record(modified.filter(counts), deleted.filter(counts));
    return copy.writeTree();
  });
  return tree === filesTree ? null : tree;
}
