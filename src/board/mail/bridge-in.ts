import { Problem } from "../../model/errors.ts";
import type { Message } from "../../model/message.ts";
import { USER } from "../../model/names.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { findMember } from "../records.ts";
import { formatAddress, isRemote, type RemoteAddress } from "./bridge-address.ts";
import { sendMail } from "./mail.ts";

export interface ForeignMail extends Pick<Message, "text" | "summary" | "hops"> {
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
  const stored = tx.db
    .selectFrom("messages")
    .selectAll()
    .where("team", "in", tx.db.selectFrom("teams").select("name"))
    .where("key", "=", key);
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
