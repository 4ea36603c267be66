// How a page and a server come to trust each other. Another user may take the port while no server runs, so the browser
// stores only the token from the link, which stops working when its server ends. An open page also holds a secret, in
// memory, and never sends it: with the secret it recognises the next server, and works out that server's link token.
// Both sides use this file, so it needs nothing but Web Crypto.

/** What a page gets in exchange for the token in its link. */
export interface Session {
  /** The random id of this start of the server. */
  start: string;
  /** The same at each start on the same port. */
  secret: string;
  /** The route of each action, such as `GET /teams/:team`. */
  routes: Record<string, string>;
}

/** A server's answer to a page's challenge. */
export interface Greeting {
  start: string;
  proof: string;
}

/**
 * Each start has a host name of its own, which browsers resolve to loopback and treat as a new origin. Nobody could
 * know it beforehand, so no service worker, cached file or open tab of an earlier holder of the port reaches it.
 */
export function hostOf(start: string): string {
  return `${start}.localhost`;
}

/** Shows that the server knows the secret, without giving it away. */
export function proofOf(secret: string, start: string, challenge: string): Promise<string> {
  return sign(secret, ["proof", start, challenge]);
}

/** The token in the link. It opens the API of this start only. */
export function linkTokenOf(secret: string, start: string): Promise<string> {
  return sign(secret, ["pass", start]);
}

/**
 * The secret depends on where the server listens. So an impostor gains nothing by relaying a challenge to the user's
 * server on another port, or on another machine that shares the home.
 */
export function secretOf(token: string, machine: string, url: string): Promise<string> {
  return sign(token, ["secret", machine, url]);
}

/** HMAC-SHA-256, in hexadecimal. */
async function sign(secret: string, words: string[]): Promise<string> {
  const encoder = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", encoder.encode(secret), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  const signature = await crypto.subtle.sign("HMAC", key, encoder.encode(JSON.stringify(words)));
  return Array.from(new Uint8Array(signature), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** The server writes to an idle event stream this often, so that tunnels keep it open and pages see it alive. */
export const HEARTBEAT_MS = 3_000;

/** A page that hears nothing for this long is out of touch, as when the server is suspended. */
export const SILENCE_MS = 10_000;
