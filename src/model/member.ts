import { limits } from "./limits.ts";
import type { Pane } from "./schemas.ts";
import type { PermissionMode } from "./settings.ts";
import type { MemberStatus } from "./transitions.ts";

export const roles = ["lead", "teammate", "worker", "subordinate"] as const;

/** An agent, a person or a program in a team. */
export interface Member {
  team: string;
  name: string;
  /** `nameKey(name)`. */
  key: string;
  /** A worker is one of the pool, and has a fresh conversation for each task. */
  role: (typeof roles)[number];
  /** A person or program that Teamwright does not run. */
  outside: boolean;
  profile: string | null;
  agent: string | null;
  model: string | null;
  /** The profile from `fallback` whose agent and model took its latest turn, if its own did not. */
  fallback: string | null;
  color: string;
  status: MemberStatus;
  reason: string | null;
  /** The mode that a person gave it. Null leaves it to the profile and the team. */
  permissions: PermissionMode | null;
  createdBy: string;
  /** The rights of the member that made it, where they are fewer than the team's. */
  ceiling: PermissionMode | null;
  /** It may only read until its proposal is approved. */
  proposing: boolean;
  /** What it was spawned to do. */
  prompt: string | null;
  /** The task that it holds, or held last. */
  task: string | null;
  /** The member that delegated to it, if it is a subordinate. */
  caller: string | null;
  /** How many callers are above it. */
  depth: number;
  /** The job that a subordinate has been given and not yet answered. */
  assignment: { message: number; background: boolean; startedAt: number } | null;
  /** A subordinate with a workspace of its own. */
  isolated: boolean;
  /** Why it has stopped, while it is stopped. `reason` says the same in words. */
  stopCause: "killed" | "shutdown" | "idle" | "runner-left" | "team-ended" | null;
  /** Who has asked it to shut down. */
  shutdownBy: string | null;
  /** A request to its runner: `cancel` ends its turn, `leave` stops it after its turn, and `kill` stops it now. */
  wish: "cancel" | "leave" | "kill" | null;
  /** Reminders since it last made progress. */
  nudges: number;
  /** Refusals by hooks, in a row. */
  refusals: number;
  conversation: ConversationRef | null;
  /** The runner that holds its lease. */
  runner: string | null;
  /** The name of the machine on which it last ran. */
  host: string | null;
  /** What it is doing now, in a few words. */
  activity: string | null;
  pane: Pane | null;
  createdAt: number;
  updatedAt: number;
}

/** Where a conversation can be loaded again. */
export interface ConversationRef {
  id: string;
  agent: string;
  member: string;
  machine: string;
  folder: string;
  /** Another pool worker on that machine can go on with it. Otherwise it is tied to its member and its folder. */
  movable?: boolean | undefined;
  /** The role that it was last told it has. */
  role?: string | undefined;
}

/** What is true of a member between turns. */
interface BetweenTurns {
  holdsTask: boolean;
  /** It has mail that is worth a turn. */
  hasMail: boolean;
  /** One of its turns was put off until a person grants a permission. */
  awaitsPermission: boolean;
  /** It has had nothing to do for longer than the team allows. */
  longIdle: boolean;
}

type Step = "stop" | "read-mail" | "take-task" | "rest" | "wait";

/** What a member that is not in a turn does next. To rest is to close its agent until there is work again. */
export function nextStep(member: Member, facts: BetweenTurns): Step {
  const pooled = member.role === "worker";
  if (isLeaving(member, facts.holdsTask)) return "stop";
  if (facts.awaitsPermission) return "wait";
  if (facts.hasMail) return "read-mail";
  if (facts.holdsTask) return "wait";
  if (facts.longIdle) return pooled ? "stop" : "rest";
  return pooled || member.role === "subordinate" ? "wait" : "take-task";
}

/** What is true of a member whose turn has ended by itself. */
interface TurnFacts {
  holdsTask: boolean;
  hasMail: boolean;
  /** A subordinate or a decision on its proposal is still to come. */
  awaitsAnswer: boolean;
}

export type AfterTurn = "go-on" | "wait" | "remind" | "give-up" | "answer" | "idle";

/** What a member does next whose turn has ended by itself. */
export function afterTurn(member: Member, facts: TurnFacts): AfterTurn {
  if (facts.hasMail || isLeaving(member, facts.holdsTask)) return "go-on";
  if (facts.awaitsAnswer) return "wait";
  if (facts.holdsTask) return member.nudges < limits.reminders ? "remind" : "give-up";
  return member.role === "subordinate" ? "answer" : "idle";
}

/** A pool worker that is asked to leave finishes its task first. */
function isLeaving(member: Member, holdsTask: boolean): boolean {
  return member.wish === "kill" || (member.wish === "leave" && !(member.role === "worker" && holdsTask));
}
