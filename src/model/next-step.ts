import { limits } from "./limits.ts";
import type { Member } from "./state.ts";

/** What is true of a member between turns. */
export interface Standing {
  holdsTask: boolean;
  /** It has mail that is worth a turn. */
  hasMail: boolean;
  /** A turn of its was put off until a person grants a permission. */
  awaitsPermission: boolean;
  /** It has had nothing to do for longer than the team allows. */
  longIdle: boolean;
}

export type Step = "stop" | "read-mail" | "take-task" | "rest" | "wait";

/** What a member that is not in a turn does next. To rest is to close its agent until there is work again. */
export function nextStep(member: Member, standing: Standing): Step {
  const pooled = member.role === "worker";
  if (isLeaving(member, standing.holdsTask)) return "stop";
  if (standing.awaitsPermission) return "wait";
  if (standing.hasMail) return "read-mail";
  if (standing.holdsTask) return "wait";
  if (standing.longIdle) return pooled ? "stop" : "rest";
  return pooled || member.role === "subordinate" ? "wait" : "take-task";
}

/** What is true of a member whose turn has ended by itself. */
export interface Aftermath {
  holdsTask: boolean;
  hasMail: boolean;
  /** A subordinate or a decision on its proposal is still to come. */
  awaitsAnswer: boolean;
}

export type AfterTurn = "go-on" | "wait" | "remind" | "give-up" | "answer" | "idle";

export function afterTurn(member: Member, aftermath: Aftermath): AfterTurn {
  if (aftermath.hasMail || isLeaving(member, aftermath.holdsTask)) return "go-on";
  if (aftermath.awaitsAnswer) return "wait";
  if (aftermath.holdsTask) return member.nudges < limits.reminders ? "remind" : "give-up";
  return member.role === "subordinate" ? "answer" : "idle";
}

/** A pool worker that is asked to leave finishes its task first. */
function isLeaving(member: Member, holdsTask: boolean): boolean {
  return member.wish === "kill" || (member.wish === "leave" && !(member.role === "worker" && holdsTask));
}
