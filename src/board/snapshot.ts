import { PERSON } from "../model/rights.ts";
import type { BoardSnapshot } from "../model/snapshot.ts";
import type { Attempt, Task } from "../model/state.ts";
import { type TaskStatus, taskStatuses } from "../model/transitions.ts";
import type { Reader } from "../store/store.ts";
import { openAsks } from "./asks/asks.ts";
import { attemptsIn, batches, getTask, getTeam, membersOf, settingsOf, tasksIn } from "./records.ts";
import { GOAL } from "./tasks/new-tasks.ts";
import { nextDue } from "./tasks/tasks.ts";
import { currentOutages } from "./teams/outages.ts";
import { runnersOf } from "./teams/runners.ts";

/** The statuses from which an attempt starts. Work that is furthest along goes first. */
const STARTABLE: TaskStatus[] = ["review", "triage", "ready"];
const OPEN: TaskStatus[] = [...STARTABLE, "running", "landing", "blocked", "interrupted"];

/**
 * Reads what the scheduler needs to know of a team. `depth` is how many of the tasks that are waiting to start it
 * includes, so the cost does not grow with the board. With "all" it includes every task that is not done.
 */
export async function readSnapshot(reader: Reader, name: string, depth: number | "all"): Promise<BoardSnapshot> {
  const { db } = reader;
  const team = await getTeam(reader, name);
  const ofTeam = db.selectFrom("tasks").where("team", "=", name);
  const openTask = await ofTeam
    .select(["id", "status", "assignee"])
    .where("status", "in", OPEN)
    .limit(1)
    .executeTakeFirst();
  const attempts = await attemptsIn(reader, name, "running");
  const active = await activeTasks(reader, name, attempts);
  const landing = active.filter(({ status }) => status === "landing").map(({ id }) => id);
  const tasks = depth === "all" ? await unfinished(reader, name) : await firstInLine(reader, name, depth);
  const queued = db.selectFrom("messages").where("team", "=", name).where("status", "=", "queued");
  return {
    readAt: reader.now,
    team,
    settings: await settingsOf(reader, team),
    members: await membersOf(reader, name),
    runners: await runnersOf(reader, name),
    asks: await openAsks(reader, name),
    attempts,
    mail: await queued
      .where("wakes", "!=", "never")
      .select(["to", "task", "kind", "wakes", "reader"])
      .distinct()
      .execute(),
    outages: await currentOutages(reader),
    tasks: depth === "all" || depth === 0 ? tasks : [...(await openRaces(reader, name, active)), ...tasks],
    truncated: tasks.length === depth,
    active,
    submissions: landing.length > 0 ? await submissionsOf(reader, name, new Set(landing)) : [],
    upcoming: depth === 0 ? [] : await upcomingAfter(reader, name, landing),
    openTask: openTask ?? null,
    goal: (await ofTeam.select("status").where("id", "=", GOAL).executeTakeFirst())?.status ?? null,
    revisions: await ofTeam
      .select(["id", "plan"])
      .where("status", "in", ["triage", "blocked"])
      .where("kind", "=", "goal")
      .where("plan", "is not", null)
      .execute(),
    due: await nextDue(reader, name),
  };
}

async function firstInLine({ db }: Reader, team: string, depth: number): Promise<Task[]> {
  let tasks: Task[] = [];
  for (const status of STARTABLE) {
    if (tasks.length === depth) break;
    const line = db.selectFrom("tasks").selectAll().where("team", "=", team).where("status", "=", status);
    const forAgents = status === "review" ? line.where("reviewer", "is distinct from", PERSON) : line;
    const ordered = forAgents.orderBy("priority", "desc").orderBy("rank", "desc").orderBy("seq");
    tasks = tasks.concat(await ordered.limit(depth - tasks.length).execute());
  }
  return tasks;
}

async function unfinished(reader: Reader, team: string): Promise<Task[]> {
  const tasks = await tasksIn(
    reader,
    team,
    taskStatuses.filter((status) => status !== "done"),
  );
  const stage = ({ status }: Task): number => STARTABLE.indexOf(status);
  return tasks.sort((a, b) => stage(a) - stage(b) || b.priority - a.priority || b.rank - a.rank || a.seq - b.seq);
}

async function submissionsOf(
  { db }: Reader,
  team: string,
  landing: Set<string>,
): Promise<BoardSnapshot["submissions"]> {
  const submitted = db.selectFrom("attempts").where("team", "=", team).where("status", "=", "submitted");
  const rows = await submitted
    .select(["task", "startedAt", "submittedAt"])
    .orderBy("submittedAt")
    .orderBy("id")
    .execute();
  return rows.filter(({ task }) => landing.has(task));
}

async function upcomingAfter({ db, now }: Reader, team: string, landing: string[]): Promise<BoardSnapshot["upcoming"]> {
  const dependants = new Map<string, BoardSnapshot["upcoming"][number] & Pick<Task, "unmet">>();
  for (const ids of batches(landing)) {
    const links = await db
      .selectFrom("links")
      .innerJoin("tasks", (join) => join.onRef("tasks.team", "=", "links.team").onRef("tasks.id", "=", "links.task"))
      .select(["after", "task", "status", "notBefore", "unmet", "priority", "rank"])
      .where("links.team", "=", team)
      .where("after", "in", ids)
      .execute();
    for (const { after, task, status, notBefore, ...rest } of links) {
      if (status !== "todo" || (notBefore ?? 0) > now) continue;
      if (!dependants.has(task)) dependants.set(task, { ...rest, after: [] });
      dependants.get(task)?.after.push(after);
    }
  }
  return [...dependants.values()].filter(({ unmet, after }) => unmet === after.length);
}

type Active = BoardSnapshot["active"][number] & Pick<Task, "entrants">;

/** The tasks that are running or landing. A race counts while any rival works, even with one submission in review. */
async function activeTasks({ db }: Reader, team: string, running: Attempt[]): Promise<Active[]> {
  const tasks = db
    .selectFrom("tasks")
    .select(["id", "status", "touches", "setbacks", "override", "entrants"])
    .where("team", "=", team);
  const active = await tasks.where("status", "in", ["running", "landing"]).execute();
  const listed = new Set(active.map(({ id }) => id));
  const inReview = running.flatMap(({ job, task }) => (job === "work" && !listed.has(task) ? task : []));
  return inReview.length > 0 ? [...active, ...(await tasks.where("id", "in", inReview).execute())] : active;
}

/** The running races that a profile has yet to join. They go before any task that has not begun. */
async function openRaces(reader: Reader, team: string, active: Active[]): Promise<Task[]> {
  const races: Task[] = [];
  for (const { id, status, entrants } of active)
    if (status === "running" && entrants) races.push(await getTask(reader, team, id));
  return races;
}
