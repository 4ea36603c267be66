import type { AgentEvent, Conversation, TurnEnd } from "../../agents/agent.ts";
import type { Cost, Overrun } from "../../board/teams/spending.ts";
import { awakeNow } from "../../process/clock.ts";
import type { Operation } from "./operation.ts";
import type { Transcript } from "./transcript.ts";
import type { Watchdog } from "./watchdog.ts";

interface Exchange {
  conversation: Conversation;
  text: string;
  transcript: Transcript | null;
  signal: AbortSignal;
  /** Books a cost, and says if that used up a budget. */
  charge(cost: Cost): Promise<Overrun | null>;
  /** How long the agent may give no sign of life while it is not waiting. */
  silenceMs: number;
  watchdog: Watchdog;
  operation?: Operation;
  /** Told of each tool call. False ends the turn. */
  allowsToolCall?(): boolean;
}

/** Why `sendPrompt` has cut a turn short. */
type Cut = { stop: "silent" | "repeating" } | { stop: "overrun"; overrun: Overrun };

export type TurnOutcome = (TurnEnd | Cut) & { tokens: number; costUsd: number | null; toolCalls: number };

type Spent = Required<Pick<Cost, "tokens" | "usd" | "unpriced">>;

const measures = ["tokens", "usd", "unpriced"] as const;

/** Sends one prompt and sees it to its end: writes the transcript, books the cost, and cuts short what must stop. */
export async function sendPrompt(exchange: Exchange): Promise<TurnOutcome> {
  const { conversation, text, transcript, silenceMs, watchdog, operation } = exchange;
  const abort = new AbortController();
  const spent: Spent = { tokens: 0, usd: 0, unpriced: 0 };
  /** The part of `spent` that is an estimate of a reply that is still streaming. */
  const estimated: Spent = { tokens: 0, usd: 0, unpriced: 0 };
  let cut: Cut | undefined;
  /** The tool with which the reply that used up a budget hands in its work. The turn stops once that has run. */
  let finalTool: string | undefined;
  /** A budget is used up, and only the next tool call can show whether the reply submits. */
  let nextCallDecides = false;
  let toolCalls = 0;
  let chargedCalls = 0;
  let heardAt = awakeNow();

  function stop(why: Cut): void {
    cut ??= why;
    abort.abort();
  }

  function charge(cost: Cost): Promise<Overrun | null> {
    const toolUses = toolCalls - chargedCalls;
    chargedCalls = toolCalls;
    return exchange.charge({ ...cost, toolUses });
  }

  async function onUsage(usage: AgentEvent & { type: "usage" }): Promise<void> {
    const { tokens, costUsd, estimate, before, submitsWith } = usage;
    const cost = { tokens, usd: costUsd ?? 0, unpriced: costUsd === null ? Math.max(tokens, 1) : 0 };
    for (const measure of measures) {
      // The real count replaces the estimates. An agent under-counts a reply that was cut, so then nothing is refunded.
      if (!estimate) cost[measure] = Math.max(cost[measure] - estimated[measure], cut ? 0 : -estimated[measure]);
      estimated[measure] = estimate ? estimated[measure] + cost[measure] : 0;
      spent[measure] += cost[measure];
    }
    const overrun = await charge(cost);
    if (!overrun) return;
    // This request is paid for. If its reply hands in the work, cutting it now would only mean paying for that again.
    const maySubmit = submitsWith || (before && !cut);
    if (!maySubmit) return stop({ stop: "overrun", overrun });
    nextCallDecides = before === "calls";
    cut ??= { stop: "overrun", overrun };
    finalTool = submitsWith;
    if (operation) operation.ignoresBudgets = true;
  }

  async function onEvent(event: AgentEvent): Promise<void> {
    heardAt = awakeNow();
    if (event.type === "usage") await onUsage(event);
    if (event.type === "text") transcript?.stream("text", event.text);
    if (event.type === "tool") {
      toolCalls++;
      if (nextCallDecides && event.last) finalTool = event.name;
      else if (nextCallDecides) abort.abort();
      if (exchange.allowsToolCall?.() === false) abort.abort();
      transcript?.add("tool", event.title.startsWith(event.name) ? event.title : `${event.name}: ${event.title}`);
    }
    if (event.type === "result") {
      const { name, input, text } = event;
      transcript?.add("result", text);
      if (name === finalTool) abort.abort();
      if (input !== undefined && watchdog.sawCall({ name, input, text })) stop({ stop: "repeating" });
    }
  }

  const silenceTimer = setInterval(
    () => {
      if (operation && (operation.isWaiting || operation.calls.size > 0)) heardAt = awakeNow();
      if (awakeNow() - heardAt >= silenceMs) stop({ stop: "silent" });
    },
    Math.min(silenceMs / 4, 5_000),
  );
  try {
    transcript?.add("prompt", text);
    const end = await conversation.prompt(text, onEvent, AbortSignal.any([exchange.signal, abort.signal]));
    const overrun = toolCalls > chargedCalls && (await charge({}));
    if (overrun) cut ??= { stop: "overrun", overrun };
    // A turn that reached its end has done its work, whatever its last request cost.
    const outcome = end.stop === "finished" ? end : (cut ?? end);
    return { ...outcome, toolCalls, tokens: spent.tokens, costUsd: spent.unpriced > 0 ? null : spent.usd };
  } finally {
    clearInterval(silenceTimer);
  }
}
