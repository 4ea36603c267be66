import type { TurnEnd } from "./agent.ts";

export type Outage = Extract<TurnEnd, { stop: "unavailable" }>;

/** Google refuses a bad key with a 400, and so does Anthropic an account with no credit. OpenAI uses a 429 for that. */
const ACCOUNT_REFUSED = /API_KEY_INVALID|credit balance is too low|insufficient_quota/i;
/** Anthropic answers 400 once an organisation or a workspace has spent what its owner allows for the month. */
const SPEND_LIMIT = /reached your (specified )?(workspace )?API usage limits/i;
/** OpenAI answers 429 to a request that is larger than a whole minute's allowance. No wait lets it through. */
export const REQUEST_TOO_LARGE = /Request too large for/i;

/** The kind of outage that a provider's HTTP error shows, or undefined if the request itself is at fault. */
export function causeOfStatus(status: number, message: string): Outage["cause"] | undefined {
  if ([401, 402, 403].includes(status) || ACCOUNT_REFUSED.test(message)) return "login";
  if (REQUEST_TOO_LARGE.test(message)) return undefined;
  if (status === 429 || SPEND_LIMIT.test(message)) return "rate-limit";
  return status === 408 || status >= 500 ? "network" : undefined;
}

/** When a limit lifts, in milliseconds since 1970, if the provider's message says so as Anthropic's does. */
export function resetTimeIn(message: string): number | undefined {
  const [, day, time] = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/.exec(message) ?? [];
  return Date.parse(`${day}T${time}Z`) || undefined;
}

/** The milliseconds from now until `time`, or undefined if that is unknown or past. */
export function waitUntil(time: number | undefined): number | undefined {
  return time && time > Date.now() ? time - Date.now() : undefined;
}
