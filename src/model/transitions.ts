import { Problem } from "./errors.ts";

// For each state, the states that may follow it.

const task = {
  triage: ["todo", "ready", "blocked", "done", "failed", "cancelled"],
  todo: ["ready", "blocked", "done", "failed", "cancelled"],
  ready: ["running", "todo", "blocked", "cancelled"],
  running: ["review", "landing", "done", "todo", "ready", "blocked", "interrupted", "failed", "cancelled"],
  review: ["running", "landing", "done", "todo", "ready", "blocked", "failed", "cancelled"],
  landing: ["running", "done", "review", "todo", "ready", "blocked", "failed", "cancelled"],
  blocked: ["triage", "todo", "ready", "failed", "cancelled"],
  interrupted: ["todo", "ready", "blocked", "cancelled"],
  done: ["cancelled"],
  failed: ["triage", "todo", "ready", "cancelled"],
  cancelled: ["triage", "todo", "ready"],
} as const;

const member = {
  starting: ["idle", "working", "waiting", "stopped"],
  idle: ["working", "waiting", "stopped"],
  working: ["idle", "waiting", "stopped"],
  waiting: ["idle", "working", "stopped"],
  stopped: ["starting", "idle", "working"],
} as const;

const message = {
  queued: ["delivered", "handled", "undeliverable"],
  delivered: ["handled", "queued", "undeliverable"],
  handled: [],
  undeliverable: [],
} as const;

const team = {
  created: ["running", "paused", "interrupted", "cancelled"],
  running: ["paused", "interrupted", "done", "failed", "cancelled"],
  paused: ["running", "interrupted", "done", "failed", "cancelled"],
  interrupted: ["running", "paused", "cancelled"],
  done: ["created", "running"],
  failed: ["created", "running"],
  cancelled: ["created", "running"],
} as const;

export type TaskStatus = keyof typeof task;
export type MemberStatus = keyof typeof member;
export type MessageStatus = keyof typeof message;
export type TeamStatus = keyof typeof team;

interface Statuses {
  task: TaskStatus;
  member: MemberStatus;
  message: MessageStatus;
  team: TeamStatus;
}

export const transitions: { [K in keyof Statuses]: Record<Statuses[K], readonly Statuses[K][]> } = {
  task,
  member,
  message,
  team,
};

export const taskStatuses = Object.keys(task) as TaskStatus[];
export const memberStatuses = Object.keys(member) as MemberStatus[];
export const messageStatuses = Object.keys(message) as MessageStatus[];
export const teamStatuses = Object.keys(team) as TeamStatus[];

/** Refuses a move that the table does not have. To stay is no move. */
export function assertMove<K extends keyof Statuses>(kind: K, name: string, from: Statuses[K], to: Statuses[K]): void {
  if (from !== to && !transitions[kind][from].includes(to)) {
    throw new Problem("refused", `${kind} "${name}" ${inWords(from)}, and cannot become ${to}.`);
  }
}

const phrases: Record<string, string> = {
  triage: "is in triage",
  todo: "is waiting",
  review: "is in review",
  failed: "has failed",
  cancelled: "was cancelled",
  interrupted: "was interrupted",
};

/** A status as the rest of a sentence: `is ready`, `has failed`. */
export function inWords(status: string): string {
  return phrases[status] ?? `is ${status}`;
}

/** Whether a task or a team has come to its end. */
export function hasEnded(status: TaskStatus | TeamStatus): boolean {
  return status === "done" || status === "failed" || status === "cancelled";
}
