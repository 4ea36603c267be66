import type { Acceptance } from "./acceptance.ts";
import type { expectations } from "./keywords.ts";
import type { ConversationRef } from "./member.ts";
import type { AgentOverride, Budget, Pane } from "./schemas.ts";
import type { PermissionMode } from "./settings.ts";
import type { TaskStatus } from "./transitions.ts";

/**
 * A unit of work, as the board stores it. A task that is planned and not worked on directly is called a card. Here and in
 * every record, times are milliseconds since 1970, by the database's clock.
 */
export interface Task {
  /** Rises with each new task, across all teams. */
  seq: number;
  team: string;
  id: string;
  /**
   * `goal` is a hidden card on which a planner plans the team's goal, or revises the plan that `plan` names. `verify` is
   * one on which criteria are judged: those of the card that it is `partOf`, or else the team's.
   */
  kind: "task" | "goal" | "verify";
  createdBy: string;
  createdAt: number;
  updatedAt: number;

  // What its writer chose. `taskSpec` describes most of these.
  title: string;
  body: string;
  /** What to show while it runs: "Writing the parser". */
  activeForm: string | null;
  profile: string | null;
  /** The agent or model that `task retry` named for the work. Its planner and its reviewer keep their own. */
  override: AgentOverride | null;
  /** The profiles that each attempt it, side by side. `profile` is then that of the leading submission. */
  race: string[] | null;
  assignee: string | null;
  run: string | null;
  check: string | null;
  expects: (typeof expectations)[number];
  touches: string[];
  /** `repository`, `scratch`, or the absolute path of a folder. */
  workspace: string;
  /** `person`, or the profile that reviews it. */
  review: string | null;
  priority: number;
  maxAttempts: number;
  budget: Budget | null;
  notBefore: number | null;
  /** `notBefore` was given as a delay, and so moves if the clock is set back. */
  delayed: boolean;
  /** Adding another task with this key returns this one. */
  key: string | null;
  /** The rights of the member that made it, where they are fewer than the team's. */
  ceiling: PermissionMode | null;
  /** Its `run` and `check` may be run: a person wrote them, or the guard has allowed them. */
  commandsAllowed: boolean;

  // Its place among the other tasks.
  /** The length of the longest chain of tasks that come after it. */
  rank: number;
  /** How many of its prerequisites are not done. It may start from their submissions, on the guess that they will land. */
  unmet: number;
  /** An attempt that started on that guess has failed, so the next waits until the prerequisites have landed. */
  guessFailed: boolean;
  /** The card that was split into this task and others. */
  partOf: string | null;
  /** The card whose planner wrote this task. Null if no planner did. */
  plan: string | null;
  /** The task that this one follows up. A follow-up of a follow-up names the original task. */
  follows: string | null;

  // Cards only.
  /** It has yet to be planned. */
  rough: boolean;
  /** What its planner tells every worker. */
  notes: string | null;
  /** It was split into parts, and is done when they are. */
  split: boolean;
  /** It was split, but has a check of its own. Its `run` does nothing, and is there so that the check is run. */
  checksParts: boolean;
  /** The criteria of a card that was split, and the verdict on them. */
  acceptance: Acceptance | null;

  // Merges and reverts only.
  /** The commit, of the base or of a person's own, that this task brings into the result's history. */
  merges: string | null;
  /** Null for ordinary work, and for a sync that format 1 stored, which has only `merges`. */
  upkeep: Upkeep | null;

  // How far it has come.
  status: TaskStatus;
  /** Why it has that status, in words. */
  reason: string | null;
  /**
   * The attempt that plans, works on or reviews it now. Where several attempts work at once, this field, `owner`,
   * `status` and `work` describe the leading one: the first that has submitted or, until one has, the oldest.
   */
  attempt: number | null;
  /** The member that works on it, or did so last. */
  owner: string | null;
  /** Whose review it waits for now. */
  reviewer: string | null;
  /** The profiles of its race that have yet to start in this round. Null if all have started, or no round is under way. */
  entrants: string[] | null;
  /** Attempts at the work itself, so far. Attempts that run side by side count as one. */
  attempts: number;
  /** The attempts that failed, which count against `maxAttempts`. */
  failures: number;
  /** Its conflicts, interruptions and rejections, which count against `limits.setbacks`. */
  setbacks: number;
  /** The text of its last failure without ids, numbers and paths, by which failures with one cause are matched. */
  signature: string | null;
  conversation: ConversationRef | null;
  pane: Pane | null;
  /** It was cancelled by `task drop`, so the result does not count as lacking it. */
  dropped: boolean;
  archived: boolean;

  // What it has produced.
  summary: string | null;
  metadata: Record<string, unknown> | null;
  work: Work | null;
  /** The commit that landed it. */
  commit: string | null;
  /** The folder that holds a scratch task's files. */
  output: string | null;
  /** The reservations of its reviewers and its planner, for the report. */
  caveats: { by: string; text: string }[];
}

/** Says that `task` starts only when `after` is done. */
export interface Link {
  team: string;
  task: string;
  after: string;
}

export interface Comment {
  id: number;
  team: string;
  task: string;
  author: string;
  text: string;
  createdAt: number;
}

/** Saved work that has not landed. */
export interface Work {
  commit: string;
  ref: string;
}

export const jobs = ["work", "plan", "review", "verify"] as const;
export type Job = (typeof jobs)[number];

/** What there is to do with a task as it stands. */
export function jobOf(task: Task): Job {
  if (task.kind === "verify") return "verify";
  if (task.rough) return "plan";
  return task.status === "review" ? "review" : "work";
}

/** A message that the `commit-msg` hook has refused, and what the hook printed. */
export interface Refusal {
  refused: string;
  output: string;
}

/** The merge or the revert that a task is to land. `work` is the commit that git has made for it. */
export type Upkeep =
  | {
      /** `sync` brings in the base, and `adopt` what a person has committed on the result branch. See `Intake`. */
      kind: "sync" | "adopt";
      work: string;
      commit: string;
      withHistory: boolean;
      rebaseFrom: string | null;
      /** What happens if `commit` fails the check by itself: that is reported, or an agent is to mend it. */
      ifRed: "report" | "mend";
      /** Set if the hook refuses its message. A person is asked for another if the queue has to make a commit. */
      refusal?: Refusal | undefined;
    }
  | {
      kind: "drop";
      work: string;
      /** The tasks that it reverts, each with the work that it keeps. */
      tasks: { id: string; work: Work | null }[];
      refusal?: Refusal | undefined;
    };

/** The commit that a merge or a revert starts from. Unlike other work it is never discarded, or the task would land empty. */
export function firstWorkOf({ upkeep, merges }: Pick<Task, "upkeep" | "merges">): string | null {
  return upkeep?.work ?? merges;
}

/** Whether this work of a task is a branch to merge whole. Any other work is one commit, of which only the change counts. */
export function isBranchWork(task: Pick<Task, "upkeep" | "merges">, commit: string | undefined): boolean {
  return task.merges !== null && commit === firstWorkOf(task);
}
