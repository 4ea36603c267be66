import { attemptsIn, getTeam, membersOf } from "../board/records.ts";
import { landingQueue } from "../board/tasks/landings.ts";
import { currentOutages } from "../board/teams/outages.ts";
import { isByHand } from "../model/attempt.ts";
import type { Event } from "../model/events.ts";
import type { Member } from "../model/member.ts";
import type { Outage } from "../model/status-schemas.ts";
import type { Task } from "../model/task.ts";
import type { TaskStatus } from "../model/transitions.ts";
import type { Reader } from "../store/store.ts";
import { latestEvents } from "./events.ts";
import { type TeamView, teamView } from "./status.ts";

/** The order of the task list: those that need a person, are under way, wait to start, and have ended. */
const order: TaskStatus[] = [
  "blocked",
  "failed",
  "running",
  "review",
  "landing",
  "interrupted",
  "triage",
  "ready",
  "todo",
  "done",
  "cancelled",
];

const columns = ["id", "title", "status", "reason", "owner", "assignee", "attempts", "notBefore"] as const;
export type TaskLine = Pick<Task, (typeof columns)[number]>;

/** A team as the terminal view shows it. Unlike its status, it does not grow with the number of tasks. */
export interface Dashboard extends TeamView {
  now: number;
  members: Member[];
  counts: [status: TaskStatus, count: number][];
  /** The first tasks, by status in the order of `counts`. */
  tasks: TaskLine[];
  /** The tasks that wait to land, oldest first. */
  landing: string[];
  /** The tasks that the user has taken over. */
  taken: string[];
  outages: Outage[];
  /** Oldest first. */
  recent: Event[];
}

/** How many of the latest events are read. */
const RECENT = 200;

export async function readDashboard(reader: Reader, name: string, home: string, taskLimit: number): Promise<Dashboard> {
  const team = await getTeam(reader, name);
  const view = await teamView(reader, team, home);
  const recent = await latestEvents(reader, team.name, RECENT);
  const members = await membersOf(reader, team.name);
  return {
    ...view,
    ...(await tasksOf(reader, team.name, taskLimit)),
    now: reader.now,
    members: members.sort((a, b) => Number(a.status === "stopped") - Number(b.status === "stopped")),
    landing: (await landingQueue(reader, team.name)).map(({ task }) => task.id),
    taken: (await attemptsIn(reader, team.name, "running")).filter(isByHand).map(({ task }) => task),
    outages: await currentOutages(reader),
    recent,
  };
}

async function tasksOf({ db }: Reader, team: string, limit: number): Promise<Pick<Dashboard, "counts" | "tasks">> {
  const shown = db
    .selectFrom("tasks")
    .where("team", "=", team)
    .where("kind", "=", "task")
    .where("archived", "=", false);
  const groups = await shown
    .select(({ fn }) => ["status", fn.countAll<number>().as("count")])
    .groupBy("status")
    .execute();
  groups.sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
  let tasks: TaskLine[] = [];
  for (const { status } of groups) {
    if (tasks.length >= limit) break;
    // The order in which tasks start. An index holds it, so a long list is not sorted.
    const queue = shown.where("status", "=", status).orderBy("priority", "desc").orderBy("rank", "desc").orderBy("seq");
    const rest = queue.select(columns).limit(limit - tasks.length);
    tasks = tasks.concat(await rest.execute());
  }
  return { counts: groups.map(({ status, count }) => [status, count]), tasks };
}
