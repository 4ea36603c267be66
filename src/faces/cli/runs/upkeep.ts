import type { Teamwright } from "../../../app.ts";
import type { Invocation } from "../command.ts";
import { exitStatusOfTask, showWayOn } from "../drive.ts";
import { exit } from "../exit.ts";
import { supervise } from "../supervise.ts";
import { hasRunner, teamContext } from "../team-context.ts";

export async function sync(cli: Invocation): Promise<number> {
  const app = await cli.open();
  const synced = await app.call("team.sync", { team: cli.team });
  const { team, baseRef, task } = synced;
  if (task === null) {
    cli.show(synced, () => `The result of team "${team}" has all of ${baseRef} already.`);
    return exit.success;
  }
  if (await hasRunner(await teamContext(app, team))) {
    cli.show(synced, () => `Task "${task}" brings ${baseRef} in, and the team's runner will take it.`);
    return exit.success;
  }
  return landHere(cli, app, { ...synced, task }, `now has ${baseRef}`);
}

export async function drop(cli: Invocation<{ withDependants?: boolean }>, id: string): Promise<number> {
  const app = await cli.open();
  const dropping = await app.call("task.drop", { team: cli.team, id, ...cli.options });
  const { team, task, drops } = dropping;
  if (await hasRunner(await teamContext(app, team))) {
    cli.show(dropping, () => `Task "${task}" takes out ${drops.join(", ")}, and the team's runner will take it.`);
    return exit.success;
  }
  return landHere(cli, app, dropping, `no longer has ${drops.join(", ")}`);
}

/** Runs the team for one upkeep task alone. `outcome` says what its landing does to the result branch. */
async function landHere(
  { json, show }: Pick<Invocation, "json" | "show">,
  app: Teamwright,
  queued: { team: string; task: string },
  outcome: string,
): Promise<number> {
  const { team, task: id } = queued;
  const { status, interrupted } = await supervise(app, team, { json, terminal: false, only: (task) => task.id === id });
  const task = await app.call("task.show", { team, id });
  const { passing: verified, check, branch } = status;
  const done = task.status === "done";
  const verdict = check === null ? "" : verified ? ", and passes the check" : ", and is not verified";
  show({ ...queued, status: task.status, verified }, () => (done ? `${branch} ${outcome}${verdict}.` : ""));
  if (done) return check === null || verified ? exit.success : exit.failure;
  await showWayOn(app, team, id);
  return interrupted ? exit.interrupted : exitStatusOfTask(task.status);
}
