import { nextStep, type Step } from "../../model/next-step.ts";
import { memberProfile } from "../../model/rights.ts";
import type { Member } from "../../model/state.ts";
import { awakeNow } from "../../process/clock.ts";
import { vacate } from "../attempt/save.ts";
import { type Pass, readyAgent } from "../pass.ts";
import { mailFor } from "../scene.ts";
import { startCancelling, startResting, startStopping, startTurn, startWithdrawing } from "./act.ts";
import { steer } from "./conversation.ts";
import type { MemberSession } from "./session.ts";

/** Who may begin a turn. `holders` are the members that hold a task, and the subordinates that they wait for. */
export type Starters = "nobody" | "holders" | "all";

/** Does for each member what the board asks of it. */
export function tendMembers(pass: Pass, starters: Starters): void {
  const { runner, scene, busy } = pass;
  for (const member of scene.members) {
    const session = runner.sessions.get(member.name);
    const gone = member.status === "stopped" || (member.runner ?? runner.id) !== runner.id;
    const mayStart = starters === "all" || (starters === "holders" && (!!session?.ticket || member.caller !== null));
    if (session && busy.has(member.name)) tendBusy(pass, session, member);
    else if (session && gone) runner.job(`vacate ${member.name}`, () => vacate(session));
    else if (session && wasWithdrawn(pass, session)) startWithdrawing(session);
    else if (session && member.wish === "cancel") startCancelling(session);
    else if (!gone && !member.outside && belongsHere(pass, member)) tendIdle(pass, member, session, mayStart);
    if (!busy.has(member.name) && runner.sessions.get(member.name)?.activity) pass.underWay = true;
  }
}

function tendBusy(pass: Pass, session: MemberSession, member: Member): void {
  const { activity } = session;
  // An activity that began after the scene was read knows more than the scene.
  if (!activity) return;
  if (member.wish === "kill") activity.halt({ why: "killed" });
  else if (member.wish === "cancel") activity.halt({ why: "cancelled" });
  else if (wasWithdrawn(pass, session)) activity.halt({ why: "withdrawn" });
  else if (mailFor(pass.scene, session.name, session.mailbox.task).length > 0) steer(session, activity);
}

function wasWithdrawn({ scene, tickets }: Pass, { name, ticket, handingIn }: MemberSession): boolean {
  const held = ticket !== null && ticket === tickets.get(name) && !handingIn;
  return held && !scene.attempts.some(({ token }) => token === ticket.token);
}

/** A member that no runner holds goes to where its conversation is, and a subordinate to where its caller is. */
function belongsHere({ runner, scene }: Pass, member: Member): boolean {
  if (member.runner === runner.id) return true;
  const caller = scene.members.find(({ name }) => name === member.caller);
  if (caller?.runner) return caller.runner === runner.id;
  const machine = member.conversation?.machine ?? runner.machine;
  return machine === runner.machine || !scene.runners.some((other) => other.machine === machine);
}

function tendIdle(pass: Pass, member: Member, session: MemberSession | undefined, mayStart: boolean): void {
  const { runner, scene } = pass;
  const step = stepOf(pass, member, session);
  if (step === "stop") startStopping(runner, member);
  else if (step === "rest" && session && member.runner) startResting(session);
  else if (step === "take-task" && member.status === "idle") pass.available.add(member.name);
  else if (step === "read-mail" && mayStart) {
    const agent = readyAgent(pass, memberProfile(scene.settings, member));
    // A caller that is making its folder ready would reset it under its subordinate.
    const caller = member.isolated ? undefined : runner.sessions.get(member.caller ?? "");
    if (caller?.activity && !caller.executor) pass.underWay = true;
    else if (agent && (member.role === "lead" || runner.slots.free > 0)) startTurn(runner, member, agent);
    else if (agent) pass.underWay = true;
  }
}

function stepOf({ runner, scene }: Pass, member: Member, session: MemberSession | undefined): Step {
  const overdue = session !== undefined && awakeNow() - session.idleSince > scene.settings.timeouts.idle * 60_000;
  if (session?.laterReminder && overdue) session.reminder = session.laterReminder;
  const lends = [...runner.sessions.values()].some((other) => other.lender === session && other.activity);
  return nextStep(member, {
    holdsTask: !!session?.ticket,
    hasMail: !!session?.reminder || mailFor(scene, member.name, session?.mailbox.task ?? null).length > 0,
    awaitsPermission: scene.asks.some(({ kind, from, task }) => kind === "permission" && from === member.name && !task),
    longIdle: overdue && !lends,
  });
}
