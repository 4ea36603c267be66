import { randomUUID } from "node:crypto";
import { rename, stat, symlink } from "node:fs/promises";
import { join, resolve } from "node:path";
import * as z from "zod";
import type { Delivery } from "../../board/mail/bridge.ts";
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

/** The other installation's words end up in a notice from the runtime, so they are cut short and marked as its own. */
export function asQuotation(words: string): string {
  return `the other side said ${JSON.stringify(words.slice(0, 500))}`;
}

export function deliveryOf({ status, reason }: WireReceipt): Delivery {
  return { status, reason: reason && asQuotation(reason) };
}

/**
 * The return address of an installation's `uds:` mail. It is a link to the socket that was served last, so that replies
 * find a `serve` that starts later or elsewhere.
 */
export function returnSocket(home: string): string {
  return join(home, "mail.sock");
}

export async function announceSocket(home: string, socket: string): Promise<void> {
  if (resolve(socket) === returnSocket(home)) return;
  const fresh = join(home, `${randomUUID()}.link`);
  await symlink(resolve(socket), fresh);
  await rename(fresh, returnSocket(home));
}

/** Whether `path` is a socket that this user alone can open. Throws if nothing is there. */
export async function isPrivateSocket(path: string): Promise<boolean> {
  const found = await stat(path);
  return found.isSocket() && found.uid === process.getuid?.() && (found.mode & 0o077) === 0;
}
