import { isAboutOverage, leadMayDecide } from "../ask.ts";
import { isWholeCheckDue } from "../gates.ts";
import type { Member } from "../member.ts";
import type { BoardSnapshot, SessionState, Snapshot } from "../snapshot.ts";
import type { Decision, Need, Outlook, Reason } from "./decisions.ts";
import { isHere, isLander, mailFor } from "./members.ts";

export const WAIT: Outlook = { kind: "wait" };

/** Whether no task could ever run again, and no member has anything left to read. */
export function isOver({ openTask, due, members, mail }: BoardSnapshot): boolean {
  const hasMail = (name: string): boolean => mail.some(({ to, wakes }) => to === name && wakes === "now");
  const isDone = ({ name, status, outside }: Member): boolean =>
    outside || status === "stopped" || (status === "idle" && !hasMail(name));
  return openTask === null && due === null && members.every(isDone);
}

/** A draining runner leaves once it has finished what it holds. If it is the last, it may end a batch first. */
export function outlookWhileDraining(snapshot: Snapshot, decisions: Decision[]): Outlook {
  const { team, runners, runner } = snapshot;
  const running = team.status === "running";
  // No one may be there to grant a permission, so a member that asks for one is not waited for.
  const isAwaited = ({ asking, busy, token }: SessionState): boolean => !asking && (busy || (running && !!token));
  const hasBegun = decisions.some((decision) => "member" in decision && decision.kind !== "steer");
  if (hasBegun || [...runner.sessions.values()].some(isAwaited)) return WAIT;
  const mayEnd = running && team.mode === "batch" && runners.length === 1;
  return mayEnd && isOver(snapshot) ? { kind: "over" } : { kind: "leave", why: "drained" };
}

/** For a runner with nothing to start: returns decisions that may get the team going again, or else its outlook. */
export function outlookWhenIdle(snapshot: Snapshot, reasons: Reason[]): Decision[] | Outlook {
  const { team, members, mail, runners, runner, due } = snapshot;
  const asks = snapshot.asks.filter((ask) => !isAboutOverage(ask));
  const { up, joins, stay, only, toEnd } = runner.options;
  const running = team.status === "running";
  const busy = members.filter(({ name }) => runner.sessions.get(name)?.busy);
  if (!busy.every((member) => isBlocked(snapshot, member)) || (running && worksElsewhere(snapshot))) return WAIT;

  // No reply is coming, so the members that hold a task and wait for one are reminded of their task.
  const awaitingReply = members.filter(({ name }) => runner.sessions.get(name)?.reminder === "held");
  const asksPerson = !asks.every(leadMayDecide);
  if (running && awaitingReply.length > 0 && (busy.length === 0 || !asksPerson))
    return awaitingReply.map((member) => ({ kind: "remind", member }));
  // Members that wait for one another go on by themselves, unless a person holds one of them up.
  if (busy.length > 0 && !asksPerson) return WAIT;

  const lead = members.find(({ name, status }) => name === team.lead && status !== "stopped");
  // A team that the lead has made wakes the lead when it ends.
  if (running && lead && runner.childTeams.length > 0) {
    const { team: child = "", ask = null } = runner.childTeams.find(({ ask }) => ask !== null) ?? {};
    if (ask === null) return WAIT;
    return { kind: "needs-person", need: { kind: "child-team", team: child, ask }, stay: !!(stay || up || joins) };
  }

  // With `toEnd`, the only runner of a standing team ends it like a batch.
  const mode = team.mode === "standing" && toEnd && runners.length === 1 ? "batch" : team.mode;
  const noAgent = reasons.find((reason) => reason.kind === "no-agent");
  if (isLander(snapshot) && busy.length === 0) {
    if (running && lead && team.wish === null && mail.some(({ wakes }) => wakes === "when-idle"))
      return [{ kind: "deliver-held-mail" }];
    const endsWithItsWork = team.wish === "finish" || mode === "batch" || (mode === "led" && !lead);
    if (endsWithItsWork && (team.prepared || running) && isOver(snapshot)) return { kind: "over" };
    const awaitsNothing = asks.length === 0 && !noAgent && due === null && snapshot.tasks.length === 0;
    if (running && mode === "led" && lead?.status === "idle" && !lead.outside && awaitsNothing && !only)
      return [{ kind: "remind-lead", member: lead }];
  }

  // Other teams hold all the workers that this one shares with them.
  if (running && busy.length === 0 && runner.workers > 0 && runner.freeWorkers === 0) return WAIT;

  const mayStay = !only && !asks.some(({ topic }) => topic?.kind === "red-base");
  const othersMayGoOn = runners.length > 1 && asks.length === 0;
  if (mayStay && running && mode !== "standing" && (due !== null || othersMayGoOn)) return WAIT;
  // With `stay`, someone is at hand to decide an ask or to lead the team.
  const expectsAnswer = mayStay && stay && (asks.length > 0 || lead?.outside);
  return { kind: "needs-person", need: needOf({ ...snapshot, asks }, noAgent), stay: !!(up || joins || expectsAnswer) };
}

/** Whether a member's turn waits for permissions that are still open, or for mail that has not come. */
function isBlocked(snapshot: Snapshot, { name, role }: Member): boolean {
  const awaited = snapshot.runner.sessions.get(name)?.blockedOn?.asks;
  if (!awaited) return false;
  if (awaited.length > 0) return awaited.every((id) => snapshot.asks.some((ask) => ask.id === id));
  return !mailFor(snapshot, name).some(({ kind }) => role === "lead" || kind === "answer");
}

/** Whether another runner, or someone outside the team, is working or landing. */
function worksElsewhere(snapshot: Snapshot): boolean {
  const { team, members, attempts, submissions } = snapshot;
  if (members.some(({ status, runner }) => status === "working" && (!runner || !isHere(snapshot, runner)))) return true;
  if (attempts.some(({ runner }) => runner === null)) return true;
  return !isLander(snapshot) && (submissions.length > 0 || !team.prepared || isWholeCheckDue(team, snapshot.settings));
}

function needOf({ team, asks, runner, openTask }: Snapshot, noAgent: Need | undefined): Need {
  if (team.status === "paused" && team.reason) return { kind: "paused", reason: team.reason };
  if (asks.length > 0) return { kind: "asks", ids: asks.map(({ id }) => id) };
  if (runner.options.only) return { kind: "resume" };
  if (noAgent) return noAgent;
  if (openTask) return { kind: "task", task: openTask };
  return { kind: team.mode === "standing" ? "work" : "lead" };
}
