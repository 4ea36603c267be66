import { nameKey } from "../../model/names.ts";
import type { Pane } from "../../model/schemas.ts";
import type { Tx } from "../../store/store.ts";
import { batches } from "../records.ts";

/** Notes where a member can be watched, on the member and on tasks that it has taken. It is no news to anyone. */
export async function recordPane({ db }: Tx, team: string, member: string, tasks: string[], pane: Pane): Promise<void> {
  await db.updateTable("members").set({ pane }).where("team", "=", team).where("key", "=", nameKey(member)).execute();
  for (const ids of batches(tasks)) {
    await db.updateTable("tasks").set({ pane }).where("team", "=", team).where("id", "in", ids).execute();
  }
}
