import { attemptsOf, getTask } from "../../board/records.ts";
import { replaceableAmong } from "../../board/tasks/revising.ts";
import { tasksOfPlan } from "../../board/tasks/revision-requests.ts";
import { prerequisiteIds } from "../../board/tasks/tasks.ts";
import type { Task } from "../../model/task.ts";
import { clip } from "../../model/text.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Reader } from "../../store/store.ts";
import { tag } from "../../views/mail.ts";
import { type Brief, planBrief } from "./brief.ts";
import { planContext } from "./plan-context.ts";

/** Characters of a task's body, summary or evidence. `task_show` has the rest. */
const PART_LENGTH = 4_000;

/** Shows a planner how its plan stands. The planner's conversation may have been lost, so the brief stands alone. */
export const revisionBrief: Brief = async (reader, settings, revision, preparation) => {
  const card = await getTask(reader, revision.team, revision.plan ?? "");
  const tasks = (await tasksOfPlan(reader, card.team, card.id)).filter(({ status }) => status !== "cancelled");
  const replaceable = await replaceableAmong(reader, card.team, tasks);
  const shown: string[] = [];
  for (const task of replaceable) shown.push(await inFull(reader, task));
  return prompt("briefs#revise", {
    task: await planBrief(reader, settings, revision, preparation),
    goal: quote(card.kind === "goal" ? card.body : `${card.title}\n\n${card.body}`),
    shared: await planContext(reader, revision),
    staying: tasks
      .filter((task) => !replaceable.includes(task))
      .map(({ id, title, status, summary }) =>
        tag("planned", { id, title, status }, quote(clip(summary ?? "", PART_LENGTH))),
      )
      .join("\n"),
    replaceable: shown.join("\n"),
  });
};

async function inFull(reader: Reader, task: Task): Promise<string> {
  const { id, title, status, profile, run, check, body, reason } = task;
  const after = (await prerequisiteIds(reader, task.team, id)).join(", ");
  const evidence = (await attemptsOf(reader, task)).at(-1)?.evidence?.slice(-PART_LENGTH).toWellFormed();
  const trouble = [reason, evidence].filter(Boolean).join("\n");
  const parts = [quote(clip(body, PART_LENGTH)), trouble && tag("what-happened", {}, quote(trouble))];
  const fields = { id, title, status, after, profile, run, check, touches: task.touches.join(", ") };
  return tag("planned", fields, parts.filter(Boolean).join("\n"));
}
