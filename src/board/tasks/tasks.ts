import { Problem } from "../../model/errors.ts";
import type { Comment, Task } from "../../model/task.ts";
import { assertMove, type TaskStatus } from "../../model/transitions.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { rowsOf, updateTask } from "../records.ts";

/** Changes a task's status, if `transitions` allows that, and logs the move. */
export async function moveTask(
  tx: Tx,
  task: Task,
  to: TaskStatus,
  reason: string | null = null,
  patch: Partial<Task> = {},
): Promise<Task> {
  assertMove("task", task.id, task.status, to);
  const moved = await updateTask(tx, task, { ...patch, status: to, reason });
  const subject = { team: task.team, task: task.id, member: moved.owner };
  if (to !== task.status) tx.emit(subject, { type: "task.moved", from: task.status, to, reason });
  return moved;
}

/** Changes a task's other fields. `what` tells the event log what has changed. */
export function changeTask(tx: Tx, task: Task, patch: Partial<Task>, what: string): Promise<Task> {
  tx.emit({ team: task.team, task: task.id }, { type: "task.changed", what });
  return updateTask(tx, task, patch);
}

/** The status of a task that no one holds, and that is neither blocked nor ended. */
export function restingStatus(task: Pick<Task, "rough" | "split" | "unmet"> & Partial<Task>, now: number): TaskStatus {
  if (task.rough) return "triage";
  return task.split || task.unmet > 0 || (task.notBefore ?? 0) > now ? "todo" : "ready";
}

/** What a task forgets when it is given a new start. It keeps its work. */
export const afresh = { failures: 0, setbacks: 0, signature: null, archived: false, dropped: false } as const;

/** A task on which no attempt works, and which waits for no reviewer. */
export const unheld = { attempt: null, reviewer: null } as const;

/** Puts a task back in line. */
export function releaseTask(
  tx: Tx,
  task: Task,
  reason: string | null = null,
  patch: Partial<Task> = {},
): Promise<Task> {
  return moveTask(tx, task, restingStatus({ ...task, ...patch }, tx.now), reason, patch);
}

/** Releases the scheduled tasks whose time has come. */
export async function releaseDue(tx: Tx, team: string): Promise<void> {
  const due = rowsOf(tx, "tasks", team).where("notBefore", "<=", tx.now);
  for (const task of await due.execute()) {
    const changed = await changeTask(tx, task, { notBefore: null }, "its time has come");
    if (task.status === "todo") await releaseTask(tx, changed);
  }
}

export async function prerequisiteIds({ db }: Reader, team: string, task: string): Promise<string[]> {
  const links = db.selectFrom("links").select("after").where("team", "=", team).where("task", "=", task);
  return (await links.orderBy("after").execute()).map(({ after }) => after);
}

export function prerequisitesOf(reader: Reader, { team, id }: Task): Promise<Task[]> {
  const ids = reader.db.selectFrom("links").select("after").where("team", "=", team).where("task", "=", id);
  return rowsOf(reader, "tasks", team).where("id", "in", ids).orderBy("seq").execute();
}

export async function unmetPrerequisites(reader: Reader, task: Task): Promise<Task[]> {
  return task.unmet === 0 ? [] : (await prerequisitesOf(reader, task)).filter(({ status }) => status !== "done");
}

/** The tasks that come after this one and are under way all the same, as they have started from its submission. */
export function startedDependants(reader: Reader, { team, id }: Task): Promise<Task[]> {
  const ids = reader.db.selectFrom("links").select("task").where("team", "=", team).where("after", "=", id);
  const started = rowsOf(reader, "tasks", team).where("status", "in", ["running", "review", "landing"]);
  return started.where("id", "in", ids).orderBy("seq").execute();
}

/** Adds to `unmet` of each task that comes after this one, and returns those tasks. */
export function changeUnmetAfter({ db }: Tx, { team, id }: Task, by: 1 | -1): Promise<Task[]> {
  const ids = db.selectFrom("links").select("task").where("team", "=", team).where("after", "=", id);
  const change = db.updateTable("tasks").set((row) => ({ unmet: row("unmet", "+", by) }));
  return change.where("team", "=", team).where("id", "in", ids).returningAll().execute();
}

/** How many prerequisites one change may re-rank. A rank only orders the queue, so it may lag in a long chain. */
const RANK_REACH = 200;

/** Raises these tasks' ranks to at least those given, and then those of their nearest prerequisites. */
export async function raiseRanks(tx: Tx, team: string, ranks: Map<string, number>): Promise<void> {
  const queue = [...ranks];
  for (const [id, rank] of queue) {
    const raise = tx.db.updateTable("tasks").set({ rank }).where("team", "=", team).where("id", "=", id);
    const raised = await raise.where("rank", "<", rank).returning("unmet").executeTakeFirst();
    if (!raised?.unmet || queue.length >= ranks.size + RANK_REACH) continue;
    for (const after of await prerequisiteIds(tx, team, id)) queue.push([after, rank + 1]);
  }
}

/** Makes a card come after its new parts. The caller counts them into its `unmet`. */
export async function linkParts(tx: Tx, { team, id, rank }: Task, parts: string[]): Promise<void> {
  for (const after of parts) await tx.db.insertInto("links").values({ team, task: id, after }).execute();
  await raiseRanks(tx, team, new Map(parts.map((part) => [part, rank + 1])));
}

export function addComment(tx: Tx, task: Task, author: string, text: string): Promise<Comment> {
  tx.emit({ team: task.team, task: task.id, member: author }, { type: "task.changed", what: `${author} commented` });
  const comment = tx.db
    .insertInto("comments")
    .values({ team: task.team, task: task.id, author, text, createdAt: tx.now });
  return comment.returningAll().executeTakeFirstOrThrow();
}

export function commentsOf(reader: Reader, task: Task): Promise<Comment[]> {
  return rowsOf(reader, "comments", task.team).where("task", "=", task.id).orderBy("id").execute();
}

/** Refuses to act on a task that was split while it has unfinished parts. `verb` names the action in the error. */
export async function refuseIfSplit(reader: Reader, card: Task, verb: string): Promise<void> {
  const unfinished = (await partsOf(reader, card)).filter(({ status }) => status !== "done").slice(0, 20);
  const ids = unfinished.map(({ id }) => id).join(", ");
  if (ids) throw new Problem("refused", `task "${card.id}" has been split. ${verb} its parts: ${ids}.`);
}

export function partsOf(reader: Reader, card: Task): Promise<Task[]> {
  return rowsOf(reader, "tasks", card.team).where("partOf", "=", card.id).orderBy("seq").execute();
}
