import type { Tx } from "../../store/store.ts";
import { prerequisiteIds } from "./tasks.ts";

/** How many prerequisites one change may re-rank. A rank only orders the queue, so it may lag in a long chain. */
const RANK_REACH = 200;

/** Raises these tasks' ranks to at least those given, and then those of their nearest prerequisites. */
export async function raiseRanks(tx: Tx, team: string, ranks: Map<string, number>): Promise<void> {
  const queue = [...ranks];
  for (const [id, rank] of queue) {
    const raise = tx.db.updateTable("tasks").set({ rank }).where("team", "=", team).where("id", "=", id);
    const raised = await raise.where("rank", "<", rank).returning("unmet").executeTakeFirst();
    if (!raised?.unmet || queue.length >= ranks.size + RANK_REACH) continue;
    for (const after of await prerequisiteIds(tx, team, id)) queue.push([after, rank + 1]);
  }
}
