import type { AgentEvent, Conversation, TurnEnd } from "../../agents/agent.ts";
import type { Cost, Overrun } from "../../board/teams/spending.ts";
import { awakeNow } from "../../process/clock.ts";
import type { Transcript } from "./transcript.ts";

export interface Turn {
  conversation: Conversation;
  text: string;
  transcript: Transcript | null;
  signal: AbortSignal;
  /** Books what a request cost, and says if that used up a budget. */
  charge(cost: Cost): Promise<Overrun | null>;
  /** How long the agent may give no sign of life, while it is not waiting. */
  silenceMs: number;
  isWaiting(): boolean;
  /** Told of each tool call. False ends the turn. */
  mayCall?(): boolean;
}

export type TurnOutcome = (TurnEnd | { stop: "silent" } | { stop: "overrun"; overrun: Overrun }) & {
  tokens: number;
  costUsd: number | null;
};

/** Sends one prompt and sees it to its end: writes the transcript, books the cost, and cuts short what must stop. */
export async function runTurn(turn: Turn): Promise<TurnOutcome> {
  const { conversation, text, transcript, silenceMs } = turn;
  const stop = new AbortController();
  const spent: Pick<TurnOutcome, "tokens" | "costUsd"> = { tokens: 0, costUsd: 0 };
  let cut: { stop: "silent" } | { stop: "overrun"; overrun: Overrun } | undefined;
  let toolUses = 0;
  let heard = awakeNow();

  async function charge(cost: Cost): Promise<void> {
    const uses = toolUses;
    toolUses = 0;
    const overrun = await turn.charge({ ...cost, toolUses: uses });
    if (!overrun) return;
    cut ??= { stop: "overrun", overrun };
    stop.abort();
  }

  async function onEvent(event: AgentEvent): Promise<void> {
    heard = awakeNow();
    if (event.type === "text") transcript?.stream("text", event.text);
    if (event.type === "result") transcript?.add("result", event.text);
    if (event.type === "tool") {
      toolUses++;
      if (turn.mayCall?.() === false) stop.abort();
      transcript?.add("tool", event.title.startsWith(event.name) ? event.title : `${event.name}: ${event.title}`);
    }
    if (event.type === "usage") {
      const { tokens, costUsd } = event;
      spent.tokens += tokens;
      spent.costUsd = costUsd === null || spent.costUsd === null ? null : spent.costUsd + costUsd;
      await charge({ tokens, usd: costUsd ?? 0, unpriced: costUsd === null ? Math.max(tokens, 1) : 0 });
    }
  }

  const listening = setInterval(
    () => {
      if (turn.isWaiting()) heard = awakeNow();
      if (awakeNow() - heard < silenceMs) return;
      cut ??= { stop: "silent" };
      stop.abort();
    },
    Math.min(silenceMs / 4, 5_000),
  );
  try {
    transcript?.add("prompt", text);
    const end = await conversation.prompt(text, onEvent, AbortSignal.any([turn.signal, stop.signal]));
    if (toolUses > 0) await charge({});
    // A turn that reached its end has done its work, whatever its last request cost.
    return { ...(end.stop === "finished" ? end : (cut ?? end)), ...spent };
  } finally {
    clearInterval(listening);
  }
}
