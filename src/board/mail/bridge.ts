import { Problem } from "../../model/errors.ts";
import type { Message } from "../../model/message.ts";
import { USER } from "../../model/names.ts";
import type { Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { batches, findMember, updateMessage } from "../records.ts";
import { formatAddress, isRemote, type RemoteAddress } from "./bridge-address.ts";
import { sendMail } from "./mail.ts";
import { bounce, moveMessage } from "./post.ts";

// Mail between installations: what arrives from others, and what this board owes them.

interface ForeignMail extends Pick<Message, "text" | "summary" | "hops"> {
  /** The sender's own name for the message, by which it knows the receipt. */
  key: string;
  from: RemoteAddress;
  to: string | null;
}

/** Queues mail from another installation, unless it has come before. Returns the message as it stands. */
export async function acceptMail(tx: Tx, team: Team, mail: ForeignMail): Promise<Message> {
  const key = `${mail.from.scheme}:${mail.from.place}#${mail.key}`;
  await tx.lock(key);
  // Search every team for an earlier copy: mail that names no team may resolve to a newer team when it is sent again.
  const teams = tx.db.selectFrom("teams").select("name");
  const stored = tx.db.selectFrom("messages").selectAll().where("team", "in", teams).where("key", "=", key);
  const earlier = await stored.executeTakeFirst();
  if (earlier) return earlier;
  const to = mail.to ?? (await defaultRecipient(tx, team));
  if (to === "*" || to.includes("@") || isRemote(to)) {
    throw new Problem("refused", "mail from another installation goes to one member, one task or the user.");
  }
  const { text, summary, hops } = mail;
  // Any follow-up task is read-only: a peer may ask about finished work, but may not order a change.
  const from = formatAddress(mail.from);
  await sendMail(tx, team, { from, to, text, summary: summary ?? undefined, hops, key, ceiling: "read-only" });
  return stored.executeTakeFirstOrThrow();
}

async function defaultRecipient(tx: Tx, team: Team): Promise<string> {
  const lead = team.lead === null ? undefined : await findMember(tx, team.name, team.lead);
  return lead && lead.status !== "stopped" ? lead.name : USER;
}

/** The key that the sending installation gave this message. */
export function foreignKey({ key }: Message): string {
  return key?.slice(key.lastIndexOf("#") + 1) ?? "";
}

const FIRST_PAUSE_MS = 1_000;
const LONGEST_PAUSE_MS = 60_000;
/** About a day of trying. */
export const RELAY_TRIES = 1_440;

/** A message that is to be sent to another installation, or whose receipt is. */
export interface Outgoing {
  kind: "mail" | "receipt";
  address: string;
  message: Message;
  /** When it is next worth a try. */
  due: number;
}

/** The delivery state that another installation reports for a message. */
export interface Delivery {
  status: "delivered" | "handled" | "undeliverable";
  reason: string | null;
}

/** Whether a try is due. A time far beyond the longest pause counts as due, since the clock must have been set back. */
export function isDue(due: number, now: number): boolean {
  return due <= now || due > now + 2 * LONGEST_PAUSE_MS;
}

function outgoingOf(message: Message): Outgoing | undefined {
  const { to, from, status, key, data } = message;
  const due = Number(data?.relayAt ?? 0);
  if (to !== null && isRemote(to)) return status === "queued" ? { kind: "mail", address: to, message, due } : undefined;
  const ended = status === "handled" || status === "undeliverable";
  const owed = ended && key !== null && isRemote(from) && !data?.receipted;
  return owed ? { kind: "receipt", address: from, message, due } : undefined;
}

/** The ids of all messages that may have to be sent, or whose receipt may. */
export async function relayableMail({ db }: Reader, team: string | null): Promise<number[]> {
  const teams = team === null ? db.selectFrom("teams").select("name") : [team];
  const mail = db.selectFrom("messages").select(["id", "to"]).where("team", "in", teams);
  const queued = await mail.where("status", "=", "queued").where("to", "like", "%:%").execute();
  const keyed = await mail.where("key", "is not", null).execute();
  return [...queued, ...keyed].map(({ id }) => id);
}

/** The ids of the messages whose need to be sent may have changed between two cursors. */
export async function changedMail({ db }: Reader, team: string | null, after: number, upTo: number): Promise<number[]> {
  const between = db.selectFrom("events").select("data").where("id", ">", after).where("id", "<=", upTo);
  const events = between.where("type", "in", ["message.sent", "message.moved"]);
  const rows = await (team === null ? events : events.where("team", "=", team)).execute();
  return rows.flatMap(({ data }) =>
    data.type === "message.moved" || (data.type === "message.sent" && isRemote(data.to)) ? [data.message] : [],
  );
}

/** What is to be sent for these messages, oldest first. */
export async function outgoingAmong({ db }: Reader, ids: readonly number[]): Promise<Outgoing[]> {
  const items: Outgoing[] = [];
  for (const batch of batches(ids)) {
    const messages = await db.selectFrom("messages").selectAll().where("id", "in", batch).execute();
    items.push(...messages.flatMap((message) => outgoingOf(message) ?? []));
  }
  return items.sort((a, b) => a.message.id - b.message.id);
}

/** The key by which the other installation knows a message. It includes the time, since a replaced board reuses ids. */
export function ownKey({ id, createdAt }: Message): string {
  return `${id}-${Math.floor(createdAt)}`;
}

/** The message to another installation that has this key. */
export async function sentMail({ db }: Reader, key: string): Promise<Message | undefined> {
  const id = Number(/^\d{1,15}(?=-)/.exec(key)?.[0] ?? 0);
  const message = await db.selectFrom("messages").selectAll().where("id", "=", id).executeTakeFirst();
  return message && ownKey(message) === key && isRemote(message.to ?? "") ? message : undefined;
}

/** Records a reported delivery state. Reports can arrive out of order, so a message never moves backwards. */
export async function recordReceipt(tx: Tx, key: string, { status, reason }: Delivery): Promise<void> {
  const message = await sentMail(tx, key);
  if (!message || [status, "handled", "undeliverable"].includes(message.status)) return;
  if (status === "undeliverable") return bounce(tx, message, reason ?? "the other side gave no reason");
  await moveMessage(tx, message, status, { reason: null, tries: message.tries + Number(message.status === "queued") });
}

/** Records that a message or receipt has arrived at the other installation, or never will. */
export async function recordDelivery(tx: Tx, { kind, message }: Outgoing, delivery: Delivery): Promise<void> {
  if (kind === "mail") return recordReceipt(tx, ownKey(message), delivery);
  const data = { ...message.data, receipted: 1 };
  await updateMessage(tx, message, { data });
}

/** Schedules the next try after a failed one. Tries that several processes made at once count as one. */
export async function postponeOutgoing(tx: Tx, ids: readonly number[], reason: string): Promise<void> {
  for (const item of await outgoingAmong(tx, ids)) {
    const { kind, message, due } = item;
    if (!isDue(due, tx.now)) continue;
    const tries = Number(message.data?.relayTries ?? 0) + 1;
    if (tries >= RELAY_TRIES) {
      const last = `${tries} tries failed, the last because ${reason}`;
      await recordDelivery(tx, item, { status: "undeliverable", reason: last });
      continue;
    }
    const relayAt = tx.now + Math.min(FIRST_PAUSE_MS * 2 ** (tries - 1), LONGEST_PAUSE_MS);
    const patch = { data: { ...message.data, relayTries: tries, relayAt }, ...(kind === "mail" && { tries, reason }) };
    // The log gets a line when the cause changes, and not for each try.
    if (kind === "mail" && reason !== message.reason) await moveMessage(tx, message, "queued", patch);
    else await updateMessage(tx, message, patch);
  }
}
