import * as z from "zod";
import type { Mailbox } from "../board/mail/delivery.ts";
import { type Message, messageKinds } from "../model/message.ts";
import { narrowTo } from "../model/schemas.ts";
import { messageStatuses } from "../model/transitions.ts";
import { prompt, quote } from "../prompts/prompt.ts";
import type { Reader } from "../store/store.ts";

export const MessageView = z.object({
  id: z.string(),
  to: z.string(),
  kind: z.enum(messageKinds),
  from: z.string(),
  task: z.string().nullable(),
  text: z.string(),
  summary: z.string().nullable(),
  status: z.enum(messageStatuses),
  reason: z.string().nullable(),
  tries: z.number(),
  createdAt: z.number(),
});
export type MessageView = z.infer<typeof MessageView>;

export function messageView(message: Message): MessageView {
  const { id, to, reader, task } = message;
  return narrowTo(MessageView, { ...message, id: String(id), to: to ?? reader ?? task ?? "" });
}

/** A team's latest messages, or one sender's, oldest first. */
export async function latestMail(
  { db }: Reader,
  team: string,
  from: string | undefined,
  limit: number,
): Promise<Message[]> {
  const mail = db.selectFrom("messages").selectAll().where("team", "=", team);
  return (await (from ? mail.where("from", "=", from) : mail).orderBy("id", "desc").limit(limit).execute()).reverse();
}

/** The latest messages to a mailbox, read or not, newest first. */
export function latestMailOf({ db }: Reader, { team, name, task }: Mailbox, limit: number): Promise<Message[]> {
  const mail = db.selectFrom("messages").selectAll().where("team", "=", team);
  const own = mail.where((row) =>
    row.or([
      row("to", "=", name),
      row("reader", "=", name),
      row.and([row("to", "is", null), row("task", "=", task ?? "")]),
    ]),
  );
  return own.orderBy("id", "desc").limit(limit).execute();
}

/** Mail as a model reads it. Only the runtime writes tags, so no text can pass for another sender's. */
export function mailForModel(mail: readonly Message[]): string {
  return mail
    .map((message) => (message.kind === "notification" ? notification(message) : envelope(message)))
    .join("\n");
}

/** An XML-like tag for a prompt, without its empty attributes. `inner` must be quoted already. */
export function tag(
  name: string,
  attributes: Record<string, string | number | null | undefined>,
  inner: string,
): string {
  const given = Object.entries(attributes).filter(([, value]) => value !== null && value !== undefined && value !== "");
  const escaped = given.map(
    ([key, value]) => ` ${key}="${String(value).replace(/["<>\n]/g, (sign) => `&#${sign.charCodeAt(0)};`)}"`,
  );
  return `<${name}${escaped.join("")}>\n${inner}\n</${name}>`;
}

function envelope({ from, kind, task, to, summary, text, data, reason }: Message): string {
  const attributes = {
    from,
    kind: kind === "text" ? null : kind,
    task: to === null ? null : task,
    summary,
    ask: data?.ask,
    about: data?.about,
    reason: data?.reason,
    status: data?.status,
    branch: data?.branch,
    folder: data?.folder,
    repeat: reason && prompt("notices#repeat"),
  };
  const digest = data?.digest ? `\n${tag("mail-to-peers", {}, quote(String(data.digest)))}` : "";
  return tag("message", attributes, quote(text) + digest);
}

function notification({ text, summary, data }: Message): string {
  const fields = { ...data, summary, result: text };
  return prompt(
    "notices#notification",
    Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, quote(String(value ?? ""))])),
  );
}
