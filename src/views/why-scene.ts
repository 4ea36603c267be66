import * as z from "zod";
import { openAsks } from "../board/asks/asks.ts";
import { attemptsIn, membersOf, settingsOf, tasksIn } from "../board/records.ts";
import { landingQueue } from "../board/tasks/landings.ts";
import type { Settings } from "../model/settings.ts";
import type { Ask, Attempt, Member, Outage, Task, Team } from "../model/state.ts";
import { taskStatuses } from "../model/transitions.ts";
import type { Reader } from "../store/store.ts";
import { liveRunners } from "./liveness.ts";

export const Cause = z.enum([
  "done",
  "failed",
  "cancelled",
  "prerequisite",
  "parts",
  "scheduled",
  "triage",
  "ask",
  "blocked",
  "interrupted",
  "review",
  "landing",
  "running",
  "claimed",
  "ready",
  "touches",
  "assignee",
  "max-members",
  "workers",
  "lead",
  "outage",
  "preparing",
  "unconfirmed",
  "stopping",
  "no-runner",
  "idle",
]);
export type Cause = z.infer<typeof Cause>;

/** One thing that a task, or the team, waits for. */
export const Wait = z.object({
  /** Null when it is not about one task. */
  task: z.string().nullable(),
  cause: Cause,
  /** Whole sentences. */
  text: z.string(),
  /** What frees it, quoted for a shell. Null if it goes on by itself, or once the next in its chain does. */
  command: z.string().nullable(),
});
export type Wait = z.infer<typeof Wait>;

/** All that is needed to say why, read once. */
export interface Scene {
  team: Team;
  settings: Settings;
  now: number;
  runners: number;
  /** The tasks that are not done, oldest first. */
  tasks: Map<string, Task>;
  /** For each of them, its prerequisites among them. */
  after: Map<string, string[]>;
  /** The tasks whose `touches` keep others from starting. */
  touching: Task[];
  /** The attempts that are running, by task. */
  attempts: Map<string, Attempt>;
  /** Each submission's place in the landing queue, from 0. */
  queue: Map<string, number>;
  members: Map<string, Member>;
  asks: Ask[];
  /** A task's oldest open ask. */
  askOf: Map<string | null, Ask>;
  /** By the name of a profile whose provider is paused. */
  outages: ReadonlyMap<string, Outage>;
}

export async function readScene(reader: Reader, team: Team, home: string, outages: Scene["outages"]): Promise<Scene> {
  const unfinished = taskStatuses.filter((status) => status !== "done");
  const tasks = (await tasksIn(reader, team.name, unfinished)).sort((a, b) => a.seq - b.seq);
  const after = new Map(tasks.map(({ id }): [string, string[]] => [id, []]));
  const links = reader.db.selectFrom("links").select(["task", "after"]).where("team", "=", team.name);
  for (const link of await links.execute()) if (after.has(link.after)) after.get(link.task)?.push(link.after);
  const asks = await openAsks(reader, team.name);
  return {
    team,
    settings: await settingsOf(reader, team),
    now: reader.now,
    runners: (await liveRunners(reader, team.name, home)).length,
    tasks: new Map(tasks.map((task) => [task.id, task])),
    after,
    touching: tasks.filter(({ status, touches }) => touches.length > 0 && ["running", "landing"].includes(status)),
    attempts: new Map((await attemptsIn(reader, team.name, "running")).map((attempt) => [attempt.task, attempt])),
    queue: new Map((await landingQueue(reader, team.name)).map(({ task }, place) => [task.id, place])),
    members: new Map((await membersOf(reader, team.name)).map((member) => [member.name, member])),
    asks,
    askOf: new Map(asks.toReversed().map((ask) => [ask.task, ask])),
    outages,
  };
}
