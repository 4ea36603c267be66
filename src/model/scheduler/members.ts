import { agentsMayStart } from "../gates.ts";
import { type Member, nextStep } from "../member.ts";
import type { Message } from "../message.ts";
import type { SessionState, Snapshot } from "../snapshot.ts";
import { agentForTurn } from "./choose-agent.ts";
import type { Decision, Reason } from "./decisions.ts";

export interface MemberSchedule {
  decisions: Decision[];
  /** Why members that have mail get no turn yet. */
  waits: Reason[];
  /** The lead and the teammates that would take a task. */
  available: Set<string>;
  /** The workers that the turns in `decisions` leave for tasks. */
  freeWorkers: number;
}

/** Decides for each member whether it gets a turn, is stopped, or is left alone. Mail goes before new tasks. */
export function scheduleMembers(snapshot: Snapshot): MemberSchedule {
  const { runner } = snapshot;
  const result: MemberSchedule = { decisions: [], waits: [], available: new Set(), freeWorkers: runner.freeWorkers };
  for (const member of snapshot.members) {
    const session = runner.sessions.get(member.name);
    const gone = member.status === "stopped" || !isHere(snapshot, member.runner);
    if (session?.busy) result.decisions.push(...whileBusy(snapshot, member, session));
    else if (session && gone) result.decisions.push({ kind: "release", member });
    else if (session && wasWithdrawn(snapshot, session)) result.decisions.push({ kind: "withdraw", member });
    else if (session && member.wish === "cancel") result.decisions.push({ kind: "cancel", member });
    else if (!gone && !member.outside && belongsHere(snapshot, member)) betweenTurns(snapshot, member, result);
  }
  return result;
}

function whileBusy(snapshot: Snapshot, member: Member, session: SessionState): Decision[] {
  if (member.wish === "kill") return [{ kind: "halt", member, why: "killed" }];
  if (member.wish === "cancel") return [{ kind: "halt", member, why: "cancelled" }];
  if (wasWithdrawn(snapshot, session)) return [{ kind: "halt", member, why: "withdrawn" }];
  return mailFor(snapshot, member.name).length > 0 ? [{ kind: "steer", member }] : [];
}

function betweenTurns(snapshot: Snapshot, member: Member, result: MemberSchedule): void {
  const { runner, settings, asks } = snapshot;
  const session = runner.sessions.get(member.name);
  const overdue = !!session && session.idleMs > settings.timeouts.idle * 60_000;
  const reminds = overdue && session.reminder === "held";
  if (reminds) result.decisions.push({ kind: "remind", member });
  const step = nextStep(member, {
    holdsTask: !!session?.token,
    hasMail: reminds || session?.reminder === "due" || mailFor(snapshot, member.name).length > 0,
    awaitsPermission: asks.some(({ kind, from, task }) => kind === "permission" && from === member.name && !task),
    longIdle: overdue && !session.lends,
  });
  if (step === "stop" || (step === "rest" && member.runner)) result.decisions.push({ kind: step, member });
  if (step === "take-task" && member.status === "idle") result.available.add(member.name);
  if (step !== "read-mail" || !mayTakeTurn(snapshot, member)) return;

  const agent = agentForTurn(snapshot, member);
  if ("kind" in agent) return void result.waits.push(agent);
  const needsWorker = member.role !== "lead";
  const wait = callerWait(snapshot, member, result);
  if (wait) result.waits.push(wait);
  else if (needsWorker && result.freeWorkers <= 0) result.waits.push({ kind: "workers", members: [] });
  else {
    result.decisions.push({ kind: "turn", member, choice: agent.choice });
    if (needsWorker) result.freeWorkers--;
  }
}

function mayTakeTurn({ team, runner }: Snapshot, member: Member): boolean {
  if (team.status !== "running" || runner.finishing) return false;
  // A draining runner still gives turns while it holds a task, since that task may need another member's reply.
  if (runner.draining && ![...runner.sessions.values()].some(({ token }) => token)) return false;
  if (agentsMayStart(team) && !runner.options.only && team.wish !== "confirm") return true;
  return !!runner.sessions.get(member.name)?.token || member.caller !== null;
}

/** A caller that is preparing its folder would reset it under the subordinate that shares it. */
function callerWait({ runner }: Snapshot, { caller, isolated }: Member, { decisions }: MemberSchedule): Reason | null {
  if (caller === null || isolated) return null;
  const starting = decisions.some((one) => one.kind === "turn" && one.member.name === caller);
  return starting || runner.sessions.get(caller)?.preparing ? { kind: "member-busy", member: caller } : null;
}

/** Whether someone else has ended the attempt that a session holds, or wants it ended. */
function wasWithdrawn({ attempts }: Snapshot, { token, submitting }: SessionState): boolean {
  return token !== null && !submitting && !attempts.some((attempt) => attempt.token === token && !attempt.withdrawn);
}

/** A member that no runner holds goes to the machine that has its conversation, and a subordinate to its caller's. */
function belongsHere(snapshot: Snapshot, member: Member): boolean {
  const { runner, runners, members } = snapshot;
  if (runner.id === null || member.runner === runner.id) return true;
  const caller = members.find(({ name }) => name === member.caller);
  if (caller?.runner) return caller.runner === runner.id;
  const machine = member.conversation?.machine ?? runner.machine;
  return machine === runner.machine || !runners.some((other) => other.machine === machine);
}

/** Whether a record that names `holder` as its runner is this runner's, or is free for it to take. */
export function isHere({ runner }: Snapshot, holder: string | null): boolean {
  return holder === null || runner.id === null || holder === runner.id;
}

export function takesWork({ runner }: Snapshot): boolean {
  return !runner.draining && !runner.finishing;
}

/** Whether this runner holds the landing queue. */
export function isLander(snapshot: Snapshot): boolean {
  return snapshot.team.lander !== null && isHere(snapshot, snapshot.team.lander);
}

/** The mail for which a member should get a turn now: messages to its name, or to the task that it holds. */
export function mailFor({ mail, runner }: Snapshot, name: string): Pick<Message, "kind">[] {
  const held = runner.sessions.get(name)?.mailTask ?? null;
  const isOwn = ({ to, task, reader }: Snapshot["mail"][number]): boolean =>
    to === null ? task === held && (reader ?? name) === name : to === name;
  return mail.filter((message) => message.wakes === "now" && isOwn(message));
}
