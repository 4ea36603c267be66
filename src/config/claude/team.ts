import { hash } from "node:crypto";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import type * as z from "zod";
import { chainLengths, findCycle, showCycle } from "../../model/graph.ts";
import { limits } from "../../model/limits.ts";
import type { Env } from "../../process/marks.ts";
import { fault, type Source } from "../source.ts";
import { findTeamFiles, inboxFile, inPath, readJson, rosterFile, taskFile } from "./team-files.ts";

/** A team as Claude Code left it on disk. Names and ids are still that program's. */
export interface ClaudeTeam {
  name: string;
  goal: string;
  /** `key` tells it from other teams, and `createdAt` from an earlier team of the same name. */
  origin: { key: string; createdAt: string | null };
  /** Where its lead worked. */
  folder: string | null;
  members: ClaudeMember[];
  tasks: ClaudeTask[];
  /** The unread mail. A message has no id, so its `key` is made from its content and is the same at each reading. */
  mail: { key: string; from: string; to: string; text: string; summary: string | null }[];
  warnings: string[];
}

export interface ClaudeMember {
  name: string;
  lead: boolean;
  /** The subagent that it was made from. */
  type: string | null;
  prompt: string | null;
  color: string | null;
  /** It may only read until its plan is approved. */
  planning: boolean;
}

export interface ClaudeTask {
  id: string;
  title: string;
  body: string;
  activeForm: string | null;
  owner: string | null;
  done: boolean;
  /** Its prerequisites, whichever of the two tasks named the other. Some may be tasks whose files are gone. */
  after: string[];
}

/** Reads a team, and writes nothing. */
export async function readClaudeTeam(team: string, env: Env, cwd: string): Promise<ClaudeTeam> {
  const claudeHome = resolve(cwd, env.CLAUDE_CONFIG_DIR || join(env.HOME ?? homedir(), ".claude"));
  const files = await findTeamFiles(claudeHome, team);
  const roster = files.roster ? (await readJson(files.roster, rosterFile)).value : rosterFile.parse({});
  const warnings: string[] = [];
  if (!files.roster) warnings.push(`only the tasks of "${team}" are left in ${claudeHome}, and no roster or mail.`);
  const entries = [...new Map(roster.members.map((entry) => [entry.name, entry])).values()];
  const lead = entries.find(({ agentId, name }) => agentId === roster.leadAgentId || name === bare(roster.leadAgentId));
  const members = entries.map((entry) => ({
    name: entry.name,
    lead: entry === lead,
    type: entry.agentType || null,
    prompt: entry.prompt || null,
    color: entry.color ?? null,
    // `planModeRequired` stays set after the approval, which shows only in the mode.
    planning: entry.mode ? entry.mode === "plan" : entry.planModeRequired,
  }));
  const names = new Set(members.map(({ name }) => name));
  const named = (address: string): string => (names.has(address) ? address : bare(address));
  const tasks = (await readTasks(files.tasks)).map((task) => ({ ...task, owner: task.owner && named(task.owner) }));

  const mail: ClaudeTeam["mail"] = [];
  for (const file of files.inboxes) {
    const name = basename(file).slice(0, -".json".length);
    const { unread, control } = await readInbox(file, name);
    const to = names.has(name) ? name : members.find((member) => inPath(member.name) === name)?.name;
    if (to) mail.push(...unread.map((message) => ({ ...message, from: named(message.from), to })));
    else if (unread.length > 0) warnings.push(`${file}: "${name}" is not on the roster, so its mail is left out.`);
    if (control.size > 0) warnings.push(`${file}: control mail is left out (${[...control].join(", ")}).`);
  }
  const origin = { key: files.key, createdAt: roster.createdAt ?? null };
  const folder = lead?.cwd || null;
  return { name: roster.name || team, goal: roster.description, origin, folder, members, tasks, mail, warnings };
}

/** `name` of `name@team`. */
function bare(address: string): string {
  return address.replace(/(?<=.)@[^@]*$/, "");
}

type Entry = { source: Source; value: z.output<typeof taskFile> };

async function readTasks(files: string[]): Promise<ClaudeTask[]> {
  const entries = new Map<string, Entry>();
  for (const file of files) {
    const entry = await readJson(file, taskFile);
    const { id, status, metadata } = entry.value;
    const other = entries.get(id);
    if (other) throw fault(entry.source, ["id"], `${other.source.at(["id"])} has the id "${id}" too. Remove one file.`);
    // An internal task only stands for a teammate that is running.
    if (status !== "deleted" && !metadata?._internal) entries.set(id, entry);
  }
  const graph = graphOf(entries);
  return [...entries.values()].map(({ value }) => ({
    id: value.id,
    title: value.subject,
    body: value.description,
    activeForm: value.activeForm || null,
    owner: value.owner || null,
    done: value.status === "completed",
    after: graph.get(value.id) ?? [],
  }));
}

function graphOf(entries: Map<string, Entry>): Map<string, string[]> {
  const graph = new Map([...entries].map(([id, { value }]) => [id, [...value.blockedBy]]));
  for (const [id, { value }] of entries) for (const blocked of value.blocks) graph.get(blocked)?.push(id);
  // A completed task holds up nothing, so a cycle through one does no harm there. It is cut at that task.
  const free = chainLengths(graph);
  for (const [id, { value }] of entries) if (value.status === "completed" && !free.has(id)) graph.set(id, []);
  const cycle = findCycle(graph);
  const first = entries.get(cycle?.[0] ?? "");
  if (!cycle || !first) return graph;

  const way = 'Remove one of the links, from both "blockedBy" and "blocks".';
  throw fault(first.source, ["blockedBy"], `these tasks form a cycle: ${showCycle(cycle)}. ${way}`);
}

/** The unread mail of the inbox that is named `to`, and the types of the unread control messages among it. */
async function readInbox(file: string, to: string): Promise<{ unread: ClaudeTeam["mail"]; control: Set<string> }> {
  const { source, value } = await readJson(file, inboxFile);
  const unread: ClaudeTeam["mail"] = [];
  const control = new Set<string>();
  const seen = new Map<string, number>();
  for (const [index, { from, text, summary, timestamp, read }] of value.entries()) {
    const digest = hash("sha256", JSON.stringify([to, from, timestamp, text]), "base64url");
    const repeats = seen.get(digest) ?? 0;
    seen.set(digest, repeats + 1);
    if (read) continue;
    const type = controlType(text);
    if (type) control.add(type);
    else if (text.length > limits.textLength)
      throw fault(source, [index], `this message is longer than ${limits.textLength} characters. Shorten it.`);
    else
      unread.push({
        key: `${digest}.${repeats}`,
        from,
        to,
        text,
        summary: summary?.slice(0, limits.titleLength) || null,
      });
  }
  if (unread.length <= limits.queuedMail) return { unread, control };
  throw fault(source, [], `there are more than ${limits.queuedMail} unread messages. Mark some as "read".`);
}

/** Claude Code's own signals. They are about processes that have ended, and none may grant a right here. */
const controlTypes =
  /^((shutdown|plan_approval|(sandbox_)?permission|mode_set)_(request|response|approved|rejected)|idle_notification|task_(assignment|completed)|team_permission_update|teammate_terminated)$/;

/** Control mail is JSON in the text. Any other JSON is what an agent wrote. */
function controlType(text: string): string | null {
  try {
    const { type } = JSON.parse(text);
    return typeof type === "string" && controlTypes.test(type) ? type : null;
  } catch {
    return null;
  }
}
