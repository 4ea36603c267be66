import { limits } from "../../model/limits.ts";
import type { Message } from "../../model/message.ts";
import { RUNTIME, USER } from "../../model/names.ts";
import type { TaskSpec } from "../../model/plan.ts";
import { strictest } from "../../model/rights.ts";
import type { PermissionMode } from "../../model/settings.ts";
import type { Task } from "../../model/task.ts";
import { firstLine } from "../../model/text.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { bounce, moveMessage, post } from "../mail/post.ts";
import { findMember, freeTaskId, rowsOf, updateMessage } from "../records.ts";
import { addTask } from "./new-tasks.ts";

/** The newest follow-up of the same original task, or the task itself if there is none. */
export async function latestOf(reader: Reader, task: Task): Promise<Task> {
  const followUps = rowsOf(reader, "tasks", task.team).where("follows", "=", task.follows ?? task.id);
  return (await followUps.orderBy("seq", "desc").limit(1).executeTakeFirst()) ?? task;
}

/** Adds a task that continues a finished one, in the same conversation if that can still be loaded. */
export async function addFollowUp(
  tx: Tx,
  task: Task,
  from: string,
  text: string,
  ceiling?: PermissionMode | null,
): Promise<Task> {
  const first = task.follows ?? task.id;
  const id = await freeTaskId(tx, task.team, `${first.slice(0, limits.idLength - 20)}.follow-up`);
  const owner = task.owner ? await findMember(tx, task.team, task.owner) : undefined;
  const usable = owner && !owner.outside && (owner.role === "worker" || owner.status !== "stopped");
  const title = `Follow up: ${firstLine(text, 80)}`;
  const { profile, override, touches, workspace, review, check, commandsAllowed, budget, conversation, output } = task;
  const inherited = {
    profile,
    override,
    touches,
    workspace,
    review,
    check,
    commandsAllowed,
    budget,
    conversation,
    output,
  };
  const expects = task.expects === "answer" ? "answer" : "either";
  const spec: TaskSpec = { id, title, body: text, expects, priority: task.priority + 1 };
  return addTask(tx, task.team, spec, {
    ...inherited,
    follows: first,
    // The user's mail must not give a task that an agent wrote the rights of one that the user wrote.
    createdBy: from === USER ? task.createdBy : from,
    assignee: usable ? owner.name : null,
    ceiling: ceiling ? strictest(ceiling, task.ceiling) : task.ceiling,
  });
}

/** A follow-up that landed nothing was a question, and its summary goes back to the user who asked. */
export async function answerFollowUp(tx: Tx, task: Task): Promise<void> {
  if (task.follows === null || task.commit !== null || !task.summary) return;
  const mail = tx.db.selectFrom("messages").select("id").where("team", "=", task.team).where("task", "=", task.id);
  if (await mail.where("from", "=", USER).executeTakeFirst())
    await post(tx, task.team, { kind: "text", from: task.owner ?? RUNTIME, to: USER, text: task.summary });
}

/** The unread mail of whoever holds a task, oldest first. */
export function mailForTask(reader: Reader, team: string, task: string): Promise<Message[]> {
  const queued = rowsOf(reader, "messages", team).where("status", "=", "queued");
  return queued.where("to", "is", null).where("task", "=", task).orderBy("id").execute();
}

/** Deals with the mail that a task ended without reading: what was written to a done task goes on to a follow-up. */
export async function forwardUnread(tx: Tx, task: Task): Promise<void> {
  let followUp: Task | undefined;
  for (const message of await mailForTask(tx, task.team, task.id)) {
    if (message.reader !== null && message.reader !== task.owner) {
      await moveMessage(tx, message, "handled", { reason: `the attempt of ${message.reader} gave way to another` });
    } else if (task.status === "done" && task.follows !== null && message.text === task.body) {
      // This message became the follow-up's body, so it has been read.
      await moveMessage(tx, message, "handled", { reader: task.owner });
    } else if (task.status === "done" && task.kind === "task" && message.kind === "text" && !message.data?.broadcast) {
      const { racer: _racer, ...data } = message.data ?? {};
      followUp ??= await addFollowUp(tx, task, message.from, message.text, data.ceiling as PermissionMode | undefined);
      await updateMessage(tx, message, { task: followUp.id, reader: null, data });
    } else {
      await bounce(tx, message, `task "${task.id}" was ${task.status} before anyone read it`);
    }
  }
}
