import type { ConversationOptions, TurnEnd } from "../agent.ts";
import { type Outage, waitUntil } from "../provider-errors.ts";
import type { Preset, UsageLimit } from "./preset.ts";

/** What a program last said of its subscription's usage limit. It reports only changes, so this outlives a turn. */
export class Subscription {
  readonly #preset: Preset;
  readonly #options: Pick<ConversationOptions, "mayPayOverage">;
  #limit: UsageLimit = { state: "within" };

  constructor(preset: Preset, options: Pick<ConversationOptions, "mayPayOverage">) {
    this.#preset = preset;
    this.#options = options;
  }

  /** Takes in a notification from the program. True if it was about the limit. */
  note(notification: unknown): boolean {
    const limit = this.#preset.readUsageLimit?.(notification);
    if (limit) this.#limit = limit;
    return limit !== undefined;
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

  /** Adds the time until the limit resets to the end of a turn that ran into it. */
  withResetTime(end: TurnEnd): TurnEnd {
    if (end.stop !== "unavailable" || end.cause !== "rate-limit" || this.#limit.state !== "reached") return end;
    return { ...end, retryAfterMs: end.retryAfterMs ?? waitUntil(this.#limit.resetsAt) };
  }
}
