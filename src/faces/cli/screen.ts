import type { Teamwright } from "../../app.ts";
import { messageOf } from "../../model/errors.ts";
import { say, warn } from "./output.ts";

/** Shares the terminal between plain lines, a question and the live view. */
export class Screen {
  readonly #closed = new AbortController();
  #view: Promise<void> | undefined;
  #viewing = false;
  /** Lines that came while a question was open. */
  #held: string[] | undefined;
  /** Warnings that came during the live view. They are printed when it closes, since its screen disappears. */
  readonly #missed: string[] = [];

  /** The live view drops the lines that come while it is open, except the `lasting` ones. */
  line(text: string, { lasting = false } = {}): void {
    if (this.#held) this.#held.push(text);
    else if (!this.#viewing) say(text);
    else if (lasting) this.#missed.push(text);
  }

  async whileAsking<T>(question: () => Promise<T>): Promise<T> {
    const held: string[] = [];
    this.#held = held;
    try {
      return await question();
    } finally {
      this.#held = undefined;
      held.forEach(say);
    }
  }

  /** If the user quits the view, the team goes on with plain lines. */
  watch(app: Teamwright, team: string, interrupt: () => void): void {
    const { signal } = this.#closed;
    this.#viewing = true;
    this.#view = import("../terminal/watch.ts")
      .then(({ watchTeam }) => (signal.aborted ? undefined : watchTeam(app, team, { signal, interrupt })))
      .catch((error) => warn([`the live view has ended: ${messageOf(error)}`]))
      .finally(() => {
        this.#viewing = false;
        this.#missed.forEach(say);
        if (!signal.aborted) say("The team goes on. Ctrl+C stops it, and saves all work.");
      });
  }

  /** Gives the terminal back as it was. */
  async close(): Promise<void> {
    this.#closed.abort();
    await this.#view;
  }
}
