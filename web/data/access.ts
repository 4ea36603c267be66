// The page's side of the exchange that src/faces/http/handshake.ts explains.

import {
  type Greeting,
  hostOf,
  linkTokenOf,
  proofOf,
  type Session,
  SILENCE_MS,
} from "../../src/faces/http/handshake.ts";
import { cell } from "./cell.ts";

/** `away`: the server is silent. `locked`: the page has no good link, or whoever answers is not its server. */
export const connection = cell<"connecting" | "live" | "away" | "locked">("connecting");

export const UNREACHABLE = "The server does not answer. Is `teamwright serve` running?";

/** In a link, this separates the page's place from the contents of `sessionStorage` that a move carries along. */
const CARRIED = "#carried:";

/** Holds the secret, so it is never stored or sent. */
let session: Session | undefined;

/** The link token, for as long as the page is sure who holds the port. */
let trusted: Promise<string> | undefined;

/** Trades the link's token, or else the stored one, for a session. Without a session the page stays locked. */
export async function signIn(): Promise<void> {
  forbidMoreScripts();
  const offered = new URLSearchParams(location.search).get("token");
  const [place = "", carried] = location.hash.split(CARRIED);
  // Bookmarks and screenshots should not keep the token.
  history.replaceState(null, "", location.pathname + place);
  dispatchEvent(new HashChangeEvent("hashchange"));
  for (const token of [offered, localStorage.getItem("link-token")]) {
    if (!token || !/^\w+$/.test(token)) continue;
    const response = await fetch("/session", { headers: { authorization: `Bearer ${token}` } }).catch(() => undefined);
    if (!response?.ok) continue;
    session = (await response.json()) as Session;
    localStorage.setItem("link-token", token);
    // The holder of the port has just been sent the token, so a challenge now would only delay the first view.
    if (isSecureContext) trusted = Promise.resolve(token);
    if (token === offered) for (const entry of new URLSearchParams(carried)) sessionStorage.setItem(...entry);
    return;
  }
  connection.set("locked");
}

/** An action's route, such as `GET /teams/:team`. */
export function routeOf(action: string): string | undefined {
  return (session ?? locked()).routes[action];
}

/** A script that is loaded later would come from whoever holds the port by then, and could take the secret. */
function forbidMoreScripts(): void {
  const policy = document.createElement("meta");
  policy.httpEquiv = "content-security-policy";
  policy.content = "script-src 'none'";
  document.head.append(policy);
}

/** After a lost connection the port may have a new holder, who must prove itself before it is sent anything. */
export function distrustServer(): void {
  trusted = undefined;
}

export async function fetchWithToken(url: string, init: RequestInit): Promise<Response> {
  trusted ??= greet();
  const used = trusted;
  try {
    const headers = new Headers(init.headers);
    headers.set("authorization", `Bearer ${await used}`);
    headers.set("content-type", "application/json");
    const response = await fetch(url, { ...init, headers }).catch(unreachable);
    // A server that refuses the token is not the one that gave it out.
    return response.status === 401 ? unreachable() : response;
  } catch (error) {
    if (trusted === used) distrustServer();
    throw error;
  }
}

/** Challenges the holder of the port, and gives the link token if that is still the server which served this page. */
async function greet(): Promise<string> {
  const { secret, start: ownStart } = session ?? locked();
  if (!isSecureContext) throw new Error("A browser lets this page in only on localhost, or over HTTPS.");
  const challenge = crypto.randomUUID();
  const { start, proof } = (await fetch(`/hello?challenge=${challenge}`, { signal: AbortSignal.timeout(SILENCE_MS) })
    .then((response) => (response.ok ? response.json() : unreachable()))
    .catch(unreachable)) as Greeting;
  if (proof !== (await proofOf(secret, start, challenge))) locked();
  const token = await linkTokenOf(secret, start);
  return start === ownStart ? token : moveTo(start, token);
}

/**
 * Opens the link of a server that has restarted, with what the user has typed. The new token must not be used from the
 * present origin: an impostor may have relayed the proof, over a connection that it still holds or through a service
 * worker, and would see the token.
 */
function moveTo(start: string, token: string): Promise<never> {
  const link = new URL(`/?token=${token}`, location.href);
  link.hostname = hostOf(start);
  link.hash = `${location.hash || "#"}${CARRIED}${new URLSearchParams(Object.entries(sessionStorage))}`;
  location.replace(link);
  return new Promise(() => {});
}

function unreachable(): never {
  throw new Error(UNREACHABLE);
}

function locked(): never {
  connection.set("locked");
  throw new Error("This page needs the link that `teamwright serve` prints.");
}
