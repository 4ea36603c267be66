import { detach } from "../../../actions/teams/run.ts";
import type { Teamwright } from "../../../app.ts";
import { Problem } from "../../../model/errors.ts";
import type { TeamView } from "../../../views/status.ts";
import { type Backend, chooseBackend } from "../../panes/backend.ts";
import { indent } from "../../text/layout.ts";
import type { Invocation } from "../command.ts";
import { exit } from "../exit.ts";
import { confirm, say, warn } from "../output.ts";
import { teamContext } from "../team-context.ts";
import { type PlaceFlags, type RunnerFlags, type SettingFlags, settingsOf } from "../team-options.ts";

// The steps that `run`, `resume`, `up` and `worker` share.

/** Chooses where panes open. It fails if the named back end is missing, so call it before a team is made. */
export async function backendFor({ options, terminal }: Invocation<RunnerFlags>): Promise<Backend> {
  const wanted = options.backend ?? (options.stay || options.detach ? "native" : "auto");
  const { backend, note } = await chooseBackend(wanted, { env: process.env, terminal });
  if (note) say(note);
  return backend;
}

/** Starts `teamwright ARGS` for the team in the background. */
export async function inBackground(
  { options, show }: Invocation<RunnerFlags>,
  app: Teamwright,
  team: string,
  args: string[],
): Promise<number> {
  const backend = options.backend ? ["--backend", options.backend] : [];
  const { pid, log } = await detach(await teamContext(app, team), [...args, ...backend]);
  show({ ...(await app.call("team.status", { team })), pid, log }, () =>
    [`Team "${team}" runs in the background, as process ${pid}. Its output goes to ${log}.`, waysOn(team)].join("\n"),
  );
  return exit.success;
}

/** Says that the team has a runner already, instead of starting a second one in the background. */
export async function alreadyRunning({ call, show }: Invocation, team: string): Promise<number> {
  show(await call("team.status", { team }), () => `Team "${team}" is running already.\n${waysOn(team)}`);
  return exit.success;
}

function waysOn(team: string): string {
  return indent(`teamwright watch --team ${team}\nteamwright stop --team ${team}`);
}

/** Gives a team the options that were typed. Changed configuration files are taken only if a person agrees. */
export async function reconfigure(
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
export function refuseMove(team: TeamView, { base, branch, worktree, includeDirty }: PlaceFlags): void {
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
