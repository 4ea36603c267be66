import { limits } from "./limits.ts";
import type { Budget, Usage } from "./schemas.ts";
import type { Gauge } from "./status-schemas.ts";
import { localDay } from "./time.ts";

/** Running totals. The scope is `team`, `day:DATE`, `member:NAME`, `task:ID` or `attempt:ID`. */
export interface Spending {
  team: string;
  scope: string;
  turns: number;
  tokens: number;
  /** The cost that is known. */
  usd: number;
  /** Tokens whose cost is not known. */
  unpriced: number;
  activeMs: number;
  toolUses: number;
  /** How many times a person has granted the budget again. */
  grants: number;
  warned: boolean;
}

/** What a team did in a quarter of an hour, with one profile and one model. It stays when the team is deleted. */
export interface Tally {
  team: string;
  /** When that quarter of an hour began. */
  period: number;
  /** Each of these is empty if there was none, or it is not known. */
  profile: string;
  model: string;
  tokens: number;
  usd: number;
  unpriced: number;
  activeMs: number;
  landed: number;
  firstTry: number;
}

/** The share of a budget at which the user is warned. */
export const WARNING_SHARE = 0.8;

export function gauges(spent: Spending, budget: Budget): Gauge[] {
  const used = { usd: spent.usd, tokens: spent.tokens, turns: spent.turns, minutes: spent.activeMs / 60_000 };
  const named = (Object.keys(used) as (keyof Budget)[]).flatMap((measure) => {
    const limit = budget[measure];
    return limit === undefined ? [] : [{ measure, used: used[measure], limit: limit * (spent.grants + 1) }];
  });
  // A limit in dollars cannot stop a model whose price is not known, so its tokens get a limit in proportion.
  if (budget.usd === undefined || budget.tokens !== undefined || spent.unpriced === 0) return named;
  const limit = Math.ceil(budget.usd * limits.unpricedTokens) * (spent.grants + 1);
  return [...named, { measure: "tokens", used: spent.unpriced, limit, unpriced: true }];
}

/** The measure that has run out. The last turn of a budget may finish, so turns count only against a new one. */
export function spentGauge(spent: Spending, budget: Budget, newTurn: boolean): Gauge | undefined {
  return gauges(spent, budget).find(({ measure, used, limit }) => used >= limit && (newTurn || measure !== "turns"));
}

/** `$1.20 of $25.00`, `12 of 300 turns`. */
export function formatGauge({ measure, used, limit, unpriced }: Gauge): string {
  if (measure === "usd") return `$${used.toFixed(2)} of $${limit.toFixed(2)}`;
  return `${Number(used.toFixed(2))} of ${Number(limit.toFixed(2))} ${measure}${unpriced ? " with no price" : ""}`;
}

/** The scope that holds a standing team's spending for the local day of `time`. */
export function dayScope(time: number): string {
  return `day:${localDay(time)}`;
}

export type Price = Pick<Usage, "costUsd" | "atLeastUsd">;

/** `usd` is the cost of the tokens that have a price, and `whole` says that all have. */
export function priceOf(usd: number, whole: boolean): Price {
  const rounded = Math.round(usd * 1e6) / 1e6;
  return whole ? { costUsd: rounded } : { costUsd: null, ...(rounded > 0 && { atLeastUsd: rounded }) };
}

export function usageOf({ turns, tokens, usd, unpriced }: Spending): Usage {
  return { turns, tokens, ...priceOf(usd, unpriced === 0) };
}
