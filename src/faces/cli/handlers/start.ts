import { existsSync } from "node:fs";
import type { InputOf } from "../../../actions/index.ts";
import { pickAgent } from "../../../actions/members/agents.ts";
import type { Created } from "../../../actions/teams/create.ts";
import { detach } from "../../../actions/teams/run.ts";
import type { Teamwright } from "../../../app.ts";
import { readSettings } from "../../../board/records.ts";
import { isProblem, Problem } from "../../../model/errors.ts";
import { nameKey } from "../../../model/names.ts";
import { hasEnded } from "../../../model/transitions.ts";
import type { RunOptions } from "../../../runner/options.ts";
import type { TeamView } from "../../../views/status.ts";
import { type Backend, chooseBackend } from "../../panes/backend.ts";
import { indent } from "../../text/layout.ts";
import { drawPlan, drawTerms } from "../../text/plan.ts";
import { drawStatus } from "../../text/status.ts";
import type { Invocation } from "../command.ts";
import { confirm, exit, say, warn } from "../output.ts";
import { exitStatusOf, runAndReport, supervise } from "../supervise.ts";
import { hasRunner, teamContext } from "../team-context.ts";
import { newTeamOf, type PlaceFlags, type RunnerFlags, type SettingFlags, settingsOf } from "../team-options.ts";

// The commands that start a runner: `run`, `resume`, `up` and `worker`.

interface RunFlags extends SettingFlags, PlaceFlags, RunnerFlags {
  plan?: string;
  issue?: string;
  accept?: string[];
  lead?: boolean;
}

export async function run(cli: Invocation<RunFlags>, goal: string | undefined): Promise<number> {
  const { options, json, terminal } = cli;
  const { plan, issue, accept, lead } = options;
  const app = await cli.open();
  if (goal !== undefined || (plan ?? issue) === undefined) checkGoal(goal);
  const backend = await backendFor(cli);
  const made = await makeTeam(cli, { goal, accept, plan, issue, lead });
  const { team } = made;
  const ask = terminal && !options.yes;
  if (!options.detach) return runAndReport(app, team, { json, terminal, backend, plan: ask ? "ask" : "show" });

  // Ask now: a background runner cannot ask once the planner has finished.
  say(drawPlan(made));
  if (!ask || (await confirm("Start in the background?", true))) return inBackground(cli, team, ["resume"]);
  say(`Nothing was started. \`teamwright resume --team ${team}\` starts it.`);
  return exit.interrupted;
}

export function checkGoal(goal: string | undefined): void {
  if (goal === undefined)
    throw new Problem("invalid", 'give a goal, as in `teamwright run "Add CSV export"`, or a plan with --plan FILE.');
  if (goal.trim() === "") throw new Problem("invalid", "the goal is empty. Say what the team should do.");
  if (/^\S+\.(ya?ml|json)$/i.test(goal) && existsSync(goal))
    throw new Problem("invalid", `${goal} is a file, not a goal. To run it: teamwright run --plan ${goal}`);
}

type ResumeFlags = SettingFlags & PlaceFlags & RunnerFlags & Pick<RunOptions, "mode"> & { planOnly?: boolean };

export async function resume(cli: Invocation<ResumeFlags>): Promise<number> {
  const { options, json, terminal } = cli;
  const { mode, stay } = options;
  const app = await cli.open();
  const context = await teamContext(app, cli.team);
  const team = context.team.name;
  const onlyMarks = mode === "mark-interrupted";
  const backend = onlyMarks ? "native" : await backendFor(cli);
  refuseMove(await app.call("team.status", { team }), options);
  await reconfigure(cli, team);
  const done = exitStatusOf(await app.call("team.status", { team })) === exit.success;
  if (done || onlyMarks) return runAndReport(app, team, { json, terminal: false, mode });
  const plan = options.planOnly ? "hold" : undefined;
  if (!options.detach) return runAndReport(app, team, { json, terminal, backend, mode, stay, plan, toEnd: true });
  return (await hasRunner(context)) ? alreadyRunning(cli, team) : inBackground(cli, team, ["resume"]);
}

type UpFlags = SettingFlags & PlaceFlags & RunnerFlags & { issues?: string };

export async function up(cli: Invocation<UpFlags>): Promise<number> {
  const { options, json, terminal, show } = cli;
  const app = await cli.open();
  const backend = await backendFor(cli);
  const found = await findTeam(app, cli.team, options.issues);
  const label = found ? labelOf(found) : (options.issues ?? null);
  if (found) {
    const mismatch = `team "${found.team}" was not made for that label. Leave out --team, or name a new team.`;
    if (options.issues !== undefined && nameKey(label ?? "") !== nameKey(options.issues))
      throw new Problem("invalid", mismatch);
    refuseMove(found, options);
    await reconfigure(cli, found.team, true);
  }
  const team = found?.team ?? (await makeTeam(cli, { issues: options.issues, standing: true })).team;
  if (options.detach && found?.mode === "standing" && found.runners.length > 0) return alreadyRunning(cli, team);
  say(
    label === null
      ? `Give it work with: teamwright task add "AN IDEA" --triage --team ${team}`
      : `Each issue that a maintainer labels "${label}" gets a team and a pull request.`,
  );
  if (options.detach) return inBackground(cli, team, ["up"]);
  const { status, interrupted } = await supervise(app, team, {
    ...{ json, terminal, backend, up: true, stay: true },
    // The live view shows one team, so the work of many is shown as plain lines.
    ...(label !== null && {
      terminal: false,
      beside: async (signal) => (await import("./forge.ts")).workLabel(app, team, signal),
    }),
  });
  show(status, drawStatus);
  if (interrupted) return exit.interrupted;
  return status.status === "failed" ? exit.failure : status.status === "paused" ? exit.paused : exit.success;
}

/** The label that a team watches for issues. Null for the teams that it has made, each for one of those issues. */
function labelOf({ label, issue }: TeamView): string | null {
  return issue ? null : label;
}

/**
 * The named team; or else this folder's team for the label; or, with no label, its standing one, or its newest if that
 * has not ended and has no runner.
 */
async function findTeam(app: Teamwright, name: string | undefined, label?: string): Promise<TeamView | undefined> {
  const all = await app.call("team.list", { here: name === undefined });
  if (name !== undefined) return all.find(({ team }) => nameKey(team) === nameKey(name));
  if (label !== undefined) return all.find((team) => nameKey(labelOf(team) ?? "") === nameKey(label));
  const teams = all.filter((team) => team.label === null);
  const [newest] = teams;
  const waits = newest && !hasEnded(newest.status) && newest.runners.length === 0;
  return teams.find(({ mode }) => mode === "standing") ?? (waits ? newest : undefined);
}

type WorkerFlags = RunnerFlags & Pick<SettingFlags, "workers" | "agent" | "model">;

export async function worker(cli: Invocation<WorkerFlags>): Promise<number> {
  const { json, show, options } = cli;
  const { workers, agent, model } = options;
  const prefers = { agent, model };
  const app = await cli.open();
  const context = await teamContext(app, cli.team).catch((error) => explainUnknown(app, error));
  const team = context.team.name;
  if (agent ?? model) await pickAgent({ ...context, prefers }, await readSettings(context.store, context.team), {});
  const backend = await backendFor(cli);
  const own = Object.entries({ workers, agent, model }).flatMap(([name, value]) => (value ? `--${name}=${value}` : []));
  if (options.detach) return inBackground(cli, team, ["worker", ...own]);
  say(`This machine works for team "${team}". SIGTERM lets it finish what it holds, and leave.`);
  const supervision = { json, terminal: false, backend, workers, prefers, joins: true, stay: true };
  const { status, interrupted } = await supervise(app, team, supervision);
  show(status, drawStatus);
  return interrupted ? exit.interrupted : exit.success;
}

/** The usual reason why a worker finds no team is that it looks at this machine's own board. */
function explainUnknown({ installation: { store } }: Teamwright, error: unknown): never {
  if (store.kind === "postgres" || !isProblem(error, "unknown")) throw error;
  const board = `This machine's board is the file ${store.location}, which no other machine shares.`;
  throw new Problem("unknown", `${error.message}\n${board} Set TEAMWRIGHT_DB to the team's PostgreSQL database.`);
}

async function makeTeam(cli: Invocation<SettingFlags & PlaceFlags>, more: InputOf<"team.create">): Promise<Created> {
  const made = await cli.call("team.create", { ...newTeamOf(cli.options), ...more, name: cli.team, toRun: true });
  say(drawTerms(made));
  warn(made.warnings);
  return made;
}

/** Chooses where panes open. It fails if the named back end is missing, so call it before a team is made. */
async function backendFor({ options, terminal }: Invocation<RunnerFlags>): Promise<Backend> {
  const wanted = options.backend ?? (options.stay || options.detach ? "native" : "auto");
  const { backend, note } = await chooseBackend(wanted, { env: process.env, terminal });
  if (note) say(note);
  return backend;
}

/** Starts `teamwright ARGS` for the team in the background. */
async function inBackground(cli: Invocation<RunnerFlags>, team: string, args: string[]): Promise<number> {
  const { options, call, show, open } = cli;
  const backend = options.backend ? ["--backend", options.backend] : [];
  const { pid, log } = await detach(await teamContext(await open(), team), [...args, ...backend]);
  const where = `Team "${team}" runs in the background, as process ${pid}. Its output goes to ${log}.`;
  show({ ...(await call("team.status", { team })), pid, log }, () => `${where}\n${nextCommands(team)}`);
  return exit.success;
}

/** Says that the team has a runner already, instead of starting a second one in the background. */
async function alreadyRunning({ call, show }: Invocation, team: string): Promise<number> {
  show(await call("team.status", { team }), () => `Team "${team}" is running already.\n${nextCommands(team)}`);
  return exit.success;
}

function nextCommands(team: string): string {
  return indent(`teamwright watch --team ${team}\nteamwright stop --team ${team}`);
}

/** Gives a team the options that were typed. Changed configuration files are taken only if a person agrees. */
async function reconfigure(
  { call, options: flags, terminal }: Invocation<SettingFlags & RunnerFlags>,
  team: string,
  standing?: true,
): Promise<void> {
  const options = settingsOf(flags);
  const { changes, warnings } = await call("team.configure", { team, options, standing });
  warn(warnings);
  if (changes.length === 0) return;
  say(`The configuration has changed since team "${team}" copied it:\n${indent(changes.join("\n"))}`);
  const adopt = flags.yes || (terminal && (await confirm("Take these changes?", false)));
  if (adopt) await call("team.configure", { team, options, adopt });
  say(adopt ? "The team has taken these changes." : "The team keeps its own copy. --yes takes the changes.");
}

/**
 * Refuses an option that would change where an existing team works. The same value is accepted, since scripts repeat
 * their options.
 */
function refuseMove(team: TeamView, { base, branch, worktree, includeDirty }: PlaceFlags): void {
  const differs = {
    base: base !== undefined && base !== team.baseRef,
    branch: branch !== undefined && branch !== team.branch,
    worktree: worktree === (team.branch === null ? "on" : "off"),
    "include-dirty": includeDirty,
  };
  const [option] = Object.entries(differs).find(([, is]) => is) ?? [];
  if (option === undefined) return;
  throw new Problem(
    "invalid",
    `--${option} is for a new team, and "${team.team}" exists. Leave it out, or make a new team.`,
  );
}
