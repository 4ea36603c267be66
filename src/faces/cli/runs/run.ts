import { existsSync } from "node:fs";
import { Problem } from "../../../model/errors.ts";
import { drawPlan, drawTerms } from "../../text/plan.ts";
import type { Invocation } from "../command.ts";
import { driveTeam } from "../drive.ts";
import { exit } from "../exit.ts";
import { confirm, say, warn } from "../output.ts";
import { newTeamOf, type PlaceFlags, type RunnerFlags, type SettingFlags } from "../team-options.ts";
import { backendFor, inBackground } from "./launch.ts";

export interface RunFlags extends SettingFlags, PlaceFlags, RunnerFlags {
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
  const made = await app.call("team.create", {
    ...newTeamOf(options),
    name: cli.team,
    goal,
    accept,
    plan,
    issue,
    lead,
    toRun: true,
  });
  const { team } = made;
  say(drawTerms(made));
  warn(made.warnings);
  const ask = terminal && !options.yes;
  if (!options.detach) return driveTeam(app, team, { json, terminal, backend, plan: ask ? "ask" : "show" });

  // Ask now: a background runner cannot ask once the planner has finished.
  say(drawPlan(made));
  if (!ask || (await confirm("Start in the background?", true))) return inBackground(cli, app, team, ["resume"]);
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
