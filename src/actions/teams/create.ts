import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import * as z from "zod";
import { spawnMember } from "../../board/members/roster.ts";
import { getTeam, readSettings } from "../../board/records.ts";
import { addGoal, addTasks } from "../../board/tasks/new-tasks.ts";
import { isTeamName, type NewTeam, type Setup } from "../../board/teams/teams.ts";
import { readCommitStyle } from "../../config/commit-style.ts";
import { openRepository, type Repository } from "../../git/repository.ts";
import { fillVariables } from "../../guard/secrets/environment.ts";
import { type Criterion, criteriaFrom, unjudged } from "../../model/acceptance.ts";
import { isProblem, messageOf, orProblem, Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { freeName, slug, validName } from "../../model/names.ts";
import { criterionSpecs, filledText, type Plan, type TaskSpec, taskSpec } from "../../model/plan.ts";
import { findProfile, isFreer, PERSON, profileNames, readerNames } from "../../model/rights.ts";
import type { PermissionMode, Settings } from "../../model/settings.ts";
import type { Team } from "../../model/team.ts";
import { Status } from "../../views/status.ts";
import { actingIn, action, keyword, leads, originOf } from "../action.ts";
import type { Context } from "../context.ts";
import type { FromForge } from "../forge/issue.ts";
import { runTaskCreatedHooks } from "../hooks.ts";
import { pickAgent } from "../members/agents.ts";
import { teamSecrets, withoutSecrets } from "../secrets.ts";
import { withheldNote } from "../withheld.ts";
import { inFolder, makeTeam, onBranch, placeOptions } from "./new-team.ts";
import { mergeOptions, readConfig, resolveSettings, teamOptions } from "./settings.ts";
import { currentStatus } from "./teams.ts";

const input = z.strictObject({
  name: z.string().optional(),
  folder: filledText.optional().describe("A folder of the repository to work on. Default: the current one"),
  goal: filledText.optional().describe("With no tasks and no lead, a planner splits it"),
  accept: criterionSpecs.optional(),
  tasks: z.array(taskSpec).max(limits.planTasks).optional(),
  plan: z.string().optional().describe("The path of a plan file"),
  issue: filledText.optional().describe("The number or address of an issue, which gives the goal and its criteria"),
  issues: filledText.optional().describe("A label. The team stands, and gives each issue that has it a team"),
  lead: z.boolean().optional().describe("A lead steers the team"),
  standing: z.boolean().optional(),
  ...placeOptions.shape,
  worktree: keyword(["auto", "on", "off"]).optional(),
  options: teamOptions.default({}),
  toRun: z.boolean().optional().describe("Refuse now if an agent that the team needs is missing"),
});
type Input = z.output<typeof input>;

export const Created = Status.extend({
  /** What the user should know before it runs: what was inferred, and what is left out. */
  notes: z.array(z.string()),
  warnings: z.array(z.string()),
  /** The agents that it needs, in words. Only with `toRun`. */
  agents: z.array(z.string()),
});
export type Created = z.infer<typeof Created>;

export const teamCreate = action({
  summary: "Make a team",
  route: "POST /teams",
  who: ["person", ...leads],
  input,
  output: Created,
  tool: {
    name: "team_create",
    fields: ["name", "goal", "accept", "tasks"],
    say: ({ team, branch }: Created) => JSON.stringify({ team, branch }),
  },
  async handle(caller, input): Promise<Created> {
    const context = { ...caller, cwd: resolve(caller.cwd, input.folder ?? ".") };
    const { actor, store } = context;
    const { session } = actor;
    const parent = session && (await store.read((reader) => getTeam(reader, session.team)));
    if (actor.role !== "person") refuseRights(input, parent);
    if (input.folder && !statSync(context.cwd, { throwIfNoEntry: false })?.isDirectory())
      throw new Problem("invalid", `there is no folder ${context.cwd}.`);
    const repository = await openRepository(context.cwd);
    const root = repository?.root ?? context.cwd;

    // Its settings.
    const { setup, plan, warnings } = await (parent ? inherit(context, parent) : configure(context, input, root));
    const { settings } = setup;
    const issue = await fromForge(context, repository, setup, input);
    warnings.push(...(issue?.warnings ?? []));
    const notes = [...inferredNotes(settings), ...withheldNote(context, settings)];

    // Its work.
    const accept = [...(plan?.accept ?? []), ...(input.accept ?? []), ...(issue?.criteria ?? [])];
    const typed = {
      goal: [issue?.goal, input.goal ?? plan?.goal].filter(Boolean).join("\n\n"),
      notes: plan?.notes,
      tasks: [...(plan?.tasks ?? []), ...(input.tasks ?? [])],
      criteria: criteriaFrom(accept, actor.name),
      check: settings.check,
      setup: settings.setup,
    };
    const secrets = await teamSecrets(context, { folder: root, base: null, remote: null }, settings).findFiles();
    const { goal, notes: planNotes, tasks, criteria } = withoutSecrets(typed, secrets);
    if (input.lead && !goal) throw new Problem("invalid", "a lead needs a goal. Give one, or put `goal:` in the plan.");
    // A lead may want to add the tasks itself, so its goal is planned only later, if `team_run` finds the team empty.
    const planned = goal !== "" && tasks.length === 0 && !input.lead && actor.role === "person";
    const roles = [...(planned || input.issues ? ["planner"] : []), ...(input.lead ? ["lead"] : [])];
    const agents = input.toRun ? await agentsFor(context, settings, { tasks, criteria, roles }) : [];

    // Its name and its place.
    const name = await chooseName(context, input.name, issue?.name || goal || stemOf(input.plan ?? root));
    const inPlace = worksInPlace(input, settings.permissions) || parent?.branch === null;
    const place = inPlace
      ? inFolder(parent?.folder ?? context.cwd, repository, input)
      : await onBranch(context, repository, name, { ...input, base: parent?.tip ?? input.base }, notes);
    if (repository && !inPlace && !parent) settings.commitStyle = await readCommitStyle(repository, warnings);

    const made: NewTeam = {
      name,
      goal,
      notes: planNotes,
      mode: input.standing || input.issues ? "standing" : input.lead ? "led" : "batch",
      acceptance: { ...unjudged, criteria },
      forge: issue?.forge ?? null,
      creator: parent ? { team: parent.name, member: actor.name } : null,
      ...place,
    };
    await runTaskCreatedHooks(context, made, settings, tasks);
    const team = await makeTeam(context, { made, setup, includeDirty: input.includeDirty }, async (tx) => {
      await addTasks(tx, name, tasks, originOf(actor, settings, tasks));
      if (planned) await addGoal(tx, name, goal, actor.name);
      const lead = { name: "lead", role: "lead", profile: "lead", prompt: goal, createdBy: actor.name } as const;
      if (input.lead) await spawnMember(tx, name, lead);
      return getTeam(tx, name);
    });
    if (actor.role === "person") warnings.push(...freerProfiles(settings, tasks));
    return { ...(await currentStatus(await actingIn(context, team))), notes, warnings, agents };
  },
});

async function chooseName({ store }: Context, given: string | undefined, hint: string): Promise<string> {
  if (given !== undefined) return validName("team", given);
  return freeName(slug(hint, "team"), (name) => store.read((reader) => isTeamName(reader, name)));
}

function stemOf(path: string): string {
  return basename(path).replace(/\.\w+$/, "");
}

function inferredNotes(settings: Settings): string[] {
  const inferred = Object.entries(settings.inferred) as ["check" | "setup", string][];
  return inferred.map(([key, file]) => `The ${key} \`${settings[key]}\` was inferred from ${file}.`);
}

/** Reads the issue or the label that a team is made for, if any, and adds the forge's token to the keys in `setup`. */
async function fromForge(
  context: Context,
  repository: Repository | null,
  { settings, options }: Setup,
  input: Input,
): Promise<FromForge | null> {
  if (input.issue === undefined && input.issues === undefined) return null;
  const fixesPlace = input.issue || input.branch || input.includeDirty || worksInPlace(input, settings.permissions);
  if (input.issues && fixesPlace) {
    const ruledOut = "--issue, --branch, --include-dirty, --worktree off or --read-only";
    throw new Problem("invalid", `--issues gives each issue a branch of its own, so it cannot go with ${ruledOut}.`);
  }
  const found = await (await import("../forge/issue.ts")).readForNewTeam(context, repository, settings.forge, input);
  if (found.tokenEnv) settings.forgeTokenEnv = options.forgeTokenEnv = found.tokenEnv;
  return found;
}

function worksInPlace({ worktree }: Input, mode: PermissionMode | null): boolean {
  return worktree === "off" || (worktree !== "on" && mode === "read-only");
}

/** A warning for each profile of these tasks that has more rights than the team. */
function freerProfiles(settings: Settings, specs: TaskSpec[]): string[] {
  const names = specs.flatMap(({ profile, race }) => race ?? profile ?? []);
  const profiles = [...new Set(names.map((name) => findProfile(settings, name)))];
  const way = `--permissions ${settings.permissions} holds it to the team's.`;
  return profiles
    .filter((profile) => isFreer(settings, profile))
    .map(({ name, permissions }) => `The profile "${name}" runs its tasks in ${permissions} mode. ${way}`);
}

/** Refuses the inputs that only a person may give: permissions, budgets, and commands that run without approval. */
function refuseRights({ name, goal, accept, tasks, toRun, options, ...rest }: Input, parent: Team | undefined): void {
  const [field] = Object.keys({ ...rest, ...options });
  if (field) throw new Problem("refused", `only a person may set a team's "${field}".`);
  if (parent?.creator) throw new Problem("refused", "a team that a member made cannot make another.");
}

interface Configured {
  setup: Setup;
  plan?: Plan | undefined;
  warnings: string[];
}

/** Reads the configuration and the plan file, and puts the options over them. */
async function configure(context: Context, input: Input, root: string): Promise<Configured> {
  const file = input.options.config && resolve(context.cwd, input.options.config);
  const { config, warnings } = await readConfig(context, root, file);
  const mode = input.options.readOnly ? "read-only" : (input.options.permissions ?? config.permissions);
  let plan: Plan | undefined;
  if (input.plan !== undefined) {
    const { loadPlan } = await import("../../config/plan.ts");
    // `foreach` must match the files that the team will have: those of its base, or else the folder's own.
    const base = input.includeDirty || worksInPlace(input, mode) ? undefined : (input.base ?? "HEAD");
    const known = { profiles: profileNames(config), readers: readerNames(config) };
    plan = await loadPlan(resolve(context.cwd, input.plan), { root, base, ...known });
  }
  const options = mergeOptions(
    { check: plan?.check, setup: plan?.setup, workers: plan?.workers },
    { ...input.options, config: file },
  );
  return { setup: { settings: await resolveSettings(config, root, options), options }, plan, warnings };
}

/** A member's team has its own team's settings, and at most its rights. */
async function inherit({ store, actor }: Context, parent: Team): Promise<Configured> {
  const settings = await readSettings(store, parent);
  const permissions = actor.session?.rights ?? settings.permissions;
  const setup = { settings: { ...settings, permissions, ceiling: permissions }, options: { permissions } };
  return { setup, warnings: [] };
}

/** Describes the agents that a team will need, and refuses one that cannot work here. `roles` names further profiles. */
async function agentsFor(
  context: Context,
  settings: Settings,
  { tasks, criteria, roles }: { tasks: TaskSpec[]; criteria: Criterion[]; roles: string[] },
): Promise<string[]> {
  const workers = tasks.filter((task) => !task.run).flatMap((task) => task.race ?? [task.profile]);
  const reviewers = [settings.review, ...tasks.map((task) => task.review)].filter((name) => name && name !== PERSON);
  const names = new Set([...workers, ...reviewers, ...roles]);
  const spares: string[] = [];
  // A fallback that cannot work is refused now, and not in the middle of the night when it is needed.
  for (const name of names.size > 0 ? settings.fallback : []) {
    const found = await orProblem(pickAgent(context, settings, findProfile(settings, name)));
    if (isProblem(found)) throw new Problem("invalid", `the fallback "${name}" has no agent here: ${found.message}`);
    spares.push(`as a fallback: ${found.description}`);
  }
  if (settings.verify && criteria.some(({ run }) => run === null)) names.add(settings.verify);
  const agents = new Set<string>();
  for (const name of names) {
    const profile = name ? findProfile(settings, name) : undefined;
    agents.add((await pickAgent(context, settings, profile ?? {})).description);
    try {
      for (const value of Object.values(profile?.env ?? {})) fillVariables(value, context.env);
    } catch (cause) {
      throw new Problem("invalid", `profile "${name}": ${messageOf(cause)}`, { cause });
    }
  }
  return [...agents, ...spares];
}
