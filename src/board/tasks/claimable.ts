import type { SelectQueryBuilder } from "kysely";
import { PERSON } from "../../model/rights.ts";
import type { Task } from "../../model/task.ts";
import { overlappingTask, type Touching } from "../../model/touches.ts";
import type { TaskStatus } from "../../model/transitions.ts";
import type { Tx } from "../../store/store.ts";
import type { Tables } from "../../store/tables.ts";
import { activeTasks } from "../snapshot.ts";

// What an outside worker may claim. It has no runner, so the scheduler does not choose for it.

function queue(tx: Tx, team: string, status: TaskStatus, size: number): SelectQueryBuilder<Tables, "tasks", Task> {
  const tasks = tx.db.selectFrom("tasks").selectAll().where("team", "=", team).where("status", "=", status);
  return tasks.orderBy("priority", "desc").orderBy("rank", "desc").orderBy("seq").limit(size);
}

/** The tasks in one status that may be taken now, best first: by priority, then longest chain, then age. */
export async function* claimable(tx: Tx, team: string, status: "review" | "triage" | "ready"): AsyncGenerator<Task> {
  const seen = new Set<number>();
  let busy: Touching[] | undefined;
  // The first will nearly always do. Each page starts at the front again, since tasks leave the queue on the way.
  for (let size = 1; ; size *= 16) {
    const page = await queue(tx, team, status, size).execute();
    for (const task of page) {
      if (seen.has(task.seq)) continue;
      seen.add(task.seq);
      if (task.attempt !== null || task.unmet > 0 || task.reviewer === PERSON || (task.notBefore ?? 0) > tx.now)
        continue;
      if (status === "ready" && task.touches.length > 0) {
        busy ??= await activeTasks(tx, team);
        if (overlappingTask(task, busy)) continue;
      }
      yield task;
      // The caller may have started this task, so the list of busy tasks must be read again.
      if (task.touches.length > 0) busy = undefined;
    }
    if (page.length < size) return;
  }
}
