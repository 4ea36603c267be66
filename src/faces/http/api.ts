import { type Context, Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { streamSSE } from "hono/streaming";
import { person } from "../../actions/context.ts";
import type { Teamwright } from "../../app.ts";
import { getTeam } from "../../board/records.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { type Credentials, requireToken } from "./access.ts";
import type { Endpoint } from "./endpoints.ts";
import { inputOf } from "./endpoints.ts";
import { failure } from "./failure.ts";
import { HEARTBEAT_MS } from "./handshake.ts";
import { openApi } from "./openapi.ts";

/** The routes below `/api`. Whoever has either token acts as the user. */
export function apiRoutes(app: Teamwright, { token, linkToken }: Credentials, all: Endpoint[]): Hono {
  const api = new Hono();
  api.use(
    requireToken(token, linkToken),
    // The largest valid body is a plan, so the limit is that of a plan file.
    bodyLimit({
      maxSize: limits.fileBytes,
      onError: () => failure("too-large", `the body is over ${limits.fileBytes / 2 ** 20} MiB. Send it in parts.`),
    }),
    (context, next) => {
      context.header("cache-control", "no-store");
      return next();
    },
    answerRepeats(),
  );
  api.get("/openapi.json", (context) => context.json(openApi(all)));
  api.get("/events", (context) => eventStream(app, context));
  for (const endpoint of all) {
    api.on(endpoint.method, endpoint.path, async (context) => {
      const call = app.as(person, context.req.raw.signal) as (name: string, input: unknown) => Promise<object>;
      return context.json((await call(endpoint.name, await inputOf(context.req, endpoint))) ?? null);
    });
  }
  return api;
}

const REMEMBERED_REPLIES = 1_000;

/**
 * Lets a client whose reply was lost send its request again, without the action being done twice. A request with the
 * same `Idempotency-Key`, path and method as one that succeeded, or is still under way, gets that one's reply.
 */
function answerRepeats(): MiddlewareHandler {
  const replies = new Map<string, Promise<string | null>>();
  return async (context, next) => {
    const { method, path } = context.req;
    const given = context.req.header("idempotency-key");
    if (!given || method === "GET") return next();
    const key = `${method} ${path} ${given}`;
    const earlier = replies.has(key) ? await replies.get(key) : null;
    if (earlier) return context.body(earlier, 200, { "content-type": "application/json" });
    const reply = next().then(() => (context.res.ok ? context.res.clone().text() : null));
    replies.set(key, reply);
    const [oldest = key] = replies.keys();
    if (replies.size > REMEMBERED_REPLIES) replies.delete(oldest);
    await reply;
  };
}

/** Events as server-sent events. A client that reconnects sends `Last-Event-ID`, which is newer than its `after`. */
async function eventStream(app: Teamwright, context: Context): Promise<Response> {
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
      const heartbeat = setInterval(() => stream.write(":\n\n"), HEARTBEAT_MS);
      try {
        // A message with an id and no data is not an event, but it gives the client a cursor for reconnecting.
        await stream.write(`id: ${after}\n\n`);
        for await (const event of app.events({ team, after }, req.raw.signal))
          await stream.writeSSE({ id: String(event.id), data: JSON.stringify(event) });
      } finally {
        clearInterval(heartbeat);
      }
    },
    // The client is sent the error as the stream's last event, so nothing is left to do with it.
    async () => {},
  );
}
