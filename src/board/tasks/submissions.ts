import { Problem } from "../../model/errors.ts";
import { USER } from "../../model/names.ts";
import { PERSON } from "../../model/rights.ts";
import type { Attempt, Task, Team, Work } from "../../model/state.ts";
import { inWords } from "../../model/transitions.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { attemptsOf, settingsOf, updateAttempt, updateTask } from "../records.ts";
import { AFTER_PARTS, askForReview, endAttempt, letGo, sendBack } from "./attempts.ts";
import type { Claim } from "./claims.ts";
import { completeTask } from "./endings.ts";
import { addComment, moveTask } from "./tasks.ts";

export interface Submission {
  summary: string;
  metadata?: Record<string, unknown>;
  /** What the attempt changed. It lands unless the task expects an answer. */
  work: Work | null;
  /** The reviewer that the member itself asks for. */
  review?: string;
}

/**
 * Says that a task is finished. It goes to its reviewer, to the landing queue or, with nothing to check, is done.
 * It runs beside other claims and submissions, so what it changes beyond its own task must be locked or counted in SQL.
 */
export async function submit(tx: Tx, team: Team, { task, attempt }: Claim, submission: Submission): Promise<Task> {
  const { summary, work } = submission;
  const commit = task.expects === "answer" ? null : (work?.commit ?? null);
  const usual = commit && !task.merges ? (await settingsOf(tx, team)).review : null;
  // An agent may ask for a review, but not put another reviewer in the place of the one that a person set.
  const set = task.createdBy === USER || task.review === PERSON ? (task.review ?? usual) : (usual ?? task.review);
  const reviewer = submission.review === PERSON ? PERSON : (set ?? submission.review);
  const output = task.workspace === "scratch" ? attempt.folder : null;
  const result = { summary, metadata: submission.metadata ?? null, work, output, attempt: null };
  const handedIn = { summary, commit, submittedAt: tx.now };
  if (!reviewer && !commit && !task.check) {
    await endAttempt(tx, attempt, "done", handedIn);
    return completeTask(tx, team, task, result);
  }
  await updateAttempt(tx, attempt, { ...handedIn, status: "submitted" });
  await letGo(tx, attempt);
  if (!reviewer) return moveTask(tx, task, "landing", null, result);
  if (reviewer !== PERSON) return moveTask(tx, task, "review", null, { ...result, reviewer });
  return askForReview(tx, team, await updateTask(tx, task, result), summary.slice(0, 500));
}

/** The attempt that a task in review or in the landing queue was submitted by. */
export async function submissionOf(reader: Reader, task: Task): Promise<Attempt> {
  const attempt = (await attemptsOf(reader, task)).find(({ status }) => status === "submitted");
  if (attempt) return attempt;
  throw new Problem("refused", `task "${task.id}" ${inWords(task.status)}, and has no submission that waits.`);
}

export interface Verdict {
  by: string;
  approved: boolean;
  comments?: string | undefined;
  /** The verdict is a person's, on the protected files that the submission changes. */
  clears?: boolean;
}

export async function judge(tx: Tx, team: Team, task: Task, verdict: Verdict): Promise<Task> {
  const attempt = await submissionOf(tx, task);
  if (verdict.comments) await addComment(tx, task, verdict.by, verdict.comments);
  if (!verdict.approved) {
    // A command would only make the same change again.
    const setback = {
      reason: `${verdict.by} rejected it in review`,
      evidence: verdict.comments,
      final: task.run !== null && task.run !== AFTER_PARTS,
    };
    return sendBack(tx, team, { task, attempt }, { outcome: "rejected", ...setback });
  }
  if (attempt.commit || task.check) {
    if (verdict.clears) await updateAttempt(tx, attempt, { cleared: true });
    return moveTask(tx, task, "landing", null, { reviewer: null, attempt: null });
  }
  await endAttempt(tx, attempt, "done");
  return completeTask(tx, team, task);
}
