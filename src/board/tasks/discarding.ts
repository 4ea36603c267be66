import { isBeingLanded } from "../../model/gates.ts";
import { firstWorkOf, type Work } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { attemptsIn, getAttempt, getTask } from "../records.ts";
import { sendBack } from "./attempts.ts";
import { changeTask } from "./tasks.ts";

/** Makes the board forget all work that has not landed, so that its tasks start afresh. */
export async function forgetWork(tx: Tx, team: Team, baseWork: (commit: string) => Work | null): Promise<void> {
  const reason = "its work was discarded";
  // Those on standby go first, or one of them would take the place of a discarded submission.
  for (const attempt of [
    ...(await attemptsIn(tx, team.name, "standby")),
    ...(await attemptsIn(tx, team.name, "submitted")),
  ]) {
    // A submission that was made on a guess has gone back with its prerequisite.
    if (isBeingLanded(team, attempt.task) || (await getAttempt(tx, attempt.id)).status === "ended") continue;
    const task = await getTask(tx, team.name, attempt.task);
    if (attempt.commit === null || attempt.commit !== firstWorkOf(task))
      await sendBack(tx, team, { task, attempt }, { outcome: "paused", reason });
  }
  await tx.db
    .updateTable("attempts")
    .set({ work: null })
    .where("team", "=", team.name)
    .where("status", "!=", "submitted")
    .execute();
  const tasks = tx.db.selectFrom("tasks").selectAll().where("team", "=", team.name);
  const withWork = tasks.where((row) => row.or([row("work", "is not", null), row("output", "is not", null)]));
  for (const task of await withWork.execute()) {
    const first = task.status === "done" ? null : firstWorkOf(task);
    const work = first === null ? null : baseWork(first);
    await changeTask(tx, task, { work, output: null, conversation: null }, reason);
  }
}
