import type { Selectable, SelectQueryBuilder } from "kysely";
import type { Attempt } from "../model/attempt.ts";
import { Problem } from "../model/errors.ts";
import type { Member } from "../model/member.ts";
import type { Message } from "../model/message.ts";
import { asked, freeName, nameKey, suggest } from "../model/names.ts";
import type { Settings } from "../model/settings.ts";
import { upgradeSettings } from "../model/stored-settings.ts";
import type { Task } from "../model/task.ts";
import type { Team } from "../model/team.ts";
import type { TaskStatus } from "../model/transitions.ts";
import type { Reader, Store, Tx } from "../store/store.ts";
import type { Tables } from "../store/tables.ts";

// Reading and writing single records. `findX` returns undefined for a missing record, and `getX` throws an error that
// names it.

type TeamTable = "tasks" | "attempts" | "members" | "messages" | "asks" | "comments" | "links" | "events";

/** A query for one team's rows of a table, which the caller narrows further. */
export function rowsOf<T extends TeamTable>(
  { db }: Reader,
  table: T,
  team: string,
): SelectQueryBuilder<Tables, T, Selectable<Tables[T]>> {
  // Kysely cannot work out the columns of a table that is a type parameter.
  return db
    .selectFrom(table as TeamTable)
    .selectAll()
    .where("team", "=", team) as never;
}

export function findTeam({ db }: Reader, name: string): Promise<Team | undefined> {
  return db.selectFrom("teams").selectAll().where("name", "=", name).executeTakeFirst();
}

/** Newest first. Of two that were made in one millisecond, the later has the later settings. */
export function allTeams({ db }: Reader): Promise<Team[]> {
  return db.selectFrom("teams").selectAll().orderBy("createdAt", "desc").orderBy("settingsId", "desc").execute();
}

export async function getTeam(reader: Reader, name: string): Promise<Team> {
  const exact = await findTeam(reader, name);
  if (exact) return exact;
  const teams = await allTeams(reader);
  const team = teams.find((other) => nameKey(other.name) === nameKey(name));
  if (team) return team;
  const names = teams.map((other) => other.name).reverse();
  throw new Problem("unknown", `there is no team ${asked(name)}.${suggest(name, names)}`);
}

export async function updateTeam({ db }: Tx, team: Team, patch: Partial<Team>): Promise<Team> {
  await db.updateTable("teams").set(patch).where("name", "=", team.name).execute();
  return { ...team, ...patch };
}

/** The settings that this process has read last, by team. A team that was deleted may have a namesake. */
const lastRead = new Map<string, { version: string; settings: Settings }>();

function versionOf(team: Team): string {
  return `${team.createdAt}/${team.settingsId}`;
}

function knownSettings(team: Team): Settings | undefined {
  const known = lastRead.get(team.name);
  return known?.version === versionOf(team) ? known.settings : undefined;
}

/** A row of settings never changes, so each process reads it once. */
export async function settingsOf(reader: Reader, team: Team): Promise<Settings> {
  const known = knownSettings(team);
  if (known) return known;
  const row = reader.db.selectFrom("settings").select("settings").where("id", "=", team.settingsId);
  const settings = upgradeSettings((await row.executeTakeFirstOrThrow()).settings);
  lastRead.set(team.name, { version: versionOf(team), settings });
  return settings;
}

/** Like `settingsOf`, for use outside a transaction. */
export async function readSettings(store: Store, team: Team): Promise<Settings> {
  return knownSettings(team) ?? store.read((reader) => settingsOf(reader, team));
}

export function findTask(reader: Reader, team: string, id: string): Promise<Task | undefined> {
  return rowsOf(reader, "tasks", team).where("id", "=", id).executeTakeFirst();
}

export async function getTask(reader: Reader, team: string, id: string): Promise<Task> {
  const task = await findTask(reader, team, id);
  if (task) return task;
  const ids = await recentTaskIds(reader, team);
  throw new Problem("unknown", `team "${team}" has no task ${asked(id)}.${suggest(id, ids)}`);
}

/** `name`, or else the first numbered form of it that no task has. The id of a `hidden` card is in parentheses. */
export async function freeTaskId(reader: Reader, team: string, name: string, { hidden = false } = {}): Promise<string> {
  const idOf = (one: string): string => (hidden ? `(${one})` : one);
  return idOf(await freeName(name, async (one) => !!(await findTask(reader, team, idOf(one)))));
}

/** Enough ids to suggest the one that was meant. */
export async function recentTaskIds({ db }: Reader, team: string): Promise<string[]> {
  const tasks = db.selectFrom("tasks").select("id").where("team", "=", team).where("kind", "=", "task");
  return (await tasks.orderBy("seq", "desc").limit(5_000).execute()).map((task) => task.id).reverse();
}

export function tasksIn(reader: Reader, team: string, statuses: TaskStatus[]): Promise<Task[]> {
  return rowsOf(reader, "tasks", team).where("status", "in", statuses).execute();
}

export async function hasTaskIn({ db }: Reader, team: string, statuses: TaskStatus[]): Promise<boolean> {
  const tasks = db.selectFrom("tasks").select("seq").where("team", "=", team).where("status", "in", statuses);
  return (await tasks.limit(1).executeTakeFirst()) !== undefined;
}

export async function updateTask(tx: Tx, task: Task, patch: Partial<Task>): Promise<Task> {
  const change = { ...patch, updatedAt: tx.now };
  await tx.db.updateTable("tasks").set(change).where("seq", "=", task.seq).execute();
  return { ...task, ...change };
}

export function findMember(reader: Reader, team: string, name: string): Promise<Member | undefined> {
  return rowsOf(reader, "members", team).where("key", "=", nameKey(name)).executeTakeFirst();
}

export async function getMember(reader: Reader, team: string, name: string): Promise<Member> {
  const member = await findMember(reader, team, name);
  if (member) return member;
  const names = (await membersOf(reader, team)).map((other) => other.name);
  throw new Problem("unknown", `team "${team}" has no member ${asked(name)}.${suggest(name, names)}`);
}

/** Oldest first. */
export function membersOf(reader: Reader, team: string): Promise<Member[]> {
  return rowsOf(reader, "members", team).orderBy("createdAt").orderBy("key").execute();
}

export async function updateMember(tx: Tx, member: Member, patch: Partial<Member>): Promise<Member> {
  const change = { ...patch, updatedAt: tx.now };
  const { team, key } = member;
  await tx.db.updateTable("members").set(change).where("team", "=", team).where("key", "=", key).execute();
  return { ...member, ...change };
}

export async function getAttempt({ db }: Reader, id: number): Promise<Attempt> {
  const attempt = await db.selectFrom("attempts").selectAll().where("id", "=", id).executeTakeFirst();
  if (attempt) return attempt;
  throw new Problem("stale", `attempt ${id} is gone: its team has been deleted.`);
}

/** Oldest first. */
export function attemptsOf(reader: Reader, task: Task): Promise<Attempt[]> {
  return rowsOf(reader, "attempts", task.team).where("task", "=", task.id).orderBy("id").execute();
}

/** The attempts of a task that have not ended, oldest first. */
export async function openAttemptsOf(reader: Reader, task: Task): Promise<Attempt[]> {
  return (await attemptsOf(reader, task)).filter(({ status }) => status !== "ended");
}

export function attemptsIn(reader: Reader, team: string, status: Attempt["status"]): Promise<Attempt[]> {
  return rowsOf(reader, "attempts", team).where("status", "=", status).execute();
}

export async function updateAttempt(tx: Tx, attempt: Attempt, patch: Partial<Attempt>): Promise<Attempt> {
  await tx.db.updateTable("attempts").set(patch).where("id", "=", attempt.id).execute();
  return { ...attempt, ...patch };
}

export async function updateMessage({ db }: Tx, { id }: Message, patch: Partial<Message>): Promise<void> {
  await db.updateTable("messages").set(patch).where("id", "=", id).execute();
}

/** Splits a list into batches that fit the limit on one SQL statement's parameters. */
export function* batches<T>(items: readonly T[], size = 500): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}
