import type { Ask } from "../../model/ask.ts";
import { type Attempt, isByHand, isStop, type Outcome } from "../../model/attempt.ts";
import { withoutColours } from "../../model/controls.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Task, Work } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { inWords } from "../../model/transitions.ts";
import type { Tx } from "../../store/store.ts";
import { openAsk, openAsks, type Question, withdrawAsksAbout } from "../asks/asks.ts";
import { attemptsOf, getAttempt, getTask, openAttemptsOf, updateAttempt, updateTask } from "../records.ts";
import { askForReview, endUnfinished } from "./advance.ts";
import type { Claim } from "./claims.ts";
import { failTask } from "./endings.ts";
import { requestRevision } from "./revision-requests.ts";
import { moveTask, refuseIfSplit, releaseTask, startedDependants, unheld } from "./tasks.ts";

// What becomes of a task whose attempt does not finish it.

/** Why an attempt did not finish its task. */
export interface Setback {
  outcome: Exclude<Outcome, "done" | "blocked" | "cancelled" | "lost">;
  reason: string;
  /** The check's output, the conflict or the reviewer's comments, for the next attempt to read. */
  evidence?: string;
  work?: Work | null;
  /** Its agent or its command was killed, which says nothing of its work. */
  killed?: boolean;
  /** No further attempt could do better. */
  final?: boolean;
  /** Leaves the task `interrupted`, for `resume` to take up. */
  hold?: boolean;
}

/**
 * Ends an attempt that went wrong. If the task has a rival attempt, that one carries on and the task pays nothing.
 * Otherwise the task goes back in line with the evidence, or fails when it has no attempts left.
 */
export async function sendBack(tx: Tx, team: Team, claim: Claim, given: Setback): Promise<Task> {
  const { attempt } = claim;
  if (claim.task.status === "landing" && attempt.status === "submitted")
    await withdrawDependants(tx, team, claim.task, "went back");
  // A task that started from unchecked submissions may have failed through their fault, so it pays nothing.
  const guessFailed = !attempt.withdrawn && claim.task.unmet > 0 && given.outcome === "failed" && !given.final;
  const task = guessFailed ? await updateTask(tx, claim.task, { guessFailed }) : claim.task;
  const excused: Setback = { ...given, outcome: "paused", final: false, reason: attempt.withdrawn ?? given.reason };
  const setback = attempt.withdrawn || guessFailed ? excused : given;

  const { outcome, reason, work, killed = false } = setback;
  const evidence = setback.evidence === undefined ? null : withoutColours(setback.evidence);
  const carriedOn = await endUnfinished(tx, team, { task, attempt }, outcome, { reason, evidence, killed, work });
  return carriedOn ?? retryOrFail(tx, team, { task, attempt }, setback);
}

/** Counts a setback against a task whose last attempt has ended, and moves the task on. */
async function retryOrFail(tx: Tx, team: Team, { task, attempt }: Claim, setback: Setback): Promise<Task> {
  const { outcome, reason } = setback;
  // While a submission is in review, the task's other asks may be those of a rival that still works.
  const isOwn = (ask: Ask): boolean => attempt.job !== "review" || ask.from === attempt.member;
  // An attempt that was stopped while it waited for a permission would only ask again, so that ask stays open.
  const asks = isStop(outcome) ? await openAsks(tx, team.name) : [];
  const awaited = asks.find((ask) => ask.task === task.id && isOwn(ask) && ask.kind === "permission");
  if (!awaited) await withdrawAsksAbout(tx, task, (ask) => isOwn(ask) && ask.kind !== "proposal");
  if (attempt.job === "review") return endReview(tx, team, task, setback);
  const patch = {
    ...unheld,
    work: setback.work ?? task.work,
    // If a card's parts together fail its check or its review, an agent takes the card over.
    ...(task.checksParts && !isStop(outcome) && { run: null, checksParts: false }),
    failures: task.failures + Number(outcome === "failed"),
    setbacks: task.setbacks + Number(outcome !== "failed" && outcome !== "paused"),
    // A pause is no fault of the task's, and does not show as another attempt.
    attempts: task.attempts - Number(outcome === "paused" && attempt.job === "work"),
  };
  if (setback.final || patch.failures >= task.maxAttempts) {
    const signature = outcome === "failed" ? signatureOf(task, setback) : null;
    return giveUp(tx, team, task, reason, { ...patch, signature });
  }
  if (patch.setbacks >= limits.setbacks)
    return giveUp(tx, team, task, `it was set back ${limits.setbacks} times, last because ${reason}`, patch);
  if (awaited) return moveTask(tx, task, "blocked", awaited.text, patch);
  return setback.hold && !task.rough
    ? moveTask(tx, task, "interrupted", reason, patch)
    : releaseTask(tx, task, reason, patch);
}

/** Fails a task for good. If a planner wrote it, that planner may find another way. */
async function giveUp(tx: Tx, team: Team, task: Task, reason: string, patch: Partial<Task>): Promise<Task> {
  const failed = await failTask(tx, team, task, reason, patch);
  await requestRevision(tx, team, failed, reason);
  return failed;
}

/** A failure's text without ids, numbers and paths, so that failures with one cause compare equal. */
function signatureOf(task: Task, { reason, evidence = "" }: Setback): string {
  const words = `${reason.slice(0, 2_000)}\n${evidence.trim().slice(-2_000)}`;
  const inWord = (at: number): boolean => /[\p{L}\p{N}]/u.test(words[at] ?? "");
  return words
    .replaceAll(task.id, (id, at: number) => (inWord(at - 1) || inWord(at + id.length) ? id : ""))
    .replace(/\S*\/\S*|\b[0-9a-f]{7,}\b|\d+/g, "")
    .replace(/\s+/g, " ")
    .slice(-400);
}

/** Handles a review that ended with no verdict: it is tried again a few times, and then goes to a person. */
async function endReview(tx: Tx, team: Team, task: Task, { outcome, reason }: Setback): Promise<Task> {
  const freed = await updateTask(tx, task, { attempt: null });
  const attempts = await attemptsOf(tx, task);
  const since = attempts.slice(attempts.findLastIndex((attempt) => attempt.job === "work") + 1);
  const failures = since.filter((attempt) => attempt.outcome === "failed").length;
  if (outcome === "paused" || (failures < task.maxAttempts && since.length < limits.setbacks)) return freed;
  return askForReview(tx, team, freed, `Its reviewer gave no verdict: ${reason}.`);
}

/**
 * Sets a task aside until its question is answered, and frees the member that held it. If a rival attempt is still at
 * work, that one carries on, and no one is asked.
 */
export async function blockTask(
  tx: Tx,
  team: Team,
  task: Task,
  attempt: Attempt | null,
  { planIsWrong, ...question }: Question & { planIsWrong?: boolean | undefined },
  work?: Work | null,
): Promise<Task> {
  const carriedOn =
    attempt && (await endUnfinished(tx, team, { task, attempt }, "blocked", { reason: question.text, work }));
  if (carriedOn) return carriedOn;
  if (attempt?.job === "review") return askForReview(tx, team, task, question.text);
  const blocked = await moveTask(tx, task, "blocked", question.text, { attempt: null, work: work ?? task.work });
  const goesToPlanner = planIsWrong && (await requestRevision(tx, team, blocked, question.text));
  if (!goesToPlanner) await openAsk(tx, team, { ...question, task: task.id });
  return blocked;
}

/** Stops every attempt that works on a task, and sets the task aside until a person sends it on. */
export async function holdTask(tx: Tx, team: Team, task: Task, by: string, reason: string): Promise<Task> {
  const open = await openAttemptsOf(tx, task);
  if (task.status === "blocked" || open.some(({ status }) => status !== "running"))
    throw new Problem("refused", `task "${task.id}" ${inWords(task.status)}, and cannot be blocked.`);
  await refuseIfSplit(tx, task, "Block");
  // A command cannot read an answer, so no words may send it on.
  const topic = task.run === null ? null : ({ kind: "held-command" } as const);
  const subject = `held by a person: ${task.id}`;
  const question: Question = { kind: "question", from: by, text: reason, subject, topic };
  const leading = open.find(({ id }) => id === task.attempt) ?? null;
  const held = await updateTask(tx, task, { entrants: null });
  for (const rival of open) if (rival !== leading) await blockTask(tx, team, held, rival, question);
  return blockTask(tx, team, held, leading, question);
}

/** Takes back the tasks that have started from this task's submission, which has left the landing queue. */
export async function withdrawDependants(tx: Tx, team: Team, task: Task, what: string): Promise<void> {
  const reason = `it started from the submission of "${task.id}", which ${what}`;
  for (const dependant of await startedDependants(tx, task)) await withdrawGuess(tx, team, dependant, reason);
}

/**
 * Takes back a task that started before its prerequisites had landed, with its work and at no cost. An attempt that is
 * still running is only marked: its runner ends it, once it has saved what the attempt has done.
 */
export async function withdrawGuess(tx: Tx, team: Team, task: Task, reason: string): Promise<void> {
  const open = (await openAttemptsOf(tx, task)).filter(({ job }) => job === "work");
  // A person who has taken the task over works from the result, and not from any submission.
  if (open.some((attempt) => attempt.status === "running" && isByHand(attempt))) return;
  for (const attempt of open) await updateAttempt(tx, attempt, { withdrawn: reason });
  await withdrawSubmissions(tx, team, open, reason);
}

/** Sends back those of `attempts` that have been submitted, at no cost to their tasks. */
export async function withdrawSubmissions(tx: Tx, team: Team, attempts: Attempt[], reason: string): Promise<void> {
  // Those on standby go first, or one of them would take the place of the leading submission.
  for (const status of ["standby", "submitted"]) {
    for (const { id, task } of attempts.filter((attempt) => attempt.status === status)) {
      const claim = { task: await getTask(tx, team.name, task), attempt: await getAttempt(tx, id) };
      // It may have gone back already, with a submission that it started from.
      if (claim.attempt.status !== "ended") await sendBack(tx, team, claim, { outcome: "paused", reason });
    }
  }
}
