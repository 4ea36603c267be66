import type { Stamp } from "./stamps.ts";

/** The files of a clone's `.git` that come from the user's repository and do not depend on the commit, by path. */
export type CloneTemplate = Record<string, string>;

/** What a reset must put in the folder. */
export interface Target {
  /** The commit of the reset, and its tree. */
  start: { commit: string; tree: string };
  /** The tree in the index: that of `start`, with any work that was carried over. */
  indexTree: string;
  /** The commit of each submodule in the index, by path. */
  submodules: Record<string, string>;
  /** The id of the `.gitattributes` at the root, under which the files were written. */
  attributes: string;
}

/** What the runner remembers of a workspace whose last reset ran to its end. Format 1 has no optional field but setup's. */
export interface WorkspaceState extends Target {
  /** The files as of the last snapshot or reset. Their commit is null until a snapshot makes one. */
  saved: { tree: string; commit: string | null };
  template: CloneTemplate;
  /** The submodules that are checked out, nested ones included. */
  filled: string[];
  /** The URL of each of those submodules' remotes, by path. */
  submoduleUrls?: Record<string, string>;
  /** What was copied in for `.worktreeinclude`. */
  included: string[];
  setup: SetupState;
  /** When the present task began here, by the file system's clock. Older ignored files are not this task's. */
  workBegan?: number | undefined;
  /** The ignored source files that the present task's submission has already gone back for. */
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
  /** Present while setup runs: the changed files and the untracked paths that were there before it. */
  running?: { work: string[]; litter: string[] };
}
