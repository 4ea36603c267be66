import type { Repository } from "../repository.ts";
import type { WorkspaceState } from "./state.ts";
import type { Worktree } from "./worktree.ts";

/** What is needed to make a workspace. */
export interface Place {
  repository: Repository;
  /** The workspace's files, and the index in which they are recorded. */
  files: Worktree;
  /** For what the team's workspaces share. Agents cannot reach it. */
  sharedFolder: string;
}

/** What is needed to look at a workspace that has been made. */
export interface Site extends Place {
  /** The same files with the index of the last reset, whichever index `files` has. */
  atReset: Worktree;
  /** The ignore rules of the team's base commit. */
  baseRules: Worktree;
  state: WorkspaceState;
}
