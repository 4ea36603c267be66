import { createHash } from "node:crypto";
import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { entryAt, entryWithin, foldersAbove, removeAll } from "../files.ts";
import { buildCaches } from "./build-caches.ts";
import { changedCopies } from "./included.ts";
import {
  intactStamps,
  madeBySetup,
  providedPaths,
  type ReadyWorkspace,
  type SetupState,
  saveMadeBySetup,
  stampsOf,
} from "./state.ts";
import { listInSubmodules } from "./submodules.ts";
import { findWork } from "./work.ts";

// What the team's `setup` command makes in a workspace. It is kept from task to task and from check to check, and is never
// taken for a task's work.

const lockfiles = [
  "*.lock",
  "*.lockb",
  "*.lockfile",
  "*-lock.json",
  "*-lock.yaml",
  "*.lock.json",
  "npm-shrinkwrap.json",
  "go.sum",
  "Package.resolved",
  "requirements*.txt",
];
const manifests = ["package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "Gemfile", "composer.json"];

/** A hash that changes when setup must run again. A manifest counts, since it may no longer agree with its lockfile. */
export async function setupKey({ files }: ReadyWorkspace, command: string): Promise<string> {
  const patterns = [...lockfiles, ...manifests].map((name) => `:(glob)**/${name}`);
  const inputs = await files.git.text(["ls-files", "--stage", "--", ...patterns]);
  return createHash("sha256").update(`${command}\0${inputs}`).digest("hex");
}

/** False if someone removed what setup made, as `git clean -x` does. */
export async function isSetupIntact({ files, state }: ReadyWorkspace): Promise<boolean> {
  return (await Promise.all(state.setup.roots.map((path) => entryAt(join(files.folder, path))))).every(Boolean);
}

/** Notes what is in the folder before setup runs. If an earlier run was killed, its notes still hold. */
export async function beforeSetup(workspace: ReadyWorkspace): Promise<SetupState> {
  const { setup } = workspace.state;
  if (setup.running) return setup;
  const known = new Set(await madeBySetup(workspace));
  const litter = (await untrackedPaths(workspace, await workspace.files.tracked())).filter((path) => !known.has(path));
  return { ...setup, key: null, running: { work: await changedPaths(workspace), litter } };
}

/** Takes all that has appeared since `beforeSetup` to be setup's. `key` is null if setup failed. */
export async function afterSetup(workspace: ReadyWorkspace, key: string | null): Promise<SetupState> {
  const { repository, files, state } = workspace;
  const { running, ...setup } = state.setup;
  const made = new Set(await untrackedPaths(workspace, await files.tracked())).difference(new Set(running?.litter));
  await saveMadeBySetup(workspace, [...made]);

  const changed = await changedPaths({ ...workspace, state: { ...state, setup } });
  const written = [...new Set(changed).difference(new Set(running?.work))];
  const databases = [...made].filter((path) => /\.(db|sqlite3?)(-wal|-shm)?$/.test(path));
  const altered = await changedCopies(workspace);
  return {
    key,
    commit: key === null ? undefined : state.start.commit,
    roots: [...made].filter((path) => !made.has(dirname(path))),
    stamps: [...(await intactStamps(files.folder, setup.stamps)), ...(await stampsOf(files.folder, written))],
    data: {
      here: await stampsOf(files.folder, [...databases, ...altered]),
      checkout: await stampsOf(repository.root, altered),
    },
  };
}

async function changedPaths(workspace: ReadyWorkspace): Promise<string[]> {
  const { written, deleted, uncapturable, leftOut } = await findWork(workspace, await workspace.files.differences());
  return [...written, ...deleted, ...uncapturable, ...leftOut];
}

/** If the data that setup prepared has been written to, removes it all, so that setup prepares it again. */
export async function undoChangedData({ repository, files, state }: ReadyWorkspace): Promise<SetupState> {
  const { here = [], checkout = [] } = state.setup.data ?? {};
  const intact = [...(await intactStamps(files.folder, here)), ...(await intactStamps(repository.root, checkout))];
  if (intact.length === here.length + checkout.length) return state.setup;
  for (const [path] of here) if (await entryWithin(files.folder, path)) await removeAll(join(files.folder, path));
  return { ...state.setup, key: null, data: { here: [], checkout: [] } };
}

/** Removes all that is untracked, inside setup's folders too, except build caches and what setup or `.worktreeinclude` brought. */
export async function scrubFolder(workspace: ReadyWorkspace): Promise<void> {
  const { files } = workspace;
  const [provided, tracked] = await Promise.all([providedPaths(workspace), files.tracked()]);
  const keep = provided.union(foldersHolding(provided));
  const caches = await buildCaches(files.folder, tracked);
  const untracked = await untrackedPaths(workspace, tracked, (folder) => keep.has(folder) || caches.mayBeIn(folder));
  const cached = new Set<string>();
  for (const path of untracked) if (await caches.has(path)) cached.add(path);
  for (const folder of foldersHolding(cached)) keep.add(folder);
  for (const path of untracked) {
    if (keep.has(path) || [path, ...foldersAbove(path)].some((part) => cached.has(part))) continue;
    await removeAll(join(files.folder, path));
  }
}

/**
 * Untracked files and folders, ignored or not. Git would not list them all: it passes over empty folders, sockets and any
 * `.git`. An untracked folder is looked into only if `enter` says so.
 */
async function untrackedPaths(
  workspace: ReadyWorkspace,
  trackedFiles: string[],
  enter: (path: string) => boolean = () => true,
): Promise<string[]> {
  const { files, state } = workspace;
  const clones = ["", ...state.filled].map((path) => join(path, ".git"));
  const tracked = new Set([...trackedFiles, ...(await listInSubmodules(workspace, [])), ...clones]);
  const trackedFolders = foldersHolding(tracked);
  const found: string[] = [];

  async function walk(prefix: string): Promise<void> {
    const entries = await readdir(join(files.folder, prefix), { withFileTypes: true });
    const walks = entries.map(async (entry) => {
      const path = prefix + entry.name;
      if (trackedFolders.has(path) && entry.isDirectory()) return walk(`${path}/`);
      // macOS may return a name with its letters decomposed, which git stores composed.
      if (tracked.has(path) || tracked.has(path.normalize()) || trackedFolders.has(path.normalize())) return;
      found.push(path);
      if (entry.isDirectory() && enter(path)) await walk(`${path}/`);
    });
    await Promise.all(walks);
  }

  await walk("");
  return found;
}

/** The folders that these paths lie in, at any depth. */
function foldersHolding(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const path of paths)
    for (let at = dirname(path); at !== "." && !folders.has(at); at = dirname(at)) folders.add(at);
  return folders;
}
