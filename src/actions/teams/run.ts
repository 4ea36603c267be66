// Starting and stopping the runners of a team.

import { createReadStream, statSync } from "node:fs";
import { text as textOf } from "node:stream/consumers";
import * as z from "zod";
import { getTeam, hasTaskIn, membersOf } from "../../board/records.ts";
import { addGoal } from "../../board/tasks/new-tasks.ts";
import { stopTeam } from "../../board/teams/ending.ts";
import { waitFor } from "../../board/waiting.ts";
import { plain } from "../../model/controls.ts";
import { Problem } from "../../model/errors.ts";
import { text } from "../../model/plan.ts";
import { clip } from "../../model/text.ts";
import { taskStatuses } from "../../model/transitions.ts";
import { startDetached } from "../../process/orphans.ts";
import { selfCommand } from "../../process/self.ts";
import { eventsOf } from "../../views/events.ts";
import { isServed } from "../../views/liveness.ts";
import { Status } from "../../views/status.ts";
import { actingIn, action, leads, type TeamContext, teamAction } from "../action.ts";
import { teamPath } from "../places.ts";
import { teamOf } from "../team-of.ts";
import { teamCreate } from "./create.ts";
import { currentStatus } from "./teams.ts";

const START_MS = 30_000;

/** Starts a runner that outlives this process, and waits until it has joined. `args` are those of the command. */
export async function detach(context: TeamContext, args: string[]): Promise<{ pid: number; log: string }> {
  const { store, team, home, env, cwd } = context;
  const log = teamPath(context, team, "runner.log");
  const cursor = await store.horizon();
  const argv = [...selfCommand(), ...args, "--team", team.name, "--stay"];
  const exited = new AbortController();
  const logged = statSync(log, { throwIfNoEntry: false })?.size ?? 0;
  const place = { cwd, env: { ...env, TEAMWRIGHT_HOME: env.TEAMWRIGHT_HOME && home } };
  const pid = startDetached(argv, { ...place, logFile: log, onExit: () => exited.abort() });
  const hasJoined = (): Promise<boolean> =>
    store.read(async (reader) => (await eventsOf(reader, team.name, ["runner.joined"])).some(({ id }) => id > cursor));
  const deadline = AbortSignal.any([exited.signal, AbortSignal.timeout(START_MS)]);
  // A runner with little to do may join and leave between two reads of the board.
  if (!(await waitFor(store, team.name, deadline, hasJoined)) && !(await hasJoined())) {
    const said = plain(await textOf(createReadStream(log, { start: logged })));
    const cause = /^error: (.*)/ms.exec(said)?.[1]?.trim();
    const { status } = await store.read((reader) => getTeam(reader, team.name));
    if (!cause && status === "done" && exited.signal.aborted)
      throw new Problem("refused", `team "${team.name}" is done, so a runner has nothing to do. Add a task first.`);
    const why = cause ? `: ${clip(cause, 1_000)}\n` : ". ";
    throw new Problem("unavailable", `the runner did not start${why}Its output is in ${log}.`);
  }
  return { pid, log };
}

export const teamRun = action({
  summary: "Start a runner in the background, unless the team has one",
  route: "POST /teams/:team/run",
  who: ["person", ...leads],
  input: z.strictObject({
    team: z.string().optional(),
    goal: text.optional().describe("Makes a new team, whose planner splits this goal"),
    planOnly: z.boolean().optional().describe("Stop once the plan is made. The next start confirms it"),
  }),
  output: z.object({ team: z.string(), branch: z.string().nullable(), started: z.boolean() }),
  tool: { name: "team_run", fields: ["team", "goal"] },
  async handle(outer, { team: named, goal, planOnly }) {
    const name = goal ? (await teamCreate.handle(outer, { name: named, goal, options: {}, toRun: true })).team : named;
    const found = await teamOf(outer, name);
    const context = await actingIn(outer, found);
    const { actor, home } = context;
    const needsRunner = await context.write(async (tx, team) => {
      const members = (await membersOf(tx, team.name)).filter(({ outside }) => !outside);
      const hasTasks = await hasTaskIn(tx, team.name, taskStatuses);
      if (team.goal && !hasTasks && members.length === 0) await addGoal(tx, team.name, team.goal, actor.name);
      return !(await isServed(tx, team.name, home));
    });
    const command = found.mode === "standing" ? "up" : "resume";
    if (needsRunner) await detach(context, planOnly ? ["resume", "--plan-only"] : [command]);
    return { team: found.name, branch: found.branch, started: needsRunner };
  },
});

const STOP_MS = 60_000;

export const teamStop = teamAction({
  summary: "Stop a team's runners, which save all work first",
  route: "POST /teams/:team/stop",
  who: ["person"],
  input: {},
  output: Status,
  async handle(context): Promise<Status> {
    const { store, home, team } = context;
    const running = await context.write(async (tx, team) => {
      const hasRunner = await isServed(tx, team.name, home);
      await stopTeam(tx, team, hasRunner);
      return hasRunner;
    });
    const gone = (): Promise<boolean> => store.read(async (reader) => !(await isServed(reader, team.name, home)));
    if (running && !(await waitFor(store, team.name, AbortSignal.timeout(STOP_MS), gone))) {
      const state = "a runner is still at work. `teamwright status` shows where.";
      throw new Problem("unavailable", `team "${team.name}" was asked to stop, and ${state}`);
    }
    return currentStatus(context);
  },
});
