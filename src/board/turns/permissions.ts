import type { Ask } from "../../model/ask.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { openAsk, type Question, takeDecision, withdrawAsks } from "../asks/asks.ts";

/** Returns the decision that a person has already made on the same request, or else opens an ask. */
export async function askPermission(tx: Tx, team: Team, question: Question & { subject: string }): Promise<Ask> {
  return (await takeDecision(tx, team.name, question.subject)) ?? openAsk(tx, team, question);
}

/** The member waits no longer: a decision is used up, and an ask that is still open is withdrawn. */
export async function closePermission(tx: Tx, ask: Ask): Promise<void> {
  await takeDecision(tx, ask.team, ask.subject ?? "");
  await withdrawAsks(tx, ask.team, ({ id }) => id === ask.id);
}
