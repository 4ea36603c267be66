import { setTimeout as delay } from "node:timers/promises";
import type { Store } from "../store/store.ts";

/** The least time between two calls of `look`, however busy the board is. */
const GAP_MS = 100;

/** Keeps something up to date with the board. Unlike `waitFor`, it can also be woken by a timer or by its owner. */
export class Follower {
  #due = Promise.withResolvers<void>();

  /** Has `look` called again, as a change to the board does. */
  readonly wake = (): void => this.#due.resolve();

  /**
   * Calls `look` now and after each change, until `signal`. Transcripts and spending change without an event, so `look`
   * may also name the milliseconds after which it wants to be called anyway.
   */
  async follow(
    store: Store,
    team: string | null,
    signal: AbortSignal,
    look: () => Promise<number | null>,
  ): Promise<void> {
    const unwatch = store.watch(team, this.wake);
    signal.addEventListener("abort", this.wake);
    try {
      while (!signal.aborted) {
        const again = await look();
        const timer = again === null ? undefined : setTimeout(this.wake, again);
        await Promise.all([this.#due.promise, delay(GAP_MS, undefined, { signal }).catch(() => {})]);
        clearTimeout(timer);
        this.#due = Promise.withResolvers<void>();
      }
    } finally {
      signal.removeEventListener("abort", this.wake);
      unwatch();
    }
  }
}
