import { limits } from "../../model/limits.ts";
import { RUNTIME } from "../../model/names.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { hasEnded } from "../../model/transitions.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { openAsk, openAsks } from "../asks/asks.ts";
import { post } from "../mail/post.ts";
import { freeTaskId, getTask, rowsOf, updateTask } from "../records.ts";
import { addTask } from "./new-tasks.ts";

// Sending a plan back to its planner. The planner works on a hidden card, and `revising.ts` applies what it submits.

export function isRevision(task: Task): task is Task & { plan: string } {
  return task.kind === "goal" && task.plan !== null;
}

/** The tasks of a card's plan or, with the kind `goal`, the cards of its revisions. */
export function tasksOfPlan(reader: Reader, team: string, plan: string, kind: Task["kind"] = "task"): Promise<Task[]> {
  return rowsOf(reader, "tasks", team).where("plan", "=", plan).where("kind", "=", kind).orderBy("seq").execute();
}

/**
 * Asks the planner to revise its plan, because `task` has failed for good or its worker says that the plan is wrong.
 * Returns false if no planner wrote the task, if a lead is there to decide, or if the revisions are used up.
 */
export async function requestRevision(tx: Tx, team: Team, task: Task, why: string): Promise<boolean> {
  if (task.kind !== "task" || task.plan === null || team.lead) return false;
  const failed = task.status === "failed";
  const text = prompt("notices#revise", { id: task.id, failed, blocked: !failed, why });
  const earlier = await tasksOfPlan(tx, team.name, task.plan, "goal");
  const last = earlier.at(-1);
  if (last && !hasEnded(last.status)) {
    await post(tx, team.name, { kind: "reminder", from: RUNTIME, task: last.id, text });
    return true;
  }
  if (earlier.length >= limits.revisions) return false;
  const card = await getTask(tx, team.name, task.plan);
  const planners = (last ?? card).conversation;
  // A plan's only task goes on in its planner's conversation, and then knows best where that can be loaded.
  const conversation = planners?.id === task.conversation?.id ? task.conversation : planners;
  const id = await freeTaskId(tx, team.name, "revision", { hidden: true });
  const origin = { createdBy: RUNTIME, kind: "goal", rough: true, plan: card.id, ceiling: card.ceiling } as const;
  await addTask(tx, team.name, { id, title: "Revise the plan", body: text }, { ...origin, conversation });
  return true;
}

/** The tasks whose workers have objected to the plan: they are blocked, and no person has been asked about them. */
export async function objectorsAmong(reader: Reader, team: string, tasks: Task[]): Promise<Task[]> {
  const asked = new Set((await openAsks(reader, team)).map(({ task }) => task));
  return tasks.filter(({ id, status }) => status === "blocked" && !asked.has(id));
}

/** A revision has ended with no plan. The old plan stands, and the workers' objections go to a person. */
export async function abandonRevision(tx: Tx, team: Team, revision: Task & { plan: string }): Promise<void> {
  await updateTask(tx, revision, { archived: true });
  const tasks = await tasksOfPlan(tx, team.name, revision.plan);
  for (const { id, owner, reason } of await objectorsAmong(tx, team.name, tasks))
    await openAsk(tx, team, { kind: "question", from: owner ?? RUNTIME, task: id, text: reason ?? "" });
}
