import { Problem } from "../../model/errors.ts";
import type { Comment, Task } from "../../model/task.ts";
import { assertMove, type TaskStatus } from "../../model/transitions.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { updateTask } from "../records.ts";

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

export function changeTask(tx: Tx, task: Task, patch: Partial<Task>, what: string): Promise<Task> {
  tx.emit({ team: task.team, task: task.id }, { type: "task.changed", what });
  return updateTask(tx, task, patch);
}

/** The status of a task that no one holds, and that is neither blocked nor ended. */
export function restingStatus(task: Pick<Task, "rough" | "split" | "unmet" | "notBefore">, now: number): TaskStatus {
  if (task.rough) return "triage";
  return task.split || task.unmet > 0 || (task.notBefore ?? 0) > now ? "todo" : "ready";
}

/** What a task forgets when it is given a new start. It keeps its work. */
export const afresh = { failures: 0, setbacks: 0, signature: null, archived: false, dropped: false } as const;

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
  const due = tx.db.selectFrom("tasks").selectAll().where("team", "=", team).where("notBefore", "<=", tx.now);
  for (const task of await due.execute()) {
    const changed = await changeTask(tx, task, { notBefore: null }, "its time has come");
    if (task.status === "todo") await releaseTask(tx, changed);
  }
}

export async function prerequisiteIds({ db }: Reader, team: string, task: string): Promise<string[]> {
  const links = db.selectFrom("links").select("after").where("team", "=", team).where("task", "=", task);
  return (await links.orderBy("after").execute()).map(({ after }) => after);
}

export function prerequisitesOf({ db }: Reader, task: Task): Promise<Task[]> {
  const ids = db.selectFrom("links").select("after").where("team", "=", task.team).where("task", "=", task.id);
  return db
    .selectFrom("tasks")
    .selectAll()
    .where("team", "=", task.team)
    .where("id", "in", ids)
    .orderBy("seq")
    .execute();
}

/** The tasks that come after this one and have started, on the guess that it will land. */
export function guessingOn({ db }: Reader, task: Task): Promise<Task[]> {
  const ids = db.selectFrom("links").select("task").where("team", "=", task.team).where("after", "=", task.id);
  const started = db.selectFrom("tasks").selectAll().where("status", "in", ["running", "review", "landing"]);
  return started.where("team", "=", task.team).where("id", "in", ids).orderBy("seq").execute();
}

export async function unmetPrerequisites(reader: Reader, task: Task): Promise<Task[]> {
  return task.unmet === 0 ? [] : (await prerequisitesOf(reader, task)).filter(({ status }) => status !== "done");
}

export function addComment(tx: Tx, task: Task, author: string, text: string): Promise<Comment> {
  tx.emit({ team: task.team, task: task.id, member: author }, { type: "task.changed", what: `${author} commented` });
  const comment = tx.db
    .insertInto("comments")
    .values({ team: task.team, task: task.id, author, text, createdAt: tx.now });
  return comment.returningAll().executeTakeFirstOrThrow();
}

export function commentsOf({ db }: Reader, task: Task): Promise<Comment[]> {
  const comments = db.selectFrom("comments").selectAll().where("team", "=", task.team).where("task", "=", task.id);
  return comments.orderBy("id").execute();
}

/** Refuses to act on a task that was split while it has unfinished parts. `verb` names the action in the error. */
export async function refuseIfSplit(reader: Reader, card: Task, verb: string): Promise<void> {
  const ids = (await partsOf(reader, card)).filter(({ status }) => status !== "done").map(({ id }) => id);
  if (ids.length > 0)
    throw new Problem(
      "refused",
      `task "${card.id}" has been split. ${verb} its parts: ${ids.slice(0, 20).join(", ")}.`,
    );
}

export function partsOf({ db }: Reader, card: Task): Promise<Task[]> {
  const parts = db.selectFrom("tasks").selectAll().where("team", "=", card.team).where("partOf", "=", card.id);
  return parts.orderBy("seq").execute();
}
