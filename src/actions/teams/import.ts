import { relative, resolve } from "node:path";
import * as z from "zod";
import { getTeam } from "../../board/records.ts";
import { Added, importedTasks, importTeam } from "../../board/teams/importing.ts";
import { isTeamName, type NewTeam, type Setup, setupOf } from "../../board/teams/teams.ts";
import type { ClaudeTeam } from "../../config/claude/team.ts";
import { readCommitStyle } from "../../config/commit-style.ts";
import { openRepository } from "../../git/repository.ts";
import { Problem } from "../../model/errors.ts";
import { nearestName, validName } from "../../model/names.ts";
import type { Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { Status, statusOf } from "../../views/status.ts";
import { action, inTeam } from "../action.ts";
import type { Context } from "../context.ts";
import { runTaskCreatedHooks } from "../hooks.ts";
import { teamSecrets, withoutSecrets } from "../secrets.ts";
import { makeTeam, onBranch, placeOptions } from "./new-team.ts";
import { readConfig, resolveSettings, teamOptions } from "./settings.ts";

const input = z.strictObject({
  from: z.string().max(1_000).describe("The team's name in Claude Code"),
  name: z.string().optional().describe("Its name here"),
  ...placeOptions.omit({ remote: true }).shape,
  options: teamOptions.default({}),
});
type Input = z.output<typeof input>;

export const Imported = Status.extend({
  /** False if an earlier import made the team. */
  created: z.boolean(),
  added: Added,
  notes: z.array(z.string()),
  warnings: z.array(z.string()),
});
export type Imported = z.infer<typeof Imported>;

/** The team that an import writes to, whether or not it is on the board yet. */
interface Target {
  made: NewTeam;
  setup: Setup;
  notes: string[];
  warnings: string[];
}

export const importClaude = action({
  summary: "Take over a Claude Code team's roster, tasks and unread mail",
  route: "POST /imports/claude",
  who: ["person"],
  input,
  output: Imported,
  async handle(context, input): Promise<Imported> {
    const { store, env, cwd } = context;
    const { readClaudeTeam } = await import("../../config/claude/team.ts");
    const found = await readClaudeTeam(input.from, env, cwd);
    const name = input.name === undefined ? nearestName(found.name, "team") : validName("team", input.name);
    const earlier = await store.read((reader) => earlierImport(reader, name, found));
    const { made, setup, notes, warnings } = earlier
      ? { ...earlier, notes: [], warnings: unusedOptions(input) }
      : await newTeam(context, name, found, input);
    const secrets = await teamSecrets(context, made, setup.settings).findFiles();
    const { from } = withoutSecrets({ from: found, options: input.options }, secrets);
    const known = await store.read((reader) => importedTasks(reader, made.name));
    const fresh = from.tasks.filter(({ id, done }) => !done && !known.has(id));
    await runTaskCreatedHooks(context, made, setup.settings, fresh);
    const fill = (tx: Tx, team: Team): ReturnType<typeof importTeam> => importTeam(tx, team, from);
    const imported = await (earlier
      ? inTeam(context, earlier.made).write(fill)
      : makeTeam(context, { made: { ...made, goal: from.goal }, setup, includeDirty: input.includeDirty }, fill));
    const status = await store.read(async (reader) => statusOf(reader, await getTeam(reader, made.name), context.home));
    warnings.push(...from.warnings, ...imported.warnings);
    return { ...status, created: !earlier, added: imported.added, notes, warnings };
  },
});

/**
 * Finds the team that an earlier import made. Refuses any other team of that name, whose task ids would mean other
 * tasks.
 */
async function earlierImport(
  reader: Reader,
  name: string,
  from: ClaudeTeam,
): Promise<{ made: Team; setup: Setup } | null> {
  if (!(await isTeamName(reader, name))) return null;
  const team = await getTeam(reader, name);
  const setup = await setupOf(reader, team);
  const origin = setup.options.imported as ClaudeTeam["origin"] | undefined;
  const { key, createdAt } = from.origin;
  if (origin?.key === key && (createdAt === null || createdAt === origin.createdAt)) return { made: team, setup };
  const cause = origin?.key === key ? "from an earlier team of that name" : "and it was not imported from this one";
  throw new Problem("refused", `there is a team "${team.name}" already, ${cause}. Choose another name with --team.`);
}

function unusedOptions({ base, branch, includeDirty, options }: Input): string[] {
  const given = [base, branch, includeDirty, ...Object.values(options)].some(Boolean);
  return given
    ? ["the team is on the board already, and keeps its base, branch and settings. `resume` takes new settings."]
    : [];
}

async function newTeam(context: Context, name: string, from: ClaudeTeam, input: Input): Promise<Target> {
  const repository = await openRepository(context.cwd);
  if (!repository) {
    const way = `Import the team from within the one that it works on${from.folder ? `: ${from.folder}` : "."}`;
    throw new Problem("invalid", `${context.cwd} is not in a git repository. ${way}`);
  }
  const { root } = repository;
  const options = { ...input.options, config: input.options.config && resolve(context.cwd, input.options.config) };
  const { config, warnings } = await readConfig(context, root, options.config);
  const settings = await resolveSettings(config, root, options);
  if (from.folder && relative(root, from.folder).startsWith(".."))
    warnings.push(`the team worked in ${from.folder}, and will now work in ${root}.`);
  settings.commitStyle = await readCommitStyle(repository, warnings);
  const notes: string[] = [];
  const place = await onBranch(context, repository, name, input, notes);
  // Claude Code's teammates edit the user's own folder, and seldom commit.
  if (!input.includeDirty && !input.base && (await repository.uncommitted()).length > 0)
    notes.push("If they are the team's work so far, import it again with that option, and a new name in --team.");
  const made: NewTeam = { name, goal: from.goal, mode: "batch", creator: null, ...place };
  return { made, setup: { settings, options: { ...options, imported: from.origin } }, notes, warnings };
}
