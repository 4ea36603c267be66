import * as z from "zod";

/** How one run of a check, with the `setup` before it, ended. */
export const CheckResult = z.object({
  outcome: z.enum(["passed", "failed", "timeout", "killed"]),
  /** The line that ran last: `setup`'s, if that failed. */
  command: z.string(),
  /** How it ended, to follow the command in a sentence. */
  how: z.string(),
  output: z.string(),
  /** Nothing that `setup` had made of other code was in its workspace. */
  clean: z.boolean(),
  /** If it passed and changed tracked files: a commit of those changes, on top of the commit that was checked. */
  rewritten: z.object({ commit: z.string(), files: z.array(z.string()) }).nullable(),
});
export type CheckResult = z.infer<typeof CheckResult>;

export const CheckRequest = z.object({
  /** What is checked: the base, submissions that are to land, one of them by its task's own check, or the result. */
  purpose: z.enum(["base", "landing", "task", "result"]),
  /** Null tries `setup` alone. */
  command: z.string().nullable(),
  /** The commit to check, in a workspace that no agent uses, or a folder to check as it is. */
  on: z.union([z.object({ commit: z.string() }), z.object({ folder: z.string() })]),
  /** The tasks whose submissions the commit holds. */
  tasks: z.array(z.string()),
  /** The workspace is to be made anew, so that `setup` runs on this very commit. */
  clean: z.boolean(),
  /** The same has just failed. If it passes now, it is flaky. */
  hasFailed: z.boolean(),
});
export type CheckRequest = z.infer<typeof CheckRequest>;

/** A check that is under way. The lander asks for it, and may give it to another runner. */
export const RunningCheck = CheckRequest.extend({
  id: z.string(),
  workspace: z.string(),
  lander: z.string(),
  runner: z.string(),
  startedAt: z.number(),
  /** Only `running` occurs on the lander itself. Another runner's check is `assigned` until it can fetch the commit. */
  state: z.enum(["assigned", "running", "unwanted", "ended"]),
  /** Another runner leaves its result here for the lander. Null if it got none. */
  result: CheckResult.nullable(),
});
export type RunningCheck = z.infer<typeof RunningCheck>;

/** A commit on which the team's whole check has passed. */
export const PassedCommit = z.object({ commit: z.string(), tree: z.string(), clean: z.boolean() });
export type PassedCommit = z.infer<typeof PassedCommit>;
