import { stopsLanding } from "../ask.ts";
import type { Attempt } from "../attempt.ts";
import { agentsMayStart, checksGivenTo, isWholeCheckDue } from "../gates.ts";
import { keyOf, type Snapshot } from "../snapshot.ts";
import { jobOf } from "../task.ts";
import { agentForTurn, chooseAgent, isWorthWaitingFor } from "./choose-agent.ts";
import type { Decision, Hold, Reason } from "./decisions.ts";
import { isLander, takesWork } from "./members.ts";

// The decisions that start neither a turn nor an attempt.

/** What a dead runner, the clock, a new ask, the landing queue and the `reasons` for which work waits call for. */
export function housekeeping(snapshot: Snapshot, now: number, reasons: Reason[]): Decision[] {
  const { team, settings, asks, runner, due } = snapshot;
  const decisions = agentsToFind(snapshot, reasons);
  for (const lease of runner.deadRunners) decisions.push({ kind: "recover", lease });
  if (team.lander === null && !runner.draining) decisions.push({ kind: "take-queue" });
  if (due !== null && due <= now) decisions.push({ kind: "release-due" });
  if (asks.some(({ kind, pauses }) => kind === "budget" && pauses)) decisions.push({ kind: "recheck-budget" });
  if (settings.notify && asks.some(({ notified }) => !notified))
    decisions.push({ kind: "notify", command: settings.notify });
  if (reasons.some(({ kind }) => kind === "base-unseen")) decisions.push({ kind: "keep-up" });
  for (const { id } of checksGivenTo(team, runner.id)) decisions.push({ kind: "check", id });
  if (isLander(snapshot) && !runner.landing && !runner.finishing) {
    // A draining runner leaves the queue to the others. The last runner empties it.
    if (runner.draining && snapshot.runners.length > 1) decisions.push({ kind: "give-up-queue" });
    else if (hasWorkToLand(snapshot, reasons)) decisions.push({ kind: "land" });
  }
  return [...decisions, ...racesToClose(snapshot)];
}

function agentsToFind({ runner }: Snapshot, reasons: Reason[]): Decision[] {
  const choices = reasons.flatMap((reason) => (reason.kind === "finding-agent" ? reason.choice : []));
  const wanted = new Map(choices.map((choice) => [keyOf(choice), choice]));
  return [...wanted].flatMap(([key, choice]) => (runner.agents.has(key) ? [] : { kind: "find-agent", choice }));
}

/** Landing calls no model, so it goes on in a paused team, unless landing is what the team is paused for. */
function hasWorkToLand({ team, settings, asks, runner, submissions }: Snapshot, reasons: Reason[]): boolean {
  if (asks.some(stopsLanding)) return false;
  const needsBase = !team.prepared && (!runner.options.only || reasons.some(({ kind }) => kind === "base"));
  return needsBase || team.intent !== null || submissions.length > 0 || isWholeCheckDue(team, settings);
}

/** A race's review waits for every profile, but not for those that have no agent, or whose provider is out for long. */
function racesToClose(snapshot: Snapshot): Decision[] {
  const { waitingRaces, attempts, members, runner } = snapshot;
  const isProgressing = ({ member: name }: Attempt): boolean => {
    const member = members.find((one) => one.name === name);
    // Only the runner that holds a member knows whether it is between two turns, and which agent it would get.
    const isPaused = member?.status === "waiting" && runner.sessions.get(name)?.busy === false;
    return !isPaused || isWorthWaitingFor(agentForTurn(snapshot, member));
  };
  return waitingRaces.flatMap(({ id, entrants }) => {
    const begun = attempts.filter(({ task }) => task === id);
    const mayJoin = entrants?.some((profile) => isWorthWaitingFor(chooseAgent(snapshot, { profile })));
    if (mayJoin || begun.some(isProgressing)) return [];
    return { kind: "close-race", task: id, attempts: begun.map((attempt) => attempt.id) };
  });
}

/**
 * The pool members to add ahead of their first task, so that their `setup` runs while the team waits for a check. Only
 * the lander does this, since it is sure to have the commits.
 */
export function warmUps(snapshot: Snapshot, hold: Hold | null): Decision[] {
  const { team, settings, runner } = snapshot;
  if (hold || !takesWork(snapshot) || runner.mustConfirm || runner.options.only) return [];
  if (!settings.setup || team.tip === null || !isLander(snapshot)) return [];
  return [...firstWorkers(snapshot, team.tip), ...verifier(snapshot)];
}

/** While `setup` is tried on the base: a worker for each task that waits for that. A plan will need at least one. */
function firstWorkers({ team, members, tasks, runner }: Snapshot, commit: string): Decision[] {
  if (agentsMayStart(team) || members.some(({ role }) => role !== "lead")) return [];
  const forPool = tasks.filter((task) => task.workspace === "repository" && !task.assignee && jobOf(task) !== "verify");
  return forPool.slice(0, runner.freeWorkers).map((_, n) => ({ kind: "warm-up", name: `worker-${n + 1}`, commit }));
}

/** While the last check runs: the verifier, on the commit that it will judge if that check passes. */
function verifier({ team, settings, members }: Snapshot): Decision[] {
  const isNeeded = !!settings.verify && members.some(({ conversation }) => conversation);
  if (!isNeeded || members.some(({ key }) => key === "verifier")) return [];
  const last = team.checks.find(({ purpose, clean, hasFailed }) => purpose === "landing" && clean && !hasFailed);
  return last && "commit" in last.on ? [{ kind: "warm-up", name: "verifier", commit: last.on.commit }] : [];
}
