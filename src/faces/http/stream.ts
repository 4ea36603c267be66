import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import type { Teamwright } from "../../app.ts";
import { getTeam } from "../../board/records.ts";
import { Problem } from "../../model/errors.ts";
import { PULSE_MS } from "./pulse.ts";

/** Events as server-sent events. A client that reconnects sends `Last-Event-ID`, which is newer than its `after`. */
export async function eventStream(app: Teamwright, context: Context): Promise<Response> {
  const { store } = app.installation;
  const { req } = context;
  const given = req.header("last-event-id") || req.query("after");
  if (given !== undefined && !/^\d{1,15}$/.test(given))
    throw new Problem("invalid", "the cursor must be an event's id, or 0 for the beginning.");
  const named = req.query("team");
  const team = named === undefined ? null : (await store.read((reader) => getTeam(reader, named))).name;
  // Cap the cursor: one from a board that has been replaced could lie in the future, and would hide every event.
  const after = Math.min(Number(given ?? Number.POSITIVE_INFINITY), await store.horizon());
  return streamSSE(
    context,
    async (stream) => {
      const pulse = setInterval(() => stream.write(":\n\n"), PULSE_MS);
      try {
        // A message with an id and no data is not an event, but it gives the client a cursor for reconnecting.
        await stream.write(`id: ${after}\n\n`);
        for await (const event of app.events({ team, after }, req.raw.signal))
          await stream.writeSSE({ id: String(event.id), data: JSON.stringify(event) });
      } finally {
        clearInterval(pulse);
      }
    },
    // The client is sent the error as the stream's last event, so nothing is left to do with it.
    async () => {},
  );
}
