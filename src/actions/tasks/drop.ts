import * as z from "zod";
import { getTask } from "../../board/records.ts";
import { queueDrop, tasksToDrop } from "../../board/tasks/dropping.ts";
import type { Repository } from "../../git/repository.ts";
import { Problem } from "../../model/errors.ts";
import type { Task } from "../../model/task.ts";
import type { Reader } from "../../store/store.ts";
import { eventsOf } from "../../views/events.ts";
import { teamAction } from "../action.ts";
import { baseWork, resultOf } from "../work.ts";
import { id } from "./tasks.ts";

export const Dropping = z.object({
  team: z.string(),
  /** The task that reverts the work, once a runner lands it. */
  task: z.string(),
  /** The landed tasks that it takes out. They become `cancelled` when it has landed. */
  drops: z.array(z.string()),
});
export type Dropping = z.infer<typeof Dropping>;

export const taskDrop = teamAction({
  summary: "Take a landed task out of the result",
  route: "POST /teams/:team/tasks/:id/drop",
  who: ["person"],
  input: { id, withDependants: z.boolean().optional().describe("Drop the tasks that come after it too") },
  output: Dropping,
  async handle(context, { id, withDependants = false }): Promise<Dropping> {
    const { store, team } = context;
    const result = await resultOf(context, team);
    const chosen = async (reader: Reader): Promise<Task[]> =>
      tasksToDrop(reader, await getTask(reader, team.name, id), withDependants);
    const { going, landings } = await store.read(async (reader) => ({
      going: await chosen(reader),
      landings: await eventsOf(reader, team.name, ["task.landed"]),
    }));
    const order = new Map(landings.map(({ task }, place) => [task, place]));
    const newestFirst = going.toSorted((a, b) => (order.get(b.id) ?? b.seq) - (order.get(a.id) ?? a.seq));
    const commits = newestFirst.flatMap(({ commit }) => commit ?? []);
    const tip = team.tip ?? "";
    await result.fetch([tip, ...commits]);
    const { commit, conflicts } = await revert(result.repository, tip, commits);

    const work = baseWork(result, commit);
    const tasks = going.map(({ id, commit }) => ({
      id,
      work: commit === null ? null : { commit, ref: result.workRef("task", id, 0) },
    }));
    for (const kept of [work, ...tasks.flatMap(({ work }) => work ?? [])]) await result.keep(kept.ref, kept.commit);
    const task = await context.write(async (tx, team) => {
      if ((await chosen(tx)).length !== going.length)
        throw new Problem("refused", `a task that comes after "${id}" has landed meanwhile. Try again.`);
      const drop = { kind: "drop" as const, work: commit, tasks };
      return queueDrop(tx, team, await getTask(tx, team.name, id), { drop, work, conflicts });
    });
    return { team: team.name, task: task.id, drops: going.map(({ id }) => id) };
  },
});

/** One commit on `tip` that undoes `commits`, in their order. The files of its `conflicts` hold markers. */
async function revert(
  repository: Repository,
  tip: string,
  commits: string[],
): Promise<{ commit: string; conflicts: string[] }> {
  let head = tip;
  const conflicts = new Set<string>();
  for (const commit of commits) {
    const inverse = await repository.commit(await repository.treeOf(`${commit}^`), [commit], "Revert\n");
    const merged = await repository.apply(head, inverse);
    for (const file of merged.conflicts) conflicts.add(file);
    head = await repository.commit(merged.tree, [tip], "Revert\n");
  }
  return { commit: head, conflicts: [...conflicts] };
}
