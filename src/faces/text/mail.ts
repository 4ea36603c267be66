import type { Sent } from "../../actions/mail/mail.ts";
import type { MessageView } from "../../views/mail.ts";
import { dateAndTime, indent, oneLine, paragraphs } from "./layout.ts";

export function drawReceipts({ messages }: Sent): string {
  const lines = messages.map(
    ({ id, to, status, followUp }) =>
      `Message ${id} to ${to} is ${status}${followUp ? `, with task "${followUp}"` : ""}.`,
  );
  return lines.join("\n");
}

export function drawMail(mail: readonly MessageView[]): string {
  return mail.map(drawMessage).join("\n\n") || "There is no mail.";
}

function drawMessage({ id, kind, from, to, status, reason, summary, text, createdAt }: MessageView): string {
  const state = [kind !== "text" && kind, status, reason].filter(Boolean).join(", ");
  const head = oneLine(`${id} ${dateAndTime(createdAt)} ${from} → ${to} (${state})`, 500);
  return `${head}\n${indent(paragraphs(summary, text))}`;
}
