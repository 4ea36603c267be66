import { attemptsOf, findTask, getTask, getTeam } from "../../board/records.ts";
import { GOAL } from "../../board/tasks/new-tasks.ts";
import { replaceableAmong } from "../../board/tasks/revising.ts";
import { tasksOfPlan } from "../../board/tasks/revision-requests.ts";
import { prerequisiteIds } from "../../board/tasks/tasks.ts";
import { limits } from "../../model/limits.ts";
import { RUNTIME } from "../../model/names.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { clip } from "../../model/text.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Reader } from "../../store/store.ts";
import { tag } from "../../views/mail.ts";
import { type Brief, cardOf, showCriteria } from "./brief.ts";

// What a planner is told, and what the others are told of its plan.

/** Of a check that passed, a planner needs only the totals at the end. */
const PASSED_LINES = 12;
/** Characters of a task's body, summary or evidence. `task_show` has the rest. */
const PART_LENGTH = 4_000;
/** Characters of one line in the list of a plan's tasks. */
const LINE_LENGTH = 400;
const CRITERION_LENGTH = 1_000;

export const planBrief: Brief = async (reader, settings, task) => {
  const profiles = Object.values(settings.profiles).filter(
    ({ name }) => !["lead", "planner", "verifier"].includes(name),
  );
  const { workspace, profile, check, touches } = task;
  const terms = { workspace: workspace !== "repository" && workspace, profile, check, touches: touches.join(", ") };
  const { acceptance, baseCheck, branch } = await getTeam(reader, task.team);
  const output = baseCheck?.output.trimEnd() ?? "";
  return prompt("briefs#plan", {
    baseCheck: quote(baseCheck?.command ?? ""),
    baseOutcome: baseCheck?.passed ? "passed" : "failed",
    baseOutput: quote(baseCheck?.passed ? output.split("\n").slice(-PASSED_LINES).join("\n") : output),
    setup: branch !== null && quote(settings.setup ?? ""),
    criteria: task.kind === "goal" && showCriteria(acceptance.criteria),
    task: await cardOf(reader, task),
    card: task.kind === "task",
    terms: Object.entries(terms)
      .flatMap(([name, value]) => (value ? `- ${name}: ${quote(value)}` : []))
      .join("\n"),
    workers: settings.workers,
    profiles: profiles.map(({ name, description }) => `- ${name}: ${quote(description)}`).join("\n"),
  });
};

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

/**
 * What the planner knew, for whoever works on or reviews a task: the criteria, the notes, the rationale and the other
 * tasks. It names no status and does not single out `task`, so every task of a plan gets the same bytes, and a provider
 * can cache them.
 */
export async function planContext(reader: Reader, task: Task): Promise<string> {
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
