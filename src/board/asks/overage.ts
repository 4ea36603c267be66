import { OVERAGE_RULE } from "../../model/ask.ts";
import { RUNTIME } from "../../model/names.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { openAsk } from "./asks.ts";

const SUBJECT = "overage";

/** Asks, once in a team's life, whether it may pay for use beyond a subscription. Nothing waits for the answer. */
export async function askAboutOverage(tx: Tx, team: Team, cause: string): Promise<void> {
  const asks = tx.db.selectFrom("asks").select("id").where("team", "=", team.name).where("subject", "=", SUBJECT);
  if (await asks.where("status", "=", "denied").executeTakeFirst()) return;
  const text = `${cause}\nUnless you approve, that agent waits for the limit to reset.`;
  await openAsk(tx, team, { kind: "permission", from: RUNTIME, subject: SUBJECT, rules: [OVERAGE_RULE], text });
}
