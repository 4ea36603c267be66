import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { person } from "../../actions/context.ts";
import type { Teamwright } from "../../app.ts";
import { limits } from "../../model/limits.ts";
import { type Credentials, requireToken } from "./access.ts";
import { endpoints } from "./endpoints.ts";
import { failure } from "./failure.ts";
import { inputOf } from "./input.ts";
import { openApi } from "./openapi.ts";
import { answerRepeats } from "./repeats.ts";
import { eventStream } from "./stream.ts";

/** The routes below `/api`. Whoever has the token or the pass acts as the user. */
export async function apiRoutes(app: Teamwright, { token, pass }: Credentials): Promise<Hono> {
  const api = new Hono();
  const all = await endpoints();
  api.use(
    requireToken(token, pass),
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
