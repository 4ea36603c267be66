import type { MiddlewareHandler } from "hono";

const REMEMBERED = 1_000;

/**
 * Lets a client whose reply was lost send its request again without doing the deed twice. A request with the same
 * `Idempotency-Key`, path and method as one that succeeded, or is still under way, gets that one's reply.
 */
export function answerRepeats(): MiddlewareHandler {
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
    if (replies.size > REMEMBERED) replies.delete(oldest);
    await reply;
  };
}
