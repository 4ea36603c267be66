import { stopsLanding } from "../ask.ts";
import { checksGivenTo, isWholeCheckDue } from "../gates.ts";
import { keyOf, type Snapshot } from "../snapshot.ts";
import { hasEnded } from "../transitions.ts";
import type { Decision, Hold, Outlook, Reason, Schedule } from "./decisions.ts";
import { isLander, scheduleMembers } from "./members.ts";
import { outlookWhenIdle, outlookWhileDraining } from "./outlook.ts";
import { racesToClose } from "./races.ts";
import { scheduleTasks } from "./tasks.ts";
import { warmUps } from "./warm-ups.ts";

/** Decides what a runner does next, and says why all else waits. It reads nothing but its arguments. */
export function schedule(snapshot: Snapshot, now: number): Schedule {
  const { runner, goal, due, outages } = snapshot;
  const hold = holdOf(snapshot);
  const members = scheduleMembers(snapshot);
  const { starts, waits, entrants, readFurther } = scheduleTasks(snapshot, now, hold, members);
  const reasons = [...members.waits, ...waits.values(), ...[...entrants.values()].flat().map(({ reason }) => reason)];
  const times = [due, ...outages.map(({ until }) => until), reasons.find((one) => one.kind === "worker-kept")?.until];
  const wakeAt = times.reduce((first: number | null, time) => (time ? Math.min(time, first ?? time) : first), null);
  const nothing = { decisions: [], starts: [], waits, entrants, hold, readFurther: false, wakeAt };

  const leaving = mustLeave(snapshot);
  if (leaving) return { ...nothing, outlook: leaving };
  if (runner.mustConfirm && (goal === null || hasEnded(goal)))
    return { ...nothing, decisions: [{ kind: "confirm-plan" }], outlook: { kind: "wait" } };

  const decisions = [...members.decisions, ...agentsToFind(snapshot, reasons), ...upkeep(snapshot, now, reasons)];
  decisions.push(...racesToClose(snapshot));
  if (starts.length === 0) decisions.push(...warmUps(snapshot, hold));
  const busy = runner.landing || runner.finishing || decisions.some(({ kind }) => kind === "land");
  const goesOn = starts.length > 0 || readFurther || decisions.some(makesProgress) || reasons.some(endsByItself);
  let next: Decision[] | Outlook = [];
  if (!busy && runner.draining) next = outlookWhileDraining(snapshot, decisions);
  else if (!busy && !goesOn) next = outlookWhenIdle(snapshot, reasons);
  if (Array.isArray(next)) decisions.push(...next);
  return {
    decisions,
    starts,
    waits,
    entrants,
    hold,
    readFurther,
    wakeAt,
    outlook: Array.isArray(next) ? { kind: "wait" } : next,
  };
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

function agentsToFind({ runner }: Snapshot, reasons: Reason[]): Decision[] {
  const choices = reasons.flatMap((reason) => (reason.kind === "finding-agent" ? reason.choice : []));
  const wanted = new Map(choices.map((choice) => [keyOf(choice), choice]));
  return [...wanted].flatMap(([key, choice]) => (runner.agents.has(key) ? [] : { kind: "find-agent", choice }));
}

/** What a dead runner, the clock, a new ask and the landing queue call for. */
function upkeep(snapshot: Snapshot, now: number, reasons: Reason[]): Decision[] {
  const { team, settings, asks, runners, runner, due } = snapshot;
  const decisions: Decision[] = runner.deadRunners.map((lease) => ({ kind: "recover", lease }));
  if (team.lander === null && !runner.draining) decisions.push({ kind: "take-queue" });
  if (due !== null && due <= now) decisions.push({ kind: "release-due" });
  if (asks.some(({ kind, pauses }) => kind === "budget" && pauses)) decisions.push({ kind: "recheck-budget" });
  if (settings.notify && asks.some(({ notified }) => !notified))
    decisions.push({ kind: "notify", command: settings.notify });
  if (reasons.some(({ kind }) => kind === "base-unseen")) decisions.push({ kind: "keep-up" });
  for (const { id } of checksGivenTo(team, runner.id)) decisions.push({ kind: "check", id });
  if (!isLander(snapshot) || runner.landing || runner.finishing) return decisions;
  // A draining runner leaves the queue to the others. The last runner empties it.
  if (runner.draining && runners.length > 1) decisions.push({ kind: "give-up-queue" });
  else if (hasWorkToLand(snapshot, reasons)) decisions.push({ kind: "land" });
  return decisions;
}

/** Landing calls no model, so it goes on in a paused team, unless landing is what the team is paused for. */
function hasWorkToLand({ team, settings, asks, runner, submissions }: Snapshot, reasons: Reason[]): boolean {
  if (asks.some(stopsLanding)) return false;
  const needsBase = !team.prepared && (!runner.options.only || reasons.some(({ kind }) => kind === "base"));
  return needsBase || team.intent !== null || submissions.length > 0 || isWholeCheckDue(team, settings);
}

/** The other decisions can be repeated for ever without changing anything, so they must not keep a runner waiting. */
function makesProgress({ kind }: Decision): boolean {
  return kind !== "steer" && kind !== "notify" && kind !== "recheck-budget";
}

function endsByItself({ kind }: Reason): boolean {
  return ["workers", "worker-kept", "member-busy", "finding-agent", "outage"].includes(kind);
}
