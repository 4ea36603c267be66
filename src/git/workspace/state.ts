import { dirname, join } from "node:path";
import { joinFields, splitFields } from "../command.ts";
import { entryAt, readPlain, writeWhole } from "../files.ts";
import type { Repository } from "../repository.ts";
import type { Worktree } from "./worktree.ts";

// What the runner knows of a workspace. It is stored in the workspace's state folder, where no agent can reach it.

/** What is needed to make a workspace. */
export interface WorkspaceParts {
  repository: Repository;
  /** The workspace's files, with the index in which they are recorded. */
  files: Worktree;
  /** For what the team's workspaces share. Agents cannot reach it. */
  sharedFolder: string;
  /** The team's base commit. */
  base: string;
}

/** A workspace whose last reset ran to its end. */
export interface ReadyWorkspace extends WorkspaceParts {
  /** The tree that the index of `files` holds. That index may be a snapshot's, and so be newer than the reset's. */
  filesTree: string;
  /** The same files with the index of the last reset. */
  atReset: Worktree;
  state: WorkspaceState;
}

/** The files of a clone's `.git` that come from the user's repository and do not depend on the commit, by path. */
export type CloneTemplate = Record<string, string>;

/** What a reset must put in the folder. */
export interface Target {
  /** The commit of the reset, and its tree. */
  start: { commit: string; tree: string };
  /** The tree to check out: that of `start`, with any work that was carried over. */
  indexTree: string;
}

/** The content of `state.json`. A file of format 1 has none of the optional fields, except those of `setup`. */
export interface WorkspaceState extends Target {
  /** The files as of the last snapshot or reset. Their commit is null until a snapshot makes one. */
  saved: { tree: string; commit: string | null };
  template: CloneTemplate;
  /** The commit of each submodule in `indexTree`, by path. */
  submodules: Record<string, string>;
  /** The paths of the submodules that are checked out, nested ones included. */
  filled: string[];
  /** The URL of each of those submodules' remotes, by path. */
  submoduleUrls?: Record<string, string>;
  /** The files that were copied in for `.worktreeinclude`. */
  included: string[];
  setup: SetupState;
  /** When the present task began here, by the file system's clock. Older ignored files are not this task's. */
  workBegan?: number | undefined;
  /** The ignored source files that the present task's submission has already been sent back for. */
  queried?: string[] | undefined;
  /** Set by a scrub: only checks run here, so nothing in the folder is anyone's work. */
  disposable: boolean;
}

export interface SetupState {
  /** A hash of the command, lockfiles and manifests of the last run, if that succeeded. */
  key: string | null;
  /** The commit that the folder was at then, if it succeeded. */
  commit?: string | undefined;
  /** The topmost files and folders that setup made. */
  roots: string[];
  /** The files that setup wrote and git does not ignore. While its stamp matches, such a file is not a task's work. */
  stamps: Stamp[];
  /** The databases that setup made and the included files that it changed, in the workspace and in the user's checkout. */
  data?: { here: Stamp[]; checkout: Stamp[] };
  /** Present while setup runs: the changed files (`work`) and the untracked paths (`litter`) that were there before it. */
  running?: { work: string[]; litter: string[] };
}

/** A file's mode, size and time, which show later whether anyone has written to it. */
type Stamp = [path: string, stamp: string];

export function stampsOf(folder: string, paths: string[]): Promise<Stamp[]> {
  return Promise.all(
    paths.map(async (path): Promise<Stamp> => {
      const entry = await entryAt(join(folder, path));
      return [path, entry ? `${entry.mode} ${entry.size} ${entry.mtimeMs}` : "absent"];
    }),
  );
}

/** The stamps whose files have not changed. */
export async function intactStamps(folder: string, stamps: Stamp[]): Promise<Stamp[]> {
  const now = await stampsOf(folder, [...new Map(stamps).keys()]).then((all) => new Map(all));
  return stamps.filter(([path, stamp]) => now.get(path) === stamp);
}

/** The files that setup wrote, that git does not ignore, and that nobody has changed since. */
export async function untouchedSinceSetup({ files, state }: ReadyWorkspace): Promise<Set<string>> {
  return new Set((await intactStamps(files.folder, state.setup.stamps)).map(([path]) => path));
}

/** Every path that setup made. The list can be long, so it has a file of its own. */
export async function madeBySetup({ files }: ReadyWorkspace): Promise<string[]> {
  return splitFields((await readPlain(join(dirname(files.index), "setup"))) ?? "");
}

export function saveMadeBySetup({ files }: ReadyWorkspace, paths: string[]): Promise<void> {
  return writeWhole(join(dirname(files.index), "setup"), joinFields(paths));
}

/** The paths that setup or `.worktreeinclude` brought. */
export async function providedPaths(workspace: ReadyWorkspace): Promise<Set<string>> {
  return new Set([...workspace.state.included, ...(await madeBySetup(workspace))]);
}
