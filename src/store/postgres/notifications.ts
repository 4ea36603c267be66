import { setTimeout } from "node:timers/promises";
import { limits } from "../../model/limits.ts";
import type { ChangeSource } from "../listeners.ts";
import type { Address } from "./address.ts";
import { Connection } from "./connection.ts";

/** A commit that has events names their teams on this channel. */
export const CHANNEL = "teamwright";

const RECONNECT_MS = 500;

/** Keeps one connection listening for commits, through restarts and cuts. */
export class Notifications implements ChangeSource {
  readonly #address: Address;
  readonly #wake: (team?: string) => void;
  #stop: AbortController | undefined;

  constructor(address: Address, wake: (team?: string) => void) {
    this.#address = address;
    this.#wake = wake;
  }

  start(): void {
    this.#stop = new AbortController();
    void this.#run(this.#stop.signal);
  }

  stop(): void {
    this.#stop?.abort();
  }

  async #run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      // Whoever next reads or writes is told what is wrong with the database. Until then the poll stands in.
      await this.#listen(signal).catch(() => {});
      await setTimeout(RECONNECT_MS, undefined, { signal }).catch(() => {});
    }
  }

  async #listen(signal: AbortSignal): Promise<void> {
    const connection = await Connection.open(this.#address);
    const close = (): Promise<void> => connection.close();
    // A connection that only listens would never notice that it has been cut off.
    const heartbeat = setInterval(() => connection.query("select").catch(close), limits.storePollMs);
    signal.addEventListener("abort", close);
    try {
      signal.throwIfAborted();
      connection.onNotification(this.#wake);
      await connection.query(`listen ${CHANNEL}`);
      // Anything may have happened while nobody was listening.
      this.#wake();
      await connection.ended;
    } finally {
      clearInterval(heartbeat);
      signal.removeEventListener("abort", close);
      await close();
    }
  }
}
