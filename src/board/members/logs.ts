import type { LogEntry } from "../../model/events.ts";
import { nameKey } from "../../model/names.ts";
import type { Pane } from "../../model/schemas.ts";
import { firstLine } from "../../model/text.ts";
import type { Tx } from "../../store/store.ts";
import { batches, findMember, updateMember } from "../records.ts";

export type Speaker = Pick<LogEntry, "team" | "member" | "task">;

/** Adds to a transcript. Its last tool call is what the member is doing now. */
export async function appendLogs(tx: Tx, speaker: Speaker, entries: Pick<LogEntry, "kind" | "text">[]): Promise<void> {
  for (const batch of batches(entries)) {
    const rows = batch.map((entry) => ({ ...speaker, ...entry, at: tx.now }));
    await tx.db.insertInto("logs").values(rows).execute();
  }
  const call = entries.findLast(({ kind }) => kind === "tool");
  const member = call && (await findMember(tx, speaker.team, speaker.member));
  if (!call || member?.status !== "working") return;
  const activity = firstLine(call.text, 120);
  await updateMember(tx, member, { activity });
  tx.emit(speaker, { type: "member.acted", activity });
}

/** Notes where a member can be watched, on the member and on tasks that it has taken. No event is logged. */
export async function recordPane({ db }: Tx, team: string, member: string, tasks: string[], pane: Pane): Promise<void> {
  await db.updateTable("members").set({ pane }).where("team", "=", team).where("key", "=", nameKey(member)).execute();
  for (const ids of batches(tasks)) {
    await db.updateTable("tasks").set({ pane }).where("team", "=", team).where("id", "in", ids).execute();
  }
}
