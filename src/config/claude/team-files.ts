// Where Claude Code keeps a team, and the fields of its files that have a use here.

import { readdir } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { messageOf, Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { suggest } from "../../model/names.ts";
import { taskId, taskSpec, text } from "../../model/plan.ts";
import { conform } from "../conform.ts";
import { readText, type Source } from "../source.ts";
import { parseSource } from "../yaml.ts";

const word = z.string().max(limits.titleLength);

export const rosterFile = z.object({
  name: word.optional(),
  description: text.default(""),
  createdAt: word.optional(),
  leadAgentId: word.default("team-lead"),
  members: z
    .array(
      z.object({
        name: word.min(1),
        agentId: word.optional(),
        agentType: word.optional(),
        prompt: text.optional(),
        color: word.optional(),
        mode: word.trim().toLowerCase().optional(),
        planModeRequired: z.boolean().default(false),
        cwd: text.optional(),
      }),
    )
    .max(limits.members)
    .default([]),
});

export const taskFile = z.object({
  id: taskId,
  subject: taskSpec.shape.title,
  description: text.default(""),
  activeForm: word.optional(),
  owner: word.optional(),
  status: z.enum(["pending", "in_progress", "completed", "deleted"]).default("pending"),
  blocks: z.array(word).default([]),
  blockedBy: z.array(word).default([]),
  metadata: z.object({ _internal: z.boolean().optional() }).optional(),
});

export const inboxFile = z.array(
  z.object({
    from: word,
    text: z.string(),
    summary: z.string().optional(),
    timestamp: word.optional(),
    read: z.boolean().default(false),
  }),
);

/** Reads one of the files. Fields that the schema does not name are ignored. */
export async function readJson<T>(file: string, schema: z.ZodType<T>): Promise<{ source: Source; value: T }> {
  const source = parseSource(file, await readText(file), { json: true });
  // An inbox is empty for a moment before its first message.
  const whole = schema instanceof z.ZodArray ? { ...source, value: source.value ?? [] } : source;
  return { source, value: conform(whole, schema, { name: "the file", warn: () => {} }) };
}

/** A name as it stands in the path of an inbox or a task list. */
export function inPath(name: string): string {
  return name.replace(/[^\w-]/g, "-");
}

/** A team's name as it stands in the path of its roster. */
function folded(name: string): string {
  return name.replace(/[^a-zA-Z0-9]/g, "-").toLowerCase();
}

async function entriesOf(folder: string): Promise<string[]> {
  const entries = await readdir(folder).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT" || error.code === "ENOTDIR") return [];
    throw new Problem("invalid", `${folder}: cannot be read (${messageOf(error)}). Check its permissions.`);
  });
  const { compare } = new Intl.Collator("en", { numeric: true });
  return entries.filter((name) => !name.startsWith(".")).sort(compare);
}

async function jsonFilesIn(folder: string): Promise<string[]> {
  return (await entriesOf(folder)).filter((name) => /\.json$/i.test(name)).map((name) => join(folder, name));
}

interface TeamFiles {
  /** The same for each spelling of the team's name. */
  key: string;
  /** Null if only its task list is left. */
  roster: string | null;
  tasks: string[];
  inboxes: string[];
}

/** A name with capitals or "_" has two spellings on disk, so a team's files may lie in two folders. */
export async function findTeamFiles(claudeHome: string, team: string): Promise<TeamFiles> {
  const way = "Give a name, not a path.";
  if (/[/\\]|\.\.|^\.?$/.test(team))
    throw new Problem("invalid", `${JSON.stringify(team)} cannot name a team of Claude Code's. ${way}`);
  const key = folded(team);
  async function foldersIn(kind: string): Promise<string[]> {
    const names = (await entriesOf(join(claudeHome, kind))).filter((name) => folded(name) === key);
    return names.sort((a, b) => Number(b === team) - Number(a === team)).map((name) => join(claudeHome, kind, name));
  }
  const [homes, lists] = [await foldersIn("teams"), await foldersIn("tasks")];
  const tasks = (await Promise.all(lists.map(jsonFilesIn))).find((files) => files.length > 0) ?? [];
  if (homes.length === 0 && tasks.length === 0) {
    const teams = join(claudeHome, "teams");
    const hint = suggest(team, await entriesOf(teams)) || " Set CLAUDE_CONFIG_DIR if its files are elsewhere.";
    throw new Problem("unknown", `Claude Code has no team "${team}" in ${teams}.${hint}`);
  }
  if (tasks.length > limits.planTasks)
    throw new Problem("invalid", `Claude Code's team "${team}" has more than ${limits.planTasks} tasks. Remove some.`);
  const rosters = homes.map((folder) => join(folder, "config.json"));
  const present = (await Promise.all(homes.map(jsonFilesIn))).flat();
  const inboxes = (await Promise.all(homes.map((folder) => jsonFilesIn(join(folder, "inboxes"))))).flat();
  return { key, roster: rosters.find((file) => present.includes(file)) ?? rosters[0] ?? null, tasks, inboxes };
}
