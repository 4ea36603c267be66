import type { Attempt } from "../../model/attempt.ts";
import { isBeingLanded } from "../../model/gates.ts";
import { firstWorkOf, type Task, type Work } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { attemptsOf, getAttempt, getTask, rowsOf, updateAttempt, updateTask } from "../records.ts";
import { heldClaim, type Ticket } from "./claims.ts";
import { withdrawSubmissions } from "./setbacks.ts";
import { changeTask } from "./tasks.ts";

// Work that has not landed: where it is kept, and how a person discards it.

/** Work that was saved with no submission: an attempt's, or a member's that held no task. */
export interface KeptWork {
  work: Work;
  member: string;
  attempt: number | null;
}

/** Gives saved work to its task, for the next attempt to go on from. If the task has moved on, logs where the work is. */
export async function recordWork(tx: Tx, team: string, { work, member, attempt: id }: KeptWork): Promise<void> {
  if (id === null) {
    const reason = `${member} did not submit these edits`;
    tx.emit({ team, member }, { type: "work.kept", where: work.ref, reason, edits: true });
    return;
  }
  const attempt = await getAttempt(tx, id);
  const task = await getTask(tx, team, attempt.task);
  const latest = (await attemptsOf(tx, task)).findLast(
    (other) => other.job === "work" && other.member === attempt.member,
  );
  const inProgress = attempt.submittedAt === null;
  if (inProgress) await updateAttempt(tx, attempt, { work });
  if (inProgress && latest?.id === id && task.owner === attempt.member) {
    // Once the attempt is over, a runner may be about to claim the task. The event makes it read the task again.
    if (attempt.status === "running") await updateTask(tx, task, { work });
    else await changeTask(tx, task, { work }, "its work was saved");
  } else if (attempt.status !== "running") {
    const reason = `the attempt of ${member} at "${task.id}" was over, so its work was refused`;
    tx.emit({ team, task: task.id, member }, { type: "work.kept", where: work.ref, reason });
  }
}

/** Logs where a reset of a member's workspace has saved what it would have destroyed: on a `ref`, or in `movedTo`. */
export async function recordRescue(
  tx: Tx,
  team: string,
  { member, folder, ref, movedTo }: { member: string; folder: string; ref?: string | null; movedTo?: string | null },
): Promise<void> {
  const kept = (where: string, reason: string): void => tx.emit({ team, member }, { type: "work.kept", where, reason });
  if (movedTo) tx.emit({ team }, { type: "work.released", where: folder });
  if (ref) kept(ref, `${member} left changes that it had not submitted`);
  if (movedTo) kept(movedTo, `the folder of ${member} held what no snapshot can take`);
}

/** Logs that a task's earlier work cannot be fetched, and so is done anew. */
export async function recordUnpushed(tx: Tx, { team, id }: Task, member: string, work: Work): Promise<void> {
  const reason = `earlier work on "${id}" never reached the remote, and is on the machine that did it`;
  tx.emit({ team, task: id, member }, { type: "work.kept", where: work.ref, reason });
}

/** Logs that a member's kept edits have been submitted or undone. */
export async function releaseEdits(tx: Tx, team: string, member: string, ref: string): Promise<void> {
  tx.emit({ team, member }, { type: "work.released", where: ref });
}

/** Records the attempt's folder, so that after a crash what is found there is saved as this attempt's work. */
export async function recordFolder(tx: Tx, ticket: Ticket, place: Pick<Attempt, "folder" | "base">): Promise<void> {
  await updateAttempt(tx, (await heldClaim(tx, ticket)).attempt, place);
}

/** The last attempt for which a folder was made ready. */
export function lastAttemptIn(reader: Reader, team: string, folder: string): Promise<Attempt | undefined> {
  return rowsOf(reader, "attempts", team)
    .where("folder", "=", folder)
    .orderBy("id", "desc")
    .limit(1)
    .executeTakeFirst();
}

/** The ref of the edits that were kept of a member since its last task, if it has not submitted or undone them. */
export async function unsubmittedEdits(reader: Reader, team: string, member: string): Promise<string | null> {
  const attempts = rowsOf(reader, "attempts", team).where("member", "=", member).where("status", "!=", "running");
  const last = await attempts.orderBy("id", "desc").limit(1).executeTakeFirst();
  const events = rowsOf(reader, "events", team)
    .where("member", "=", member)
    .where("type", "in", ["work.kept", "work.released"])
    .where("at", ">", last?.submittedAt ?? last?.endedAt ?? 0);
  for (const { data } of await events.orderBy("id", "desc").execute()) {
    if (data.type === "work.released") break;
    if (data.type === "work.kept" && data.edits) return data.where;
  }
  return null;
}

/** Makes the board forget all work that has not landed, so that its tasks start afresh. */
export async function forgetWork(tx: Tx, team: Team, baseWork: (commit: string) => Work | null): Promise<void> {
  const reason = "its work was discarded";
  const discarded: Attempt[] = [];
  for (const attempt of await rowsOf(tx, "attempts", team.name)
    .where("status", "in", ["standby", "submitted"])
    .execute()) {
    // The commit that a merge or a revert starts from is no one's work, and stays in the queue.
    const first = firstWorkOf(await getTask(tx, team.name, attempt.task));
    if (!isBeingLanded(team, attempt.task) && (first === null || attempt.commit !== first)) discarded.push(attempt);
  }
  await withdrawSubmissions(tx, team, discarded, reason);
  const attempts = tx.db.updateTable("attempts").set({ work: null }).where("team", "=", team.name);
  await attempts.where("status", "!=", "submitted").execute();
  const tasks = rowsOf(tx, "tasks", team.name);
  const withWork = tasks.where((row) => row.or([row("work", "is not", null), row("output", "is not", null)]));
  for (const task of await withWork.execute()) {
    const first = task.status === "done" ? null : firstWorkOf(task);
    const work = first === null ? null : baseWork(first);
    await changeTask(tx, task, { work, output: null, conversation: null }, reason);
  }
}
