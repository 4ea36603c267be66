import { accessSync, constants, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Teamwright } from "../../../app.ts";
import { getTask, getTeam, settingsOf, tasksIn } from "../../../board/records.ts";
import { GOAL } from "../../../board/tasks/new-tasks.ts";
import { formatPlan } from "../../../config/plan.ts";
import { messageOf, Problem } from "../../../model/errors.ts";
import type { Plan, TaskSpec } from "../../../model/plan.ts";
import { findProfile, isFreer } from "../../../model/rights.ts";
import type { Task } from "../../../model/task.ts";
import { taskStatuses } from "../../../model/transitions.ts";
import type { Status } from "../../../views/status.ts";
import { drawPlan } from "../../text/plan.ts";
import type { Invocation } from "../command.ts";
import { confirm, exit, say, warn } from "../output.ts";
import { exitStatusOfUnfinished, supervise } from "../supervise.ts";
import { newTeamOf, type PlaceFlags, type SettingFlags } from "../team-options.ts";
import { checkGoal } from "./start.ts";

interface PlanFlags extends SettingFlags, PlaceFlags {
  output?: string;
  yes?: boolean;
}

/** Makes a team, runs only its planner, writes the tasks out as a plan file, and deletes the team. */
export async function plan(cli: Invocation<PlanFlags>, goal: string): Promise<number> {
  const { options, json, show } = cli;
  const { output, check, setup, workers } = options;
  const app = await cli.open();
  checkGoal(goal);
  const replace = output !== undefined && (await mayReplace(cli, output));
  const input = { ...newTeamOf(options), name: cli.team, goal, toRun: true };
  const { team, warnings } = await app.call("team.create", input);
  warn(warnings);
  const only = (task: Task): boolean => task.kind === "goal";
  const { status, interrupted } = await supervise(app, team, { json, terminal: false, only });
  const card = await app.call("task.show", { team, id: GOAL });
  if (card.status !== "done") {
    show(status, () => "");
    say(`There is no plan. ${(await app.call("team.why", { team })).chain.at(-1)?.text}`);
    say(`\`teamwright logs --team ${team}\` shows what happened, and \`teamwright team delete ${team}\` removes that.`);
    say("Mend the cause, and run `teamwright plan` again.");
    return interrupted ? exit.interrupted : exitStatusOfUnfinished(card.status);
  }

  const accept = status.criteria.map(({ id, text, run }) => ({ id, text, ...(run && { run }) }));
  const { notes } = await app.installation.store.read((reader) => getTask(reader, team, GOAL));
  const planned: Plan = {
    goal,
    ...(notes && { notes }),
    ...(accept.length > 0 && { accept }),
    check,
    setup,
    workers,
    tasks: await specsOf(app, status),
  };
  const text = /\.json$/i.test(output ?? "") ? `${JSON.stringify(planned, null, 2)}\n` : formatPlan(planned);
  // Write the file before the team is deleted, so that a failed write does not lose the plan.
  if (output !== undefined) write(output, text, replace, team);
  show(planned, () =>
    output === undefined ? text : `${drawPlan(status)}\nTo run it: teamwright run --plan ${output}`,
  );
  if (planned.tasks.some((task) => task.run || task.check) || accept.some(({ run }) => run))
    say("Read its `run` and `check` lines first: in a plan file they count as yours, and run unasked.");
  await app.call("team.delete", { team, discard: true });
  return exit.success;
}

/** Finds out, before anything is spent, that the file can be written, and whether it replaces one. */
async function mayReplace({ options, terminal }: Invocation<PlanFlags>, file: string): Promise<boolean> {
  let size: number;
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (stats?.isDirectory()) throw new Error("it is a folder");
    accessSync(stats ? file : dirname(resolve(file)), constants.W_OK);
    if (!stats) return false;
    size = stats.size;
  } catch (error) {
    throw new Problem("invalid", `cannot write the plan to ${file}: ${messageOf(error)}.`);
  }
  if (size === 0 || options.yes || (terminal && (await confirm(`Replace ${file}?`, false)))) return true;
  throw new Problem("refused", `${file} exists. Name another file, or pass --yes to replace it.`);
}

function write(file: string, text: string, replace: boolean, team: string): void {
  try {
    writeFileSync(file, text, { flag: replace ? "w" : "wx" });
  } catch (error) {
    const kept = `Team "${team}" keeps it: \`teamwright task list --team ${team}\`.`;
    throw new Problem("unavailable", `cannot write the plan to ${file}: ${messageOf(error)}. ${kept}`);
  }
}

async function specsOf(app: Teamwright, { team, tasks }: Status): Promise<TaskSpec[]> {
  const { rows, settings } = await app.installation.store.read(async (reader) => ({
    rows: await tasksIn(reader, team, taskStatuses),
    settings: await settingsOf(reader, await getTeam(reader, team)),
  }));
  const [card, ...parts] = rows.sort((a, b) => a.seq - b.seq);
  // A profile in a plan file counts as the user's choice, and would get its full rights. So drop those that exceed the
  // team's.
  for (const task of parts.filter(({ profile }) => profile && isFreer(settings, findProfile(settings, profile)))) {
    warn([`Task "${task.id}" is written without the profile "${task.profile}", which has more rights than the team.`]);
    task.profile = null;
  }
  return parts.map((task) => specOf(task, tasks.find(({ id }) => id === task.id)?.after ?? [], card?.maxAttempts));
}

/** A task as a plan file would have it, without what is the default. */
function specOf(task: Task, after: string[], usualAttempts: number | undefined): TaskSpec {
  const { id, title, body, profile, run, touches, expects, check, priority, review, workspace, notBefore } = task;
  return {
    id,
    title,
    ...(body && { body }),
    ...(profile && { profile }),
    ...(run && { run }),
    ...(after.length > 0 && { after }),
    ...(touches.length > 0 && { touches }),
    ...(expects !== (run ? "either" : "change") && { expects }),
    ...(check && { check }),
    ...(task.maxAttempts !== usualAttempts && { attempts: task.maxAttempts }),
    ...(priority !== 0 && { priority }),
    ...(review && { review }),
    ...(workspace !== "repository" && { workspace }),
    ...(notBefore !== null && { at: new Date(notBefore).toISOString() }),
  };
}
