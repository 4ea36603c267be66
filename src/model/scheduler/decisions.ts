import type { Ask } from "../ask.ts";
import type { Attempt } from "../attempt.ts";
import type { Member } from "../member.ts";
import type { AgentChoice } from "../snapshot.ts";
import type { Outage } from "../status-schemas.ts";
import type { Task } from "../task.ts";
import type { RunnerLease } from "../team.ts";

/** The scheduler's answer. Everything in it is data: the runner carries it out, and `why` puts it into words. */
export interface Schedule {
  /** To be carried out in this order, before any attempt is started. */
  decisions: Decision[];
  starts: Start[];
  /** By id, why each task of the snapshot waits, unless it goes from waiting into `starts`. */
  waits: Map<string, Reason>;
  /** By a racing task's id, the profiles that cannot begin their attempts yet, each with its reason. */
  entrants: Map<string, { profile: string; reason: Reason }[]>;
  /** What keeps the whole team from starting anything. */
  hold: Hold | null;
  outlook: Outlook;
  /** A worker is free, and a task that the snapshot left out might be able to use it. */
  readFurther: boolean;
  /** When to schedule again even if nothing has changed. */
  wakeAt: number | null;
}

export type Decision =
  /** `rest` closes an idle member's agent, and `release` lets go of a member that is no longer this runner's. */
  | { kind: "stop" | "rest" | "release" | "withdraw" | "cancel" | "steer" | "remind" | "remind-lead"; member: Member }
  | { kind: "halt"; member: Member; why: "killed" | "cancelled" | "withdrawn" }
  | { kind: "turn"; member: Member; choice: AgentChoice }
  | { kind: "find-agent"; choice: AgentChoice }
  /** Add a member to the pool, and run `setup` in its workspace at this commit. */
  | { kind: "warm-up"; name: string; commit: string }
  /** Send a race to its reviewer without the profiles that cannot work. `attempts` are those that they have begun. */
  | { kind: "close-race"; task: string; attempts: number[] }
  | { kind: "recover"; lease: RunnerLease }
  | { kind: "notify"; command: string }
  /** Run a check that the lander has given to this runner. */
  | { kind: "check"; id: string }
  | { kind: "take-queue" | "give-up-queue" | "land" }
  /** Look whether the base has moved, or someone has committed on the result branch. */
  | { kind: "keep-up" }
  | { kind: "confirm-plan" | "release-due" | "recheck-budget" | "deliver-held-mail" };

/** An attempt to begin. */
export interface Start {
  task: Task;
  member: string;
  /** The member must first be added to the pool. */
  isNew: boolean;
  profile: string | null;
  /** Null for a command. */
  agent: ChosenAgent | null;
}

export interface ChosenAgent {
  choice: AgentChoice;
  /** The name and the model of the agent that the runner has found for that choice. */
  name: string;
  model: string | null;
}

export type Hold = { kind: "paused"; ask: Ask | null } | { kind: "no-runner" | "unconfirmed" | "stopping" };

/** Why a task, or a member that has mail, waits. */
export type Reason =
  | Hold
  | { kind: "ended" | "blocked" | "interrupted" | "prerequisites" }
  | { kind: "scheduled"; until: number }
  | { kind: "ask"; ask: Ask }
  /** It is being worked on, unless its provider is paused. */
  | { kind: "attempt"; attempt: Attempt; outage: Outage | null }
  | { kind: "landing"; ahead: number }
  /** This runner may not take it. */
  | { kind: "elsewhere" }
  /** The base has not passed `setup` and the check yet. */
  | { kind: "base" }
  /** A standing team must first look whether its base has moved. */
  | { kind: "base-unseen" }
  /** That task is merging commits or dropping a task, and this one is to start from the outcome. */
  | { kind: "upkeep"; task: string }
  /** It is a command, and the tip has passed only `quickCheck`. */
  | { kind: "whole-check" }
  /** `touches`: that task may change the same files. `runs-alone`: that task has been set back too often. */
  | { kind: "touches" | "runs-alone"; task: string }
  /** The free workers are kept for better tasks, which a landing is about to make ready. */
  | { kind: "worker-kept"; until: number }
  /** Its plan is being revised on that card, and it may be replaced. */
  | { kind: "revision"; task: string }
  | { kind: "assignee"; member: Member }
  /** `lead`: it may yet say who takes the task. `member-busy`: the right member is about to be free. */
  | { kind: "lead" | "member-busy"; member: string }
  /** `teammates`: the task is left to them. `pool-full`: too many members wait with their agents open. */
  | { kind: "workers" | "teammates" | "pool-full"; members: string[] }
  | { kind: "max-members"; profile: string; limit: number; members: string[] }
  | { kind: "finding-agent"; choice: AgentChoice }
  | { kind: "no-agent"; reason: string }
  | { kind: "outage"; outage: Outage };

/** What becomes of the team, and so of its runner. */
export type Outlook =
  /** Work is under way, or will begin with no one's help. */
  | { kind: "wait" }
  /** No task can ever run again, so the team is to be ended. */
  | { kind: "over" }
  /** Nothing more happens until someone acts. The runner may `stay` for that, or else leaves the team paused. */
  | { kind: "needs-person"; need: Need; stay: boolean }
  | { kind: "leave"; why: "lease-lost" | "ended" | "stopped" | "creator-stopped" | "drained" };

export type Need =
  | { kind: "paused"; reason: string }
  | { kind: "asks"; ids: number[] }
  | { kind: "child-team"; team: string; ask: number }
  | { kind: "no-agent"; reason: string }
  | { kind: "task"; task: Pick<Task, "id" | "status" | "assignee"> }
  | { kind: "resume" | "work" | "lead" };
