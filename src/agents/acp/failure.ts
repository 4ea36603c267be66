import type { PromptResponse } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import { messageOf } from "../../model/errors.ts";
import type { TurnEnd } from "../agent.ts";
import { causeOfStatus, type Outage, resetTimeIn, waitUntil } from "../provider-errors.ts";
import type { FailureDetails, Preset } from "./preset.ts";

type Failure = Extract<TurnEnd, { stop: "unavailable" | "error" | "died" }>;
type Cause = Outage["cause"];
type Reader = Pick<Preset, "readFailure">;

/** Asks for typed failures. Without them, an adapter may report a 429 as a finished turn with the error as its text. */
export const failureCapability = { jetbrains: { air: { version: 1, capabilities: ["sessionFailure"] } } };

const TypedFailure = z.object({
  category: z.string(),
  title: z.string(),
  details: z.string().optional(),
  /** What the adapter says would help: `retry`, `login` or `new_session`. */
  actions: z.array(z.string()).default([]),
});
type TypedFailure = z.infer<typeof TypedFailure>;

const failureMeta = z.object({ jetbrains: z.object({ air: z.object({ sessionFailure: TypedFailure }) }) });
const rpcError = z.object({ code: z.number(), data: z.unknown().optional() });
const quotaData = z.object({ resetsAt: z.string() });

/** ACP's own error codes. */
const AUTH_REQUIRED = -32000;
const QUOTA_EXCEEDED = -32003;

/** For programs that pass on only the provider's words. The first match decides. */
const signs: [Cause, RegExp][] = [
  ["rate-limit", /\b429\b|rate.?limit|too many requests|quota|usage.?limit|credit balance/i],
  ["login", /\b401\b|unauthori[sz]ed|authenticat|api.?key|credentials/i],
  ["network", /\b(50[0234]|529)\b|overloaded|server.?error|unavailable|high demand|at capacity|bad gateway/i],
  [
    "network",
    /ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|fetch failed|(unable to|cannot) connect|connection (error|refused)|timed out|stream disconnected/i,
  ],
];

/** How a turn ended whose prompt the program answered. `text` is the model's last message. */
export function endOf(preset: Reader, response: PromptResponse, text: string): TurnEnd {
  const failure = failureMeta.safeParse(response._meta).data?.jetbrains.air.sessionFailure;
  if (failure) return endOfTypedFailure(preset, failure);
  switch (response.stopReason) {
    case "end_turn":
      return { stop: "finished", text };
    case "cancelled":
      return { stop: "cancelled" };
    default:
      return { stop: "error", message: `The agent ended its turn with "${response.stopReason}". ${text}`.trim() };
  }
}

function endOfTypedFailure(preset: Reader, { category, title, details, actions }: TypedFailure): Failure {
  const message = [title, details].filter(Boolean).join(" ");
  const read = preset.readFailure?.(message) ?? {};
  const retryable = actions.includes("retry");
  if (read.programLost || (category === "connection" && !retryable)) return { stop: "died", message };
  if (category === "access") return failed("login", message);
  // A full context window is a limit too, and waiting does not lift it.
  if (category === "limit") return failed(actions.includes("new_session") ? undefined : "rate-limit", message, read);
  // The adapters also mark as retryable whatever they do not recognise, such as a 404 for a model that does not exist.
  if (read.status) return failed(causeOfStatus(read.status, message), message, read);
  return failed(retryable ? (causeIn(message) ?? "network") : undefined, message, read);
}

/** How a turn ended whose prompt the program answered with a JSON-RPC error. */
export function endOfError(preset: Reader, error: unknown): Failure {
  const { code, data } = rpcError.safeParse(error).data ?? {};
  const message = `${messageOf(error)} ${data ? JSON.stringify(data) : ""}`.trim();
  if (code === AUTH_REQUIRED) return failed("login", message);
  if (code === QUOTA_EXCEEDED)
    return failed("rate-limit", message, { resetsAt: Date.parse(quotaData.safeParse(data).data?.resetsAt ?? "") });
  const read = preset.readFailure?.(message, code) ?? {};
  return failed(read.status ? causeOfStatus(read.status, message) : causeIn(message), message, read);
}

/** An outage that a program reports while it retries by itself. */
export const ReportedOutage = z.object({
  message: z.string(),
  waitMs: z.number().optional(),
  login: z.boolean().optional(),
});

/** The turn is ended, since the runner could neither see the program's own wait nor make other members share it. */
export function endOfOutage({ message, waitMs, login }: z.infer<typeof ReportedOutage>): Failure {
  if (login) return failed("login", message);
  const cause = causeIn(message) === "rate-limit" ? "rate-limit" : "network";
  return { stop: "unavailable", cause, message, retryAfterMs: waitMs && Math.max(0, waitMs) };
}

function causeIn(message: string): Cause | undefined {
  return signs.find(([, sign]) => sign.test(message))?.[0];
}

function failed(cause: Cause | undefined, message: string, { resetsAt }: FailureDetails = {}): Failure {
  if (!cause) return { stop: "error", message };
  return { stop: "unavailable", cause, message, retryAfterMs: waitUntil(resetsAt ?? resetTimeIn(message)) };
}
