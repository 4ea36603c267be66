import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Task, Upkeep, Work } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { clip } from "../../model/text.ts";
import { hasEnded, inWords } from "../../model/transitions.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { getTask, rowsOf, updateTask } from "../records.ts";
import { cancelTask } from "./edits.ts";
import { unlinkTasks } from "./links.ts";
import { withdrawDependants } from "./setbacks.ts";
import { changeUnmetAfter, moveTask, releaseTask } from "./tasks.ts";
import { addUpkeep, submitUpkeep, type UpkeepWords } from "./upkeep.ts";

// Taking a landed task out of the result. A task of its own reverts the work, and the dropped tasks stay done until it lands.

type Drop = Upkeep & { kind: "drop" };

/**
 * The tasks that go when `task` is dropped, oldest first. `own` is the task with its parts. `dependants` come after those
 * or follow them up, however far, and have neither failed nor been cancelled.
 */
async function affectedBy(reader: Reader, task: Task): Promise<{ own: Task[]; dependants: Task[] }> {
  const tasks = await rowsOf(reader, "tasks", task.team).orderBy("seq").execute();
  const links = await rowsOf(reader, "links", task.team).execute();
  const parts = Map.groupBy(tasks, ({ partOf }) => partOf);
  const followUps = Map.groupBy(tasks, ({ follows }) => follows);
  const later = Map.groupBy(links, ({ after }) => after);
  const byId = new Map(tasks.map((one) => [one.id, one]));

  const own = new Set([task.id]);
  for (const id of own) for (const part of parts.get(id) ?? []) own.add(part.id);
  // The card that the task is a part of stays, with its other parts.
  const cards = new Set<string>();
  for (let id = task.partOf; id; id = byId.get(id)?.partOf ?? null) cards.add(id);
  const reached = new Set(own);
  for (const id of reached) {
    const { follows, seq } = byId.get(id) ?? task;
    for (const link of later.get(id) ?? []) reached.add(link.task);
    for (const next of followUps.get(follows ?? id) ?? []) if (next.seq > seq) reached.add(next.id);
    for (const part of cards.has(id) ? [] : (parts.get(id) ?? [])) reached.add(part.id);
  }
  const goes = ({ id, kind, status }: Task): boolean =>
    reached.has(id) && !cards.has(id) && kind === "task" && (status === "done" || !hasEnded(status));
  const going = tasks.filter(goes);
  return { own: going.filter(({ id }) => own.has(id)), dependants: going.filter(({ id }) => !own.has(id)) };
}

/** The done tasks that a drop of `task` takes out, oldest first. Refuses a drop that is impossible, or needs `withDependants`. */
export async function tasksToDrop(reader: Reader, task: Task, withDependants: boolean): Promise<Task[]> {
  const refuse = (cause: string): Problem => new Problem("refused", `task "${task.id}" ${cause}`);
  if (task.dropped) throw refuse("has been dropped already.");
  if (task.status !== "done")
    throw refuse(`${inWords(task.status)}, so none of it is in the result. To stop a task, use \`task cancel\`.`);
  if (task.upkeep?.kind === "drop") throw refuse("dropped another task. To bring that one back, retry it.");
  if (task.upkeep || task.merges) throw refuse("brought in other people's commits. Revert those on their branch.");
  const { own, dependants } = await affectedBy(reader, task);
  if (!own.some(({ commit }) => commit)) throw refuse("landed no change, so there is nothing to take out.");
  if (dependants.length > 0 && !withDependants) {
    const names = clip(dependants.map(({ id, status }) => `${id} (${status})`).join(", "), 1_000);
    throw refuse(`has tasks that come after it: ${names}. To drop them too, add --with-dependants.`);
  }
  const done = [...own, ...dependants].filter(({ status }) => status === "done");
  const upkeep = reader.db.selectFrom("tasks").select(["id", "status", "upkeep"]).where("team", "=", task.team);
  for (const { id, status, upkeep: other } of await upkeep.where("upkeep", "is not", null).execute()) {
    if (other?.kind === "drop" && !hasEnded(status) && other.tasks.some((one) => done.some(({ id }) => id === one.id)))
      throw refuse(`cannot be dropped while task "${id}" is taking out the same work. See \`teamwright why ${id}\`.`);
  }
  return done;
}

/** Adds the task that reverts `drop.tasks`. If the revert has `conflicts`, it starts with an agent. */
export async function queueDrop(
  tx: Tx,
  team: Team,
  task: Task,
  { drop, work, conflicts, words }: { drop: Drop; work: Work; conflicts: string[]; words: UpkeepWords },
): Promise<Task> {
  await cancelUnfinished(tx, team, task);
  const names = clip(drop.tasks.map(({ id }) => id).join(", "), 1_000);
  const values = { tasks: names, title: quote(task.title), conflicts: quote(conflicts.slice(0, 50).join(", ")) };
  const spec = { title: words.title, body: prompt("upkeep#drop", values) };
  const name = `drop-${task.id.slice(0, limits.idLength - 12)}`;
  const added = await addUpkeep(tx, team, name, { ...spec, expects: "either" }, { upkeep: drop, merges: null, work });
  return conflicts.length > 0 ? added : submitUpkeep(tx, team, added, words);
}

async function cancelUnfinished(tx: Tx, team: Team, task: Task): Promise<void> {
  for (const { id } of (await affectedBy(tx, task)).dependants.toReversed()) {
    const dependant = await getTask(tx, team.name, id);
    if (hasEnded(dependant.status)) continue;
    const cancelled = await cancelTask(tx, team, dependant, `it comes after "${task.id}", which was dropped`);
    await updateTask(tx, cancelled, { dropped: true });
  }
}

export async function hasDroppedTask({ db }: Reader, team: string): Promise<boolean> {
  const cancelled = db.selectFrom("tasks").select("seq").where("team", "=", team).where("status", "=", "cancelled");
  return (await cancelled.where("dropped", "=", true).limit(1).executeTakeFirst()) !== undefined;
}

/** The revert has landed, so the tasks are cancelled. Each keeps its work, from which a retry goes on. */
export async function completeDrop(tx: Tx, team: Team, { tasks }: Drop): Promise<void> {
  for (const { id, work } of tasks) {
    const task = await getTask(tx, team.name, id);
    if (task.status !== "done") continue;
    if (task.partOf !== null && !tasks.some((other) => other.id === task.partOf))
      await unlinkTasks(tx, await getTask(tx, team.name, task.partOf), task);
    const patch = { dropped: true, commit: null, work: work ?? task.work };
    await moveTask(tx, await getTask(tx, team.name, id), "cancelled", "it was dropped from the result", patch);
    const dependants = await changeUnmetAfter(tx, task, 1);
    // A task may have been linked to it while the revert was being checked.
    for (const dependant of dependants) if (dependant.status === "ready") await releaseTask(tx, dependant);
    await withdrawDependants(tx, team, task, "was dropped");
  }
}
