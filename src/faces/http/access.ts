import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Handler, MiddlewareHandler } from "hono";
import { timingSafeEqual } from "hono/utils/buffer";
import { failure } from "./failure.ts";
import { type Greeting, passOf, proofOf, type Start } from "./pass.ts";

/** The API's token. It is kept in a file, so that a page left open still works after a restart. */
export function lastingToken(home: string): string {
  const file = join(home, "web-token");
  const kept = existsSync(file) ? readFileSync(file, "utf8").trim() : "";
  const token = /^[\w-]{32,}$/.test(kept) ? kept : randomBytes(32).toString("base64url");
  if (token !== kept) {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    writeFileSync(file, `${token}\n`, { mode: 0o600 });
  }
  chmodSync(file, 0o600);
  return token;
}

/** Shows a page that this server knows the token, without giving it away. */
export function greet(token: string, start: Start): Handler {
  return async (context) => {
    const proof = await proofOf(token, start, context.req.query("challenge") ?? "");
    return context.json({ ...start, proof } satisfies Greeting, 200, { "cache-control": "no-store" });
  };
}

/** Takes the token itself, or a page's pass for this start. */
export function requireToken(token: string, start: Start): MiddlewareHandler {
  const pass = passOf(token, start);
  const opens = async (given: string): Promise<boolean> =>
    (await timingSafeEqual(await pass, given)) || timingSafeEqual(token, given);
  return async ({ req }, next) => {
    const given = /^Bearer +(\S+)$/i.exec(req.header("authorization") ?? "")?.[1];
    if (given !== undefined && (await opens(given))) return next();
    const cause = given === undefined ? "the request has no token" : "the token is wrong";
    return failure(
      "unauthorized",
      `${cause}. Send \`Authorization: Bearer T\`, with T from the link that \`serve\` prints.`,
    );
  };
}

/**
 * Guards against DNS rebinding, in which a foreign site's name resolves to 127.0.0.1. Any port passes, since a tunnel
 * may change it.
 */
export const requireLocalHost: MiddlewareHandler = async ({ req }, next) =>
  /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i.test(req.header("host") ?? "")
    ? next()
    : failure("forbidden", "the Host header must be localhost, 127.0.0.1 or [::1].");

export const requireOwnOrigin: MiddlewareHandler = async ({ req }, next) => {
  const origin = req.header("origin");
  return origin === undefined || URL.parse(origin)?.host === req.header("host")?.toLowerCase()
    ? next()
    : failure("forbidden", "a page from another origin may not call this server.");
};
