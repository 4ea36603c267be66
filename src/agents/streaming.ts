import { addAbortListener } from "node:events";

// What the built-in agent and the ACP client both need while a turn runs.

const CHARACTERS_PER_TOKEN = 4;

/** How often an estimate is given, and so by how much a reply that is still streaming can pass a budget. */
const STEP_TOKENS = 500;

/** Estimates the size of a reply as it streams. A provider counts its tokens only at its end, which may never come. */
export class StreamedReply {
  #characters = 0;
  #reported = 0;

  get tokens(): number {
    return Math.floor(this.#characters / CHARACTERS_PER_TOKEN);
  }

  /** Adds a piece of the reply. Returns the tokens that are now due to be reported, which is 0 for most pieces. */
  add(piece: string): number {
    this.#characters += piece.length;
    const due = this.tokens - this.#reported;
    if (due < STEP_TOKENS) return 0;
    this.#reported += due;
    return due;
  }
}

/** Gives undefined as soon as `signal` aborts. `pending`, which may wait for a person, is left to itself. */
export function unlessAborted<T>(signal: AbortSignal, pending: Promise<T>): Promise<T | undefined> {
  const aborted = Promise.withResolvers<undefined>();
  const listener = addAbortListener(signal, () => aborted.resolve(undefined));
  return Promise.race([pending, aborted.promise]).finally(listener[Symbol.dispose]);
}
