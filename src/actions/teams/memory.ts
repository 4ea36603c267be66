import * as z from "zod";
import { notesIn, profileMemory, teamMemory, writeNote } from "../../board/teams/notes.ts";
import { INDEX, notePath, renderIndex } from "../../memory/notes.ts";
import { Problem } from "../../model/errors.ts";
import { asked, nameKey, suggest, validName } from "../../model/names.ts";
import { text } from "../../model/plan.ts";
import type { Team } from "../../model/team.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import { action, everyone, keyword, writers } from "../action.ts";
import type { Context } from "../context.ts";
import { maskTyped, teamSecrets, usableRepository } from "../secrets.ts";
import { teamOf } from "../team-of.ts";
import { readConfig } from "./settings.ts";

const where = {
  team: z.string().optional(),
  scope: keyword(["team", "profile"]).optional(),
  profile: z.string().optional().describe("Whose memory, in place of the team's"),
};

/** The memory that is meant, with its team unless it is a profile's. A member reaches only its team's and its profile's. */
async function memoryOf(
  context: Context,
  input: z.output<z.ZodObject<typeof where>>,
): Promise<{ scope: string; team?: Team }> {
  const { role, session } = context.actor;
  if (input.scope !== "profile" && input.profile === undefined) {
    const team = await teamOf(context, input.team);
    return { scope: teamMemory(team.name), team };
  }
  const name = role === "person" ? input.profile : session?.profile?.name;
  const missing = role === "person" ? "name the profile." : "you have no profile, and so no memory of your own.";
  if (name === undefined) throw new Problem("invalid", missing);
  if (nameKey(input.profile ?? name) !== nameKey(name))
    throw new Problem("refused", "you may use only your own profile's memory.");
  return { scope: profileMemory(validName("profile", name)) };
}

/** A note's text without secrets. A runner has already masked what its own members write. */
async function masked(context: Context, team: Team | undefined, text: string): Promise<string> {
  if (context.actor.session) return text;
  if (team) return (await maskTyped(context, team, { text })).text;
  // A profile's memory belongs to no team, so its secrets are those of the environment and of the current project.
  const folder = (await usableRepository(context.cwd))?.root ?? context.cwd;
  const { config } = await readConfig(context, folder);
  return (await teamSecrets(context, { folder, base: null, remote: null }, config).findFiles()).mask(text);
}

export const memoryRead = action({
  summary: "Read a note, or the index of a memory",
  route: "GET /memory",
  who: everyone,
  input: z.strictObject({ ...where, path: z.string().default(INDEX) }),
  output: z.object({
    path: z.string(),
    text: z.string(),
    /** The paths of all the notes in this memory. */
    notes: z.array(z.string()),
  }),
  tool: {
    name: "memory_read",
    fields: ["path", "scope"],
    say: ({ text }) => quote(text) || prompt("replies#no-notes"),
  },
  async handle(context, input) {
    const [{ scope }, path] = [await memoryOf(context, input), notePath(input.path)];
    const all = await context.store.read((reader) => notesIn(reader, scope));
    const notes = all.map((note) => note.path);
    if (nameKey(path) === nameKey(INDEX)) return { path: INDEX, text: all.length > 0 ? renderIndex(all) : "", notes };
    const note = all.find((other) => nameKey(other.path) === nameKey(path));
    if (!note) throw new Problem("unknown", `there is no note ${asked(path)}.${suggest(path, notes)}`);
    return { path: note.path, text: note.text, notes };
  },
});

export const memoryWrite = action({
  summary: "Write a note. An empty text removes it",
  route: "POST /memory",
  who: writers,
  input: z.strictObject({ ...where, path: z.string(), text, append: z.boolean().optional() }),
  output: z.object({ path: z.string() }),
  tool: { name: "memory_write", fields: ["path", "text", "scope", "append"], say: () => prompt("replies#noted") },
  async handle(context, input) {
    const [{ scope, team }, path] = [await memoryOf(context, input), notePath(input.path)];
    const note = { scope, path, text: await masked(context, team, input.text), author: context.actor.name };
    await context.store.write(scope, (tx) => writeNote(tx, note, !!input.append));
    return { path };
  },
});
