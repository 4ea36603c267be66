import type { Teamwright } from "../../app.ts";
import { hasEnded } from "../../model/transitions.ts";
import { reportMarkdown } from "../../views/report-markdown.ts";
import type { Status } from "../../views/status.ts";
import type { TaskView } from "../../views/tasks.ts";
import { drawStandstill, drawWhy } from "../text/why.ts";
import { exit } from "./exit.ts";
import { print, printJson, say } from "./output.ts";
import { type Supervision, supervise } from "./supervise.ts";

/** Runs a team with progress and signals, prints how it ended, and gives the exit status. */
export async function driveTeam(app: Teamwright, team: string, supervision: Supervision): Promise<number> {
  const { status, interrupted } = await supervise(app, team, supervision);
  await showOutcome(app, status, supervision.json);
  return interrupted && status.status !== "done" ? exit.interrupted : exitStatusOf(status);
}

export function exitStatusOf({ status, check, verified, accepted }: Status): number {
  if (status === "done") return (check === null || verified) && accepted !== false ? exit.success : exit.failure;
  return exitStatusOfTask(status);
}

/** The exit status for a task or team that is not done. */
export function exitStatusOfTask(status: TaskView["status"] | Status["status"]): number {
  if (status === "failed" || status === "cancelled") return exit.failure;
  return status === "interrupted" ? exit.interrupted : exit.paused;
}

/** Prints the report of a team that has ended. For any other team, prints what it waits for and how to go on. */
async function showOutcome(app: Teamwright, status: Status, json: boolean): Promise<void> {
  const { team } = status;
  if (json) printJson(status);
  if (!hasEnded(status.status)) (json ? say : print)(drawStandstill(status, await app.call("team.why", { team })));
  else if (!json) print(reportMarkdown(await app.call("team.report", { team })));
}

export async function showWayOn(app: Teamwright, team: string, task?: string): Promise<void> {
  say(drawWhy(await app.call("team.why", { team, task })));
}
