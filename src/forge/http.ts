import { plain } from "../model/controls.ts";
import { messageOf, Problem } from "../model/errors.ts";
import { clip } from "../model/text.ts";
import type { Access } from "./forge.ts";

const REQUEST_MS = 60_000;
/** GitHub asks for this pause after a refusal for its rate limit that names no time. */
const LIMITED_MS = 60_000;
const CACHED_REPLIES = 1_000;
const LOG_LENGTH = 8_000;
const MOST_PAGES = 200;

export class ForgeError extends Problem {
  /** Null if the forge did not answer. */
  readonly status: number | null;
  /** The time before which the forge wants no request. */
  readonly retryAt: number | null;

  constructor(message: string, status: number | null, retryAt: number | null = null) {
    super(status === 404 ? "unknown" : "unavailable", message);
    this.status = status;
    this.retryAt = retryAt;
  }
}

/** Gives null if the forge refuses with one of these statuses. A refusal for the rate limit is still thrown. */
export function unlessRefused<T>(statuses: number[], pending: Promise<T>): Promise<T | null> {
  return pending.catch((error: unknown) => {
    if (error instanceof ForgeError && error.retryAt === null && statuses.includes(error.status ?? 0)) return null;
    throw error;
  });
}

/**
 * The `fetch` of a forge's client. It sends the ETag of a reply that it has, since GitHub does not count a 304
 * against the rate limit. It sends nothing while the forge has asked for a pause. Each failure is thrown.
 */
export function forgeFetch({ url: site, token, signal }: Access): typeof fetch {
  const cache = new Map<string, { etag: string; body: string }>();
  let pause: ForgeError | null = null;
  const failure = (words: string, status: number | null, retryAt?: number | null): ForgeError =>
    new ForgeError(`${site} ${clip(plain(words.replaceAll(token, "[redacted]")), 600)}`, status, retryAt);
  const unreachable = (error: unknown): never => {
    throw failure(`cannot be reached: ${messageOf((error as Error).cause ?? error)}`, null);
  };

  return async (input, init = {}) => {
    if (pause && Date.now() < (pause.retryAt ?? 0)) throw pause;
    const [url, method] = [String(input), init.method ?? "GET"];
    const known = method === "GET" ? cache.get(url) : undefined;
    const headers = new Headers(init.headers);
    if (known) headers.set("if-none-match", known.etag);
    const limited = AbortSignal.any([signal, AbortSignal.timeout(REQUEST_MS)]);
    const response = await fetch(url, { ...init, headers, signal: limited }).catch(unreachable);
    if (known && response.status === 304) return jsonReply(known.body);
    if (response.ok && !response.headers.get("content-type")?.includes("json")) return response;

    const body = await response.text().catch(unreachable);
    if (!response.ok) {
      const retryAt = retryTimeOf(response, body);
      const request = `${method} ${new URL(url).pathname}`;
      const error = failure(`answered ${request} with ${response.status}: ${causeIn(body)}`, response.status, retryAt);
      if (retryAt !== null) pause = error;
      throw error;
    }
    const etag = response.headers.get("etag");
    if (cache.size >= CACHED_REPLIES) cache.clear();
    if (etag && method === "GET") cache.set(url, { etag, body });
    return jsonReply(body);
  };
}

function jsonReply(body: string): Response {
  return new Response(body, { headers: { "content-type": "application/json" } });
}

function retryTimeOf({ status, headers }: Response, body: string): number | null {
  const after = headers.get("retry-after");
  if (after) return /^\d+$/.test(after) ? Date.now() + Number(after) * 1_000 : Date.parse(after) || null;
  if (status !== 403 && status !== 429) return null;
  if (headers.get("x-ratelimit-remaining") === "0") return Number(headers.get("x-ratelimit-reset")) * 1_000;
  return status === 429 || /rate limit/i.test(body) ? Date.now() + LIMITED_MS : null;
}

function causeIn(body: string): string {
  try {
    const { message, errors } = JSON.parse(body);
    return [message, errors?.length > 0 && JSON.stringify(errors)].filter(Boolean).join(" ");
  } catch {
    // A proxy in front of the forge has answered with a page of its own.
    return "no reason was given";
  }
}

/** Reads pages until one has fewer than `fullPage` entries. */
export async function allPages<T>(fullPage: number, read: (page: number) => Promise<T[]>): Promise<T[]> {
  const all: T[] = [];
  for (let page = 1; page <= MOST_PAGES; page++) {
    const entries = await read(page);
    all.push(...entries);
    if (entries.length < fullPage) return all;
  }
  throw new ForgeError(`the forge has a list of more than ${MOST_PAGES} pages, which is too long to read.`, null);
}

/**
 * The end of a log, which may be far too long to hold. Actions mark an error with `##[error]`, and follow the last one
 * with pages about cleaning up, which are left out.
 */
export async function endOfLog(body: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<string> {
  let end = "";
  try {
    for await (const text of body.pipeThrough(new TextDecoderStream())) end = (end + text).slice(-20 * LOG_LENGTH);
  } catch (error) {
    throw new ForgeError(`the download of a log broke off: ${messageOf(error)}`, null);
  }
  const lines = end.replace(/^\d{4}-\d\d-\d\dT[\d:.]+Z /gm, "").split("\n");
  const lastError = lines.findLastIndex((line) => line.startsWith("##[error]"));
  return (lastError < 0 ? lines : lines.slice(0, lastError + 1)).join("\n").slice(-LOG_LENGTH).toWellFormed();
}
