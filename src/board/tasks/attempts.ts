import { limits } from "../../model/limits.ts";
import { RUNTIME } from "../../model/names.ts";
import { PERSON } from "../../model/rights.ts";
import type { Attempt, Outcome, Task, Team, Work } from "../../model/state.ts";
import type { Tx } from "../../store/store.ts";
import { openAsk, openAsks, type Question, withdrawAsks } from "../asks/asks.ts";
import { moveMember } from "../members/members.ts";
import { dismissSubordinates } from "../members/roster.ts";
import { attemptsOf, findMember, getMember, getTeam, updateAttempt, updateTask } from "../records.ts";
import type { Claim } from "./claims.ts";
import { failTask } from "./endings.ts";
import { moveTask, releaseTask } from "./tasks.ts";

/** Why an attempt did not finish its task. */
export interface Setback {
  outcome: Exclude<Outcome, "done" | "blocked" | "cancelled">;
  reason: string;
  /** The check's output, the conflict or the reviewer's comments, for the next attempt to read. */
  evidence?: string;
  work?: Work | null;
  /** No further attempt could do better. */
  final?: boolean;
  /** Leaves the task `interrupted`, for `resume` to take up. */
  hold?: boolean;
}

/** The command of a card that has a check of its own. If the card is sent back, an agent takes over from it. */
export const AFTER_PARTS = "echo 'Its parts are done.'";

export async function endAttempt(
  tx: Tx,
  attempt: Attempt,
  outcome: Outcome,
  patch: Partial<Attempt> = {},
): Promise<void> {
  await updateAttempt(tx, attempt, { ...patch, status: "ended", outcome, endedAt: tx.now });
  const subject = { team: attempt.team, task: attempt.task, member: attempt.member };
  tx.emit(subject, { type: "attempt.ended", attempt: attempt.id, outcome, reason: patch.reason ?? null });
  await letGo(tx, attempt);
  if (outcome === "done" || attempt.status !== "running" || attempt.runner === null) return;
  // What they went on to write in the attempt's folder would belong to no task, or to the member's next.
  const [team, member] = [await getTeam(tx, attempt.team), await getMember(tx, attempt.team, attempt.member)];
  await dismissSubordinates(tx, team, member, ({ errand, isolated }) => errand !== null && !isolated);
}

/** No runner looks after an outsider, so it goes idle with its attempt. */
export async function letGo(tx: Tx, attempt: Attempt): Promise<void> {
  if (attempt.runner !== null || attempt.status !== "running") return;
  const member = await findMember(tx, attempt.team, attempt.member);
  if (member?.outside && member.status === "working" && member.task === attempt.task)
    await moveMember(tx, member, "idle");
}

/** Hands the task back with what went wrong, or fails it when no attempts are left. */
export async function sendBack(tx: Tx, team: Team, { task, attempt }: Claim, setback: Setback): Promise<Task> {
  const { outcome, reason, evidence = null } = setback;
  await endAttempt(tx, attempt, outcome, { reason, evidence });
  const stopped = outcome === "paused" || outcome === "interrupted";
  const ofTask = stopped ? (await openAsks(tx, team.name)).filter((ask) => ask.task === task.id) : [];
  const awaited = ofTask.find((ask) => ask.kind === "permission");
  if (!awaited) await withdrawAsks(tx, team.name, (ask) => ask.task === task.id && ask.kind !== "proposal");
  if (attempt.job === "review") return endReview(tx, team, task, setback);
  const patch = {
    attempt: null,
    reviewer: null,
    work: setback.work ?? task.work,
    run: task.run === AFTER_PARTS && !stopped ? null : task.run,
    failures: task.failures + Number(outcome === "failed"),
    setbacks: task.setbacks + Number(outcome !== "failed" && outcome !== "paused"),
    // A pause is no fault of the task's, and does not show as another attempt.
    attempts: task.attempts - Number(outcome === "paused" && attempt.job === "work"),
  };
  if (setback.final || patch.failures >= task.maxAttempts) {
    const signature = outcome === "failed" ? signatureOf(task, setback) : null;
    return failTask(tx, team, task, reason, { ...patch, signature });
  }
  if (patch.setbacks >= limits.setbacks) {
    return failTask(tx, team, task, `it was set back ${limits.setbacks} times, last because ${reason}`, patch);
  }
  if (awaited) return moveTask(tx, task, "blocked", awaited.text, patch);
  return setback.hold && !task.rough
    ? moveTask(tx, task, "interrupted", reason, patch)
    : releaseTask(tx, task, reason, patch);
}

/** What two failures of one cause have in common: their words, without ids, numbers and paths. */
function signatureOf(task: Task, { reason, evidence = "" }: Setback): string {
  const words = `${reason.slice(0, 2_000)}\n${evidence.trim().slice(-2_000)}`;
  const inWord = (at: number): boolean => /[\p{L}\p{N}]/u.test(words[at] ?? "");
  return words
    .replaceAll(task.id, (id, at: number) => (inWord(at - 1) || inWord(at + id.length) ? id : ""))
    .replace(/\S*\/\S*|\b[0-9a-f]{7,}\b|\d+/g, "")
    .replace(/\s+/g, " ")
    .slice(-400);
}

/** A review that came to nothing is tried again, and then left to a person. */
async function endReview(tx: Tx, team: Team, task: Task, { outcome, reason }: Setback): Promise<Task> {
  const freed = await updateTask(tx, task, { attempt: null });
  const attempts = await attemptsOf(tx, task);
  const since = attempts.slice(attempts.findLastIndex((attempt) => attempt.job === "work") + 1);
  const failures = since.filter((attempt) => attempt.outcome === "failed").length;
  if (outcome === "paused" || (failures < task.maxAttempts && since.length < limits.setbacks)) return freed;
  return askForReview(tx, team, freed, `Its reviewer gave no verdict: ${reason}.`);
}

/** Holds a submission until a person approves or denies it. */
export async function askForReview(
  tx: Tx,
  team: Team,
  task: Task,
  why: string,
  subject: string | null = null,
): Promise<Task> {
  const folder = task.workspace === "repository" ? null : (task.output ?? task.workspace);
  const where = folder
    ? `Its files are in ${folder}.`
    : `See it with \`teamwright diff ${task.id} --team ${team.name}\`.`;
  const text = `Review "${task.id}" (${task.title}).\n${why}\n${where}`;
  await openAsk(tx, team, { kind: "review", from: task.owner ?? RUNTIME, task: task.id, text, subject });
  return moveTask(tx, task, "review", why, { reviewer: PERSON, attempt: null });
}

/** Sets a task aside until its question is answered. The member that held it is free for other work. */
export async function blockTask(
  tx: Tx,
  team: Team,
  task: Task,
  attempt: Attempt | null,
  question: Question,
  work?: Work | null,
): Promise<Task> {
  if (attempt) await endAttempt(tx, attempt, "blocked", { reason: question.text });
  if (attempt?.job === "review") return askForReview(tx, team, task, question.text);
  const blocked = await moveTask(tx, task, "blocked", question.text, { attempt: null, work: work ?? task.work });
  await openAsk(tx, team, { ...question, task: task.id });
  return blocked;
}
