import { setImmediate, setTimeout } from "node:timers/promises";
import { limits } from "../../model/limits.ts";
import { isBusy } from "./errors.ts";
import type { Hints } from "./hints.ts";

/** How long a writer waits before it asks the others to stand back. */
const PATIENCE_MS = 40;
/** A request to stand back lapses after this long, since the process that made it may have died. */
const REQUEST_MS = 50;

/**
 * Takes SQLite's write lock without blocking the event loop. SQLite keeps no queue, so a process that writes flat out
 * would starve those that poll. A writer that has waited too long therefore asks newer writers to stand back.
 */
export class WriteLock {
  /** Holds the time at which a writer last asked the others to stand back. */
  readonly #request: Hints;

  constructor(request: Hints) {
    this.#request = request;
  }

  /** Calls `begin` until it is not refused as busy. */
  async take(begin: () => void): Promise<void> {
    // SQLite answers at once, so a run of transactions would otherwise keep timers and I/O waiting.
    await setImmediate();
    const since = clock();
    for (let tries = 1; ; tries++) {
      const overdue = clock() - since > PATIENCE_MS;
      if (overdue || Math.abs(clock() - (this.#request.read(1)[0] ?? 0)) > REQUEST_MS) {
        try {
          begin();
          if (overdue) this.#request.write(0, 0);
          return;
        } catch (error) {
          if (!isBusy(error) || (clock() - since > limits.storeWaitMs && tries > 500)) throw error;
        }
      }
      if (overdue) this.#request.write(0, clock());
      await setTimeout(Math.min(tries, 10));
    }
  }
}

/** Runs `work` again while SQLite is busy, as it briefly is for readers too when a process sets up or recovers the WAL. */
export async function whenFree<T>(work: () => T | Promise<T>): Promise<T> {
  const since = clock();
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!isBusy(error) || clock() - since > limits.storeWaitMs) throw error;
    }
    await setTimeout(1 + Math.random() * 10);
  }
}

/** Milliseconds on a monotonic clock that all processes share. */
function clock(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}
