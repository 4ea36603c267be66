import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Event } from "../../src/model/events.ts";
import { connection } from "./access.ts";
import { request } from "./api.ts";
import { cell } from "./cell.ts";

/** The team that changed last. Null means that any may have. */
export const changed = cell<string | null>(null);

const RETRY_MS = 1_000;

/** Follows the event stream while the page is seen. A browser has six connections for all of a server's tabs. */
export function stayLive(): void {
  let seen = new AbortController();
  function follow(): void {
    seen.abort();
    seen = new AbortController();
    if (!document.hidden) void keepFollowing(seen.signal);
  }
  document.addEventListener("visibilitychange", follow);
  follow();
}

async function keepFollowing(signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    // Whatever ended the stream, connect again.
    await readStream(signal).catch(() => {});
    if (!signal.aborted && connection.get() !== "locked") connection.set("away");
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** Reads the event stream with `fetch`, since `EventSource` cannot send the pass in a header. */
async function readStream(signal: AbortSignal): Promise<void> {
  const { body } = await request("/events", { signal });
  const reader = (body as ReadableStream)
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
    .getReader();
  connection.set("live");
  // The views are drawn from state, so reading it again catches up with all that was missed.
  changed.set(null);
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    // The server ends a stream that has failed with an event named "error".
    if (!read.value.event) changed.set((JSON.parse(read.value.data) as Event).team);
  }
}
