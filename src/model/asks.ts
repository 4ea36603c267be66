import type { Ask } from "./state.ts";

// An ask's subject is a key that is stored and compared, and never shown. These are the keys that the scheduler knows.

/** The team is paused because its check fails before any work. */
export const RED_BASE = "red base";
/** The team is paused because git or the machine keeps failing. */
export const TROUBLE = "trouble";

/** Whether a lead may decide it. Rights, money, reviews and a paused team are for a person alone. */
export function leadMayDecide(ask: Ask): boolean {
  return (ask.kind === "question" || ask.kind === "proposal") && !ask.pauses && ask.subject === null;
}
