import { RUNTIME } from "../../model/names.ts";
import { PERSON } from "../../model/rights.ts";
import type { Ask, Attempt, Task, Team } from "../../model/state.ts";
import type { Tx } from "../../store/store.ts";
import { openAsk, withdrawAsks } from "../asks/asks.ts";
import { openAttemptsOf, updateAttempt, updateTask } from "../records.ts";
import { endAttempt, reportUnusedWork } from "./end-attempt.ts";
import { completeTask } from "./endings.ts";
import { moveTask } from "./tasks.ts";

// A task follows one attempt at a time, its leading one. Only that one can be reviewed or land, so at most one lands.

/** Makes a submission the task's own. It goes to its reviewer or the landing queue or, with nothing to check, is done. */
export async function advance(tx: Tx, team: Team, task: Task, attempt: Attempt): Promise<Task> {
  const { summary, metadata, work, reviewer, member: owner } = attempt;
  const output = task.workspace === "scratch" ? attempt.folder : null;
  const result = { summary, metadata, work, output, owner, reviewer, attempt: null };
  if (!reviewer && !attempt.commit && !task.check) {
    await endAttempt(tx, attempt, "done");
    return completeTask(tx, team, task, result);
  }
  await updateAttempt(tx, attempt, { status: "submitted" });
  if (reviewer !== PERSON) return moveTask(tx, task, reviewer ? "review" : "landing", null, result);
  return askForReview(tx, team, await updateTask(tx, task, result), summary?.slice(0, 500) ?? "");
}

/**
 * Lets a task go on with its other work attempts, after one has ended unfinished. `ended` is that attempt as it was
 * before it ended. Returns null if it had no rival.
 */
export async function leaveToRivals(tx: Tx, team: Team, task: Task, ended: Attempt): Promise<Task | null> {
  const open = ended.job === "work" ? await openAttemptsOf(tx, task) : [];
  const wasLeading = ended.status === "submitted" || ended.id === task.attempt;
  for (const review of open.filter(({ job }) => wasLeading && job === "review"))
    await endAttempt(tx, review, "cancelled", { reason: "the submission was withdrawn" });
  const rivals = open.filter(({ job }) => job === "work");
  const standby = rivals.filter(({ status }) => status === "standby");
  const next = standby.sort((a, b) => (a.submittedAt ?? 0) - (b.submittedAt ?? 0))[0] ?? rivals[0];
  if (!next) return null;
  reportUnusedWork(tx, ended);
  await withdrawAsks(
    tx,
    team.name,
    ({ task: id, from, kind }) => id === task.id && from === ended.member && kind !== "proposal",
  );
  if (!wasLeading) return task;
  if (next.status === "standby") return advance(tx, team, task, next);
  const leading = { attempt: next.id, owner: next.member, reviewer: null, work: next.work ?? task.work };
  return moveTask(tx, task, "running", null, leading);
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
  const text = `Review "${task.id}" (${task.title}).\n${why}\n${where}`;
  await openAsk(tx, team, { kind: "review", from: task.owner ?? RUNTIME, task: task.id, text, topic });
  return moveTask(tx, task, "review", why, { reviewer: PERSON, attempt: null });
}
