import { findTask } from "../board/records.ts";
import { takeQueue } from "../board/tasks/landings.ts";
import { GOAL } from "../board/tasks/new-tasks.ts";
import { releaseDue } from "../board/tasks/tasks.ts";
import { isOver } from "../board/teams/ending.ts";
import { liftBudgetPause } from "../board/teams/spending.ts";
import { changeTeam, confirmPlan } from "../board/teams/teams.ts";
import { RED_BASE, TROUBLE } from "../model/asks.ts";
import type { Task } from "../model/state.ts";
import { hasEnded } from "../model/transitions.ts";
import { hasLostCreator } from "../views/liveness.ts";
import type { Runner } from "./context.ts";
import { dispatch } from "./dispatch.ts";
import { wrapUp } from "./ending.ts";
import { land } from "./landing/queue.ts";
import { recover } from "./lease/recovery.ts";
import { tendMembers } from "./member/tending.ts";
import type { Members } from "./members.ts";
import { notify } from "./notify.ts";
import type { Pass } from "./pass.ts";
import { isQuiet, settle } from "./quiet.ts";
import { readScene, type Scene } from "./scene.ts";

/**
 * The one scheduler: looks at the board, and starts whatever it calls for. Returns the time, in milliseconds, after
 * which it must look again even if nothing is written.
 */
export function reconcile(runner: Runner, members: Members): Promise<number> {
  runner.slots.capacity = runner.options.workers ?? runner.settings.workers;
  return runner.slots.offer(async () => {
    const sessions = members.all;
    const busy = new Set(sessions.filter(({ operation }) => operation).map(({ name }) => name));
    const tickets = new Map(sessions.map(({ name, attempt }) => [name, attempt?.ticket ?? null]));
    const underWay = runner.isDoing("landing") || runner.isDoing("ending");
    const scene = await runner.read((reader) => readScene(reader, runner.team.name));
    ({ team: runner.team, settings: runner.settings } = scene);
    runner.othersWork = scene.members.some(({ status, runner: by }) => status === "working" && by && by !== runner.id);
    const takes = await scopeOf(runner, scene);
    if (await isLeaving(runner, scene)) return 0;

    const pass: Pass = {
      runner,
      members,
      scene,
      busy,
      tickets,
      takes,
      underWay,
      available: new Set(),
      wantsBase: false,
      keepsSlotUntil: null,
    };
    const { drain, only } = runner.options;
    const running = scene.team.status === "running" && !runner.isDoing("ending");
    // A task may need other members' turns to be finished.
    const spent = !!drain?.aborted && !sessions.some(({ attempt }) => attempt);
    const open = scene.team.prepared && !only && scene.team.wish !== "confirm";
    tendMembers(pass, !running || spent ? "nobody" : open ? "all" : "holders");
    await keepHouse(pass);
    if (running && !drain?.aborted) await dispatch(pass);
    // A round that ended as the scene was read may have paused the team, and the scene would not show it.
    if (!underWay) serveQueue(pass);
    if (drain?.aborted && !underWay) await windDown(pass);
    if (!drain?.aborted && isQuiet(pass)) await settle(pass);
    const times = [scene.due, pass.keepsSlotUntil, ...scene.outages.map(({ until }) => until)];
    return Math.min(...times.filter((time) => time !== null)) - scene.now;
  });
}

async function isLeaving(runner: Runner, { team, runners }: Scene): Promise<boolean> {
  const { run, installation } = runner;
  if (!runners.some(({ id }) => id === runner.id)) runner.depart({ why: "lost", reason: "it was given up for lost" });
  else if (team.status !== "running" && team.status !== "paused") runner.depart({ why: "ended" });
  else if (team.wish === "stop") runner.depart({ why: "interrupted", reason: "it was stopped" });
  else if (run.tied && (await runner.read((reader) => hasLostCreator(reader, team, installation.home))))
    runner.depart({ why: "interrupted", reason: "the team that made it has stopped" });
  return runner.departure !== null;
}

/** The tasks that the runner may take. Until the user has confirmed the plan, that is only the planning of it. */
async function scopeOf(runner: Runner, scene: Scene): Promise<(task: Task) => boolean> {
  const { run, options, team } = runner;
  if (!run.confirmed) {
    const goal = await runner.read((reader) => findTask(reader, team.name, GOAL));
    if (goal && !hasEnded(goal.status)) return ({ kind }) => kind === "goal";
    run.confirmed = (goal && goal.status !== "done") || ((await options.confirm?.()) ?? true);
    if (run.confirmed) scene.team = await runner.write(confirmPlan);
    else runner.depart({ why: "interrupted", reason: "its plan was not confirmed" });
  }
  if (scene.team.wish === "confirm") return ({ kind }) => kind === "goal";
  return options.only ?? (() => true);
}

/** What time, a death or a new ask calls for. */
async function keepHouse(pass: Pass): Promise<void> {
  const { runner, scene } = pass;
  const { team, asks, settings, now } = scene;
  for (const other of scene.runners) {
    if (other.id === runner.id || !runner.isLost(other, now)) continue;
    runner.job(`recover ${other.id}`, () => recover(runner, other, false));
    pass.underWay = true;
  }
  const takesQueue = team.lander === null && !runner.options.drain?.aborted;
  const isDue = scene.due !== null && scene.due <= now;
  if (takesQueue) await runner.write((tx) => takeQueue(tx, team.name, runner.id));
  if (isDue) await runner.write((tx) => releaseDue(tx, team.name));
  if (takesQueue || isDue) pass.underWay = true;
  if (asks.some(({ kind, pauses }) => kind === "budget" && pauses)) await runner.write(liftBudgetPause);
  const { notify: command } = settings;
  if (command && asks.some(({ notified }) => !notified)) runner.job("notify", () => notify(runner, command));
}

/** A runner that is drained leaves the landing queue to the others or, if it is the last, empties it. */
function handsOver({ runner, scene }: Pass): boolean {
  return !!runner.options.drain?.aborted && scene.runners.length > 1;
}

async function windDown(pass: Pass): Promise<void> {
  const { runner, scene, busy } = pass;
  if (runner.isLander && handsOver(pass) && !runner.isDoing("landing"))
    await runner.write((tx, team) => changeTeam(tx, team, { lander: null }, "a runner gave up the landing queue"));
  const { team, runners } = scene;
  const running = team.status === "running";
  // No one may be there to grant a permission. Its task is blocked as the runner leaves.
  const sessions = pass.members.all.filter(({ operation }) => !operation?.asks.size);
  if (sessions.some(({ name, operation, attempt }) => busy.has(name) || operation || (attempt && running))) return;
  if (runner.isDoing("landing")) return;
  const mayEnd = running && team.mode === "batch" && runners.length === 1;
  if (mayEnd && (await runner.read((reader) => isOver(reader, team.name)))) runner.job("ending", () => wrapUp(runner));
  else runner.depart({ why: "interrupted", reason: "its runner was drained" });
}

/** Landing costs no model anything, so it goes on in a paused team, unless it is what the team is paused for. */
function serveQueue(pass: Pass): void {
  const { runner, scene } = pass;
  const { team, asks, hasLandings } = scene;
  if (!runner.isLander || handsOver(pass)) return;
  if (asks.some(({ subject }) => subject === RED_BASE || subject === TROUBLE)) return;
  const needsBase = !team.prepared && (pass.wantsBase || !runner.options.only);
  if (!team.intent && !hasLandings && !needsBase) return;
  runner.job("landing", () => land(runner, pass.members.submissionsUnderWay()));
  pass.underWay = true;
}
