import * as z from "zod";
import { attemptsOf } from "../board/records.ts";
import { commentsOf, prerequisiteIds, prerequisitesOf } from "../board/tasks/tasks.ts";
import { spendingOf } from "../board/teams/spending.ts";
import { type Attempt, attemptStatuses, isByHand, outcomes } from "../model/attempt.ts";
import { usageOf } from "../model/budget.ts";
import { expectations } from "../model/keywords.ts";
import { AgentOverride, narrowTo, Pane, pickFields, Usage } from "../model/schemas.ts";
import { jobs, type Task } from "../model/task.ts";
import { taskStatuses } from "../model/transitions.ts";
import type { Reader } from "../store/store.ts";

const stored = {
  id: z.string(),
  title: z.string(),
  status: z.enum(taskStatuses),
  owner: z.string().nullable(),
  attempts: z.number(),
  summary: z.string().nullable(),
  reason: z.string().nullable(),
  commit: z.string().nullable(),
  profile: z.string().nullable(),
  assignee: z.string().nullable(),
  priority: z.number(),
  partOf: z.string().nullable(),
  activeForm: z.string().nullable(),
  notBefore: z.number().nullable(),
  archived: z.boolean(),
  pane: Pane.nullable(),
  race: z.array(z.string()).nullable(),
};

/** The columns that a list of tasks reads. A task's body may be long, and there may be thousands of tasks. */
const listed = [...(Object.keys(stored) as (keyof typeof stored)[]), "work" as const];

/** A task as lists show it. */
export const TaskView = z.object({
  ...stored,
  status: z.enum(["scheduled", ...taskStatuses]),
  after: z.array(z.string()),
  /** The ref of its latest work that has not landed. */
  branch: z.string().nullable(),
});
export type TaskView = z.infer<typeof TaskView>;

export function shownStatus(
  { status, notBefore }: Pick<Task, "status" | "notBefore">,
  now: number,
): TaskView["status"] {
  return status === "todo" && (notBefore ?? 0) > now ? "scheduled" : status;
}

/** Copies every field of `task`, so a caller that passes a whole record must narrow the result. */
function viewOf({ work, ...task }: Pick<Task, (typeof listed)[number]>, after: string[], now: number): TaskView {
  return Object.assign(task, {
    status: shownStatus(task, now),
    // The record keeps the last owner, but a task that waits to start has no owner.
    owner: task.status === "ready" || task.status === "todo" ? null : task.owner,
    after,
    branch: work?.ref ?? null,
  });
}

/** All of a team's tasks, oldest first. One that is held up by a failure has that as its reason. */
export async function taskViews({ db, now }: Reader, team: string): Promise<TaskView[]> {
  const rows = db.selectFrom("tasks").select(listed).where("team", "=", team).where("kind", "=", "task");
  const links = db.selectFrom("links").select(["task", "after"]).where("team", "=", team);
  const tasks = await rows.orderBy("seq").execute();
  const views = new Map(tasks.map((task) => [task.id, viewOf(task, [], now)]));
  const dependants = new Map<string, TaskView[]>();
  for (const { task, after } of await links.orderBy("task").orderBy("after").execute()) {
    const view = views.get(task);
    if (!view) continue;
    view.after.push(after);
    dependants.get(after)?.push(view) ?? dependants.set(after, [view]);
  }
  const held = new Map(tasks.filter(holdsUpOthers).map((task) => [task.id, causeOf(task)]));
  // A Map's iterator also visits the entries that are added on the way.
  for (const [id, cause] of held) {
    for (const view of dependants.get(id) ?? []) {
      if (held.has(view.id) || view.status === "done") continue;
      view.reason = cause;
      held.set(view.id, cause);
    }
  }
  return [...views.values()];
}

function holdsUpOthers({ status }: Pick<Task, "status">): boolean {
  return status === "failed" || status === "cancelled";
}

function causeOf({ id, status }: Pick<Task, "id" | "status">): string {
  return `its prerequisite "${id}" ${status === "failed" ? "failed" : "was cancelled"}`;
}

/** One task with what is needed to do it. */
export const TaskCard = TaskView.extend({
  team: z.string(),
  body: z.string(),
  run: z.string().nullable(),
  check: z.string().nullable(),
  expects: z.enum(expectations),
  touches: z.array(z.string()),
  workspace: z.string(),
  review: z.string().nullable(),
  output: z.string().nullable(),
  metadata: z.record(z.string(), z.unknown()).nullable(),
  follows: z.string().nullable(),
  createdBy: z.string(),
  override: AgentOverride.nullable(),
});
export type TaskCard = z.infer<typeof TaskCard>;

export async function taskCard(reader: Reader, task: Task): Promise<TaskCard> {
  const after = await prerequisiteIds(reader, task.team, task.id);
  return narrowTo(TaskCard, { ...task, ...viewOf(task, after, reader.now) });
}

const PrerequisiteView = z.object({
  ...pickFields(TaskCard, "id", "title", "status", "summary", "metadata", "output"),
  status: stored.status,
});
const CommentView = z.object({ author: z.string(), text: z.string(), createdAt: z.number() });
const AttemptView = z.object({
  id: z.number(),
  job: z.enum(jobs),
  member: z.string(),
  profile: z.string().nullable(),
  agent: z.string().nullable(),
  model: z.string().nullable(),
  passed: z.boolean(),
  status: z.enum(attemptStatuses),
  outcome: z.enum(outcomes).nullable(),
  summary: z.string().nullable(),
  reason: z.string().nullable(),
  evidence: z.string().nullable(),
  startedAt: z.number(),
  endedAt: z.number().nullable(),
  base: z.string().nullable(),
  /** Its place among the task's attempts at the work, from 1, as `diff --attempt` takes it. Null for a plan or a review. */
  number: z.number().nullable(),
  /** A person took the task over for it. */
  byHand: z.boolean(),
  /** The time until it was handed in or ended, or until now. */
  durationMs: z.number(),
  /** The ref of its work, unless that has landed. */
  branch: z.string().nullable(),
  /** Null if nothing was charged to it: a command, an outsider, or an attempt that version 0.1 ran. */
  usage: Usage.nullable(),
});

async function attemptView(
  reader: Reader,
  attempt: Attempt,
  number: number | null,
): Promise<z.infer<typeof AttemptView>> {
  const usage = usageOf(await spendingOf(reader, attempt.team, `attempt:${attempt.id}`));
  const charged = usage.turns > 0 || usage.tokens > 0;
  const landed = attempt.outcome === "done" && attempt.commit !== null;
  const branch = landed ? null : (attempt.work?.ref ?? null);
  const durationMs = (attempt.submittedAt ?? attempt.endedAt ?? reader.now) - attempt.startedAt;
  const byHand = isByHand(attempt);
  return narrowTo(AttemptView, { ...attempt, number, byHand, durationMs, branch, usage: charged ? usage : null });
}

export const TaskDetail = TaskCard.extend({
  prerequisites: z.array(PrerequisiteView),
  comments: z.array(CommentView),
  history: z.array(AttemptView),
  usage: Usage,
});
export type TaskDetail = z.infer<typeof TaskDetail>;

export async function taskDetail(reader: Reader, task: Task): Promise<TaskDetail> {
  const prerequisites = await prerequisitesOf(reader, task);
  const history: TaskDetail["history"] = [];
  let worked = 0;
  for (const attempt of await attemptsOf(reader, task))
    history.push(await attemptView(reader, attempt, attempt.job === "work" ? ++worked : null));
  const [cause] = prerequisites.filter(holdsUpOthers).map(causeOf);
  return {
    ...(await taskCard(reader, task)),
    reason: task.reason ?? cause ?? null,
    prerequisites: prerequisites.map((other) => narrowTo(PrerequisiteView, other)),
    comments: (await commentsOf(reader, task)).map((comment) => narrowTo(CommentView, comment)),
    history,
    usage: usageOf(await spendingOf(reader, task.team, `task:${task.id}`)),
  };
}
