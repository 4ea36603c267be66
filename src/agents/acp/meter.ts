import type { PromptResponse, UsageUpdate } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import { limits } from "../../model/limits.ts";
import type { AgentEvent } from "../agent.ts";
import { StreamedReply } from "../streaming.ts";
import type { Preset } from "./preset.ts";

export type Usage = Extract<AgentEvent, { type: "usage" }>;

/** Dollars for a million tokens, by model. */
export type Prices = Record<string, { cost: Record<keyof typeof fields, number> }>;

const fields = {
  input: "input_tokens",
  output: "output_tokens",
  cacheRead: "cache_read_input_tokens",
  cacheWrite: "cache_creation_input_tokens",
} as const;

/** Dollars by which two sums of the same costs may differ. */
const ROUNDING = 1e-9;

const counts = z.record(z.string(), z.unknown());

/** The events of Anthropic's stream that carry content or counts. Counts are the request's totals so far. */
const streamEvent = z.object({
  message: z.object({
    event: z.discriminatedUnion("type", [
      z.object({ type: z.literal("message_start"), message: z.object({ model: z.string(), usage: counts }) }),
      z.object({ type: z.literal("message_delta"), usage: counts }),
      z.object({
        type: z.literal("content_block_delta"),
        delta: z.object({ text: z.string(), thinking: z.string(), partial_json: z.string() }).partial(),
      }),
    ]),
  }),
});

/** Turns an agent's reports of its spending into amounts to charge, as early as it can, and counts nothing twice. */
export class Meter {
  readonly #style: Preset["tokens"];
  readonly #prices: Prices;
  readonly #save: (total: number) => void;
  /** The conversation's cost as the agent last gave it. */
  #total: number;
  /** Dollars that were passed on request by request, and that the agent's total does not include yet. */
  #advanced = 0;
  /** Whether the agent has ever named a price. Until then, cost is unknown and not 0. */
  #priced = false;
  #turnTokens = 0;
  /** The tokens that have been passed on as estimates since the last real count. */
  #estimated = 0;
  #request: { model: string; counted: Record<string, number> } = { model: "", counted: {} };
  #reply = new StreamedReply();

  /** `total` is the cost that earlier programs passed on for this conversation, as `save` was last given it. */
  constructor(style: Preset["tokens"], prices: Prices, total: number, save: (total: number) => void) {
    this.#save = save;
    this.#style = style;
    this.#prices = prices;
    this.#total = total;
  }

  /** The protocol's own report: the tokens of the latest request, and the cost of the whole conversation. */
  update({ used, cost }: UsageUpdate): Usage | undefined {
    if (this.#style === "before-calls") {
      const spent = this.#spent(used, null);
      return spent && { ...spent, before: "calls" };
    }
    const tokens = this.#style === "each-request" ? used : 0;
    if (cost?.currency !== "USD") return this.#spent(tokens, null);
    // A total that falls has started again with the program.
    const growth = cost.amount >= this.#total - ROUNDING ? cost.amount - this.#total : cost.amount;
    const owed = growth - this.#advanced > ROUNDING ? growth - this.#advanced : 0;
    this.#advanced = Math.max(0, this.#advanced - growth);
    this.#total = cost.amount;
    // A total of nothing is what an agent says of a model whose price it does not know.
    this.#priced ||= cost.amount > 0;
    return this.#spent(tokens, this.#priced ? owed : null);
  }

  /** Claude Code gives its cost only when a turn ends, so until then list prices stand in. */
  stream(params: unknown): Usage | undefined {
    const event = streamEvent.safeParse(params).data?.message.event;
    if (!event) return undefined;
    if (event.type === "content_block_delta") return this.#estimate(Object.values(event.delta).join(""));
    if (event.type === "message_start") this.#request = { model: event.message.model, counted: {} };
    const usage = event.type === "message_start" ? event.message.usage : event.usage;
    const { model, counted } = this.#request;
    let [tokens, dollars] = [0, 0];
    for (const [kind, field] of Object.entries(fields) as [keyof typeof fields, string][]) {
      const more = Math.max(0, Number(usage[field] ?? 0) - (counted[kind] ?? 0));
      counted[kind] = (counted[kind] ?? 0) + more;
      tokens += more;
      dollars += (more * (this.#prices[model]?.cost[kind] ?? 0)) / 1e6;
    }
    this.#advanced += dollars;
    this.#priced ||= dollars > 0;
    this.#spent(tokens, dollars);
    return { type: "usage", tokens, costUsd: dollars, before: event.type === "message_start" ? "reply" : undefined };
  }

  /** A piece of the model's text or thinking. It is counted here only if `stream` does not see it too. */
  chunk(text: string): Usage | undefined {
    return this.#request.model ? undefined : this.#estimate(text);
  }

  /** The estimated tokens of the reply that is streaming. */
  get replyTokens(): number {
    return this.#reply.tokens;
  }

  endReply(): void {
    this.#reply = new StreamedReply();
  }

  #estimate(piece: string): Usage | undefined {
    const tokens = this.#reply.add(piece);
    const price = this.#prices[this.#request.model]?.cost.output;
    if (tokens === 0) return undefined;
    this.#estimated += tokens;
    return { type: "usage", tokens, costUsd: price ? (tokens * price) / 1e6 : null, estimate: true };
  }

  /** One request, reported ahead of the total that will include it. */
  request(tokens: number, costUsd: number): Usage | undefined {
    this.#advanced += costUsd;
    this.#priced ||= costUsd > 0;
    return this.#spent(tokens, this.#priced ? costUsd : null);
  }

  /** Whatever the response counts beyond what was passed on during the turn. */
  end(response: PromptResponse | undefined): Usage | undefined {
    const estimated = this.#estimated;
    const rest = this.#spent(
      Math.max(0, (response?.usage?.totalTokens ?? 0) - this.#turnTokens),
      this.#priced ? 0 : null,
    );
    // An agent that has done its work and said nothing of the price has not worked for free.
    const silent =
      this.#style === "at-end" && response?.stopReason === "end_turn" && this.#turnTokens === 0 && !this.#priced;
    const wasCut = this.replyTokens > limits.replyTokens;
    this.#turnTokens = 0;
    this.#estimated = 0;
    this.endReply();
    // A real count replaces the estimates. They must stand if the agent counts nothing, or little of a reply that was cut.
    if (silent) return { type: "usage", tokens: 0, costUsd: null, estimate: true };
    return rest && wasCut ? { ...rest, tokens: Math.max(0, rest.tokens - estimated), estimate: true } : rest;
  }

  #spent(tokens: number, costUsd: number | null): Usage | undefined {
    this.#turnTokens += tokens;
    if (tokens > 0 || costUsd) this.#estimated = 0;
    if (costUsd) this.#save(this.#total + this.#advanced);
    return tokens > 0 || costUsd ? { type: "usage", tokens, costUsd } : undefined;
  }
}
