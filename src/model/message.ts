import type { MessageStatus } from "./transitions.ts";

export const messageKinds = [
  "text",
  "assignment",
  "comment",
  "shutdown",
  /** An ask that the recipient may decide, or the decision on its own. */
  "ask",
  "decision",
  /** A job for a subordinate, and its answer. */
  "errand",
  "answer",
  "idle",
  "notification",
  "reminder",
] as const;
type MessageKind = (typeof messageKinds)[number];

export interface Message {
  id: number;
  team: string;
  kind: MessageKind;
  /** A member's name, `name@team`, `user`, `teamwright`, or an address on another installation. */
  from: string;
  /** A member's name, `user`, or an address on another installation. Null when it is for whoever holds `task`. */
  to: string | null;
  task: string | null;
  text: string;
  summary: string | null;
  /** The typed fields of control mail. */
  data: Record<string, string | number> | null;
  /** When it is worth a turn of its own: at once, only once the team has nothing else to do, or never. */
  wakes: "now" | "when-idle" | "never";
  status: MessageStatus;
  reason: string | null;
  /** The member whose turn is reading it. While it is queued: the one member of a race for whom it is meant. */
  reader: string | null;
  tries: number;
  /** Its place in a chain of messages that only answer one another. */
  hops: number;
  /** Makes delivery between installations idempotent. */
  key: string | null;
  createdAt: number;
  updatedAt: number;
}
