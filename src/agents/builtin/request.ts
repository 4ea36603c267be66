import type { AssistantMessage, Context } from "@earendil-works/pi-ai";
import { calculateCost } from "@earendil-works/pi-ai/models";
import { estimateContextTokens, estimateMessageTokens } from "@earendil-works/pi-ai/utils/estimate";
import { isContextOverflow } from "@earendil-works/pi-ai/utils/overflow";
import { isRetryableAssistantError } from "@earendil-works/pi-ai/utils/retry";
import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import type { TurnEnd } from "../agent.ts";
import { causeOfStatus, REQUEST_TOO_LARGE, resetTimeIn, waitUntil } from "../provider-errors.ts";
import { StreamedReply } from "../streaming.ts";
import { ChatQuirks } from "./chat-quirks.ts";
import { callsOf } from "./history.ts";
import type { ModelAccess } from "./models.ts";
import type { Turn } from "./turn.ts";

export type Answer =
  | { reply: AssistantMessage }
  /** `overflow`: the request was too long. `malformed`: the provider could not parse its own model's tool call. */
  | { end: TurnEnd; overflow?: boolean; malformed?: boolean };

/** What came back over HTTP. pi's own account of a failure is only text. */
interface Wire {
  response?: Response;
  unreachable?: string;
}

/** How far the estimate of a reply may pass `maxTokens` before the server is taken to ignore that limit. */
const ESTIMATE_SLACK = 1.25;

/** Makes one request, with no retry, and reports what it cost before it returns. `lastTools` are those that end the job. */
export async function request(
  access: ModelAccess,
  sessionId: string,
  context: Context,
  turn: Turn,
  lastTools: readonly string[] = [],
): Promise<Answer> {
  if (turn.signal.aborted) return { end: { stop: "cancelled" } };
  const wire: Wire = {};
  const { maxTokens, provider, cost } = access.model;
  const quirks = access.model.api === "openai-completions" ? new ChatQuirks(context) : undefined;
  const tooLong = new AbortController();
  const stream = await access.stream(context, {
    sessionId,
    // The clients never remove their listeners, so each request gets a signal of its own.
    signal: AbortSignal.any([turn.signal, tooLong.signal]),
    maxRetries: 0,
    cacheRetention: "short",
    reasoning: access.model.reasoning ? "medium" : undefined,
    fetch: observed(wire),
    ...quirks?.options(observed(wire)),
  });
  const streamed = new StreamedReply();
  for await (const event of stream) {
    turn.alive();
    if (!("delta" in event) || turn.signal.aborted || tooLong.signal.aborted) continue;
    const tokens = streamed.add(event.delta);
    const costUsd = access.priced ? (tokens * cost.output) / 1e6 : null;
    if (streamed.tokens > maxTokens * ESTIMATE_SLACK) tooLong.abort();
    if (tokens > 0) await turn.emit({ type: "usage", tokens, costUsd, estimate: true });
  }
  const reply = await stream.result();
  quirks?.mend(reply);
  const whole = reply.stopReason !== "error" && reply.stopReason !== "aborted";
  const usage = usageOf(access, context, reply);
  const submitsWith = whole ? callsOf(reply).find(({ name }) => lastTools.includes(name))?.name : undefined;
  if (usage) await turn.emit({ type: "usage", ...usage, ...(submitsWith && { submitsWith }) });
  if (whole) return { reply };
  if (turn.signal.aborted) return { end: { stop: "cancelled" } };
  if (tooLong.signal.aborted)
    return {
      end: { stop: "error", message: `${provider}: a reply went on past maxTokens (${maxTokens}), and was cut` },
    };
  const end = failure(access, reply, wire);
  if (end.stop !== "error") return { end };
  return {
    end,
    overflow: isContextOverflow(reply) || REQUEST_TOO_LARGE.test(end.message),
    malformed: /MALFORMED_(FUNCTION_CALL|RESPONSE)|UNEXPECTED_TOOL_CALL/i.test(reply.rawStopReason ?? ""),
  };
}

function observed(wire: Wire): typeof fetch {
  return async (input, init) => {
    try {
      wire.response = await fetch(input, init);
      return wire.response;
    } catch (error) {
      wire.unreachable = String((error as Error).cause ?? error);
      throw error;
    }
  };
}

function usageOf(
  access: ModelAccess,
  context: Context,
  reply: AssistantMessage,
): { tokens: number; costUsd: number | null } | undefined {
  const usage = structuredClone(reply.usage);
  if (usage.totalTokens === 0 && reply.content.length === 0) return undefined;
  // Some servers count nothing, and a reply that is cut ends before its count. Budgets must bind all the same.
  if (usage.totalTokens === 0 || reply.stopReason === "aborted") {
    if (usage.totalTokens === 0) usage.input = estimateContextTokens(normalizeContext(context)).tokens;
    usage.output = Math.max(usage.output, estimateMessageTokens(reply));
    usage.totalTokens = usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
    usage.cost = calculateCost(access.model, usage);
  }
  const known = access.priced || usage.cost.totalFromProvider;
  return { tokens: usage.totalTokens, costUsd: known ? usage.cost.total : null };
}

function failure({ model, login }: ModelAccess, reply: AssistantMessage, { response, unreachable }: Wire): TurnEnd {
  const status = response?.status ?? 200;
  const message = `${model.provider}: ${unreachable ?? reply.errorMessage}`;
  // A failure in the middle of a stream comes after a 200.
  const brokeOff =
    unreachable || (status < 400 && isRetryableAssistantError(reply) && !REQUEST_TOO_LARGE.test(message));
  const cause = causeOfStatus(status, message) ?? (brokeOff ? "network" : undefined);
  if (!cause) return { stop: "error", message };
  if (cause === "login") return { stop: "unavailable", cause, message: `${message} (called with ${login})` };
  const retryAfterMs = waitUntil(resetTimeIn(message)) ?? (response && retryAfter(response.headers));
  return { stop: "unavailable", cause, message, retryAfterMs };
}

/** `Retry-After` holds seconds or a date. */
function retryAfter(headers: Headers): number | undefined {
  const value = headers.get("retry-after");
  if (!value) return undefined;
  const ms = Number.isNaN(Number(value)) ? Date.parse(value) - Date.now() : Number(value) * 1000;
  return Number.isFinite(ms) ? Math.max(0, ms) : undefined;
}
