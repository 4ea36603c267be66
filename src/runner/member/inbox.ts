import type { Message } from "../../model/message.ts";
import { mailForModel } from "../../views/mail.ts";

/** What the runner has still to tell a member, and how deep the member is in a chain of replies. */
export class Inbox {
  #reminder: { text: string; due: boolean } | null = null;
  #hops = 0;

  /** A reminder that is worth a turn now. */
  get dueReminder(): string | null {
    return this.#reminder?.due ? this.#reminder.text : null;
  }

  get hasHeldReminder(): boolean {
    return this.#reminder?.due === false;
  }

  /** The place that the member's next message has in a chain of messages that only answer one another. */
  get hops(): number {
    return this.#hops;
  }

  /** A reminder that is `held` causes no turn until it is released. */
  remind(text: string | null, { held = false } = {}): void {
    this.#reminder = text === null ? null : { text, due: !held };
  }

  releaseReminder(): void {
    if (this.#reminder) this.#reminder.due = true;
  }

  /** Mail as the model is to read it. What the member writes next counts as a reply to it. */
  read(mail: readonly Message[]): string {
    const replies = mail.filter(({ kind }) => kind === "text" || kind === "idle");
    if (replies.length > 0) this.#hops = Math.max(...replies.map(({ hops }) => hops)) + 1;
    return mailForModel(mail);
  }

  /** The member has done real work, so its next message starts a new chain. */
  endChain(): void {
    this.#hops = 0;
  }
}
