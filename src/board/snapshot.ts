import type { SelectQueryBuilder } from "kysely";
import type { Attempt } from "../model/attempt.ts";
import { type Guesser, isOnlyChecked, mayGuess } from "../model/gates.ts";
import { PERSON } from "../model/rights.ts";
import type { BoardSnapshot } from "../model/snapshot.ts";
import type { Task } from "../model/task.ts";
import { type TaskStatus, taskStatuses } from "../model/transitions.ts";
import type { Db, Reader } from "../store/store.ts";
import type { Tables } from "../store/tables.ts";
import { openAsks } from "./asks/asks.ts";
import { batches, getTeam, membersOf, rowsOf, settingsOf, tasksIn } from "./records.ts";
import { GOAL } from "./tasks/new-tasks.ts";
import { currentOutages } from "./teams/outages.ts";
import { runnersOf } from "./teams/runners.ts";

/** The statuses from which an attempt starts. Work that is furthest along goes first. */
const STARTABLE: TaskStatus[] = ["review", "triage", "ready"];
const OPEN: TaskStatus[] = [...STARTABLE, "running", "landing", "blocked", "interrupted"];
const UNFINISHED = taskStatuses.filter((status) => status !== "done");

/**
 * Reads what the scheduler needs to know of a team. `depth` is how many of the tasks that are waiting to start it
 * includes, so the cost does not grow with the board. With "all" it includes every task that is not done.
 */
export async function readSnapshot(reader: Reader, name: string, depth: number | "all"): Promise<BoardSnapshot> {
  // These need nothing of each other, so PostgreSQL gets them in one round trip.
  const [team, summary, members, runners, asks, mail, outages, begun, active, revisions, line] = await Promise.all([
    getTeam(reader, name),
    summaryOf(reader, name),
    membersOf(reader, name),
    runnersOf(reader, name),
    openAsks(reader, name),
    mailWorthATurn(reader, name),
    currentOutages(reader),
    runningOrOnStandby(reader, name),
    activeTasks(reader, name),
    revisionsOf(reader, name),
    depth === "all" ? tasksIn(reader, name, UNFINISHED) : frontOfLine(reader, name, depth),
  ]);
  const settings = await settingsOf(reader, team);

  const queue = active.some(({ status }) => status === "landing") ? await submissionsOf(reader, name) : [];
  const landing = queue.filter((one) => !isOnlyChecked(one)).map(({ task }) => task);
  const dependants = await dependantsOf(reader, name, depth === 0 ? [] : landing);
  const upcoming = [...dependants.values()]
    .filter((task) => isUpcoming(task, reader.now))
    .sort(inLine)
    .map((task) => ({ ...task, guesses: mayGuess(team, settings, task) }));

  let [tasks, truncated] = [line.sort(inLine), false];
  if (depth !== "all") {
    const guessing = await tasksAmong(reader, name, upcoming.filter(({ guesses }) => guesses).slice(0, depth));
    const front = [...line, ...guessing].sort(inLine).slice(0, depth);
    // A running race that a profile has yet to join goes before any task that has not begun.
    const openRaces = active.filter(({ status, entrants }) => depth > 0 && status === "running" && entrants);
    tasks = [...(await tasksAmong(reader, name, openRaces)), ...front];
    truncated = front.length === depth;
  }

  const passed = begun.filter(({ status, passed }) => status === "standby" && passed).map(({ task }) => ({ id: task }));
  const races = await tasksAmong(reader, name, passed);
  return {
    ...summary,
    readAt: reader.now,
    team,
    settings,
    members,
    runners,
    asks,
    mail,
    outages,
    attempts: begun.filter(({ status }) => status === "running"),
    tasks,
    truncated,
    active,
    waitingRaces: races.filter(({ status }) => status === "running" || status === "ready"),
    submissions: queue.map((submission) => ({ ...submission, after: dependants.get(submission.task)?.after ?? [] })),
    upcoming,
    openTask: active[0] ?? line.find(({ status }) => OPEN.includes(status)) ?? (await anyOpenTask(reader, name)),
    revisions,
  };
}

/**
 * A claim relies on its snapshot while this stays the same, so each change to a task that may start, or to what decides
 * whether it starts, must write an event. A provider that another team has paused is the exception: the turn meets that.
 */
export async function lastEventOf({ db }: Reader, team: string): Promise<number | null> {
  return (await lastEvent(db, team).executeTakeFirst())?.id ?? null;
}

function lastEvent(db: Db, team: string): SelectQueryBuilder<Tables, "events", { id: number }> {
  return db.selectFrom("events").select("id").where("team", "=", team).orderBy("id", "desc").limit(1);
}

function summaryOf({ db }: Reader, team: string): Promise<Pick<BoardSnapshot, "lastEvent" | "goal" | "due">> {
  const tasks = db.selectFrom("tasks").where("team", "=", team);
  const goal = tasks.select("status").where("id", "=", GOAL);
  const due = tasks.select("notBefore").where("notBefore", "is not", null).orderBy("notBefore").limit(1);
  return db
    .selectNoFrom([lastEvent(db, team).as("lastEvent"), goal.as("goal"), due.as("due")])
    .executeTakeFirstOrThrow();
}

function mailWorthATurn({ db }: Reader, team: string): Promise<BoardSnapshot["mail"]> {
  const queued = db.selectFrom("messages").where("team", "=", team).where("status", "=", "queued");
  return queued.where("wakes", "!=", "never").select(["to", "task", "kind", "wakes", "reader"]).distinct().execute();
}

function runningOrOnStandby(reader: Reader, team: string): Promise<Attempt[]> {
  return rowsOf(reader, "attempts", team).where("status", "in", ["running", "standby"]).orderBy("id").execute();
}

/** The tasks that are running or landing. A race counts while any rival works, even with one submission in review. */
export function activeTasks({ db }: Reader, team: string): Promise<BoardSnapshot["active"]> {
  const running = db.selectFrom("attempts").select("task").where("team", "=", team).where("status", "=", "running");
  const tasks = db
    .selectFrom("tasks")
    .select(["id", "status", "assignee", "touches", "setbacks", "override", "upkeep", "entrants"])
    .where("team", "=", team);
  const statuses: TaskStatus[] = ["running", "landing"];
  const inReview = tasks.where("id", "in", running.where("job", "=", "work")).where("status", "not in", statuses);
  return tasks.where("status", "in", statuses).unionAll(inReview).execute();
}

function revisionsOf({ db }: Reader, team: string): Promise<BoardSnapshot["revisions"]> {
  const cards = db.selectFrom("tasks").select(["id", "plan"]).where("team", "=", team).where("kind", "=", "goal");
  return cards.where("status", "in", ["triage", "blocked"]).execute();
}

/** The first `depth` tasks of each status from which an attempt starts. */
async function frontOfLine(reader: Reader, team: string, depth: number): Promise<Task[]> {
  if (depth === 0) return [];
  const fronts = STARTABLE.map((status) => {
    const line = rowsOf(reader, "tasks", team).where("status", "=", status);
    const forAgents = status === "review" ? line.where("reviewer", "is distinct from", PERSON) : line;
    const front = forAgents.orderBy("priority", "desc").orderBy("rank", "desc").orderBy("seq").limit(depth);
    return reader.db.selectFrom(front.as(status)).selectAll();
  });
  return fronts.reduce((all, front) => all.unionAll(front)).execute();
}

async function anyOpenTask({ db }: Reader, team: string): Promise<BoardSnapshot["openTask"]> {
  const tasks = db.selectFrom("tasks").select(["id", "status", "assignee"]).where("team", "=", team);
  return (await tasks.where("status", "in", OPEN).limit(1).executeTakeFirst()) ?? null;
}

/** The whole records of some tasks. */
async function tasksAmong(reader: Reader, team: string, wanted: Pick<Task, "id">[]): Promise<Task[]> {
  const ofTeam = rowsOf(reader, "tasks", team);
  const tasks: Task[] = [];
  for (const ids of batches(wanted.map(({ id }) => id))) tasks.push(...(await ofTeam.where("id", "in", ids).execute()));
  return tasks;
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
