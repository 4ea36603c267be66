import type { Ask } from "../../model/ask.ts";
import { type Attempt, isStop, type Outcome } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { gateOf, isOnlyChecked, requiredChecks } from "../../model/gates.ts";
import { RUNTIME } from "../../model/names.ts";
import { isRacer } from "../../model/races.ts";
import { PERSON } from "../../model/rights.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { clip, firstLine } from "../../model/text.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { openAsk, withdrawAsksAbout } from "../asks/asks.ts";
import { attemptsOf, getTask, openAttemptsOf, settingsOf, updateAttempt, updateTask } from "../records.ts";
import { warn } from "../teams/teams.ts";
import type { Claim } from "./claims.ts";
import { completeClaim, endAttempt, reportUnusedWork } from "./endings.ts";
import { changeTask, moveTask, releaseTask, unheld } from "./tasks.ts";

// Where a submission goes next: to its checks, to its reviewer, or to done. Several attempts may work on one task, as
// rivals, but the task follows only one of them, its leading attempt. No other is reviewed or lands, so at most one lands.

/** Makes a submission the task's own. It goes to its reviewer or the landing queue or, with nothing to check, is done. */
export async function advance(tx: Tx, team: Team, task: Task, attempt: Attempt): Promise<Task> {
  if (isOnlyChecked(attempt)) return checkBeforeReview(tx, team, task, attempt);
  const { reviewer } = attempt;
  const result = resultOf(task, attempt);
  if (!reviewer && !needsQueue(task, attempt)) return completeClaim(tx, team, { task, attempt }, result);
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
  return moveTask(tx, task, "landing", "its checks come before its review", { ...resultOf(task, attempt), ...unheld });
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
  const rivals = await rivalsOf(tx, task);
  const [passed, others] = [rivals.filter((one) => one.passed), rivals.filter((one) => !one.passed)];
  const isStalled = ({ id, status }: Attempt): boolean => status === "running" && stalled.includes(id);
  if (!["running", "ready"].includes(task.status) || passed.length === 0 || !others.every(isStalled)) return;
  for (const attempt of others) await endAttempt(tx, attempt, "lost", { reason: "its provider was out for long" });
  warn(tx, team.name, `The race for "${id}" goes to its review without the profiles that have no agent to work with.`);
  // A round that only waited for profiles to start was taken off the count, so it is counted again.
  const attempts = task.attempts + Number(task.status === "ready");
  await followNext(tx, team, await moveTask(tx, task, "running", null, { entrants: null, attempts }), passed);
}

/**
 * Ends an attempt that has not finished its task. If the task has other work attempts, it goes on with those and is
 * returned. Otherwise the result is null, and the caller decides what becomes of the task.
 */
export async function endUnfinished(
  tx: Tx,
  team: Team,
  claim: Claim,
  outcome: Outcome,
  patch: Partial<Attempt>,
): Promise<Task | null> {
  const { attempt } = claim;
  const work = patch.work ?? attempt.work;
  await endAttempt(tx, attempt, outcome, { ...patch, work });
  if (attempt.job !== "work") return null;
  // A racer that was stopped through no fault of its own starts again in the same round, from its saved work.
  const resumes = isStop(outcome) && isRacer(claim.task, attempt);
  const task = resumes ? await enterAgain(tx, claim) : claim.task;
  const wasLeading = attempt.status === "submitted" || attempt.id === task.attempt;
  for (const other of wasLeading ? await openAttemptsOf(tx, task) : [])
    if (other.job === "review") await endAttempt(tx, other, "cancelled", { reason: "the submission was withdrawn" });
  const rivals = await rivalsOf(tx, task);
  // When the whole race has been stopped, the task is set back like any other, which bounds how often that can happen.
  const goesOn = resumes
    ? rivals.some(({ status, passed }) => status !== "standby" || !passed)
    : rivals.length > 0 || task.entrants;
  if (!goesOn) return null;
  if (!resumes) reportUnusedWork(tx, { ...attempt, work });
  await withdrawAsksAbout(tx, task, ({ from, kind }) => from === attempt.member && kind !== "proposal");
  return wasLeading ? followNext(tx, team, task, rivals) : task;
}

function enterAgain(tx: Tx, { task, attempt }: Claim): Promise<Task> {
  const waiting = [...(task.entrants ?? []), attempt.profile];
  return updateTask(tx, task, { entrants: task.race?.filter((profile) => waiting.includes(profile)) });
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
  if (task.entrants) return releaseTask(tx, task, null, { ...unheld, attempts: task.attempts - 1 });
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

/** A submission that the reviewer of a race may choose. `number` is its place among the task's attempts at the work. */
export type Choice = Attempt & { number: number };

/** The submissions of a race that have passed their checks, and still wait. */
export async function choicesOf(reader: Reader, task: Task): Promise<Choice[]> {
  const attempts = task.race ? (await attemptsOf(reader, task)).filter(({ job }) => job === "work") : [];
  return attempts.flatMap((attempt, index) =>
    attempt.passed && attempt.status !== "ended" ? { ...attempt, number: index + 1 } : [],
  );
}

/** The choice with this number, or an error that lists those there are. */
export async function getChoice(reader: Reader, task: Task, number: number): Promise<Choice> {
  const choices = await choicesOf(reader, task);
  const chosen = choices.find((choice) => choice.number === number);
  if (chosen) return chosen;
  const way =
    choices.length > 0
      ? `Choose one of ${choices.map((choice) => choice.number).join(", ")}.`
      : "It has only one submission to judge.";
  throw new Problem("invalid", `attempt ${number} of task "${task.id}" is not there to be chosen. ${way}`);
}
