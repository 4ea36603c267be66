import type { Attempt } from "../model/attempt.ts";
import { type Guesser, isOnlyChecked, mayGuess } from "../model/gates.ts";
import { PERSON } from "../model/rights.ts";
import type { BoardSnapshot } from "../model/snapshot.ts";
import type { Task } from "../model/task.ts";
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
  const queue = active.some(({ status }) => status === "landing") ? await submissionsOf(reader, name) : [];
  const landing = queue.filter((one) => !isOnlyChecked(one)).map(({ task }) => task);
  const settings = await settingsOf(reader, team);
  const dependants = await dependantsOf(reader, name, depth === 0 ? [] : landing);
  const upcoming = [...dependants.values()]
    .filter((task) => isUpcoming(task, reader.now))
    .sort(inLine)
    .map((task) => {
      const { id, priority, rank, after } = task;
      return { id, priority, rank, after, guesses: mayGuess(team, settings, task) };
    });
  const guessing = upcoming.filter(({ guesses }) => guesses).map(({ id }) => id);
  const tasks = depth === "all" ? await unfinished(reader, name) : await firstInLine(reader, name, depth, guessing);
  const queued = db.selectFrom("messages").where("team", "=", name).where("status", "=", "queued");
  return {
    readAt: reader.now,
    team,
    settings,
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
    waitingRaces: await waitingRaces(reader, name),
    submissions: queue.map(({ task, startedAt, submittedAt }) => ({
      task,
      startedAt,
      submittedAt,
      after: dependants.get(task)?.after ?? [],
    })),
    upcoming,
    openTask: openTask ?? null,
    goal: (await ofTeam.select("status").where("id", "=", GOAL).executeTakeFirst())?.status ?? null,
    revisions: await ofTeam
      .select(["id", "plan"])
      .where("status", "in", ["triage", "blocked"])
      .where("kind", "=", "goal")
      .execute(),
    due: await nextDue(reader, name),
  };
}

/** The first tasks that may start. `guessing` names those that may although their prerequisites are still landing. */
async function firstInLine({ db }: Reader, team: string, depth: number, guessing: string[]): Promise<Task[]> {
  const ofTeam = db.selectFrom("tasks").selectAll().where("team", "=", team);
  let tasks: Task[] = [];
  for (const status of STARTABLE) {
    if (tasks.length === depth) break;
    const line = ofTeam.where("status", "=", status);
    const forAgents = status === "review" ? line.where("reviewer", "is distinct from", PERSON) : line;
    const ordered = forAgents.orderBy("priority", "desc").orderBy("rank", "desc").orderBy("seq");
    tasks = tasks.concat(await ordered.limit(depth - tasks.length).execute());
  }
  for (const ids of batches(guessing.slice(0, depth))) tasks.push(...(await ofTeam.where("id", "in", ids).execute()));
  return tasks.sort(inLine).slice(0, depth);
}

async function unfinished(reader: Reader, team: string): Promise<Task[]> {
  const statuses = taskStatuses.filter((status) => status !== "done");
  return (await tasksIn(reader, team, statuses)).sort(inLine);
}

type Place = Pick<Task, "status" | "priority" | "rank" | "seq">;

/** The order in which tasks start. Of two that are otherwise equal, the one that needs no guess goes first. */
function inLine(a: Place, b: Place): number {
  const stage = ({ status }: Place): number => STARTABLE.indexOf(status === "todo" ? "ready" : status);
  const guesses = ({ status }: Place): number => Number(status === "todo");
  return stage(a) - stage(b) || b.priority - a.priority || b.rank - a.rank || guesses(a) - guesses(b) || a.seq - b.seq;
}

type Submitted = Pick<Attempt, "task" | "startedAt" | "submittedAt" | "reviewer" | "passed">;

/** The landing queue, oldest first. */
function submissionsOf({ db }: Reader, team: string): Promise<Submitted[]> {
  return db
    .selectFrom("attempts")
    .innerJoin("tasks", (join) =>
      join.onRef("tasks.team", "=", "attempts.team").onRef("tasks.id", "=", "attempts.task"),
    )
    .select(["attempts.task", "startedAt", "submittedAt", "attempts.reviewer", "passed"])
    .where("attempts.team", "=", team)
    .where("attempts.status", "=", "submitted")
    .where("tasks.status", "=", "landing")
    .orderBy("submittedAt")
    .orderBy("attempts.id")
    .execute();
}

type Dependant = Place & Guesser & Pick<Task, "id" | "notBefore" | "unmet"> & { after: string[] };

/** By id, the tasks that come after any of `landing`, each with those of them that it comes after. */
async function dependantsOf({ db }: Reader, team: string, landing: string[]): Promise<Map<string, Dependant>> {
  const dependants = new Map<string, Dependant>();
  for (const ids of batches(landing)) {
    const links = await db
      .selectFrom("links")
      .innerJoin("tasks", (join) => join.onRef("tasks.team", "=", "links.team").onRef("tasks.id", "=", "links.task"))
      .select(["after", "id", "seq", "status", "notBefore", "unmet", "priority", "rank"])
      .select(["run", "race", "split", "workspace", "guessFailed"])
      .where("links.team", "=", team)
      .where("after", "in", ids)
      .execute();
    for (const { after, ...task } of links) {
      if (!dependants.has(task.id)) dependants.set(task.id, { ...task, after: [] });
      dependants.get(task.id)?.after.push(after);
    }
  }
  return dependants;
}

function isUpcoming({ status, notBefore, unmet, after }: Dependant, now: number): boolean {
  return status === "todo" && (notBefore ?? 0) <= now && unmet === after.length;
}

type Active = BoardSnapshot["active"][number] & Pick<Task, "entrants">;

/** The tasks that are running or landing. A race counts while any rival works, even with one submission in review. */
export async function activeTasks({ db }: Reader, team: string, running: Attempt[]): Promise<Active[]> {
  const tasks = db
    .selectFrom("tasks")
    .select(["id", "status", "touches", "setbacks", "override", "upkeep", "entrants"])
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

async function waitingRaces(reader: Reader, team: string): Promise<Task[]> {
  const passed = (await attemptsIn(reader, team, "standby")).filter(({ passed }) => passed);
  const races: Task[] = [];
  for (const id of new Set(passed.map(({ task }) => task))) races.push(await getTask(reader, team, id));
  return races.filter(({ status }) => status === "running" || status === "ready");
}
