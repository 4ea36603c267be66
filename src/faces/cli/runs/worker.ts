import { pickAgent } from "../../../actions/members/agents.ts";
import type { Teamwright } from "../../../app.ts";
import { readSettings } from "../../../board/records.ts";
import { isProblem, Problem } from "../../../model/errors.ts";
import { drawStatus } from "../../text/status.ts";
import type { Invocation } from "../command.ts";
import { exit } from "../exit.ts";
import { say } from "../output.ts";
import { supervise } from "../supervise.ts";
import { teamContext } from "../team-context.ts";
import type { RunnerFlags, SettingFlags } from "../team-options.ts";
import { backendFor, inBackground } from "./launch.ts";

export type WorkerFlags = RunnerFlags & Pick<SettingFlags, "workers" | "agent" | "model">;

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
  if (options.detach) return inBackground(cli, app, team, ["worker", ...own]);
  say(`This machine works for team "${team}". SIGTERM lets it finish what it holds, and leave.`);
  const supervision = { json, terminal: false, backend, workers, prefers, joins: true, stay: true };
  const { status, interrupted } = await supervise(app, team, supervision);
  show(status, drawStatus);
  return interrupted ? exit.interrupted : exit.success;
}

function explainUnknown({ installation: { store } }: Teamwright, error: unknown): never {
  if (store.kind === "postgres" || !isProblem(error, "unknown")) throw error;
  const board = `This machine's board is the file ${store.location}, which no other machine shares.`;
  throw new Problem("unknown", `${error.message}\n${board} Set TEAMWRIGHT_DB to the team's PostgreSQL database.`);
}
