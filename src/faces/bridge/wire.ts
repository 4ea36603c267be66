import * as z from "zod";
import type { Fate } from "../../board/mail/bridge.ts";
import { limits } from "../../model/limits.ts";
import { filledText, text } from "../../model/plan.ts";

// What installations say to each other. Unknown fields are dropped, so that versions can differ.

const key = z.string().regex(/^[\w-]{1,100}$/);
const name = z.string().min(1).max(limits.titleLength);

export const receiptSchema = z.object({
  key,
  status: z.enum(["delivered", "handled", "undeliverable"]),
  reason: text.nullable().default(null),
});
export type WireReceipt = z.output<typeof receiptSchema>;

export const mailSchema = z.object({
  key,
  from: z.object({ name, team: name }),
  to: z.object({ name: name.nullable().default(null), team: name.nullable().default(null) }).prefault({}),
  /** Where replies and receipts go, for mail that came by a socket. */
  socket: name.regex(/^\/\P{Cc}+$/u).optional(),
  text: filledText,
  summary: text.max(limits.titleLength).nullable().default(null),
  hops: z.number().int().min(0).max(1_000_000).default(0),
});
export type WireMail = z.output<typeof mailSchema>;

export const refusalSchema = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

/** JSON spends up to six bytes on a character. */
export const BODY_BYTES = 8 * limits.textLength;

/** The other side's words end up in a notice of the runtime's, so they are cut short and marked as a quotation. */
export function hearsay(words: string): string {
  return `the other side said ${JSON.stringify(words.slice(0, 500))}`;
}

export function fateOf({ status, reason }: WireReceipt): Fate {
  return { status, reason: reason && hearsay(reason) };
}
