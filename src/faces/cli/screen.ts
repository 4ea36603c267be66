import type { Teamwright } from "../../app.ts";
import { messageOf } from "../../model/errors.ts";
import { say, warn } from "./output.ts";

/** Shares the terminal between plain lines, a question and the live view. */
export class Screen {
  readonly #closed = new AbortController();
  #view: Promise<void> | undefined;
  /** Set while a question or the live view has the terminal. The lines that are held are printed afterwards. */
  #taken: { by: "question" | "view"; held: string[] } | undefined;

  /** The live view shows the events itself, so of the lines that come meanwhile only the `lasting` ones are held. */
  line(text: string, { lasting = false } = {}): void {
    if (!this.#taken) say(text);
    else if (lasting || this.#taken.by === "question") this.#taken.held.push(text);
  }

  lend<T>(by: "question" | "view", use: () => Promise<T>): Promise<T> {
    const held: string[] = [];
    this.#taken = { by, held };
    return use().finally(() => {
      this.#taken = undefined;
      held.forEach(say);
    });
  }

  /** If the user quits the view, the team goes on with plain lines. */
  watch(app: Teamwright, team: string, interrupt: () => void): void {
    const { signal } = this.#closed;
    this.#view = this.lend("view", async () => {
      const { watchTeam } = await import("../terminal/watch.ts");
      if (!signal.aborted) await watchTeam(app, team, { signal, interrupt });
    })
      .catch((error) => warn([`the live view has ended: ${messageOf(error)}`]))
      .then(() => say(signal.aborted ? "" : "The team goes on. Ctrl+C stops it, and saves all work."));
  }

  /** Gives the terminal back as it was. */
  async close(): Promise<void> {
    this.#closed.abort();
    await this.#view;
  }
}
