import type { Ask } from "../../model/ask.ts";
import type { Attempt } from "../../model/attempt.ts";
import { gateOf, isOnlyChecked, requiredChecks } from "../../model/gates.ts";
import { RUNTIME } from "../../model/names.ts";
import { isRacer } from "../../model/races.ts";
import { PERSON } from "../../model/rights.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { clip, firstLine } from "../../model/text.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { openAsk, withdrawAsks } from "../asks/asks.ts";
import { attemptsOf, getTask, openAttemptsOf, settingsOf, updateAttempt, updateTask } from "../records.ts";
import { warn } from "../teams/teams.ts";
import { type Choice, choicesOf } from "./choices.ts";
import { endAttempt, reportUnusedWork } from "./end-attempt.ts";
import { completeTask } from "./endings.ts";
import { changeTask, moveTask, releaseTask } from "./tasks.ts";

// A task follows one attempt at a time, its leading one. Only that one can be reviewed or land, so at most one lands.

/** Makes a submission the task's own. It goes to its reviewer or the landing queue or, with nothing to check, is done. */
export async function advance(tx: Tx, team: Team, task: Task, attempt: Attempt): Promise<Task> {
  if (isOnlyChecked(attempt)) return checkBeforeReview(tx, team, task, attempt);
  const { reviewer } = attempt;
  const result = resultOf(task, attempt);
  if (!reviewer && !needsQueue(task, attempt)) {
    await endAttempt(tx, attempt, "done");
    return completeTask(tx, team, task, result);
  }
  await updateAttempt(tx, attempt, { status: "submitted" });
  if (reviewer !== PERSON) return moveTask(tx, task, reviewer ? "review" : "landing", null, result);
  return askForReview(tx, team, await updateTask(tx, task, result), await reviewInWords(tx, team, task, attempt));
}

/** Whether a submission has a change to land, a check to pass, or prerequisites that must land before it counts. */
export function needsQueue({ check, unmet }: Task, { commit }: Attempt): boolean {
  return commit !== null || check !== null || unmet > 0;
}

/** What a task takes over from its leading submission. */
export function resultOf(task: Task, attempt: Attempt): Partial<Task> {
  const { summary, metadata, work, reviewer, member: owner, profile, conversation } = attempt;
  const output = task.workspace === "scratch" ? attempt.folder : null;
  const racer = isRacer(task, attempt) && { profile, conversation };
  return { summary, metadata, work, output, owner, reviewer, attempt: null, ...racer };
}

/** The checks come before the review, so that no one spends time on a submission that fails them. */
async function checkBeforeReview(tx: Tx, team: Team, task: Task, attempt: Attempt): Promise<Task> {
  // Racers always go through the queue with a change, so that the reviewer chooses only among those that merge.
  const isGated = task.race !== null || gateOf(team, await settingsOf(tx, team)) !== null;
  if (!(attempt.commit && isGated) && !task.check) return recordPass(tx, team, task, attempt);
  await updateAttempt(tx, attempt, { status: "submitted" });
  return moveTask(tx, task, "landing", "its checks come before its review", {
    ...resultOf(task, attempt),
    reviewer: null,
  });
}

/** What a person is told of a submission that is theirs to review. */
async function reviewInWords(tx: Tx, team: Team, task: Task, attempt: Attempt): Promise<string> {
  const checks = requiredChecks(team, await settingsOf(tx, team), task, attempt).map(
    (check) => `\`${clip(check, 200)}\``,
  );
  const subject = attempt.commit ? `Commit ${attempt.commit.slice(0, 12)}` : "It";
  const since = `\`teamwright diff ${task.id} --since-review --team ${team.name}\``;
  return [
    attempt.summary?.slice(0, 500),
    checks.length > 0 ? `${subject} has passed ${checks.join(" and ")}.` : `${subject} had no check to pass.`,
    attempt.commit && (await lastRejected(tx, task)) && `What has changed since the last review: ${since}`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** The submission that a reviewer last sent back, if there was one with a change. */
export async function lastRejected(reader: Reader, task: Task): Promise<Attempt | undefined> {
  return (await attemptsOf(reader, task)).findLast(({ outcome, commit }) => outcome === "rejected" && commit);
}

/** A submission has passed its checks, and goes to its reviewer. In a race it waits for the other profiles first. */
export async function recordPass(tx: Tx, team: Team, task: Task, attempt: Attempt): Promise<Task> {
  if (!task.race) return advance(tx, team, task, await updateAttempt(tx, attempt, { passed: true }));
  await updateAttempt(tx, attempt, { status: "standby", passed: true });
  const noted = await changeTask(tx, task, {}, `the submission of ${attempt.member} has passed its checks`);
  return (await followNext(tx, team, noted, await rivalsOf(tx, task))) ?? noted;
}

/**
 * Sends the submissions of a race that have passed to their reviewer, and ends the attempts in `stalled` with their work
 * kept. Does nothing if any other attempt has begun or been submitted since the scheduler decided this.
 */
export async function closeRace(tx: Tx, team: Team, id: string, stalled: number[]): Promise<void> {
  const task = await getTask(tx, team.name, id);
  const { passed = [], others = [] } = Object.groupBy(await rivalsOf(tx, task), (one) =>
    one.passed ? "passed" : "others",
  );
  const isStalled = ({ id, status }: Attempt): boolean => status === "running" && stalled.includes(id);
  if (!["running", "ready"].includes(task.status) || passed.length === 0 || !others.every(isStalled)) return;
  for (const attempt of others) await endAttempt(tx, attempt, "lost", { reason: "its provider was out for long" });
  warn(tx, team.name, `The race for "${id}" goes to its review without the profiles that have no agent to work with.`);
  // A round that only waited for profiles to start was taken off the count, so it is counted again.
  const attempts = task.attempts + Number(task.status === "ready");
  await followNext(tx, team, await moveTask(tx, task, "running", null, { entrants: null, attempts }), passed);
}

/**
 * Lets a task go on with its other work attempts, after one has ended unfinished. `ended` is that attempt as it was
 * before it ended, and `resumes` says that its profile will start again. Returns null if it had no rival.
 */
export async function leaveToRivals(
  tx: Tx,
  team: Team,
  task: Task,
  ended: Attempt,
  resumes = false,
): Promise<Task | null> {
  if (ended.job !== "work") return null;
  const wasLeading = ended.status === "submitted" || ended.id === task.attempt;
  for (const review of (await openAttemptsOf(tx, task)).filter(({ job }) => wasLeading && job === "review"))
    await endAttempt(tx, review, "cancelled", { reason: "the submission was withdrawn" });
  const rivals = await rivalsOf(tx, task);
  // When the whole race has been stopped, the task is set back like any other, which bounds how often that can happen.
  const goesOn = resumes
    ? rivals.some(({ status, passed }) => status !== "standby" || !passed)
    : rivals.length > 0 || task.entrants;
  if (!goesOn) return null;
  if (!resumes) reportUnusedWork(tx, ended);
  await withdrawAsks(
    tx,
    team.name,
    ({ task: id, from, kind }) => id === task.id && from === ended.member && kind !== "proposal",
  );
  return wasLeading ? followNext(tx, team, task, rivals) : task;
}

/** A task's work attempts that have not ended: those that have submitted first, in that order, and then the oldest. */
async function rivalsOf(tx: Tx, task: Task): Promise<Attempt[]> {
  const rivals = (await openAttemptsOf(tx, task)).filter(({ job }) => job === "work");
  const place = ({ submittedAt }: Attempt): number => submittedAt ?? Number.MAX_SAFE_INTEGER;
  return rivals.sort((a, b) => place(a) - place(b));
}

/** Gives a task its next leading attempt. Submissions that have passed come last, once there is no other to wait for. */
async function followNext(tx: Tx, team: Team, task: Task, rivals: Attempt[]): Promise<Task | null> {
  const next = rivals.find(({ passed }) => !passed);
  if (next?.status === "standby") return advance(tx, team, task, next);
  if (next) {
    const leading = { attempt: next.id, owner: next.member, reviewer: null, work: next.work ?? task.work };
    return moveTask(tx, task, "running", null, leading);
  }
  // The round goes on with the profiles that have yet to start, so it is not counted again.
  if (task.entrants) return releaseTask(tx, task, null, { attempt: null, reviewer: null, attempts: task.attempts - 1 });
  const first = rivals.find(({ reviewer }) => reviewer === PERSON) ?? rivals[0];
  return first ? advance(tx, team, task, first) : null;
}

/** Holds a submission until a person approves or denies it. */
export async function askForReview(
  tx: Tx,
  team: Team,
  task: Task,
  why: string,
  topic: Ask["topic"] = null,
): Promise<Task> {
  const folder = task.workspace === "repository" ? null : (task.output ?? task.workspace);
  const where = folder
    ? `Its files are in ${folder}.`
    : `See it with \`teamwright diff ${task.id} --team ${team.name}\`.`;
  const choices = topic ? [] : await choicesOf(tx, task);
  const text =
    choices.length > 1 ? choiceInWords(task, choices) : `Review "${task.id}" (${task.title}).\n${why}\n${where}`;
  await openAsk(tx, team, { kind: "review", from: task.owner ?? RUNTIME, task: task.id, text, topic });
  return moveTask(tx, task, "review", why, { reviewer: PERSON, attempt: null });
}

function choiceInWords({ id, title, team, owner }: Task, choices: Choice[]): string {
  const usual = choices.find(({ member }) => member === owner)?.number;
  return [
    `Choose a submission of "${id}" (${title}). These have passed their checks:`,
    ...choices.map(
      ({ number, profile, member, summary }) => `  ${number}. ${profile ?? member}: ${firstLine(summary ?? "", 200)}`,
    ),
    `\`teamwright task show ${id} --team ${team}\` compares their time and cost.`,
    `See one with \`teamwright diff ${id} --attempt N --team ${team}\`.`,
    `Approve with \`--attempt N\` to land it; without that, ${usual} lands. Deny to send them all back.`,
  ].join("\n");
}
