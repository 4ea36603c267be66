import { join } from "node:path";
import { entryAt, entryWithin } from "../files.ts";
import { isOwnClone } from "./clone.ts";
import type { Site } from "./site.ts";
import { type Entry, SUBMODULE, Worktree } from "./worktree.ts";

/** What a task did to the clone's own index since the last reset, which its files alone may not show. */
export interface Staged {
  /** New files, ignored or not. */
  added: string[];
  /** Files that are still in the folder, but were untracked and ignored (`git rm --cached`) or renamed by letter case. */
  removed: string[];
  /** Files that are stored as another blob, as by `git add --renormalize`. */
  restaged: string[];
  /** The files that were made executable, or the reverse, with their modes. */
  modes: Map<string, string>;
  /** The commit of each submodule. */
  submodules: Map<string, string>;
}

export async function readStaged(site: Site): Promise<Staged> {
  const { repository, atReset } = site;
  const staged: Staged = { added: [], removed: [], restaged: [], modes: new Map(), submodules: new Map() };
  const index = join(atReset.folder, ".git", "index");
  const indexFile = await entryAt(index);
  // A reset dates the index to a whole second, which git all but never does.
  if (!indexFile?.isFile() || indexFile.mtimeMs % 1_000 === 0 || !(await isOwnClone(atReset.folder))) return staged;
  // An index is only data, so reading an agent's runs nothing.
  const theirs = await new Worktree(repository, atReset.folder, index).entries().catch(() => null);
  if (!theirs) return staged;
  const ours = await atReset.entries();

  for (const [path, entry] of theirs) {
    const before = ours.get(path);
    if (entry.mode === SUBMODULE) staged.submodules.set(path, entry.id);
    if (entry.mode === SUBMODULE || (before?.id === entry.id && before.mode === entry.mode)) continue;
    const file = await entryWithin(atReset.folder, path);
    if (!file?.isFile() && !file?.isSymbolicLink()) continue;
    if (!before) staged.added.push(path);
    else if (before.id !== entry.id) staged.restaged.push(path);
    if (!changesMode(before, entry)) continue;
    // Where git reads modes from the disk, a later change to the file overrules what was staged.
    if (file.ctimeMs <= indexFile.mtimeMs || !(await readsModes(site))) staged.modes.set(path, entry.mode);
  }

  const missing: string[] = [];
  for (const [path, { mode }] of ours)
    if (mode !== SUBMODULE && !theirs.has(path) && (await entryWithin(atReset.folder, path))) missing.push(path);
  const ignored = await atReset.ignored(missing);
  const renamed = new Set(staged.added.map((path) => path.toLowerCase()));
  staged.removed = missing.filter((path) => ignored.has(path) || renamed.has(path.toLowerCase()));
  return staged;
}

function changesMode(before: Entry | undefined, { mode }: Entry): boolean {
  return mode.startsWith("100") && mode !== (before?.mode ?? "100644");
}

async function readsModes({ repository }: Site): Promise<boolean> {
  return (await repository.git.answer(["config", "--type=bool", "core.fileMode"])) !== "false";
}
