import { attemptsOf, findTask, getTeam } from "../../board/records.ts";
import { GOAL } from "../../board/tasks/new-tasks.ts";
import { limits } from "../../model/limits.ts";
import { RUNTIME } from "../../model/names.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { clip } from "../../model/text.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Reader } from "../../store/store.ts";

/** Characters of one line in the list of a plan's tasks. */
const LINE_LENGTH = 400;
const CRITERION_LENGTH = 1_000;

/**
 * What the planner knew, for whoever works on or reviews a task: the criteria, the notes, the rationale and the other
 * tasks. It names no status and does not single out `task`, so every task of a plan gets the same bytes, and a provider
 * can cache them.
 */
export async function planContext(reader: Reader, task: Task): Promise<string> {
  // A verifier is to judge the result by itself, without the views of those who planned it.
  if (task.kind === "verify") return "";
  const team = await getTeam(reader, task.team);
  // A task that was added later, such as a fix, gets the notes of the goal. A sharpened card has its own.
  const card = (await findTask(reader, team.name, task.plan ?? (task.notes ? task.id : GOAL))) ?? task;
  const planning = (await attemptsOf(reader, card)).findLast(
    ({ job, outcome }) => job === "plan" && outcome === "done",
  );
  const siblings = await siblingsOf(reader, team, task);
  const lines = siblings.map(({ id, title, touches }) =>
    clip(`- ${id}: ${title}${touches.length > 0 ? ` (${touches.join(", ")})` : ""}`, LINE_LENGTH),
  );
  const { criteria } = card.acceptance ?? team.acceptance;
  const wanted = criteria.flatMap(({ text, waiver }) => (waiver ? [] : `- ${clip(text, CRITERION_LENGTH)}`));
  return prompt("briefs#shared", {
    criteria: quote(wanted.join("\n")),
    notes: quote([team.notes, card.notes].filter(Boolean).join("\n\n")),
    rationale: quote(planning?.summary ?? ""),
    tasks: lines.length > 1 && quote(lines.join("\n")),
  });
}

/** The tasks of the same plan or, without a planner, of the whole team, unless that is a board or too large to list. */
async function siblingsOf(
  { db }: Reader,
  team: Team,
  { plan }: Task,
): Promise<Pick<Task, "id" | "title" | "touches">[]> {
  if (plan === null && (team.mode === "standing" || team.taskCount > limits.plannerTasks)) return [];
  const tasks = db.selectFrom("tasks").where("team", "=", team.name).where("kind", "=", "task");
  const planned =
    plan === null
      ? tasks.where("follows", "is", null).where("createdBy", "!=", RUNTIME)
      : tasks.where("plan", "=", plan);
  return planned.where("status", "!=", "cancelled").select(["id", "title", "touches"]).orderBy("seq").execute();
}
