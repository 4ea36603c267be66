import type { Ask } from "../../model/ask.ts";
import { type Attempt, isByHand, type Outcome } from "../../model/attempt.ts";
import { withoutColours } from "../../model/controls.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { isRacer } from "../../model/races.ts";
import type { Task, Work } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { inWords } from "../../model/transitions.ts";
import type { Tx } from "../../store/store.ts";
import { openAsk, openAsks, type Question, withdrawAsks } from "../asks/asks.ts";
import { attemptsOf, getAttempt, getTask, openAttemptsOf, updateAttempt, updateTask } from "../records.ts";
import { askForReview, leaveToRivals } from "./advance.ts";
import type { Claim } from "./claims.ts";
import { endAttempt } from "./end-attempt.ts";
import { failTask } from "./endings.ts";
import { enterAgain } from "./racers.ts";
import { requestRevision } from "./revision-requests.ts";
import { guessingOn, moveTask, refuseIfSplit, releaseTask } from "./tasks.ts";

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
export async function sendBack(tx: Tx, team: Team, { task, attempt }: Claim, setback: Setback): Promise<Task> {
  if (task.status === "landing" && attempt.status === "submitted")
    await withdrawDependants(tx, team, task, "went back");
  // What goes wrong on a guess may be the fault of the unchecked submissions, so the task pays nothing for it.
  const free = { outcome: "paused", final: false } as const;
  if (attempt.withdrawn)
    return setBackBy(tx, team, { task, attempt }, { ...setback, ...free, reason: attempt.withdrawn });
  if (task.unmet === 0 || setback.outcome !== "failed" || setback.final)
    return setBackBy(tx, team, { task, attempt }, setback);
  const waiting = await updateTask(tx, task, { guessFailed: true });
  return setBackBy(tx, team, { task: waiting, attempt }, { ...setback, ...free });
}

/** Takes back the tasks that have started from this task's submission, which has left the landing queue. */
export async function withdrawDependants(tx: Tx, team: Team, task: Task, what: string): Promise<void> {
  const reason = `it started from the submission of "${task.id}", which ${what}`;
  for (const dependant of await guessingOn(tx, task)) await withdrawGuess(tx, team, dependant, reason);
}

/**
 * Takes back a task that started on a guess, with its work and at no cost. An attempt that is still running is only
 * marked: its runner ends it, once it has saved what the attempt has done.
 */
export async function withdrawGuess(tx: Tx, team: Team, task: Task, reason: string): Promise<void> {
  const open = (await openAttemptsOf(tx, task)).filter(({ job }) => job === "work");
  // A person who has taken the task over works from the result, and has guessed nothing.
  if (open.some((attempt) => attempt.status === "running" && isByHand(attempt))) return;
  for (const attempt of open) await updateAttempt(tx, attempt, { withdrawn: reason });
  // Those on standby go first, or one of them would take the place of the submission.
  for (const { id } of ["standby", "submitted"].flatMap((wanted) => open.filter(({ status }) => status === wanted))) {
    const claim = { task: await getTask(tx, team.name, task.id), attempt: await getAttempt(tx, id) };
    await sendBack(tx, team, claim, { outcome: "paused", reason });
  }
}

async function setBackBy(tx: Tx, team: Team, { task, attempt }: Claim, setback: Setback): Promise<Task> {
  const { outcome, reason, killed = false } = setback;
  const evidence = setback.evidence === undefined ? null : withoutColours(setback.evidence);
  await endAttempt(tx, attempt, outcome, { reason, evidence, killed, work: setback.work ?? attempt.work });
  const stopped = outcome === "paused" || outcome === "interrupted";
  const resumes = stopped && isRacer(task, attempt);
  const entered = resumes ? await enterAgain(tx, task, attempt) : task;
  const carriedOn = await leaveToRivals(tx, team, entered, { ...attempt, work: setback.work ?? attempt.work }, resumes);
  if (carriedOn) return carriedOn;
  // While a submission is in review, the task's other asks may be those of a rival that still works.
  const isOwn = (ask: Ask): boolean =>
    ask.task === task.id && (attempt.job !== "review" || ask.from === attempt.member);
  const awaited = stopped && (await openAsks(tx, team.name)).find((ask) => isOwn(ask) && ask.kind === "permission");
  if (!awaited) await withdrawAsks(tx, team.name, (ask) => isOwn(ask) && ask.kind !== "proposal");
  if (attempt.job === "review") return endReview(tx, team, task, setback);
  const patch = {
    attempt: null,
    reviewer: null,
    work: setback.work ?? task.work,
    // If the parts together are not good enough, an agent takes over.
    ...(task.checksParts && !stopped && { run: null, checksParts: false }),
    failures: task.failures + Number(outcome === "failed"),
    setbacks: task.setbacks + Number(outcome !== "failed" && outcome !== "paused"),
    // A pause is no fault of the task's, and does not show as another attempt.
    attempts: task.attempts - Number(outcome === "paused" && attempt.job === "work"),
  };
  if (setback.final || patch.failures >= task.maxAttempts) {
    const signature = outcome === "failed" ? signatureOf(task, setback) : null;
    return giveUp(tx, team, task, reason, { ...patch, signature });
  }
  if (patch.setbacks >= limits.setbacks) {
    return giveUp(tx, team, task, `it was set back ${limits.setbacks} times, last because ${reason}`, patch);
  }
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
  if (attempt) {
    const saved = work ?? attempt.work;
    await endAttempt(tx, attempt, "blocked", { reason: question.text, work: saved });
    const carriedOn = await leaveToRivals(tx, team, task, { ...attempt, work: saved });
    if (carriedOn) return carriedOn;
  }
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
  const question: Question = {
    kind: "question",
    from: by,
    text: reason,
    subject: `held by a person: ${task.id}`,
    topic,
  };
  const leading = open.find(({ id }) => id === task.attempt) ?? null;
  const held = await updateTask(tx, task, { entrants: null });
  for (const rival of open) if (rival !== leading) await blockTask(tx, team, held, rival, question);
  return blockTask(tx, team, held, leading, question);
}
