import { limits } from "../../model/limits.ts";
import type { Message } from "../../model/message.ts";
import { hasEnded } from "../../model/transitions.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { findTask, openAttemptsOf, rowsOf } from "../records.ts";
import { forwardUnread, mailForTask } from "../tasks/follow-ups.ts";
import { bounce, moveMessage, post } from "./post.ts";

/** A reader of mail: what is addressed to its name, and to the task that it holds. */
export interface Mailbox {
  team: string;
  name: string;
  task: string | null;
}

/** Characters of mail in one prompt. The rest comes with the next. */
const PROMPT_LENGTH = 2 * limits.textLength;

/** The mail that waits for a member and for its task, oldest first. */
export async function unreadMail(reader: Reader, { team, name, task }: Mailbox): Promise<Message[]> {
  const queued = rowsOf(reader, "messages", team).where("status", "=", "queued");
  const named = await queued.where("to", "=", name).execute();
  const ofTask = task === null ? [] : await mailForTask(reader, team, task);
  return [...named, ...ofTask.filter((message) => (message.reader ?? name) === name)].sort((a, b) => a.id - b.id);
}

/** The unread mail that is worth a turn, once for each recipient and kind. */
export function wakingMail({ db }: Reader, team: string): Promise<Pick<Message, "to" | "task" | "kind">[]> {
  const queued = db.selectFrom("messages").where("team", "=", team).where("status", "=", "queued");
  return queued.where("wakes", "=", "now").select(["to", "task", "kind"]).distinct().execute();
}

/** Hands mail to a turn. It stays `delivered` until that turn ends. */
export async function takeMail(
  tx: Tx,
  box: Mailbox,
  wanted: (message: Message) => boolean = () => true,
): Promise<Message[]> {
  const taken: Message[] = [];
  let room = PROMPT_LENGTH;
  for (const message of (await unreadMail(tx, box)).filter(wanted)) {
    room -= message.text.length;
    if (room < 0 && taken.length > 0) break;
    const data = await copyToRivals(tx, message, box.name);
    taken.push(await moveMessage(tx, message, "delivered", { data, reader: box.name, tries: message.tries + 1 }));
  }
  return taken;
}

/**
 * Any attempt of a race may land, so each must read the task's mail. The first member to take a message leaves a copy for
 * every rival. Returns the message's `data`, in which `racer` marks mail that stays with its one reader.
 */
async function copyToRivals(tx: Tx, message: Message, name: string): Promise<Message["data"]> {
  const { team, to, task: id, reader, data, kind, from, text, summary, wakes, hops } = message;
  const task = to === null && reader === null && id !== null ? await findTask(tx, team, id) : undefined;
  if (!task?.race) return data;
  const copy = { task: id, kind, from, text, summary, wakes, hops, data: { ...data, racer: "copy" } };
  for (const { job, member } of await openAttemptsOf(tx, task))
    if (job === "work" && member !== name) await post(tx, team, { ...copy, reader: member });
  return { ...data, racer: "original" };
}

/** The mail that a member's turn has taken, and that is not yet handled. */
export function mailInHand(reader: Reader, team: string, member: string): Promise<Message[]> {
  const delivered = rowsOf(reader, "messages", team).where("status", "=", "delivered");
  return delivered.where("reader", "=", member).orderBy("id").execute();
}

/** The turn has ended, so the mail that it read is handled. Returns that mail. */
export async function finishMail(tx: Tx, team: string, reader: string): Promise<Message[]> {
  const read = await mailInHand(tx, team, reader);
  for (const message of read) await moveMessage(tx, message, "handled", { reason: null });
  return read;
}

/**
 * The turn did not reach its end, so its mail comes again, marked with the reason as a repeat. A try is spent only if
 * the turn failed.
 */
export async function returnMail(tx: Tx, team: string, reader: string, reason: string, failed: boolean): Promise<void> {
  for (const message of await mailInHand(tx, team, reader)) {
    if (failed && message.tries >= limits.deliveries)
      await bounce(tx, message, `${message.tries} tries failed, the last because ${reason}`);
    else await requeue(tx, message, reason, failed);
  }
}

/** Puts back mail that a turn took and its model never saw. */
export async function putBackUnread(tx: Tx, mail: readonly Message[]): Promise<void> {
  for (const message of mail) await requeue(tx, message, message.reason);
}

/** Puts a message back in the queue. A message with no `reason` is one that no model has seen. */
async function requeue(tx: Tx, message: Message, reason: string | null, spent = false): Promise<void> {
  await moveMessage(tx, message, "queued", {
    reason,
    reader: message.data?.racer ? message.reader : null,
    tries: message.tries - Number(!spent),
  });
  const task = message.to === null && message.task ? await findTask(tx, message.team, message.task) : undefined;
  if (task && hasEnded(task.status)) await forwardUnread(tx, task);
}

/** Makes the notices that were held back until the team had nothing to do worth a turn now. */
export async function wakeDeferredMail(tx: Tx, team: string): Promise<boolean> {
  const wake = tx.db.updateTable("messages").set({ wakes: "now" }).where("team", "=", team);
  const woken = await wake.where("status", "=", "queued").where("wakes", "=", "when-idle").returning("id").execute();
  if (woken.length > 0) tx.emit({ team }, { type: "team.changed", what: "it has become idle" });
  return woken.length > 0;
}

/** Hands mail to a reader that has no turns, such as a person. It is handled as soon as it is shown. */
export async function receiveMail(tx: Tx, box: Mailbox, limit: number): Promise<Message[]> {
  const received: Message[] = [];
  for (const message of (await unreadMail(tx, box)).slice(0, limit))
    received.push(await moveMessage(tx, message, "handled", { reader: box.name }));
  return received;
}
