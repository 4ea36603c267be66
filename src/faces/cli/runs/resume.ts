import type { RunOptions } from "../../../runner/options.ts";
import type { Invocation } from "../command.ts";
import { driveTeam, exitStatusOf } from "../drive.ts";
import { exit } from "../exit.ts";
import { hasRunner, teamContext } from "../team-context.ts";
import type { PlaceFlags, RunnerFlags, SettingFlags } from "../team-options.ts";
import { alreadyRunning, backendFor, inBackground, reconfigure, refuseMove } from "./launch.ts";

export type ResumeFlags = SettingFlags & PlaceFlags & RunnerFlags & Pick<RunOptions, "mode"> & { planOnly?: boolean };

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
  if (done || onlyMarks) return driveTeam(app, team, { json, terminal: false, mode });
  const plan = options.planOnly ? "hold" : undefined;
  if (!options.detach) return driveTeam(app, team, { json, terminal, backend, mode, stay, plan, toEnd: true });
  return (await hasRunner(context)) ? alreadyRunning(cli, team) : inBackground(cli, app, team, ["resume"]);
}
