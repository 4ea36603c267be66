import { clip } from "./text.ts";

/** How one run of a check, with the `setup` before it, ended. */
export interface CheckResult {
  outcome: "passed" | "failed" | "timeout" | "killed";
  /** The line that ran last: `setup`'s, if that failed. */
  command: string;
  /** How it ended, to follow the command in a sentence. */
  how: string;
  output: string;
  /** Nothing that `setup` had made of other code was in its workspace. */
  clean: boolean;
  /** If it passed and changed tracked files: a commit of those changes, on top of the commit that was checked. */
  rewritten: { commit: string; files: string[] } | null;
}

export const checkPurposes = ["base", "landing", "task", "result"] as const;

export interface CheckRequest {
  /** What is checked: the base, submissions that are to land, one of them by its task's own check, or the result. */
  purpose: (typeof checkPurposes)[number];
  /** Null tries `setup` alone. */
  command: string | null;
  /** The commit to check, in a workspace that no agent uses, or a folder to check as it is. */
  on: { commit: string } | { folder: string };
  /** The tasks whose submissions the commit holds. */
  tasks: string[];
  /** The workspace is to be made anew, so that `setup` runs on this very commit. */
  clean: boolean;
  /** The same has just failed. If it passes now, it is flaky. */
  hasFailed: boolean;
}

/** A check that is under way. The lander asks for it, and may give it to another runner. */
export interface RunningCheck extends CheckRequest {
  id: string;
  workspace: string;
  lander: string;
  runner: string;
  startedAt: number;
  /** Set when the check's own command begins, in a team that has a `setup`. */
  setupEndedAt?: number;
  /** Only `running` occurs on the lander itself. Another runner's check is `assigned` until it can fetch the commit. */
  state: "assigned" | "running" | "unwanted" | "ended";
  /** Another runner leaves its result here for the lander. Null if it got none. */
  result: CheckResult | null;
}

/** A commit on which the team's whole check has passed. */
export interface PassedCommit {
  commit: string;
  tree: string;
  clean: boolean;
}

/** What a check is being run on, in the words that every view uses. */
export function checkSubject({ purpose, tasks }: Pick<RunningCheck, "purpose" | "tasks">): string {
  if (purpose === "base" || purpose === "result") return `the ${purpose}`;
  return clip(tasks.join(", "), 80) + (purpose === "task" ? " (its own check)" : "");
}
