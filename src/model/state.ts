import * as z from "zod";
import { PassedCommit, RunningCheck } from "./checks.ts";
import { Acceptance } from "./criteria.ts";
import { ForgeState } from "./forge.ts";
import { expectations, permissionModes } from "./keywords.ts";
import { Budget } from "./settings.ts";
import { memberStatuses, messageStatuses, taskStatuses, teamStatuses } from "./transitions.ts";

// The board's records, exactly as they are stored. Times are milliseconds since 1970, by the database's clock.
// A record is a schema if an action's output takes fields from it. Nothing is parsed on its way out of the database.

/** Written before the result's ref moves, so that a crash on either side of the move can be told apart. */
export const LandingIntent = z.object({
  from: z.string(),
  to: z.string(),
  verified: z.boolean(),
  passed: PassedCommit.optional(),
  /** `commit` is null for a task that had only its own check to pass. */
  landings: z.array(z.object({ attempt: z.number(), task: z.string(), commit: z.string().nullable() })),
});
export type LandingIntent = z.infer<typeof LandingIntent>;

export const Team = z.object({
  name: z.string(),
  goal: z.string(),
  /** What its plan file tells every worker. */
  notes: z.string().nullable(),
  /** Where the team was made: the repository's root, or any folder for a team with no workspaces. */
  folder: z.string(),
  /** A batch ends with its tasks, a led team when its lead says so, and a standing team never. */
  mode: z.enum(["batch", "led", "standing"]),
  status: z.enum(teamStatuses),
  reason: z.string().nullable(),
  settingsId: z.number(),
  /** The name of its lead. */
  lead: z.string().nullable(),
  /** Null when members work in the folder itself, and so nothing lands. */
  branch: z.string().nullable(),
  /** The branch or other name that the base was taken from, which `sync` follows. */
  baseRef: z.string().nullable(),
  base: z.string().nullable(),
  tip: z.string().nullable(),
  /** The git remote through which code travels between machines. */
  remote: z.string().nullable(),
  /** `setup` and the check have been tried on the base, so work may start. */
  prepared: z.boolean(),
  /** The check has passed once, and must pass from now on. */
  gated: z.boolean(),
  /** The check passed on the result as it is now. */
  verified: z.boolean(),
  /**
   * Why the base is taken for green although its check has not passed for this team: that check is still running and
   * did not fail at once, or it has passed for another team.
   */
  assumedBase: z.enum(["surviving", "remembered"]).nullable(),
  /** The latest commit on which the whole check passed, and the latest on which it failed under the present lander. */
  lastPassed: PassedCommit.nullable(),
  lastFailed: z.string().nullable(),
  /** The check that ran on the base, with the end of its output. Null until one has ended. */
  baseCheck: z.object({ command: z.string(), passed: z.boolean(), output: z.string() }).nullable(),
  /** Hashes of a tree and the commands that passed on it, by which other teams know a green base. */
  greenKeys: z.array(z.string()),
  /** The task that was last added to mend a red result. */
  mendTask: z.string().nullable(),
  /** When a standing team last looked at its base, and the `seq` of its newest task before that look. */
  baseSeen: z.object({ at: z.number(), seq: z.number() }).nullable(),
  checks: z.array(RunningCheck),
  /** The runner that holds the landing queue. */
  lander: z.string().nullable(),
  intent: LandingIntent.nullable(),
  /** Someone asked its runners to stop, or to wait until its plan is confirmed, or its lead to finish it. */
  wish: z.enum(["stop", "confirm", "finish"]).nullable(),
  /** The goal's criteria, and the verdict on them. */
  acceptance: Acceptance,
  /** The report's prose, from whoever finished the team. */
  prose: z.object({ summary: z.string(), risks: z.array(z.string()) }).nullable(),
  /** The member of another team that made this one, and pays for it. */
  creator: z.object({ team: z.string(), member: z.string() }).nullable(),
  /** Its issue and its pull request. Null if it has had nothing to do with a forge. */
  forge: ForgeState.nullable(),
  taskCount: z.number(),
  createdAt: z.number(),
  endedAt: z.number().nullable(),
});
export type Team = z.infer<typeof Team>;

/** Saved work that has not landed. */
export const Work = z.object({
  commit: z.string(),
  ref: z.string(),
});
export type Work = z.infer<typeof Work>;

/** What a task does that merges commits or drops a task. `work` is the commit that its first attempt starts with. */
export const Upkeep = z.discriminatedUnion("kind", [
  z.object({
    /** `sync` brings in the base, and `adopt` commits by hand. `Intake` explains how. */
    kind: z.enum(["sync", "adopt"]),
    work: z.string(),
    commit: z.string(),
    withHistory: z.boolean(),
    rebaseFrom: z.string().nullable(),
    /** What happens if `commit` fails the check by itself: that is reported, or an agent is to mend it. */
    ifRed: z.enum(["report", "mend"]),
  }),
  z.object({
    kind: z.literal("drop"),
    work: z.string(),
    /** The tasks that it reverts, each with the work that it keeps. */
    tasks: z.array(z.object({ id: z.string(), work: Work.nullable() })),
  }),
]);
export type Upkeep = z.infer<typeof Upkeep>;

/** Where a conversation can be loaded again. */
export const ConversationRef = z.object({
  id: z.string(),
  agent: z.string(),
  member: z.string(),
  machine: z.string(),
  folder: z.string(),
  /** Another pool worker on that machine can go on with it. Otherwise it is tied to its member and its folder. */
  movable: z.boolean().optional(),
  /** The role that it was last told it has. */
  role: z.string().optional(),
});
export type ConversationRef = z.infer<typeof ConversationRef>;

/** An agent or a model that a person has put in the place of a profile's own. */
export const AgentOverride = z.object({ agent: z.string().optional(), model: z.string().optional() });
export type AgentOverride = z.infer<typeof AgentOverride>;

export const Pane = z.object({
  backend: z.enum(["tmux", "iterm2"]),
  session: z.string(),
  window: z.string(),
  pane: z.string(),
  attach: z.string(),
  log: z.string(),
});
export type Pane = z.infer<typeof Pane>;

export const Task = z.object({
  /** Rises with age, across all teams. */
  seq: z.number(),
  team: z.string(),
  id: z.string(),
  /**
   * `goal` is a hidden card on which a planner plans the team's goal, or revises the plan that `plan` names. `verify` is
   * one on which criteria are judged: those of the card that it is `partOf`, or else the team's.
   */
  kind: z.enum(["task", "goal", "verify"]),
  title: z.string(),
  body: z.string(),
  /** What to show while it runs: "Writing the parser". */
  activeForm: z.string().nullable(),
  status: z.enum(taskStatuses),
  reason: z.string().nullable(),
  profile: z.string().nullable(),
  /** What `task retry` named to work on it. Its planner and its reviewer keep their own agents. */
  override: AgentOverride.nullable(),
  /** The profiles that each attempt it, side by side. `profile` is then that of the leading submission. */
  race: z.array(z.string()).nullable(),
  /** Those of them that have yet to start in this round. Null if all have started, or no round is under way. */
  entrants: z.array(z.string()).nullable(),
  run: z.string().nullable(),
  check: z.string().nullable(),
  expects: z.enum(expectations),
  touches: z.array(z.string()),
  /** `repository`, `scratch`, or the absolute path of a folder. */
  workspace: z.string(),
  /** `person`, or the profile that reviews it. */
  review: z.string().nullable(),
  /** Whose review it waits for now. */
  reviewer: z.string().nullable(),
  /** It is a triage card that has yet to be planned. */
  rough: z.boolean(),
  priority: z.number(),
  /** The length of the longest chain of tasks that come after it. */
  rank: z.number(),
  /** How many of its prerequisites are not done. A task that is under way with any has started on a guess. */
  unmet: z.number(),
  /** An attempt from its prerequisites' submissions has failed, so the next waits until they have landed. */
  guessFailed: z.boolean(),
  notBefore: z.number().nullable(),
  /** `notBefore` was given as a delay, and so moves if the clock is set back. */
  delayed: z.boolean(),
  partOf: z.string().nullable(),
  /** The id of the card whose planner wrote this task. Null if no planner did. */
  plan: z.string().nullable(),
  /** On a card that has been planned: what its planner tells every worker. */
  notes: z.string().nullable(),
  /** The reservations of those who let it through, for the report. */
  caveats: z.array(z.object({ by: z.string(), text: z.string() })),
  /** It was split into parts, and is done when they are. */
  split: z.boolean(),
  /** It was split, but has a check of its own. Its `run` does nothing, and is there so that the check is run. */
  checksParts: z.boolean(),
  /** The criteria of a triage card that was split, and the verdict on them. */
  acceptance: Acceptance.nullable(),
  /** The task that this one follows up. In a line of follow-ups, each names the task that began it. */
  follows: z.string().nullable(),
  /** A commit of the base, or one by hand, that this task brings into the result's history. */
  merges: z.string().nullable(),
  /** Null for ordinary work, and for a sync that format 1 stored, which has only `merges`. */
  upkeep: Upkeep.nullable(),
  /** It was cancelled by `task drop`, so the result does not count as lacking it. */
  dropped: z.boolean(),
  assignee: z.string().nullable(),
  owner: z.string().nullable(),
  /**
   * The attempt that plans, works on or reviews it now. Where several attempts work at once, this field, `owner`,
   * `status` and `work` describe the leading one: the first that has submitted or, until one has, the oldest.
   */
  attempt: z.number().nullable(),
  /** Attempts at the work itself, so far. Attempts that run side by side count as one. */
  attempts: z.number(),
  maxAttempts: z.number(),
  failures: z.number(),
  setbacks: z.number(),
  /** What its last failure has in common with others of the same cause. */
  signature: z.string().nullable(),
  summary: z.string().nullable(),
  metadata: z.record(z.string(), z.unknown()).nullable(),
  work: Work.nullable(),
  /** The commit that landed it. */
  commit: z.string().nullable(),
  /** The folder that holds a scratch task's files. */
  output: z.string().nullable(),
  conversation: ConversationRef.nullable(),
  budget: Budget.nullable(),
  createdBy: z.string(),
  /** The rights of the member that made it, where they are fewer than the team's. */
  ceiling: z.enum(permissionModes).nullable(),
  /** Its `run` and `check` were written by a person, or have passed the guard. */
  vetted: z.boolean(),
  key: z.string().nullable(),
  pane: Pane.nullable(),
  archived: z.boolean(),
  createdAt: z.number(),
  updatedAt: z.number(),
});
export type Task = z.infer<typeof Task>;

export interface Link {
  team: string;
  task: string;
  after: string;
}

/**
 * How an attempt ended. `failed` spends one of the task's attempts, `conflict`, `interrupted` and `rejected` count
 * towards the cap on setbacks, and the rest spend nothing. `lost` means that a rival attempt finished the task.
 */
export const Outcome = z.enum([
  "done",
  "failed",
  "conflict",
  "interrupted",
  "paused",
  "blocked",
  "rejected",
  "cancelled",
  "lost",
]);
export type Outcome = z.infer<typeof Outcome>;

export const Attempt = z.object({
  id: z.number(),
  team: z.string(),
  task: z.string(),
  /** What it is to do with the task. */
  job: z.enum(["work", "plan", "review", "verify"]),
  member: z.string(),
  profile: z.string().nullable(),
  /** The agent and the model of its latest turn. The model is null where the agent chose one itself. */
  agent: z.string().nullable(),
  model: z.string().nullable(),
  token: z.string(),
  /** The runner whose lease covers it. An outsider's attempt has none, and lasts until `expiresAt`. */
  runner: z.string().nullable(),
  expiresAt: z.number().nullable(),
  /** A task has at most one `submitted` attempt. A rival that submits after it is on `standby`, in case that one fails. */
  status: z.enum(["running", "submitted", "standby", "ended"]),
  outcome: Outcome.nullable(),
  /** The folder in which it works. */
  folder: z.string().nullable(),
  /** The commit that it started from. */
  base: z.string().nullable(),
  /** What it submitted, if that is a change to land. */
  commit: z.string().nullable(),
  /** The latest snapshot of what it has changed. */
  work: Work.nullable(),
  /** The message for the commit that lands it. Null leaves that to the task's title and summary. */
  message: z.string().nullable(),
  /** The data that it submitted beside its summary. */
  metadata: Task.shape.metadata,
  /** Who must approve its submission: `person`, or a profile. */
  reviewer: z.string().nullable(),
  /** A person has approved the protected files that it changes. */
  cleared: z.boolean(),
  /** Its submission has a reviewer, and has passed whatever checks come before the review. */
  passed: z.boolean(),
  /** In a race each attempt has its own conversation, and the task gets that of the leading submission. */
  conversation: ConversationRef.nullable(),
  /** It ended because its agent or its command was killed. */
  killed: z.boolean(),
  /** Why it must end, if it started from a submission that will not land. Its runner saves its work first. */
  withdrawn: z.string().nullable(),
  summary: z.string().nullable(),
  reason: z.string().nullable(),
  /** The check's output, the conflict or the reviewer's comments. */
  evidence: z.string().nullable(),
  startedAt: z.number(),
  submittedAt: z.number().nullable(),
  endedAt: z.number().nullable(),
});
export type Attempt = z.infer<typeof Attempt>;

export const Member = z.object({
  team: z.string(),
  name: z.string(),
  /** `nameKey(name)`. */
  key: z.string(),
  /** A worker is one of the pool, and has a fresh conversation for each task. */
  role: z.enum(["lead", "teammate", "worker", "subordinate"]),
  /** A person or program that Teamwright does not run. */
  outside: z.boolean(),
  profile: z.string().nullable(),
  agent: z.string().nullable(),
  model: z.string().nullable(),
  /** The profile from `fallback` whose agent and model took its latest turn, if its own did not. */
  fallback: z.string().nullable(),
  color: z.string(),
  status: z.enum(memberStatuses),
  reason: z.string().nullable(),
  /** The mode that a person gave it. Null leaves it to the profile and the team. */
  permissions: z.enum(permissionModes).nullable(),
  createdBy: z.string(),
  /** The rights of the member that made it, where they are fewer than the team's. */
  ceiling: z.enum(permissionModes).nullable(),
  /** It may only read until its proposal is approved. */
  proposing: z.boolean(),
  /** What it was spawned to do. */
  prompt: z.string().nullable(),
  /** The task that it holds, or held last. */
  task: z.string().nullable(),
  caller: z.string().nullable(),
  depth: z.number(),
  /** The job that a subordinate has been given and not yet answered. */
  errand: z.object({ message: z.number(), background: z.boolean(), startedAt: z.number() }).nullable(),
  /** A subordinate with a workspace of its own. */
  isolated: z.boolean(),
  /** Why it has stopped, while it is stopped. `reason` says the same in words. */
  stopCause: z.enum(["killed", "shutdown", "idle", "runner-left", "team-ended"]).nullable(),
  /** Who has asked it to shut down. */
  shutdownBy: z.string().nullable(),
  /** `cancel` ends its turn, `leave` stops it after its turn, and `kill` stops it now. */
  wish: z.enum(["cancel", "leave", "kill"]).nullable(),
  /** Reminders since it last made progress. */
  nudges: z.number(),
  /** Refusals by hooks, in a row. */
  refusals: z.number(),
  conversation: ConversationRef.nullable(),
  /** The runner that holds its lease. */
  runner: z.string().nullable(),
  /** The name of the machine on which it last ran. */
  host: z.string().nullable(),
  /** What it is doing now, in a few words. */
  activity: z.string().nullable(),
  pane: Pane.nullable(),
  createdAt: z.number(),
  updatedAt: z.number(),
});
export type Member = z.infer<typeof Member>;

export const MessageKind = z.enum([
  "text",
  "assignment",
  "comment",
  "shutdown",
  /** An ask that the recipient may decide, or the decision on its own. */
  "ask",
  "decision",
  "errand",
  "answer",
  "idle",
  "notification",
  "reminder",
]);
export type MessageKind = z.infer<typeof MessageKind>;

export const Message = z.object({
  id: z.number(),
  team: z.string(),
  kind: MessageKind,
  /** A member's name, `name@team`, `user`, `teamwright`, or an address on another installation. */
  from: z.string(),
  /** A member's name, `user`, or an address on another installation. Null when it is for whoever holds `task`. */
  to: z.string().nullable(),
  task: z.string().nullable(),
  text: z.string(),
  summary: z.string().nullable(),
  /** The typed fields of control mail. */
  data: z.record(z.string(), z.union([z.string(), z.number()])).nullable(),
  /** When it is worth a turn of its own: at once, once the team has gone quiet, or never. */
  wakes: z.enum(["now", "quiet", "never"]),
  status: z.enum(messageStatuses),
  reason: z.string().nullable(),
  /** The member whose turn is reading it. While it is queued: the one member of a race for whom it is meant. */
  reader: z.string().nullable(),
  tries: z.number(),
  /** Its place in a chain of messages that only answer one another. */
  hops: z.number(),
  /** Makes delivery between installations idempotent. */
  key: z.string().nullable(),
  createdAt: z.number(),
  updatedAt: z.number(),
});
export type Message = z.infer<typeof Message>;

export const Ask = z.object({
  id: z.number(),
  team: z.string(),
  kind: z.enum(["permission", "proposal", "question", "review", "budget"]),
  from: z.string(),
  task: z.string().nullable(),
  text: z.string(),
  /** A key that is only ever compared with other keys, so that the same thing is not asked twice. */
  subject: z.string().nullable(),
  /** What it is about, where code has to act on that. */
  topic: z
    .discriminatedUnion("kind", [
      /** The check fails before any work; git or the machine keeps failing; a submission changes protected files. */
      z.object({ kind: z.enum(["red-base", "machine-trouble", "protected-files"]) }),
      /** The `commit-msg` hook refuses a command's message; a person has set a command aside. */
      z.object({ kind: z.enum(["commit-message", "held-command"]) }),
      /** A watcher may not push a change to CI's definition, or start another round, by itself. */
      z.object({ kind: z.enum(["ci-change", "more-rounds"]) }),
      /** The budget of this account has run out. */
      z.object({ kind: z.literal("account"), team: z.string(), scope: z.string() }),
    ])
    .nullable(),
  /** The rules that `approve --always` would add. */
  rules: z.array(z.string()),
  /** The team stands still until it is decided. */
  pauses: z.boolean(),
  status: z.enum(["open", "approved", "denied", "answered", "withdrawn"]),
  response: z.string().nullable(),
  decidedBy: z.string().nullable(),
  /** The decision has been acted on. */
  used: z.boolean(),
  notified: z.boolean(),
  createdAt: z.number(),
  decidedAt: z.number().nullable(),
});
export type Ask = z.infer<typeof Ask>;

/** Running totals. The scope is `team`, `day:DATE`, `member:NAME`, `task:ID` or `attempt:ID`. */
export interface Spending {
  team: string;
  scope: string;
  turns: number;
  tokens: number;
  /** The cost that is known. */
  usd: number;
  /** Tokens whose cost is not known. */
  unpriced: number;
  activeMs: number;
  toolUses: number;
  /** How many times a person has granted the budget again. */
  grants: number;
  warned: boolean;
}

export const Comment = z.object({
  id: z.number(),
  team: z.string(),
  task: z.string(),
  author: z.string(),
  text: z.string(),
  createdAt: z.number(),
});
export type Comment = z.infer<typeof Comment>;

/** A runner's lease, which covers every member, attempt and landing queue that names it. */
export interface RunnerLease {
  id: string;
  team: string;
  /** Runners with the same `machine` share a home and can see each other's processes. */
  machine: string;
  host: string;
  pid: number;
  /** Tells the process from a later one with the same pid. */
  started: string;
  /** Its own number of workers. Null if it follows the team's setting. */
  workers: number | null;
  expiresAt: number;
}

/** A provider that no team may call for now. */
export const Outage = z.object({
  provider: z.string(),
  reason: z.string(),
  tries: z.number(),
  until: z.number(),
  /** It is out for over five minutes or refuses its login, so a team that has a `fallback` does not wait for it. */
  lasting: z.boolean(),
});
export type Outage = z.infer<typeof Outage>;

/** What a team did in a quarter of an hour, with one profile and one model. It stays when the team is deleted. */
export interface Tally {
  team: string;
  /** When that quarter of an hour began. */
  period: number;
  /** Each of these is empty if there was none, or it is not known. */
  profile: string;
  model: string;
  tokens: number;
  usd: number;
  unpriced: number;
  activeMs: number;
  landed: number;
  firstTry: number;
}

/** A piece of a transcript. */
export const LogEntry = z.object({
  id: z.number(),
  team: z.string(),
  member: z.string(),
  task: z.string().nullable(),
  kind: z.enum(["prompt", "text", "tool", "result", "output", "note"]),
  text: z.string(),
  at: z.number(),
});
export type LogEntry = z.infer<typeof LogEntry>;

/** A Markdown note in a team's or a profile's memory. */
export interface Note {
  scope: string;
  path: string;
  text: string;
  author: string;
  updatedAt: number;
}
