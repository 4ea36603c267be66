import type { Attempt } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { RUNTIME, USER } from "../../model/names.ts";
import { PERSON } from "../../model/rights.ts";
import type { Task, Work } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { clip } from "../../model/text.ts";
import { inWords } from "../../model/transitions.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { attemptsOf, settingsOf, updateAttempt, updateTask } from "../records.ts";
import { advance, choicesOf, getChoice, needsQueue, resultOf } from "./advance.ts";
import type { Claim } from "./claims.ts";
import { completeClaim, endAttempt, idleOutsider } from "./endings.ts";
import { sendBack } from "./setbacks.ts";
import { addComment, moveTask, unheld, unmetPrerequisites } from "./tasks.ts";

// Handing in work, and its review.

export interface Submission {
  summary: string;
  metadata?: Record<string, unknown>;
  /** What the attempt changed. It lands unless the task expects an answer. */
  work: Work | null;
  /** The message of its commit, if that is not left to the task's title and summary. */
  message?: string | null;
  /** The reviewer that the member itself asks for. */
  review?: string;
  /** A comment for the task, on the ignored files that will not land. */
  note?: string | null;
  /** What only the attempt's folder holds, in words. The report then names that folder. */
  leftBehind?: string | null;
}

/** Ends an attempt's work. If a rival's submission is ahead of it, it waits on standby. */
export async function submit(tx: Tx, team: Team, { task, attempt }: Claim, submission: Submission): Promise<Task> {
  const { work, note, leftBehind } = submission;
  if (leftBehind && attempt.folder)
    tx.emit({ team: team.name, task: task.id }, { type: "work.kept", where: attempt.folder, reason: leftBehind });
  if (note) await addComment(tx, task, RUNTIME, note);
  const summary = wholeSummary(task, submission.summary);
  if (attempt.withdrawn)
    return sendBack(tx, team, { task, attempt }, { outcome: "paused", reason: attempt.withdrawn, work });
  const commit = task.expects === "answer" ? null : (work?.commit ?? null);
  const usual = commit && !task.merges && !task.upkeep ? (await settingsOf(tx, team)).review : null;
  // An agent may ask for a review, but not put another reviewer in the place of the one that a person set.
  const set = task.createdBy === USER || task.review === PERSON ? (task.review ?? usual) : (usual ?? task.review);
  const reviewer = submission.review === PERSON ? PERSON : (set ?? submission.review);
  const { metadata = null, message = null } = submission;
  const handedIn = { summary, metadata, message, work, commit, reviewer: reviewer ?? null, submittedAt: tx.now };
  await idleOutsider(tx, attempt);
  const waiting = await updateAttempt(tx, attempt, { ...handedIn, status: "standby" });
  return task.status === "running" ? advance(tx, team, task, waiting) : task;
}

/** The summary of the earlier submission that a rework builds on. An answer or a command's output is given anew. */
export function summaryToKeep({ status, attempts, summary, expects, run, race }: Task): string | null {
  return status === "running" && attempts > 1 && expects !== "answer" && run === null && !race ? summary : null;
}

/** A task's summary covers the whole task, so that of a rework is added to the earlier one. */
export function wholeSummary(task: Task, latest: string): string {
  const earlier = summaryToKeep(task);
  if (!earlier || latest.includes(earlier)) return latest;
  if (earlier.endsWith(latest)) return earlier;
  const half = limits.textLength / 2;
  return prompt("briefs#reworked", { earlier: clip(earlier, half), latest: clip(latest, half - 100) });
}

/** The attempt that a task in review or in the landing queue was submitted by. */
export async function submissionOf(reader: Reader, task: Task): Promise<Attempt> {
  const attempt = (await attemptsOf(reader, task)).find(({ status }) => status === "submitted");
  if (attempt) return attempt;
  throw new Problem("refused", `task "${task.id}" ${inWords(task.status)}, and has no submission that waits.`);
}

/** Makes one of a race's submissions the leading one, so that the verdict which follows is about it. */
export async function choose(tx: Tx, task: Task, number: number): Promise<Task> {
  const chosen = await getChoice(tx, task, number);
  await updateAttempt(tx, await submissionOf(tx, task), { status: "standby" });
  await updateAttempt(tx, chosen, { status: "submitted" });
  return updateTask(tx, task, resultOf(task, chosen));
}

/** The submissions that a task starts from and that have not landed, each after those that it was itself made from. */
export async function guessesOf(reader: Reader, task: Task, found = new Map<string, Claim>()): Promise<Claim[]> {
  for (const prerequisite of await unmetPrerequisites(reader, task)) {
    if (found.has(prerequisite.id)) continue;
    await guessesOf(reader, prerequisite, found);
    found.set(prerequisite.id, { task: prerequisite, attempt: await submissionOf(reader, prerequisite) });
  }
  return [...found.values()];
}

/** What a reviewer says of a submission. */
interface Review {
  by: string;
  approved: boolean;
  comments?: string | undefined;
  /** The verdict is a person's, on the protected files that the submission changes. */
  clears?: boolean;
}

/** Sends an approved submission on to land, and a rejected one back to be reworked. */
export async function judge(tx: Tx, team: Team, task: Task, review: Review): Promise<Task> {
  const attempt = await submissionOf(tx, task);
  if (review.comments) await addComment(tx, task, review.by, review.comments);
  if (!review.approved) {
    const why = { reason: `${review.by} rejected it in review`, evidence: review.comments };
    // The reviewer of a race has seen every submission that passed, and would otherwise have chosen one.
    for (const other of review.clears ? [] : await choicesOf(tx, task))
      if (other.id !== attempt.id) await endAttempt(tx, other, "rejected", why);
    // A task that is a command fails at once, since running it again would make the same change.
    const final = task.run !== null && !task.checksParts;
    return sendBack(tx, team, { task, attempt }, { outcome: "rejected", ...why, final });
  }
  // A reworked submission may come back with the same caveat.
  const caveats = task.caveats.filter(({ text }) => text !== review.comments);
  if (review.comments?.trim()) caveats.push({ by: review.by, text: review.comments });
  if (needsQueue(task, attempt)) {
    if (review.clears) await updateAttempt(tx, attempt, { cleared: true });
    return moveTask(tx, task, "landing", null, { ...unheld, caveats });
  }
  return completeClaim(tx, team, { task, attempt }, { caveats });
}

/** Ends a reviewing agent's attempt with its verdict. In a race, `choice` is the number of the submission to land. */
export async function submitReview(
  tx: Tx,
  team: Team,
  { task: held, attempt }: Claim,
  { approved, comments, choice }: Pick<Review, "approved" | "comments"> & { choice?: number | undefined },
): Promise<Task> {
  const choices = await choicesOf(tx, held);
  if (approved && choice === undefined && choices.length > 1)
    throw new Problem("invalid", "attempt: give the number of the submission that is to land.");
  const task = choice === undefined || choices.length === 0 ? held : await choose(tx, held, choice);
  await endAttempt(tx, attempt, "done", { summary: approved ? "approved" : "sent back", evidence: comments ?? null });
  return judge(tx, team, task, { by: attempt.member, approved, comments });
}
