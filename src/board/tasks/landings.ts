import { Problem } from "../../model/errors.ts";
import type { LandingIntent, Team } from "../../model/state.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { attemptsIn, getAttempt, getTask, getTeam, tasksIn, updateTeam } from "../records.ts";
import { heldLease } from "../teams/runners.ts";
import { changeTeam } from "../teams/teams.ts";
import type { Claim } from "./claims.ts";
import { endAttempt } from "./end-attempt.ts";
import { completeTask } from "./endings.ts";

/** Takes the landing queue, if no one holds it. */
export async function takeQueue(tx: Tx, name: string, runner: string): Promise<void> {
  await heldLease(tx, runner);
  const team = await getTeam(tx, name);
  if (team.lander === null) await changeTeam(tx, team, { lander: runner }, "a runner took the landing queue");
}

export function giveUpQueue(tx: Tx, team: Team): Promise<Team> {
  return changeTeam(tx, team, { lander: null }, "a runner gave up the landing queue");
}

/** The team, if this runner holds its landing queue. */
export async function heldQueue(reader: Reader, name: string, runner: string): Promise<Team> {
  const team = await getTeam(reader, name);
  if (team.lander === runner) return team;
  throw new Problem("stale", `another runner lands for team "${name}" now.`);
}

/** The submissions that wait to land, oldest first. */
export async function landingQueue(reader: Reader, team: string): Promise<Claim[]> {
  const tasks = new Map((await tasksIn(reader, team, ["landing"])).map((task) => [task.id, task]));
  const claims = (await attemptsIn(reader, team, "submitted")).flatMap((attempt) => {
    const task = tasks.get(attempt.task);
    return task ? [{ task, attempt }] : [];
  });
  return claims.sort(
    (a, b) => (a.attempt.submittedAt ?? 0) - (b.attempt.submittedAt ?? 0) || a.attempt.id - b.attempt.id,
  );
}

/** A submission as it is now, unless it has left the queue: it may have been cancelled during its check. */
export async function stillQueued(reader: Reader, attemptId: number): Promise<Claim | null> {
  const attempt = await getAttempt(reader, attemptId);
  const task = await getTask(reader, attempt.team, attempt.task);
  return attempt.status === "submitted" && task.status === "landing" ? { task, attempt } : null;
}

/** Commits the team to a landing. From here on it happens, whoever has to finish it. False if it is out of date. */
export async function intendLanding(tx: Tx, team: Team, intent: LandingIntent): Promise<boolean> {
  if ((team.tip ?? "") !== intent.from || team.intent) return false;
  for (const { attempt } of intent.landings) if (!(await stillQueued(tx, attempt))) return false;
  await updateTeam(tx, team, { intent });
  return true;
}

/** The result's ref has moved as intended, so the tasks are done. */
export async function completeLanding(tx: Tx, team: Team, intent: LandingIntent): Promise<void> {
  const moved = intent.to !== intent.from;
  const checked = moved ? { tip: intent.to, verified: intent.verified, gated: team.gated || intent.verified } : {};
  let landed = await updateTeam(tx, team, { intent: null, ...checked });
  for (const landing of intent.landings) {
    const task = await getTask(tx, team.name, landing.task);
    const { commit } = landing;
    await endAttempt(tx, await getAttempt(tx, landing.attempt), "done");
    if (task.merges) landed = await updateTeam(tx, landed, { base: task.merges });
    if (commit) tx.emit({ team: team.name, task: task.id, member: task.owner }, { type: "task.landed", commit });
    await completeTask(tx, landed, task, { commit, work: task.expects === "answer" ? task.work : null });
  }
}
