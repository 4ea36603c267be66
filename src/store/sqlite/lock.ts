import { setImmediate, setTimeout } from "node:timers/promises";
import { limits } from "../../model/limits.ts";
import { isBusy } from "./errors.ts";
import type { SharedNumbers } from "./shared-numbers.ts";

/** How long a writer waits before it asks the others to stand back. */
const PATIENCE_MS = 40;
/** A request to stand back lapses after this long, since the process that made it may have died. */
const REQUEST_MS = 50;
/** After a wait this long the holder is probably stuck, so the user is told, and the lock is polled slowly. */
const LONG_WAIT_MS = 2_000;

/** Where the shared file holds the time of the last request to stand back, and the id of the lock's holder. */
const REQUEST = 0;
const HOLDER = 1;

/**
 * Takes SQLite's write lock without blocking the event loop. SQLite keeps no queue, so a process that writes flat out
 * would starve those that poll. A writer that has waited too long therefore asks newer writers to stand back.
 */
export class WriteLock {
  readonly #shared: SharedNumbers;

  constructor(shared: SharedNumbers) {
    this.#shared = shared;
  }

  /**
   * Calls `begin` until it is not refused as busy, however long that takes: the holder may be suspended, and the system
   * frees the lock of one that dies. `onLongWait` is called once, with the holder's process id if that is known.
   */
  async take(begin: () => void, onLongWait: (holder: number | null) => void): Promise<void> {
    // SQLite answers at once, so a run of transactions would otherwise keep timers and I/O waiting.
    await setImmediate();
    const since = clock();
    let isLong = false;
    for (let tries = 1; ; tries++) {
      const overdue = clock() - since > PATIENCE_MS;
      if (overdue || Math.abs(clock() - this.#shared.read(REQUEST)) > REQUEST_MS) {
        try {
          begin();
          this.#shared.write(HOLDER, process.pid);
          if (overdue) this.#shared.write(REQUEST, 0);
          return;
        } catch (error) {
          if (!isBusy(error)) throw error;
        }
      }
      if (overdue) this.#shared.write(REQUEST, clock());
      if (!isLong && clock() - since > LONG_WAIT_MS) {
        isLong = true;
        onLongWait(this.#liveHolder());
      }
      await setTimeout(isLong ? REQUEST_MS / 2 : Math.min(tries, 10));
    }
  }

  /** To be called when the transaction has ended, so that this process is not blamed for another program's lock. */
  released(): void {
    if (this.#shared.read(HOLDER) === process.pid) this.#shared.write(HOLDER, 0);
  }

  #liveHolder(): number | null {
    const pid = this.#shared.read(HOLDER);
    try {
      // Signal 0 only asks whether the process exists.
      return pid > 0 && process.kill(pid, 0) ? pid : null;
    } catch {
      return null;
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
