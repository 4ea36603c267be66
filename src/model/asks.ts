import { RUNTIME } from "./names.ts";
import type { Ask } from "./state.ts";

/** Whether the team is paused for a fault that a landing would only meet again. */
export function stopsLanding({ topic }: Ask): boolean {
  return topic?.kind === "red-base" || topic?.kind === "machine-trouble";
}

/** Whether a lead may decide it. Rights, money, reviews and a paused team are for a person alone. */
export function leadMayDecide(ask: Ask): boolean {
  return (ask.kind === "question" || ask.kind === "proposal") && !ask.pauses && ask.subject === null;
}

/** The `allow` rule with which a user agrees to pay for use beyond a subscription's limit. */
export const OVERAGE_RULE = "Overage";

/** Whether it offers to pay for overage. Work goes on when the limit resets, so the team never stops for this ask. */
export function isAboutOverage({ from, rules }: Pick<Ask, "from" | "rules">): boolean {
  return from === RUNTIME && rules.includes(OVERAGE_RULE);
}
