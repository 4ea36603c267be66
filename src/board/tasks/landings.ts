import { stopsLanding } from "../../model/ask.ts";
import { Problem } from "../../model/errors.ts";
import { type Commands, sameCommands } from "../../model/gates.ts";
import { RUNTIME } from "../../model/names.ts";
import type { Settings } from "../../model/settings.ts";
import type { Refusal, Task } from "../../model/task.ts";
import type { LandingIntent, Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { openAsks } from "../asks/asks.ts";
import {
  attemptsIn,
  findTask,
  getAttempt,
  getTask,
  getTeam,
  rowsOf,
  settingsOf,
  tasksIn,
  updateTeam,
} from "../records.ts";
import { heldLease, runnersOf } from "../teams/runners.ts";
import { tallyLanding } from "../teams/tallies.ts";
import { changeTeam, warn } from "../teams/teams.ts";
import { afterPass } from "../teams/verification.ts";
import { askForReview, recordPass } from "./advance.ts";
import type { Claim } from "./claims.ts";
import { messageQuestion } from "./commit-messages.ts";
import { completeDrop } from "./dropping.ts";
import { completeTask, endAttempt } from "./endings.ts";
import { blockTask, type Setback, sendBack, withdrawDependants } from "./setbacks.ts";
import { unmetPrerequisites } from "./tasks.ts";

// The landing queue on the board. One runner, the lander, holds it at a time, and only that runner may change it.

/** Takes the landing queue, if no one holds it. A check that failed under the last lander gets another run. */
export async function takeQueue(tx: Tx, name: string, runner: string): Promise<void> {
  await heldLease(tx, runner);
  const team = await getTeam(tx, name);
  if (team.lander === null)
    await changeTeam(tx, team, { lander: runner, lastFailed: null }, "a runner took the landing queue");
}

export function giveUpQueue(tx: Tx, team: Team): Promise<Team> {
  return changeTeam(tx, team, { lander: null }, "a runner gave up the landing queue");
}

export function assertLander({ name, lander }: Team, runner: string): void {
  if (lander !== runner) throw new Problem("stale", `another runner lands for team "${name}" now.`);
}

/** A submission in the queue, with the tasks from whose submissions it was made and which have not landed yet. */
export interface Queued extends Claim {
  after: string[];
}

/** All that the lander needs for its next step. */
export interface QueueSnapshot {
  team: Team;
  settings: Settings;
  /** The front of the queue. */
  submissions: Queued[];
  /** Beside those, more submissions wait or are still to come. */
  expectsMore: boolean;
  /** The team is paused for something that would spoil any check. */
  isHalted: boolean;
  runners: number;
}

export async function readQueue(reader: Reader, name: string, limit: number): Promise<QueueSnapshot> {
  const team = await getTeam(reader, name);
  const queue = await landingQueue(reader, name);
  // A card that was split has no work of its own.
  const tasks = reader.db.selectFrom("tasks").select("seq").where("team", "=", name).where("split", "=", false);
  const open = tasks.where("status", "in", ["triage", "todo", "ready", "running", "review"]).limit(1);
  const submissions: Queued[] = [];
  for (const claim of queue.slice(0, limit))
    submissions.push({ ...claim, after: (await unmetPrerequisites(reader, claim.task)).map(({ id }) => id) });
  return {
    team,
    settings: await settingsOf(reader, team),
    submissions,
    expectsMore: queue.length > limit || (await open.executeTakeFirst()) !== undefined,
    isHalted: (await openAsks(reader, name)).some(stopsLanding),
    runners: (await runnersOf(reader, name)).length,
  };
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
async function stillQueued(reader: Reader, team: Team, lander: string, attemptId: number): Promise<Claim | null> {
  assertLander(team, lander);
  const attempt = await getAttempt(reader, attemptId);
  const task = await getTask(reader, attempt.team, attempt.task);
  return attempt.status === "submitted" && task.status === "landing" ? { task, attempt } : null;
}

/** Hands a submission back to its task, for a conflict or a red check. */
export async function rejectSubmission(
  tx: Tx,
  team: Team,
  lander: string,
  attempt: number,
  setback: Setback,
): Promise<void> {
  const claim = await stillQueued(tx, team, lander, attempt);
  if (claim) await sendBack(tx, team, claim, setback);
}

/** Takes a submission, which was there only to be checked and has passed, out of the queue. */
export async function passSubmission(tx: Tx, team: Team, lander: string, attempt: number): Promise<void> {
  const claim = await stillQueued(tx, team, lander, attempt);
  if (claim) await recordPass(tx, team, claim.task, claim.attempt);
}

/** Takes a submission out of the queue until a person has approved its changes to protected files. */
export async function holdForReview(
  tx: Tx,
  team: Team,
  lander: string,
  attempt: number,
  files: string[],
): Promise<void> {
  const claim = await stillQueued(tx, team, lander, attempt);
  const why = `It changes protected files: ${files.slice(0, 20).join(", ")}. No check runs them before you approve.`;
  if (!claim) return;
  await withdrawDependants(tx, team, claim.task, "waits for a person's review");
  await askForReview(tx, team, claim.task, why, { kind: "protected-files" });
}

/** Takes an upkeep task out of the queue until a person has decided on the message that the hook has refused. */
export async function holdForMessage(
  tx: Tx,
  team: Team,
  lander: string,
  attempt: number,
  refusal: Refusal,
): Promise<void> {
  const claim = await stillQueued(tx, team, lander, attempt);
  if (!claim) return;
  await withdrawDependants(tx, team, claim.task, "waits for a commit message");
  const question = messageQuestion(claim.task, RUNTIME, refusal);
  await blockTask(tx, team, claim.task, claim.attempt, { ...question, topic: { kind: "upkeep-message" } });
}

/**
 * Records a landing that is about to happen. From here on it cannot be cancelled, and any runner may finish it. Returns
 * false if the tip, the check or the queue has changed since the landing was worked out.
 */
export async function intendLanding(
  tx: Tx,
  team: Team,
  lander: string,
  intent: LandingIntent,
  checkedWith: Commands,
): Promise<boolean> {
  assertLander(team, lander);
  if ((team.tip ?? "") !== intent.from || team.intent || !team.prepared) return false;
  if (!sameCommands(checkedWith, await settingsOf(tx, team))) return false;
  const ahead = new Set<string>();
  for (const { attempt, task } of intent.landings) {
    const claim = await stillQueued(tx, team, lander, attempt);
    if (!claim || (await unmetPrerequisites(tx, claim.task)).some(({ id }) => !ahead.has(id))) return false;
    ahead.add(task);
  }
  await updateTeam(tx, team, { intent });
  return true;
}

/** The result's ref has moved as intended, so the tasks are done. */
export async function completeLanding(tx: Tx, team: Team, lander: string, { to }: LandingIntent): Promise<void> {
  assertLander(team, lander);
  const { intent } = team;
  if (intent?.to !== to) return;
  // A team that was given another check meanwhile is not `prepared`, and the pass was of the old check.
  const verified = intent.verified && team.prepared;
  const proven = verified && intent.passed && afterPass(team, await settingsOf(tx, team), intent.passed);
  const moved = to !== intent.from && { tip: to, verified, gated: team.gated || verified, ...proven };
  let landed = await updateTeam(tx, team, { intent: null, ...moved });
  if (intent.landings.length === 0)
    tx.emit({ team: team.name }, { type: "team.changed", what: "its result has moved" });
  for (const { commit, ...landing } of intent.landings) {
    const task = await getTask(tx, team.name, landing.task);
    const attempt = await getAttempt(tx, landing.attempt);
    await endAttempt(tx, attempt, "done");
    if (commit && !task.upkeep) await tallyLanding(tx, task, attempt);
    if (task.merges && task.upkeep?.kind !== "adopt") landed = await updateTeam(tx, landed, { base: task.merges });
    // The task that mends a red tip may change nothing, as when the check was flaky. The tip is then checked again.
    if (task.id === team.mendTask) landed = await updateTeam(tx, landed, { lastFailed: null });
    await completeLanded(tx, landed, task, { commit, work: task.expects === "answer" ? task.work : null });
  }
}

async function completeLanded(tx: Tx, team: Team, task: Task, patch: Partial<Task>): Promise<void> {
  const { commit } = patch;
  if (task.upkeep?.kind === "drop") await completeDrop(tx, team, task.upkeep);
  if (commit) tx.emit({ team: team.name, task: task.id, member: task.owner }, { type: "task.landed", commit });
  await completeTask(tx, team, task, patch);
}

/** The heads of the commits by hand that a landing adopts. */
export async function adoptedBy({ db }: Reader, team: string, { landings }: LandingIntent): Promise<string[]> {
  if (landings.length === 0) return [];
  const ids = landings.map(({ task }) => task);
  const tasks = await db.selectFrom("tasks").select("upkeep").where("team", "=", team).where("id", "in", ids).execute();
  return tasks.flatMap(({ upkeep }) => (upkeep?.kind === "adopt" ? upkeep.commit : []));
}

export function taskLandedAs(reader: Reader, team: string, commit: string): Promise<Task | undefined> {
  return rowsOf(reader, "tasks", team).where("commit", "=", commit).executeTakeFirst();
}

/** A task's commit on the result, as the commit itself tells of it. */
export interface LandedCommit {
  commit: string;
  /** The commit of the base that it brought in, if it is a merge. */
  merges: string | null;
  at: number;
  task: string;
  title: string;
  summary: string;
}

/**
 * Records what landed after this copy of the board was made, oldest first. `seen` is the team as it was before the
 * result was read: if it has landed anything since, a live runner made these commits, and records them itself.
 */
export async function recordLanded(tx: Tx, seen: Team, tip: string, commits: LandedCommit[]): Promise<Team> {
  const current = await getTeam(tx, seen.name);
  if (current.tip !== seen.tip || current.intent?.to !== seen.intent?.to) return current;
  // The copy may lack the task, so only its id tells a merge of commits by hand from one of the base.
  const base =
    commits.findLast(({ merges, task }) => merges !== null && !task.startsWith("adopt"))?.merges ?? current.base;
  // No record says that the new tip has passed the check, so the next runner checks it before anything else lands.
  const patch = { base, tip, intent: null, prepared: false, verified: false };
  const team = await changeTeam(tx, current, patch, "it caught up with its result");
  const unknown: string[] = [];
  for (const landed of commits) {
    const task = await findTask(tx, team.name, landed.task);
    if (!task || isNamesake(task, landed)) unknown.push(landed.task);
    else if (task.status !== "done" && !task.dropped) {
      if (task.attempt !== null) await endAttempt(tx, await getAttempt(tx, task.attempt), "done");
      // Whatever its status in the copy, the task went on from there to land.
      const { commit, summary } = landed;
      await completeLanded(tx, team, { ...task, status: "landing" }, { commit, summary, work: null });
    }
  }
  const text =
    `The result was ahead of the board, as after a restore. Tasks that had landed meanwhile: ${commits.length}.` +
    (unknown.length > 0
      ? ` The board does not know ${unknown.slice(0, 20).join(", ")}, whose work stays in the result.`
      : "");
  warn(tx, team.name, text);
  return team;
}

/** Whether the task was added after the restore, and got the id of one that the copy lacks. Git's times are seconds. */
function isNamesake(task: Task, { at, title }: LandedCommit): boolean {
  return task.createdAt >= at + 1_000 && task.title !== title;
}
