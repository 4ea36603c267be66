import { isAbsolute, resolve } from "node:path";
import { Problem } from "../../model/errors.ts";
import { chainLengths, findGraphFault } from "../../model/graph.ts";
import { limits } from "../../model/limits.ts";
import { nameKey, RUNTIME, USER } from "../../model/names.ts";
import type { TaskSpec } from "../../model/plan.ts";
import { raceObstacle } from "../../model/races.ts";
import { findProfile, PERSON, profileNames, readerNames } from "../../model/rights.ts";
import type { Settings } from "../../model/settings.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { parseDuration, parseTime } from "../../model/time.ts";
import type { TaskStatus } from "../../model/transitions.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { tellLead } from "../mail/post.ts";
import { batches, findTask, recentTaskIds, rowsOf, settingsOf, updateTeam } from "../records.ts";
import { changeTeam, reopenTeam } from "../teams/teams.ts";
import { raiseRanks, restingStatus } from "./tasks.ts";

/** Who makes the tasks, and whatever else they all have in common. */
export type Origin = Pick<Task, "createdBy"> & Partial<Omit<Task, "seq">>;

/** The id of the hidden card that stands for a team's goal. */
export const GOAL = "(goal)";

/** A new task, but for the fields that are null. */
const blank = {
  kind: "task",
  body: "",
  workspace: "repository",
  touches: [],
  caveats: [],
  priority: 0,
  maxAttempts: 3,
  attempts: 0,
  failures: 0,
  setbacks: 0,
  commandsAllowed: true,
  rough: false,
  delayed: false,
  split: false,
  checksParts: false,
  guessFailed: false,
  dropped: false,
  archived: false,
} satisfies Partial<Task>;

/** Adds all of the tasks or, if the graph has a fault, none. */
export async function addTasks(tx: Tx, name: string, specs: readonly TaskSpec[], origin: Origin): Promise<Task[]> {
  const team = await reopenTeam(tx, name);
  const settings = await settingsOf(tx, team);
  if (team.taskCount + specs.length > limits.teamTasks) {
    throw new Problem("refused", `a team holds at most ${limits.teamTasks} tasks. Make a new team.`);
  }
  const known = await checkGraph(tx, team, specs);
  const named = await giveIds(tx, team, specs);
  const graph = new Map(named.map(({ id, after }) => [id, [...new Set(after)]]));
  const ranks = chainLengths(graph);
  const rows = named.map((spec) => {
    const unmet = graph.get(spec.id)?.filter((id) => known.get(id) !== "done").length ?? 0;
    const fields = fieldsOf(spec, { team, settings, createdBy: origin.createdBy, now: tx.now });
    const place = { team: name, id: spec.id, unmet, rank: ranks.get(spec.id) ?? 0 };
    const row = { ...blank, createdAt: tx.now, updatedAt: tx.now, ...origin, ...fields, ...place };
    refuseBadRace(team, row);
    return { ...row, status: restingStatus(row, tx.now) };
  });
  const tasks: Task[] = [];
  for (const batch of batches(rows, 200)) {
    tasks.push(...(await tx.db.insertInto("tasks").values(batch).returningAll().execute()));
  }
  const links = [...graph].flatMap(([task, after]) => after.map((id) => ({ team: name, task, after: id })));
  for (const batch of batches(links)) await tx.db.insertInto("links").values(batch).execute();
  const raised = new Map<string, number>();
  for (const { task, after } of links) {
    if (known.has(after)) raised.set(after, Math.max(raised.get(after) ?? 0, (ranks.get(task) ?? 0) + 1));
  }
  await raiseRanks(tx, name, raised);
  if (team.wish === "finish" && origin.createdBy !== team.lead && origin.createdBy !== RUNTIME) {
    await changeTeam(tx, team, { wish: null }, "its report is out of date");
    await tellLead(tx, team, {
      kind: "reminder",
      from: RUNTIME,
      text: prompt("notices#more-work"),
      wakes: "when-idle",
    });
  }
  await updateTeam(tx, team, { taskCount: team.taskCount + rows.filter((row) => row.kind === "task").length });
  for (const { id, title, status } of tasks) tx.emit({ team: name, task: id }, { type: "task.created", title, status });
  return tasks;
}

export async function addTask(tx: Tx, team: string, spec: TaskSpec, origin: Origin): Promise<Task> {
  const [task] = await addTasks(tx, team, [spec], origin);
  return task as Task;
}

export function findByKey(reader: Reader, team: string, key: string): Promise<Task | undefined> {
  return rowsOf(reader, "tasks", team).where("key", "=", key).executeTakeFirst();
}

/** Refuses a bad graph. Returns the status of each task on the board that it names. */
export async function checkGraph(
  reader: Reader,
  team: Team,
  specs: readonly TaskSpec[],
): Promise<Map<string, TaskStatus>> {
  const mentioned = new Set(specs.flatMap(({ id, after = [] }) => (id === undefined ? after : [id, ...after])));
  const known = new Map<string, TaskStatus>();
  for (const ids of batches([...mentioned])) {
    const tasks = reader.db.selectFrom("tasks").select(["id", "status"]).where("team", "=", team.name);
    for (const { id, status } of await tasks.where("id", "in", ids).execute()) known.set(id, status);
  }
  const settings = await settingsOf(reader, team);
  const roles = { profiles: profileNames(settings), readers: readerNames(settings) };
  if (!findGraphFault(specs, { ...roles, existing: new Set(known.keys()) })) return known;
  const existing = new Set([...known.keys(), ...(await recentTaskIds(reader, team.name))]);
  throw new Problem("invalid", findGraphFault(specs, { ...roles, existing })?.message ?? "the graph has a fault.");
}

/** A task with no id gets the next number. */
export async function giveIds(
  reader: Reader,
  team: Team,
  specs: readonly TaskSpec[],
): Promise<(TaskSpec & { id: string })[]> {
  const chosen = new Set(specs.map((spec) => spec.id));
  const named: (TaskSpec & { id: string })[] = [];
  let number = team.taskCount;
  for (const spec of specs) {
    let { id } = spec;
    while (id === undefined) {
      const next = String(++number);
      if (!chosen.has(next) && !(await findTask(reader, team.name, next))) id = next;
    }
    named.push({ ...spec, id });
  }
  return named;
}

/** Who writes a task, when, and for which team. */
interface Writing {
  team: Team;
  settings: Settings;
  createdBy: string;
  now: number;
}

/** The fields of a task that its writer chose. */
export function fieldsOf(spec: TaskSpec, writing: Writing): Partial<Task> & Pick<Task, "title" | "expects"> {
  const { settings, now } = writing;
  const profile = spec.profile === undefined ? undefined : findProfile(settings, spec.profile);
  const readOnly = settings.permissions === "read-only" || profile?.permissions === "read-only";
  const usual = readOnly ? "answer" : "change";
  const notBefore = spec.at === undefined ? undefined : parseTime(spec.at, now);
  const fields = {
    body: spec.body,
    run: spec.run,
    check: spec.check,
    touches: spec.touches,
    priority: spec.priority,
    maxAttempts: spec.attempts,
    budget: spec.budget,
    profile: profile?.name,
    race: spec.race?.map((name) => findProfile(settings, name).name),
    notBefore: notBefore !== undefined && notBefore <= now ? null : notBefore,
    delayed: spec.at === undefined ? undefined : parseDuration(spec.at) !== null,
    review: spec.review && reviewerName(settings, spec.review),
    workspace: spec.workspace && workspaceOf(spec.workspace, writing),
    commandsAllowed: writing.createdBy !== USER && (spec.run || spec.check) ? false : undefined,
  };
  const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
  return { ...given, title: spec.title, expects: spec.expects ?? (spec.run ? "either" : usual) };
}

/** Refuses a race that the rest of its task, or its team, rules out. */
export function refuseBadRace(team: Team, task: Partial<Task>): void {
  if (!task.race) return;
  const cause =
    raceObstacle({ ...task, profile: null }) ||
    (task.rough && "has yet to be planned") ||
    (team.branch === null && "is in a team with no workspaces, and a race needs a clone for each profile");
  if (cause) throw new Problem("invalid", `task "${task.id}" cannot be a race: it ${cause}.`);
}

export function reviewerName(settings: Settings, name: string): string {
  return nameKey(name) === PERSON ? PERSON : findProfile(settings, name).name;
}

function workspaceOf(given: string, { team, createdBy }: Writing): string {
  const kind = nameKey(given);
  if (kind === "repository" || kind === "scratch") return kind;
  if (createdBy === USER) return isAbsolute(given) ? given : resolve(team.folder, given);
  throw new Problem("refused", `only a person may name a folder as a task's workspace. Use "repository" or "scratch".`);
}

/** Adds the card on which a planner splits the team's goal. */
export function addGoal(tx: Tx, team: string, goal: string, createdBy: string): Promise<Task> {
  return addTask(tx, team, { id: GOAL, title: "Plan the goal", body: goal }, { createdBy, kind: "goal", rough: true });
}
