import { attemptsOf } from "../board/records.ts";
import { commentsOf, prerequisiteIds, prerequisitesOf } from "../board/tasks/tasks.ts";
import { spendingOf } from "../board/teams/spending.ts";
import { type Usage, usageOf } from "../model/budget.ts";
import type { Attempt, Comment, Task } from "../model/state.ts";
import type { TaskStatus } from "../model/transitions.ts";
import type { Reader } from "../store/store.ts";

const listed = [
  "id",
  "title",
  "status",
  "owner",
  "attempts",
  "summary",
  "reason",
  "work",
  "commit",
  "profile",
  "assignee",
  "priority",
  "partOf",
  "activeForm",
  "notBefore",
  "archived",
  "pane",
] as const;
type Listed = Pick<Task, (typeof listed)[number]>;

/** A task as lists show it. */
export interface TaskView extends Omit<Listed, "status" | "work"> {
  status: TaskStatus | "scheduled";
  after: string[];
  /** The ref of its latest work that has not landed. */
  branch: string | null;
}

export function shownStatus(
  { status, notBefore }: Pick<Task, "status" | "notBefore">,
  now: number,
): TaskView["status"] {
  return status === "todo" && (notBefore ?? 0) > now ? "scheduled" : status;
}

function viewOf(task: Listed, after: string[], now: number): TaskView {
  const { id, title, owner, attempts, summary, reason, commit, profile, assignee } = task;
  const { priority, partOf, activeForm, notBefore, archived, pane } = task;

  return {
    id,
    title,
    status: shownStatus(task, now),
    // The board remembers who held it last, but a task that is in line again is anyone's.
    owner: task.status === "ready" || task.status === "todo" ? null : owner,
    after,
    attempts,
    summary,
    reason,
    branch: task.work?.ref ?? null,
    commit,
    profile,
    assignee,
    priority,
    partOf,
    activeForm,
    notBefore,
    archived,
    pane,
  };
}

/** All of a team's tasks, oldest first. One that is held up by a failure has that as its reason. */
export async function taskViews({ db, now }: Reader, team: string): Promise<TaskView[]> {
  const tasks = await db
    .selectFrom("tasks")
    .select(listed)
    .where("team", "=", team)
    .where("kind", "=", "task")
    .orderBy("seq")
    .execute();
  const views = new Map(tasks.map((task) => [task.id, viewOf(task, [], now)]));
  const dependants = new Map<string, TaskView[]>();
  for (const { task, after } of await db
    .selectFrom("links")
    .select(["task", "after"])
    .where("team", "=", team)
    .orderBy("task")
    .orderBy("after")
    .execute()) {
    const view = views.get(task);
    if (!view) continue;
    view.after.push(after);
    dependants.get(after)?.push(view) ?? dependants.set(after, [view]);
  }
  const held = new Map(
    tasks.flatMap(({ id, status }) =>
      status === "failed" || status === "cancelled" ? [[id, causeOf(id, status)]] : [],
    ),
  );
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

function causeOf(id: string, status: "failed" | "cancelled"): string {
  return `its prerequisite "${id}" ${status === "failed" ? "failed" : "was cancelled"}`;
}

/** One task with what is needed to do it. */
export type TaskCard = TaskView &
  Pick<
    Task,
    | "team"
    | "body"
    | "run"
    | "check"
    | "expects"
    | "touches"
    | "workspace"
    | "review"
    | "output"
    | "metadata"
    | "follows"
    | "createdBy"
  >;

export async function taskCard(reader: Reader, task: Task): Promise<TaskCard> {
  const after = await prerequisiteIds(reader, task.team, task.id);
  const { team, body, run, check, expects, touches, workspace, review, output, metadata, follows, createdBy } = task;
  return {
    ...viewOf(task, after, reader.now),
    team,
    body,
    run,
    check,
    expects,
    touches,
    workspace,
    review,
    output,
    metadata,
    follows,
    createdBy,
  };
}

export interface TaskDetail extends TaskCard {
  prerequisites: Pick<Task, "id" | "title" | "status" | "summary" | "metadata" | "output">[];
  comments: Pick<Comment, "author" | "text" | "createdAt">[];
  history: Pick<Attempt, "job" | "member" | "outcome" | "summary" | "reason" | "evidence" | "startedAt" | "endedAt">[];
  usage: Usage;
}

export async function taskDetail(reader: Reader, task: Task): Promise<TaskDetail> {
  const [prerequisites, comments, attempts] = [
    await prerequisitesOf(reader, task),
    await commentsOf(reader, task),
    await attemptsOf(reader, task),
  ];
  const [cause] = prerequisites.flatMap(({ id, status }) =>
    status === "failed" || status === "cancelled" ? [causeOf(id, status)] : [],
  );
  return {
    ...(await taskCard(reader, task)),
    reason: task.reason ?? cause ?? null,
    prerequisites: prerequisites.map(({ id, title, status, summary, metadata, output }) => ({
      id,
      title,
      status,
      summary,
      metadata,
      output,
    })),
    comments: comments.map(({ author, text, createdAt }) => ({ author, text, createdAt })),
    history: attempts.map(({ job, member, outcome, summary, reason, evidence, startedAt, endedAt }) => ({
      job,
      member,
      outcome,
      summary,
      reason,
      evidence,
      startedAt,
      endedAt,
    })),
    usage: usageOf(await spendingOf(reader, task.team, `task:${task.id}`)),
  };
}
