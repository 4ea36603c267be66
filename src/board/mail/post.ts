import type { Member } from "../../model/member.ts";
import type { Message } from "../../model/message.ts";
import { RUNTIME, USER } from "../../model/names.ts";
import type { Team } from "../../model/team.ts";
import { assertMove, hasEnded, type MessageStatus } from "../../model/transitions.ts";
import type { Tx } from "../../store/store.ts";
import { findMember, getTask, updateMessage } from "../records.ts";

export type Letter = Pick<Message, "kind" | "from" | "text"> &
  Partial<Pick<Message, "to" | "task" | "summary" | "data" | "wakes" | "hops" | "key" | "reader">>;

/** Queues a message whose address has been checked. */
export async function post(tx: Tx, team: string, letter: Letter): Promise<Message> {
  const queued = { status: "queued", tries: 0, createdAt: tx.now, updatedAt: tx.now } as const;
  const row = { team, wakes: "now" as const, hops: 0, ...letter, ...queued };
  const message = await tx.db.insertInto("messages").values(row).returningAll().executeTakeFirstOrThrow();
  const { id, kind, from, to, task } = message;
  tx.emit({ team, task }, { type: "message.sent", message: id, kind, from, to: to ?? task ?? "" });
  return message;
}

/** A worker that a runner starts when there is work for it, and so may be given work while it is stopped. */
export function isPooled(member: Member): boolean {
  return member.role === "worker" && !member.outside;
}

/** A pool worker forgets each task, so its mail goes to the task, and on to whoever holds that next. */
export function addressOf(member: Member): Pick<Letter, "to" | "task"> {
  return isPooled(member) && member.task ? { task: member.task } : { to: member.name };
}

/** Whether mail to a member's address will still be read. */
async function isListening(tx: Tx, member: Member): Promise<boolean> {
  const { task } = addressOf(member);
  return task ? !hasEnded((await getTask(tx, member.team, task)).status) : member.status !== "stopped";
}

/** Queues a notice for a member. If the member has gone, the notice is stored as handled. */
export async function tellMember(tx: Tx, member: Member, letter: Omit<Letter, "to" | "task">): Promise<Message> {
  const address = addressOf(member);
  const race = address.task && (await getTask(tx, member.team, address.task)).race;
  // Mail to a task is copied to every profile that races for it, unless it is marked as one member's own.
  const own = race && { reader: member.name, data: { ...letter.data, racer: "own" } };
  const message = await post(tx, member.team, { ...letter, ...address, ...own });
  return (await isListening(tx, member))
    ? message
    : moveMessage(tx, message, "handled", { reason: `${member.name} had gone` });
}

export async function tellLead(tx: Tx, team: Team, letter: Omit<Letter, "to">): Promise<void> {
  if (team.lead && letter.from !== team.lead) await post(tx, team.name, { ...letter, to: team.lead });
}

export async function moveMessage(
  tx: Tx,
  message: Message,
  to: MessageStatus,
  patch: Partial<Message> = {},
): Promise<Message> {
  assertMove("message", String(message.id), message.status, to);
  const change = { ...patch, status: to, updatedAt: tx.now };
  await updateMessage(tx, message, change);
  const subject = { team: message.team, task: message.task };
  tx.emit(subject, { type: "message.moved", message: message.id, to, reason: patch.reason ?? null });
  return { ...message, ...change };
}

/** Gives up on a message, and tells whoever wrote it. A notice of the runtime's own is simply dropped. */
export async function bounce(tx: Tx, message: Message, reason: string): Promise<void> {
  if (!["text", "errand", "comment"].includes(message.kind)) {
    await moveMessage(tx, message, "handled", { reason });
    return;
  }
  await moveMessage(tx, message, "undeliverable", { reason });
  const recipient = message.to ?? `task ${message.task}`;
  const text = `Message ${message.id} from ${message.from} to ${recipient} is undeliverable: ${reason}.`;
  tx.emit({ team: message.team, task: message.task }, { type: "notice", level: "warning", text });
  const sender = await findMember(tx, message.team, message.from);
  const address = sender && (await isListening(tx, sender)) ? addressOf(sender) : { to: USER };
  await post(tx, message.team, { kind: "reminder", from: RUNTIME, text, wakes: "never", ...address });
}
