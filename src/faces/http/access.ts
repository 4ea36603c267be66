import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Hono, type MiddlewareHandler } from "hono";
import { timingSafeEqual } from "hono/utils/buffer";
import { machineId } from "../../process/identity.ts";
import type { Endpoint } from "./endpoints.ts";
import { failure } from "./failure.ts";
import { type Greeting, linkTokenOf, proofOf, type Session, secretOf } from "./handshake.ts";

/** Version 0.1.0 made tokens of this length. It also left them in the browser's storage, so they are replaced. */
const EXPOSED_TOKEN_LENGTH = 43;

/** The token for scripts, which is the same at each start. No browser is given it. */
export function scriptToken(home: string): string {
  const file = join(home, "web-token");
  const kept = existsSync(file) ? readFileSync(file, "utf8").trim() : "";
  const usable = /^[\w-]{32,}$/.test(kept) && kept.length !== EXPOSED_TOKEN_LENGTH;
  const token = usable ? kept : randomBytes(32).toString("hex");
  if (!usable) {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    writeFileSync(file, `${token}\n`, { mode: 0o600 });
  }
  chmodSync(file, 0o600);
  return token;
}

/** The tokens of one start of the server, and what a page learns of it. `handshake.ts` explains the parts. */
export interface Credentials extends Omit<Session, "routes"> {
  token: string;
  linkToken: string;
}

export async function newCredentials(home: string, token: string, url: string): Promise<Credentials> {
  const start = randomBytes(8).toString("hex");
  const secret = await secretOf(token, machineId(home), url);
  return { start, secret, token, linkToken: await linkTokenOf(secret, start) };
}

/** The routes by which a page signs in, and later checks who holds the port. */
export function sessionRoutes({ start, secret, linkToken }: Credentials, endpoints: Endpoint[]): Hono {
  const headers = { "cache-control": "no-store" };
  const routes = Object.fromEntries(endpoints.map(({ name, method, path }) => [name, `${method} ${path}`]));
  const session: Session = { start, secret, routes };
  const site = new Hono();
  // The token for scripts is refused here, so that a page never stores it, even if someone puts it into a link.
  site.get("/session", requireToken(linkToken), (context) => context.json(session, 200, headers));
  return site.get("/hello", async (context) => {
    const proof = await proofOf(secret, start, context.req.query("challenge") ?? "");
    return context.json({ start, proof } satisfies Greeting, 200, headers);
  });
}

/** Lets a request through if it bears one of these tokens. */
export function requireToken(...accepted: string[]): MiddlewareHandler {
  return async ({ req }, next) => {
    const given = /^Bearer +(\S+)$/i.exec(req.header("authorization") ?? "")?.[1];
    for (const token of accepted) if (given !== undefined && (await timingSafeEqual(token, given))) return next();
    const cause = given === undefined ? "the request has no token" : "the token is wrong";
    const way = "Send `Authorization: Bearer T`, with T from the file web-token in Teamwright's home.";
    return failure("unauthorized", `${cause}. ${way}`);
  };
}

/**
 * Guards against DNS rebinding, in which a foreign site's name resolves to 127.0.0.1. Any port passes, since a tunnel
 * may change it.
 */
export const requireLocalHost: MiddlewareHandler = async ({ req }, next) =>
  /^((\w+\.)?localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i.test(req.header("host") ?? "")
    ? next()
    : failure("forbidden", "the Host header must be localhost, NAME.localhost, 127.0.0.1 or [::1].");

export const requireOwnOrigin: MiddlewareHandler = async ({ req }, next) => {
  const origin = req.header("origin");
  return origin === undefined || URL.parse(origin)?.host === req.header("host")?.toLowerCase()
    ? next()
    : failure("forbidden", "a page from another origin may not call this server.");
};
