import { Problem } from "../../model/errors.ts";
import { isBeingLanded } from "../../model/gates.ts";
import { showCycle } from "../../model/graph.ts";
import type { Task } from "../../model/task.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { getTask, getTeam } from "../records.ts";
import { freeTask } from "./endings.ts";
import { withdrawGuess } from "./setbacks.ts";
import { changeTask, raiseRanks, refuseIfSplit } from "./tasks.ts";

/** Makes `task` come after each of `ids`. One walk finds a cycle through any of them. */
export async function linkTasks(tx: Tx, task: Task, ids: string[]): Promise<Task> {
  if (ids.length === 0) return task;
  if (task.attempt !== null || ["running", "review", "landing", "done"].includes(task.status)) {
    throw new Problem(
      "refused",
      `task "${task.id}" is ${task.rough ? "being planned" : task.status}, and takes no new prerequisite.`,
    );
  }
  await refuseIfSplit(tx, task, "Link");
  const prerequisites: Task[] = [];
  for (const id of new Set(ids)) prerequisites.push(await getTask(tx, task.team, id));
  await refuseCycle(tx, task, ids);
  let linked = task;
  for (const prerequisite of prerequisites) linked = await addLink(tx, linked, prerequisite);
  return linked;
}

async function addLink(tx: Tx, task: Task, prerequisite: Task): Promise<Task> {
  const link = tx.db.insertInto("links").values({ team: task.team, task: task.id, after: prerequisite.id });
  const added = await link
    .onConflict((conflict) => conflict.doNothing())
    .returning("task")
    .executeTakeFirst();
  if (!added) return task;
  await raiseRanks(tx, task.team, new Map([[prerequisite.id, task.rank + 1]]));
  return recount(tx, task, prerequisite.status === "done" ? 0 : 1, `it comes after ${prerequisite.id}`);
}

export async function unlinkTasks(tx: Tx, task: Task, prerequisite: Task): Promise<Task> {
  const link = tx.db.deleteFrom("links").where("team", "=", task.team).where("task", "=", task.id);
  if (!(await link.where("after", "=", prerequisite.id).returning("task").executeTakeFirst())) {
    throw new Problem("refused", `task "${task.id}" does not come after "${prerequisite.id}".`);
  }
  if (prerequisite.partOf === task.id)
    await changeTask(tx, prerequisite, { partOf: null }, `it is no longer part of ${task.id}`);
  const what = `it no longer comes after ${prerequisite.id}`;
  if (prerequisite.status === "done") return recount(tx, task, 0, what);
  // The task may have started from that prerequisite's submission, and must not land with work that rests on it.
  const team = await getTeam(tx, task.team);
  if (!isBeingLanded(team, task.id)) await withdrawGuess(tx, team, task, what);
  return recount(tx, await getTask(tx, task.team, task.id), -1, what);
}

/** Changes how many prerequisites a task waits for, and moves it between `todo` and `ready` if need be. */
async function recount(tx: Tx, task: Task, change: number, what: string): Promise<Task> {
  const changed = await changeTask(tx, task, { unmet: task.unmet + change }, what);
  return task.status === "todo" || task.status === "ready"
    ? freeTask(tx, await getTeam(tx, task.team), changed)
    : changed;
}

/** Refuses prerequisites that themselves come after `task`. */
export async function refuseCycle(reader: Reader, task: Task, prerequisites: string[]): Promise<void> {
  const way = await wayTo(reader, task.team, prerequisites, task.id);
  if (way) throw new Problem("refused", `that would make a cycle: ${showCycle([task.id, ...way])}.`);
}

/** The shortest chain of prerequisites that leads from one of `starts` to `goal`, if there is one. */
async function wayTo(reader: Reader, team: string, starts: string[], goal: string): Promise<string[] | null> {
  const links = Map.groupBy(await linksBehind(reader, team, goal), ({ task }) => task);
  const cameFrom = new Map<string, string | null>(starts.map((id) => [id, null]));
  for (const task of cameFrom.keys()) {
    for (const { after } of links.get(task) ?? []) if (!cameFrom.has(after)) cameFrom.set(after, task);
  }
  if (!cameFrom.has(goal)) return null;
  const way: string[] = [];
  for (let id: string | null | undefined = goal; id; id = cameFrom.get(id)) way.push(id);
  return way.reverse();
}

/** The links by which any task comes after this one, however far. The database walks them, in one round trip. */
function linksBehind({ db }: Reader, team: string, id: string): Promise<{ task: string; after: string }[]> {
  const links = db.selectFrom("links").where("links.team", "=", team);
  return db
    .withRecursive("behind(id)", (query) =>
      links
        .select("task as id")
        .where("after", "=", id)
        .union(
          query
            .selectFrom("behind")
            .innerJoin("links", "links.after", "behind.id")
            .where("links.team", "=", team)
            .select("links.task as id"),
        ),
    )
    .selectFrom("links")
    .select(["task", "after"])
    .where("team", "=", team)
    .where((row) => row.or([row("after", "=", id), row("after", "in", row.selectFrom("behind").select("id"))]))
    .execute();
}
