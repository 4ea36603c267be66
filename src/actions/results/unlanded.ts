// Tells the work that has not landed, which must be kept, from all else that a team leaves behind.

import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import * as z from "zod";
import { attemptsIn } from "../../board/records.ts";
import { entryAt, removeAll } from "../../git/files.ts";
import type { Result } from "../../git/result/result.ts";
import { CHECK } from "../../model/names.ts";
import { firstWorkOf } from "../../model/task.ts";
import { eventsOf } from "../../views/events.ts";
import type { TeamContext } from "../action.ts";
import { teamPath, usersFolder, workspaceFolder, workspacesFolder } from "../places.ts";
import { baseWork, workspaceOf } from "../work.ts";

/** Work that has not landed. `where` is a ref or a folder. */
export const Unlanded = z.object({
  where: z.string(),
  what: z.string(),
});
export type Unlanded = z.infer<typeof Unlanded>;

/** Sorts the team's work refs into those that are no longer needed, and those that hold work which has not landed. */
export async function sortRefs(
  { store, team }: TeamContext,
  result: Result,
): Promise<{ spent: string[]; unlanded: Unlanded[] }> {
  const tasks = await store.read(({ db }) =>
    db.selectFrom("tasks").select(["id", "status", "work", "merges", "upkeep"]).where("team", "=", team.name).execute(),
  );
  const events = await store.read((reader) => eventsOf(reader, team.name, ["work.kept"]));
  // Work that was set aside has not landed even if its task is done, since another attempt has finished that.
  const setAside = new Map(
    events.flatMap((event) => (event.type === "work.kept" ? [[event.where, event.reason]] : [])),
  );
  const owners = new Map(tasks.map((task) => [dirname(result.workRef("task", task.id, 0)), task]));
  const toMerge = new Set(tasks.flatMap((task) => (task.status === "done" ? [] : (firstWorkOf(task) ?? []))));
  const drops = tasks.flatMap(({ status, upkeep }) =>
    upkeep?.kind === "drop" && status !== "done" ? upkeep.tasks : [],
  );
  const toDrop = new Set(drops.map(({ id }) => id));
  const spent: string[] = [];
  const unlanded: Unlanded[] = [];
  for (const { ref, commit } of await result.keptRefs()) {
    const task = owners.get(dirname(ref));
    const reason = setAside.get(ref);
    if (reason) unlanded.push({ where: ref, what: reason });
    else if (ref === baseWork(result, commit).ref) {
      if (!toMerge.has(commit)) spent.push(ref);
    } else if (!task) unlanded.push({ where: ref, what: "a member's work outside any task" });
    else if (task.status === "done" && task.work === null && !toDrop.has(task.id)) spent.push(ref);
    else unlanded.push({ where: ref, what: `work on task "${task.id}" (${task.status})` });
  }
  return { spent, unlanded };
}

/** What scratch tasks have made. */
export async function outputsOf(context: TeamContext): Promise<Unlanded[]> {
  const outputs: Unlanded[] = [];
  for (const name of await entriesOf(teamPath(context, context.team, "outputs"))) {
    const where = teamPath(context, context.team, "outputs", name);
    if ((await entriesOf(where)).length > 0) outputs.push({ where, what: "the output of a scratch task" });
  }
  return outputs;
}

/** The folders that `open` and `task take` have made. */
export async function usersFolders(context: TeamContext): Promise<Unlanded[]> {
  const all = usersFolder(context, context.team);
  return (await entriesOf(all)).map((name) => ({ where: join(all, name), what: "your folder, which only you remove" }));
}

/** Removes each workspace whose work is saved. Without the repository that cannot be known, and all stay. */
export async function removeSavedWorkspaces(
  context: TeamContext,
  result: Result | null,
): Promise<{ removed: string[]; kept: Unlanded[] }> {
  const { store, team } = context;
  const running = await store.read((reader) => attemptsIn(reader, team.name, "running"));
  const removed: string[] = [];
  const kept: Unlanded[] = [];
  const all = workspacesFolder(context, team);
  const what = "a workspace with changes that no snapshot holds";
  for (const name of await entriesOf(all)) {
    const where = workspaceFolder(context, team, name);
    // An outside worker is at work in it, or its runner has died and the next one will save the work.
    const held = running.find(({ folder }) => folder === where);
    const isForChecks = name.startsWith(CHECK);
    const workspace = result && !held ? workspaceOf(context, team, result, name) : null;
    if (workspace && (await workspace.remove({ discard: isForChecks })).kept === null) removed.push(where);
    else if (held) kept.push({ where, what: `the workspace in which ${held.member} holds task "${held.task}"` });
    else if (!isForChecks) kept.push({ where, what });
    if (where === join(all, name)) continue;
    // Beside a workspace lie the copies of its path dependencies, and its earlier folders if any were moved aside.
    const aside = (await entriesOf(dirname(where))).filter((entry) => entry.startsWith(`${basename(where)}.kept-`));
    for (const entry of aside) kept.push({ where: join(dirname(where), entry), what });
    if (removed.includes(where) && aside.length === 0) await removeAll(join(all, name));
  }
  return { removed, kept };
}

async function entriesOf(folder: string): Promise<string[]> {
  return (await entryAt(folder))?.isDirectory() ? (await readdir(folder)).sort() : [];
}

/** Removes folders, and returns those that existed. */
export async function removeFolders(folders: string[]): Promise<string[]> {
  const removed: string[] = [];
  for (const folder of folders) {
    if (!(await entryAt(folder))?.isDirectory()) continue;
    await removeAll(folder);
    removed.push(folder);
  }
  return removed;
}
