import * as z from "zod";
import { getTask } from "../../board/records.ts";
import { queueDrop, tasksToDrop } from "../../board/tasks/dropping.ts";
import type { Repository } from "../../git/repository.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { clip } from "../../model/text.ts";
import { eventsOf } from "../../views/events.ts";
import { teamAction } from "../action.ts";
import { baseWork, withResult } from "../work.ts";
import { upkeepWords } from "./commit-message.ts";
import { id } from "./tasks.ts";

export const taskDrop = teamAction({
  summary: "Take a landed task out of the result",
  route: "POST /teams/:team/tasks/:id/drop",
  who: ["person"],
  input: { id, withDependants: z.boolean().optional().describe("Drop the tasks that come after it too") },
  output: z.object({
    team: z.string(),
    /** The task that reverts the work, once a runner lands it. */
    task: z.string(),
    /** The landed tasks that it takes out. They become `cancelled` when it has landed. */
    drops: z.array(z.string()),
  }),
  async handle(outer, { id, withDependants = false }) {
    const context = await withResult(outer);
    const { store, team, result } = context;
    const { task, going, landings } = await store.read(async (reader) => {
      const task = await getTask(reader, team.name, id);
      const going = await tasksToDrop(reader, task, withDependants);
      return { task, going, landings: await eventsOf(reader, team.name, ["task.landed"]) };
    });
    const order = new Map(landings.map(({ task }, place) => [task, place]));
    const newestFirst = going.toSorted((a, b) => (order.get(b.id) ?? b.seq) - (order.get(a.id) ?? a.seq));
    const commits = newestFirst.flatMap(({ commit }) => commit ?? []);
    const tip = team.tip ?? "";
    await result.fetch([tip, ...commits]);
    const { commit, conflicts } = await revert(result.repository, tip, commits);

    // Each dropped task keeps its commit on a ref, so that a retry can go on from it.
    const tasks = going.map(({ id, commit }) => ({
      id,
      work: commit === null ? null : { commit, ref: result.workRef("task", id, 0) },
    }));
    const work = baseWork(result, commit);
    for (const kept of [work, ...tasks.flatMap(({ work }) => work ?? [])]) await result.keep(kept.ref, kept.commit);
    const drops = going.map(({ id }) => id);
    const title = clip(`Revert "${task.title}"`, limits.titleLength);
    const { refusal, ...words } = await upkeepWords(
      context,
      title,
      `Takes out the work of: ${clip(drops.join(", "), 1_000)}.`,
    );
    const queued = await context.write(async (tx, team) => {
      const current = await getTask(tx, team.name, id);
      if ((await tasksToDrop(tx, current, withDependants)).length !== going.length)
        throw new Problem("refused", `a task that comes after "${id}" has landed meanwhile. Try again.`);
      return queueDrop(tx, team, current, {
        drop: { kind: "drop", work: commit, tasks, refusal },
        work,
        conflicts,
        words,
      });
    });
    return { team: team.name, task: queued.id, drops };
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
