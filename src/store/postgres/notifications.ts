import { setTimeout } from "node:timers/promises";
import { limits } from "../../model/limits.ts";
import type { Address } from "./address.ts";
import { Connection } from "./connection.ts";

/** A commit that has events names their teams on this channel. */
export const CHANNEL = "teamwright";

const RECONNECT_MS = 500;

/** Keeps one connection listening for commits, through restarts of the server, until `signal` is aborted. */
export async function listenForCommits(
  address: Address,
  wake: (team?: string) => void,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    // The next read or write reports what is wrong with the database. Until then the poll wakes the listeners.
    await listenUntilCut(address, wake, signal).catch(() => {});
    await setTimeout(RECONNECT_MS, undefined, { signal }).catch(() => {});
  }
}

async function listenUntilCut(address: Address, wake: (team?: string) => void, signal: AbortSignal): Promise<void> {
  const connection = await Connection.open(address);
  const close = (): Promise<void> => connection.close();
  // A connection that only listens would never notice that it has been cut off.
  const heartbeat = setInterval(() => connection.query("select").catch(close), limits.storePollMs);
  signal.addEventListener("abort", close);
  try {
    signal.throwIfAborted();
    connection.onNotification(wake);
    await connection.query(`listen ${CHANNEL}`);
    // Anything may have happened while nobody was listening.
    wake();
    await connection.ended;
  } finally {
    clearInterval(heartbeat);
    signal.removeEventListener("abort", close);
    await close();
  }
}
