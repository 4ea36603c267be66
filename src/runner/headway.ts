import { batches } from "../board/records.ts";
import { landingQueue } from "../board/tasks/landings.ts";
import type { Task } from "../model/state.ts";
import type { Reader } from "../store/store.ts";
import type { Runner } from "./context.ts";

// A worker is free as soon as it has submitted, and the next task of its chain is ready only once that has landed. If
// the worker took lesser work in between, the longest chain would lose a task's time at each link.

/** A task that waits for nothing but landings, and the time until which a slot is kept for it. */
export type Awaited = Pick<Task, "priority" | "rank"> & { until: number };

/** The share of the time that a task took for which its slot may stand empty. */
const PATIENCE = 1 / 3;

export async function awaitedTasks(reader: Reader, runner: Runner): Promise<Awaited[]> {
  const { db, now } = reader;
  const team = runner.team.name;
  const soon = new Map<string, number>();
  for (const { task, attempt } of await landingQueue(reader, team)) {
    const submitted = attempt.submittedAt ?? 0;
    const until = submitted + PATIENCE * (submitted - attempt.startedAt);
    if (until > Math.max(now, submitted + runner.landingMs)) soon.set(task.id, until);
  }
  const waiting = new Map<string, Awaited & Pick<Task, "unmet">>();
  for (const ids of batches([...soon.keys()])) {
    const links = await db
      .selectFrom("links")
      .innerJoin("tasks", (join) => join.onRef("tasks.team", "=", "links.team").onRef("tasks.id", "=", "links.task"))
      .select(["after", "task", "status", "notBefore", "unmet", "priority", "rank"])
      .where("links.team", "=", team)
      .where("after", "in", ids)
      .execute();
    for (const { after, task, status, notBefore, ...rest } of links) {
      if (status !== "todo" || (notBefore ?? 0) > now) continue;
      const { unmet, until } = waiting.get(task) ?? { ...rest, until: Number.POSITIVE_INFINITY };
      waiting.set(task, { ...rest, unmet: unmet - 1, until: Math.min(until, soon.get(after) ?? now) });
    }
  }
  return [...waiting.values()].filter(({ unmet }) => unmet === 0);
}

/** The time until which `task` must leave the last `slots` to better tasks. Null if it may start now. */
export function yieldsUntil(task: Task, awaited: Awaited[], slots: number): number | null {
  const better = awaited.filter(({ priority, rank }) => (priority - task.priority || rank - task.rank) > 0);
  return better.length < slots ? null : Math.min(...better.map(({ until }) => until));
}
