import { nextStep, type Step } from "../../model/next-step.ts";
import { memberProfile } from "../../model/rights.ts";
import type { Member } from "../../model/state.ts";
import { type Pass, readyAgent } from "../pass.ts";
import { mailFor } from "../scene.ts";
import type { MemberSession } from "./session.ts";

/** Who may begin a turn. `holders` are the members that hold a task, and the subordinates that they wait for. */
export type Starters = "nobody" | "holders" | "all";

/** Does for each member what the board asks of it. */
export function tendMembers(pass: Pass, starters: Starters): void {
  const { runner, members, scene, busy } = pass;
  for (const member of scene.members) {
    const session = pass.members.find(member.name);
    const gone = member.status === "stopped" || (member.runner ?? runner.id) !== runner.id;
    const mayStart = starters === "all" || (starters === "holders" && (!!session?.attempt || member.caller !== null));
    if (session && busy.has(member.name)) tendBusy(pass, session, member);
    else if (session && gone) members.release(member.name);
    else if (session && wasWithdrawn(pass, session)) members.withdraw(member.name);
    else if (session && member.wish === "cancel") members.cancel(member.name);
    else if (!gone && !member.outside && belongsHere(pass, member)) tendIdle(pass, member, session, mayStart);
    if (!busy.has(member.name) && pass.members.find(member.name)?.operation) pass.underWay = true;
  }
}

function tendBusy(pass: Pass, session: MemberSession, member: Member): void {
  const { operation } = session;
  // An operation that began after the scene was read knows more than the scene.
  if (!operation) return;
  if (member.wish === "kill") operation.halt({ stop: "killed" });
  else if (member.wish === "cancel") operation.halt({ stop: "cancelled" });
  else if (wasWithdrawn(pass, session)) operation.halt({ stop: "withdrawn" });
  else if (mailFor(pass.scene, session.name, session.mailbox.task).length > 0) pass.members.steer(session.name);
}

function wasWithdrawn({ scene, tickets }: Pass, { name, attempt }: MemberSession): boolean {
  const ticket = attempt?.ticket ?? null;
  const held = ticket !== null && ticket === tickets.get(name) && !attempt?.handingIn;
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
  if (step === "stop") pass.members.stop(member);
  else if (step === "rest" && session && member.runner) pass.members.rest(member.name);
  else if (step === "take-task" && member.status === "idle") pass.available.add(member.name);
  else if (step === "read-mail" && mayStart) {
    const agent = readyAgent(pass, memberProfile(scene.settings, member));
    // A caller that is making its folder ready would reset it under its subordinate.
    const caller = member.isolated ? undefined : pass.members.find(member.caller ?? "");
    if (caller?.operation && !caller.folder.executor) pass.underWay = true;
    else if (agent && (member.role === "lead" || runner.slots.free > 0)) pass.members.startTurn(member, agent);
    else if (agent) pass.underWay = true;
  }
}

function stepOf({ members, scene }: Pass, member: Member, session: MemberSession | undefined): Step {
  const overdue = session !== undefined && session.idleMs > scene.settings.timeouts.idle * 60_000;
  if (overdue) members.remind(member.name);
  const lends = session && members.lends(session);
  return nextStep(member, {
    holdsTask: !!session?.attempt,
    hasMail: !!session?.inbox.dueReminder || mailFor(scene, member.name, session?.mailbox.task ?? null).length > 0,
    awaitsPermission: scene.asks.some(({ kind, from, task }) => kind === "permission" && from === member.name && !task),
    longIdle: overdue && !lends,
  });
}
