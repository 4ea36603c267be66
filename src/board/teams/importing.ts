import * as z from "zod";
import type { ClaudeMember, ClaudeTask, ClaudeTeam } from "../../config/claude/team.ts";
import type { Member } from "../../model/member.ts";
import { freeName, nameKey, nearestName, RUNTIME } from "../../model/names.ts";
import type { TaskSpec } from "../../model/plan.ts";
import type { Settings } from "../../model/settings.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { post } from "../mail/post.ts";
import { isReserved, memberColors, moveMember } from "../members/members.ts";
import { spawnMember } from "../members/roster.ts";
import { findMember, findTask, getMember, getTask, getTeam, settingsOf, updateMember, updateTask } from "../records.ts";
import { completeTask } from "../tasks/endings.ts";
import { linkTasks } from "../tasks/links.ts";
import { addTasks } from "../tasks/new-tasks.ts";
import { moveTask } from "../tasks/tasks.ts";
import { reopenTeam } from "./teams.ts";

/** How many records an import added. */
export const Added = z.object({
  members: z.number(),
  tasks: z.number(),
  messages: z.number(),
});
export type Added = z.infer<typeof Added>;

/** Starts the key of each task and message that was imported, by which a second import knows it. */
const KEY = "claude:";

/** Claude Code's built-in subagents. Null is the team's default profile. */
const builtInTypes = new Map([
  ["general-purpose", null],
  ["explore", "researcher"],
  ["plan", "researcher"],
]);

interface Importing {
  tx: Tx;
  team: Team;
  from: ClaudeTeam;
  /** Maps each member's name in Claude Code to its name on this board. */
  names: Map<string, string>;
  warnings: string[];
}

/**
 * Adds the members, tasks and mail of a Claude Code team that are not on the board yet. Agents wrote its files, so the
 * records count as made by the runtime and not by the user. That holds each member to the team's rights.
 */
export async function importTeam(tx: Tx, team: Team, from: ClaudeTeam): Promise<{ added: Added; warnings: string[] }> {
  const importing: Importing = { tx, team, from, names: new Map(), warnings: [] };
  let members = 0;
  for (const member of from.members) if (await importMember(importing, member)) members++;
  const added = { members, tasks: await importTasks(importing), messages: await importMail(importing) };
  return { added, warnings: importing.warnings };
}

async function importMember({ tx, team, names, warnings }: Importing, member: ClaudeMember): Promise<boolean> {
  const used = new Set([...names.values()].map(nameKey));
  const name = await freeName(nearestName(member.name, "member"), async (candidate) => {
    const { role = "teammate", outside = false } = (await findMember(tx, team.name, candidate)) ?? {};
    return isReserved(candidate) || used.has(nameKey(candidate)) || outside || !["lead", "teammate"].includes(role);
  });
  const known = await findMember(tx, team.name, name);
  names.set(member.name, known?.name ?? name);
  if (known) return false;
  if (name !== member.name) warnings.push(`member ${JSON.stringify(member.name)} is called "${name}" here.`);
  const leads = member.lead && (await getTeam(tx, team.name)).lead === null;
  const joined = await spawnMember(tx, team.name, {
    name,
    role: leads ? "lead" : "teammate",
    profile: leads ? "lead" : profileFor(await settingsOf(tx, team), member, warnings),
    proposing: member.planning && !leads,
    createdBy: RUNTIME,
  });
  const color = memberColors.find((known) => known === member.color) ?? joined.color;
  await updateMember(tx, joined, { color, prompt: member.prompt });
  // A member with nothing to do is not woken just to hear this.
  const text = prompt("imported#member", { prompt: member.prompt });
  await post(tx, team.name, { kind: "reminder", from: "claude-code", to: name, text, wakes: "never" });
  return true;
}

function profileFor({ profiles }: Settings, { name, type }: ClaudeMember, warnings: string[]): string | null {
  const key = nameKey(type ?? "general-purpose");
  const profile = Object.hasOwn(profiles, key) ? key : builtInTypes.get(key);
  if (profile === undefined) warnings.push(`there is no profile "${type}", so member "${name}" has the default one.`);
  return profile ?? null;
}

/**
 * The imported member with this Claude Code name, unless it has left. One that stopped only because the team ended is
 * revived.
 */
async function presentMember({ tx, team, names }: Importing, theirs: string): Promise<Member | null> {
  const name = names.get(theirs);
  const member = name === undefined ? null : await getMember(tx, team.name, name);
  if (member?.status !== "stopped") return member;
  return member.stopCause === "team-ended" ? moveMember(tx, member, "idle") : null;
}

/** The tasks of earlier imports, by their ids in Claude Code. */
export async function importedTasks({ db }: Reader, team: string): Promise<Map<string, Task>> {
  const tasks = db.selectFrom("tasks").selectAll().where("team", "=", team).where("key", "like", `${KEY}%`);
  return new Map((await tasks.execute()).map((task) => [task.key?.slice(KEY.length) ?? "", task]));
}

async function importTasks(importing: Importing): Promise<number> {
  const { tx, team, from, warnings } = importing;
  const known = await importedTasks(tx, team.name);
  const ids = new Map([...known].map(([theirs, { id }]) => [theirs, id]));
  const fresh = new Map(from.tasks.filter(({ id }) => !known.has(id)).map((task) => [task.id, task]));
  for (const { id } of fresh.values()) {
    const taken = async (candidate: string): Promise<boolean> =>
      (candidate !== id && fresh.has(candidate)) || !!(await findTask(tx, team.name, candidate));
    ids.set(id, await freeName(id, taken));
    if (ids.get(id) !== id) warnings.push(`task "${id}" is "${ids.get(id)}" here, since its id is in use.`);
  }
  const here = (id: string): Promise<Task> => getTask(tx, team.name, ids.get(id) ?? id);
  // A prerequisite whose file is gone was finished or dropped, so it is left out.
  const idsHere = (theirs: string[]): string[] => theirs.flatMap((id) => ids.get(id) ?? []);
  // A Claude Code task may be a question, and need no change.
  const specs = [...fresh.values()].map(
    ({ id, title, body, after }): TaskSpec => ({
      id: ids.get(id),
      title,
      body,
      after: idsHere(after),
      expects: "either",
    }),
  );
  if (specs.length > 0) await addTasks(tx, team.name, specs, { createdBy: RUNTIME });
  for (const task of fresh.values()) await copyTaskState(importing, task, await here(task.id));
  for (const { id, done, after } of from.tasks) {
    const { status } = known.get(id) ?? {};
    if (status === undefined || status === "done" || status === "cancelled") continue;
    if (done) warnings.push(`task "${ids.get(id)}" has since been completed in Claude Code. Here it stays ${status}.`);
    if (status !== "todo" && status !== "ready") continue;
    await linkTasks(tx, await here(id), idsHere(after.filter((other) => fresh.has(other))));
  }
  return fresh.size;
}

/** Gives a new task its owner and its status. One that was in progress starts again, with the same owner. */
async function copyTaskState(
  importing: Importing,
  { id, owner, activeForm, done }: ClaudeTask,
  task: Task,
): Promise<void> {
  const { tx, team, names, warnings } = importing;
  const patch = { key: KEY + id, activeForm };
  if (done) {
    const by = owner && (names.get(owner) ?? nearestName(owner, "member"));
    const summary = prompt("imported#completed");
    // The lead knows already that the task is done, so it gets no notice.
    await completeTask(tx, { ...team, lead: null }, await moveTask(tx, task, "todo"), { ...patch, owner: by, summary });
    return;
  }
  const member = owner === null ? null : await presentMember(importing, owner);
  if (owner && !member) warnings.push(`"${owner}" has left the team, so anyone may take task "${task.id}".`);
  await updateTask(tx, task, { ...patch, assignee: member?.name ?? null });
}

async function importMail(importing: Importing): Promise<number> {
  const { tx, team, from, names, warnings } = importing;
  const keys = tx.db.selectFrom("messages").select("key").where("team", "=", team.name);
  const known = new Set((await keys.where("key", "like", `${KEY}%`).execute()).map(({ key }) => key));
  let added = 0;
  for (const message of from.mail) {
    const key = KEY + message.key;
    if (known.has(key)) continue;
    known.add(key);
    const reader = await presentMember(importing, message.to);
    if (!reader) {
      warnings.push(`"${names.get(message.to)}" has shut down here, so a message from "${message.from}" is left out.`);
      continue;
    }
    const sender = names.get(message.from) ?? nearestName(message.from, "member");
    const letter = { ...message, kind: "text", key, to: reader.name } as const;
    await reopenTeam(tx, team.name);
    await post(tx, team.name, { ...letter, from: isReserved(sender) ? `${sender}-in-claude-code` : sender });
    added++;
  }
  return added;
}
