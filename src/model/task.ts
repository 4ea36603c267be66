import type { Acceptance } from "./acceptance.ts";
import type { expectations } from "./keywords.ts";
import type { ConversationRef } from "./member.ts";
import type { AgentOverride, Pane } from "./schemas.ts";
import type { Budget, PermissionMode } from "./settings.ts";
import type { TaskStatus } from "./transitions.ts";

export interface Task {
  /** Rises with age, across all teams. */
  seq: number;
  team: string;
  id: string;
  /**
   * `goal` is a hidden card on which a planner plans the team's goal, or revises the plan that `plan` names. `verify` is
   * one on which criteria are judged: those of the card that it is `partOf`, or else the team's.
   */
  kind: "task" | "goal" | "verify";
  title: string;
  body: string;
  /** What to show while it runs: "Writing the parser". */
  activeForm: string | null;
  status: TaskStatus;
  reason: string | null;
  profile: string | null;
  /** What `task retry` named to work on it. Its planner and its reviewer keep their own agents. */
  override: AgentOverride | null;
  /** The profiles that each attempt it, side by side. `profile` is then that of the leading submission. */
  race: string[] | null;
  /** Those of them that have yet to start in this round. Null if all have started, or no round is under way. */
  entrants: string[] | null;
  run: string | null;
  check: string | null;
  expects: (typeof expectations)[number];
  touches: string[];
  /** `repository`, `scratch`, or the absolute path of a folder. */
  workspace: string;
  /** `person`, or the profile that reviews it. */
  review: string | null;
  /** Whose review it waits for now. */
  reviewer: string | null;
  /** It is a triage card that has yet to be planned. */
  rough: boolean;
  priority: number;
  /** The length of the longest chain of tasks that come after it. */
  rank: number;
  /** How many of its prerequisites are not done. A task that is under way with any has started on a guess. */
  unmet: number;
  /** An attempt from its prerequisites' submissions has failed, so the next waits until they have landed. */
  guessFailed: boolean;
  notBefore: number | null;
  /** `notBefore` was given as a delay, and so moves if the clock is set back. */
  delayed: boolean;
  partOf: string | null;
  /** The id of the card whose planner wrote this task. Null if no planner did. */
  plan: string | null;
  /** On a card that has been planned: what its planner tells every worker. */
  notes: string | null;
  /** The reservations of those who let it through, for the report. */
  caveats: { by: string; text: string }[];
  /** It was split into parts, and is done when they are. */
  split: boolean;
  /** It was split, but has a check of its own. Its `run` does nothing, and is there so that the check is run. */
  checksParts: boolean;
  /** The criteria of a triage card that was split, and the verdict on them. */
  acceptance: Acceptance | null;
  /** The task that this one follows up. In a line of follow-ups, each names the task that began it. */
  follows: string | null;
  /** A commit of the base, or one by hand, that this task brings into the result's history. */
  merges: string | null;
  /** Null for ordinary work, and for a sync that format 1 stored, which has only `merges`. */
  upkeep: Upkeep | null;
  /** It was cancelled by `task drop`, so the result does not count as lacking it. */
  dropped: boolean;
  assignee: string | null;
  owner: string | null;
  /**
   * The attempt that plans, works on or reviews it now. Where several attempts work at once, this field, `owner`,
   * `status` and `work` describe the leading one: the first that has submitted or, until one has, the oldest.
   */
  attempt: number | null;
  /** Attempts at the work itself, so far. Attempts that run side by side count as one. */
  attempts: number;
  maxAttempts: number;
  failures: number;
  setbacks: number;
  /** What its last failure has in common with others of the same cause. */
  signature: string | null;
  summary: string | null;
  metadata: Record<string, unknown> | null;
  work: Work | null;
  /** The commit that landed it. */
  commit: string | null;
  /** The folder that holds a scratch task's files. */
  output: string | null;
  conversation: ConversationRef | null;
  budget: Budget | null;
  createdBy: string;
  /** The rights of the member that made it, where they are fewer than the team's. */
  ceiling: PermissionMode | null;
  /** Its `run` and `check` were written by a person, or have passed the guard. */
  vetted: boolean;
  key: string | null;
  pane: Pane | null;
  archived: boolean;
  createdAt: number;
  updatedAt: number;
}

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

/** What a task does that merges commits or drops a task. `work` is the commit that its first attempt starts with. */
export type Upkeep =
  | {
      /** `sync` brings in the base, and `adopt` commits by hand. `Intake` explains how. */
      kind: "sync" | "adopt";
      work: string;
      commit: string;
      withHistory: boolean;
      rebaseFrom: string | null;
      /** What happens if `commit` fails the check by itself: that is reported, or an agent is to mend it. */
      ifRed: "report" | "mend";
    }
  | {
      kind: "drop";
      work: string;
      /** The tasks that it reverts, each with the work that it keeps. */
      tasks: { id: string; work: Work | null }[];
    };

/** The commit that an upkeep task starts from. Without it the task would land as if it had been done, and change nothing. */
export function firstWorkOf({ upkeep, merges }: Pick<Task, "upkeep" | "merges">): string | null {
  return upkeep?.work ?? merges;
}

/** Whether this work of a task is a branch to merge whole. Any other work is one commit, of which only the change counts. */
export function isBranchWork(task: Pick<Task, "upkeep" | "merges">, commit: string | undefined): boolean {
  return task.merges !== null && commit === firstWorkOf(task);
}
