import { createParser } from "eventsource-parser";
import { SILENCE_MS } from "../../src/faces/http/handshake.ts";
import type { Event } from "../../src/model/events.ts";
import { connection, distrustServer, fetchWithToken } from "./access.ts";
import { cell } from "./cell.ts";

/** The team that changed last. Null means that any may have. */
export const changed = cell<string | null>(null);

const RETRY_MS = 1_000;

/** Follows the event stream only while the page is visible: a browser has six connections for all tabs of a server. */
export function stayLive(): void {
  let visible = new AbortController();
  function follow(): void {
    visible.abort();
    visible = new AbortController();
    if (connection.get() === "live") connection.set("connecting");
    if (!document.hidden) void keepFollowing(visible.signal);
  }
  document.addEventListener("visibilitychange", distrustServer);
  document.addEventListener("visibilitychange", follow);
  follow();
}

async function keepFollowing(signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    // Whatever ended the stream, connect again.
    await readStream(signal).catch(() => {});
    if (signal.aborted) return;
    distrustServer();
    if (connection.get() !== "locked") connection.set("away");
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/**
 * Reads the event stream until it ends or falls silent: a suspended server keeps its connections open. It uses `fetch`,
 * since `EventSource` cannot send the token in a header.
 */
async function readStream(signal: AbortSignal): Promise<void> {
  const silence = new AbortController();
  const watchForSilence = (): ReturnType<typeof setTimeout> => setTimeout(() => silence.abort(), SILENCE_MS);
  let watchdog = watchForSilence();
  const { ok, body } = await fetchWithToken("/api/events", { signal: AbortSignal.any([signal, silence.signal]) });
  if (!ok || !body) return;
  connection.set("live");
  // The views are drawn from state, so reading it again catches up with all that was missed.
  changed.set(null);
  const parser = createParser({
    onEvent({ event, data }) {
      // The server ends a stream that has failed with an event named "error". The board's events have no name.
      if (!event) changed.set((JSON.parse(data) as Event).team);
    },
  });
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    clearTimeout(watchdog);
    watchdog = watchForSilence();
    parser.feed(read.value);
  }
}
