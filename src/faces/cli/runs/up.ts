import type { Teamwright } from "../../../app.ts";
import { Problem } from "../../../model/errors.ts";
import { nameKey } from "../../../model/names.ts";
import { hasEnded } from "../../../model/transitions.ts";
import type { TeamView } from "../../../views/status.ts";
import { drawTerms } from "../../text/plan.ts";
import { drawStatus } from "../../text/status.ts";
import type { Invocation } from "../command.ts";
import { exit } from "../exit.ts";
import { say, warn } from "../output.ts";
import { supervise } from "../supervise.ts";
import { newTeamOf, type PlaceFlags, type RunnerFlags, type SettingFlags } from "../team-options.ts";
import { alreadyRunning, backendFor, inBackground, reconfigure, refuseMove } from "./launch.ts";

export type UpFlags = SettingFlags & PlaceFlags & RunnerFlags & { issues?: string };

export async function up(cli: Invocation<UpFlags>): Promise<number> {
  const { options, json, terminal, show } = cli;
  const app = await cli.open();
  const backend = await backendFor(cli);
  const found = await findTeam(app, cli.team, options.issues);
  const label = found ? labelOf(found) : (options.issues ?? null);
  if (options.issues !== undefined && nameKey(label ?? "") !== nameKey(options.issues))
    throw new Problem(
      "invalid",
      `team "${found?.team}" was not made for that label. Leave out --team, or name a new team.`,
    );
  if (found) {
    refuseMove(found, options);
    await reconfigure(cli, found.team, true);
  }
  const team = found?.team ?? (await makeTeam(cli));
  if (options.detach && found?.mode === "standing" && found.runners.length > 0) return alreadyRunning(cli, team);
  say(
    label === null
      ? `Give it work with: teamwright task add "AN IDEA" --triage --team ${team}`
      : `Each issue that a maintainer labels "${label}" gets a team and a pull request.`,
  );
  if (options.detach) return inBackground(cli, app, team, ["up"]);
  const { status, interrupted } = await supervise(app, team, {
    ...{ json, terminal, backend, up: true, stay: true },
    // The live view shows one team, so the work of many is shown as plain lines.
    ...(label !== null && {
      terminal: false,
      beside: async (signal) => (await import("./watch-forge.ts")).workLabel(app, team, signal),
    }),
  });
  show(status, drawStatus);
  if (interrupted) return exit.interrupted;
  return status.status === "failed" ? exit.failure : status.status === "paused" ? exit.paused : exit.success;
}

/** The label whose issues a team works. The teams that it has made for those issues have none. */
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

async function makeTeam({ call, options, team: name }: Invocation<UpFlags>): Promise<string> {
  const made = await call("team.create", {
    ...newTeamOf(options),
    name,
    issues: options.issues,
    standing: true,
    toRun: true,
  });
  say(drawTerms(made));
  warn(made.warnings);
  return made.team;
}
