import { type ClientApp, client } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import { Problem } from "../../model/errors.ts";
import type { ConversationOptions, Tool, TurnEnd } from "../agent.ts";
import { type Outage, waitUntil } from "../provider-errors.ts";
import { endOfOutage, ReportedOutage } from "./failure.ts";
import type { Preset, UsageLimit } from "./preset.ts";
import { noAnswer, type Turn } from "./turn.ts";

const Spent = z.object({ tokens: z.number(), costUsd: z.number() });

/** Receives all that a program sends, and passes it to the running turn. Replayed history has no turn, and is dropped. */
export class Listener {
  turn: Turn | undefined;
  /** The state of the user's subscription. A program reports only changes, so this outlives a turn. */
  #limit: UsageLimit = { state: "within" };
  readonly #preset: Preset;
  readonly #options: ConversationOptions;

  constructor(preset: Preset, options: ConversationOptions) {
    this.#preset = preset;
    this.#options = options;
  }

  /** The client's side of the protocol. */
  client(): ClientApp {
    return client({ name: "teamwright" })
      .onRequest("session/request_permission", ({ params }) => this.turn?.decide(params) ?? noAnswer)
      .onNotification("session/update", ({ params }) => this.turn?.update(params.update))
      .onNotification("_claude/sdkMessage", z.unknown(), ({ params }) => {
        this.turn?.emit(this.turn.meter.stream(params));
        const limit = this.#preset.readUsageLimit?.(params);
        if (!limit) return;
        this.#limit = limit;
        this.turn?.giveUpIf(() => this.unpaidOverage());
      })
      .onNotification("_teamwright/spent", Spent, ({ params }) =>
        this.turn?.emit(this.turn.meter.request(params.tokens, params.costUsd)),
      )
      .onNotification("_teamwright/outage", ReportedOutage, ({ params }) => this.turn?.giveUp(endOfOutage(params)));
  }

  /** The tool, with its calls reported to the running turn. */
  watching(tool: Tool): Tool {
    return {
      ...tool,
      call: async (input, signal) => {
        if (!this.turn) throw new Problem("refused", `"${tool.name}" was called after the turn had ended.`);
        return this.turn.call(tool, input, signal);
      },
    };
  }

  /** How the turn must end if further requests would cost money that the user has not agreed to pay. */
  async unpaidOverage(): Promise<Outage | undefined> {
    const { state, resetsAt } = this.#limit;
    const retryAfterMs = waitUntil(resetsAt);
    const hasReset = resetsAt !== undefined && retryAfterMs === undefined;
    if (state !== "overage" || hasReset || (await this.#options.mayPayOverage?.())) return undefined;
    const message = `${this.#preset.title} has used up its subscription, and more would be charged as extra usage.`;
    return { stop: "unavailable", cause: "rate-limit", message, retryAfterMs, overage: true };
  }

  /** Adds the time until the subscription's limit resets to the end of a turn that ran into it. */
  withResetTime(end: TurnEnd): TurnEnd {
    if (end.stop !== "unavailable" || end.cause !== "rate-limit" || this.#limit.state !== "reached") return end;
    return { ...end, retryAfterMs: end.retryAfterMs ?? waitUntil(this.#limit.resetsAt) };
  }
}
