import { drawWhy } from "../../text/why.ts";
import type { Invocation } from "../command.ts";
import { exit, say } from "../output.ts";
import { exitStatusOfUnfinished, supervise } from "../supervise.ts";
import { hasRunner, teamContext } from "../team-context.ts";

// `sync` and `task drop` each add one task. If the team has no runner, they land that task themselves.

export async function sync(cli: Invocation): Promise<unknown> {
  const synced = await (await cli.open()).call("team.sync", { team: cli.team });
  const { team, baseRef, task } = synced;
  if (task === null) return cli.show(synced, () => `The result of team "${team}" has all of ${baseRef} already.`);
  return land(cli, { ...synced, task }, { does: `brings ${baseRef} in`, outcome: `now has ${baseRef}` });
}

export async function drop(cli: Invocation<{ withDependants?: boolean }>, id: string): Promise<unknown> {
  const dropping = await (await cli.open()).call("task.drop", { team: cli.team, id, ...cli.options });
  const drops = dropping.drops.join(", ");
  return land(cli, dropping, { does: `takes out ${drops}`, outcome: `no longer has ${drops}` });
}

/** `does` says what the task does, and `outcome` what is true of the result branch once it has landed. */
async function land(
  { open, json, show }: Invocation,
  queued: { team: string; task: string },
  { does, outcome }: { does: string; outcome: string },
): Promise<unknown> {
  const { team, task: id } = queued;
  const app = await open();
  if (await hasRunner(await teamContext(app, team)))
    return show(queued, () => `Task "${id}" ${does}, and the team's runner will take it.`);
  const { status, interrupted } = await supervise(app, team, { json, terminal: false, only: (task) => task.id === id });
  const task = await app.call("task.show", { team, id });
  const { passing: verified, check, branch } = status;
  const done = task.status === "done";
  const verdict = check === null ? "" : verified ? ", and passes the check" : ", and is not verified";
  show({ ...queued, status: task.status, verified }, () => (done ? `${branch} ${outcome}${verdict}.` : ""));
  if (done) return check === null || verified ? exit.success : exit.failure;
  say(drawWhy(await app.call("team.why", { team, task: id })));
  return interrupted ? exit.interrupted : exitStatusOfUnfinished(task.status);
}
