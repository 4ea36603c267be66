import type { ConversationRef } from "./member.ts";
import { RUNTIME } from "./names.ts";
import type { Job, Task, Work } from "./task.ts";

/**
 * How an attempt ended. `failed` spends one of the task's attempts, `conflict`, `interrupted` and `rejected` count
 * towards the cap on setbacks, and the rest spend nothing. `lost` means that a rival attempt finished the task.
 */
export const outcomes = [
  "done",
  "failed",
  "conflict",
  "interrupted",
  "paused",
  "blocked",
  "rejected",
  "cancelled",
  "lost",
] as const;
export type Outcome = (typeof outcomes)[number];

/** Whether an attempt was stopped from outside, which says nothing of its work. */
export function isStop(outcome: Outcome): boolean {
  return outcome === "paused" || outcome === "interrupted";
}

export const attemptStatuses = ["running", "submitted", "standby", "ended"] as const;

/** One try at a task, by one member, from one base commit. */
export interface Attempt {
  id: number;
  team: string;
  task: string;
  /** What it is to do with the task. */
  job: Job;
  member: string;
  profile: string | null;
  /** The agent and the model of its latest turn. The model is null where the agent chose one itself. */
  agent: string | null;
  model: string | null;
  /** Proves that a caller holds the attempt. */
  token: string;
  /** The runner whose lease covers it. An outside worker's attempt has none, and lasts until `expiresAt`. */
  runner: string | null;
  expiresAt: number | null;
  /** A task has at most one `submitted` attempt. A rival that submits after it is on `standby`, in case that one fails. */
  status: (typeof attemptStatuses)[number];
  outcome: Outcome | null;
  /** The folder in which it works. */
  folder: string | null;
  /** The commit that it started from. */
  base: string | null;
  /** What it submitted, if that is a change to land. */
  commit: string | null;
  /** The latest snapshot of what it has changed. */
  work: Work | null;
  /** The message for the commit that lands it. Null leaves that to the task's title and summary. */
  message: string | null;
  /** The data that it submitted beside its summary. */
  metadata: Task["metadata"];
  /** Who must approve its submission: `person`, or a profile. */
  reviewer: string | null;
  /** A person has approved the protected files that it changes. */
  cleared: boolean;
  /** Its submission has a reviewer, and has passed whatever checks come before the review. */
  passed: boolean;
  /** In a race each attempt has its own conversation, and the task gets that of the leading submission. */
  conversation: ConversationRef | null;
  /** It ended because its agent or its command was killed. */
  killed: boolean;
  /** Why it must end, if it started from a submission that will not land. Its runner saves its work first. */
  withdrawn: string | null;
  summary: string | null;
  reason: string | null;
  /** The check's output, the conflict or the reviewer's comments. */
  evidence: string | null;
  startedAt: number;
  submittedAt: number | null;
  endedAt: number | null;
}

/** Whether a person took the task over for this attempt. No runner covers such an attempt, and it never expires. */
export function isByHand({ runner, expiresAt, member }: Pick<Attempt, "runner" | "expiresAt" | "member">): boolean {
  return runner === null && expiresAt === null && member !== RUNTIME;
}
