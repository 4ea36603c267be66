import type { Snapshot } from "../snapshot.ts";
import { hasEnded } from "../transitions.ts";
import type { Decision, Hold, Outlook, Reason, Schedule } from "./decisions.ts";
import { housekeeping, warmUps } from "./housekeeping.ts";
import { scheduleMembers } from "./members.ts";
import { outlookWhenIdle, outlookWhileDraining, WAIT } from "./outlook.ts";
import { scheduleTasks } from "./tasks.ts";

/** Decides what a runner does next, and says why all else waits. It reads nothing but its arguments. */
export function schedule(snapshot: Snapshot, now: number): Schedule {
  const { runner, goal, due, outages } = snapshot;
  const hold = holdOf(snapshot);
  const members = scheduleMembers(snapshot);
  const { starts, waits, entrants, readFurther } = scheduleTasks(snapshot, now, hold, members);
  const reasons = [...members.waits, ...waits.values(), ...[...entrants.values()].flat().map(({ reason }) => reason)];
  const times = [due, ...outages.map(({ until }) => until), reasons.find((one) => one.kind === "worker-kept")?.until];
  const wakeAt = times.reduce((first: number | null, time) => (time ? Math.min(time, first ?? time) : first), null);
  const nothing = { decisions: [], starts: [], waits, entrants, hold, readFurther: false, wakeAt, outlook: WAIT };

  const leaving = mustLeave(snapshot);
  if (leaving) return { ...nothing, outlook: leaving };
  if (runner.mustConfirm && (goal === null || hasEnded(goal)))
    return { ...nothing, decisions: [{ kind: "confirm-plan" }] };

  const decisions = [...members.decisions, ...housekeeping(snapshot, now, reasons)];
  if (starts.length === 0) decisions.push(...warmUps(snapshot, hold));
  const goingOn: Schedule = { ...nothing, decisions, starts, readFurther };
  if (runner.landing || runner.finishing || decisions.some(({ kind }) => kind === "land")) return goingOn;
  if (runner.draining) return { ...goingOn, outlook: outlookWhileDraining(snapshot, decisions) };
  if (starts.length > 0 || readFurther || decisions.some(makesProgress) || reasons.some(endsByItself)) return goingOn;
  const next = outlookWhenIdle(snapshot, reasons);
  return Array.isArray(next) ? { ...goingOn, decisions: [...decisions, ...next] } : { ...goingOn, outlook: next };
}

function holdOf({ team, runners, asks, goal }: Snapshot): Hold | null {
  const ask = asks.find(({ pauses }) => pauses);
  if (ask) return { kind: "paused", ask };
  if (runners.length === 0) return { kind: "no-runner" };
  if (team.wish === "stop") return { kind: "stopping" };
  if (team.wish === "confirm" && (goal === null || goal === "done")) return { kind: "unconfirmed" };
  return team.status === "running" ? null : { kind: "paused", ask: null };
}

function mustLeave({ team, runners, runner }: Snapshot): Outlook | null {
  if (runner.id === null) return null;
  if (!runners.some(({ id }) => id === runner.id)) return { kind: "leave", why: "lease-lost" };
  if (team.status !== "running" && team.status !== "paused") return { kind: "leave", why: "ended" };
  if (team.wish === "stop") return { kind: "leave", why: "stopped" };
  return runner.creatorStopped ? { kind: "leave", why: "creator-stopped" } : null;
}

/** These three can be decided again and again without changing anything, so they must not keep an idle runner alive. */
function makesProgress({ kind }: Decision): boolean {
  return kind !== "steer" && kind !== "notify" && kind !== "recheck-budget";
}

/** Whether a wait will end without a person's help. */
function endsByItself({ kind }: Reason): boolean {
  return ["workers", "worker-kept", "member-busy", "finding-agent", "outage"].includes(kind);
}
