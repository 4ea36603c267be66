import { setTimeout as delay } from "node:timers/promises";
import { openAsks, withdrawAsks } from "../../board/asks/asks.ts";
import { TEAM_ENDED } from "../../board/members/roster.ts";
import { getTeam, settingsOf, tasksIn, updateTeam } from "../../board/records.ts";
import { recordWork } from "../../board/tasks/kept-work.ts";
import { takeQueue } from "../../board/tasks/landings.ts";
import { releaseTask } from "../../board/tasks/tasks.ts";
import { endTeam, isOver, tellCreator } from "../../board/teams/ending.ts";
import { cutLongPauses } from "../../board/teams/outages.ts";
import {
  addRunner,
  adoptLease,
  heldLease,
  type Parting,
  RENEW_MS,
  refuseWhileTidying,
  removeRunner,
  runnersOf,
} from "../../board/teams/runners.ts";
import { liftBudgetPause } from "../../board/teams/spending.ts";
import { confirmPlan, moveTeam } from "../../board/teams/teams.ts";
import { isProblem, messageOf, Problem } from "../../model/errors.ts";
import type { RunnerLease, Team } from "../../model/state.ts";
import { hasEnded } from "../../model/transitions.ts";
import { thisProcess } from "../../process/identity.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { isAlive } from "../../views/liveness.ts";
import type { Departure, Runner } from "../context.ts";
import type { RunOptions } from "../options.ts";

// How a runner joins a team, and how it leaves.

export async function othersAlive(reader: Reader, runner: Runner): Promise<RunnerLease[]> {
  const runners = await runnersOf(reader, runner.team.name);
  return runners.filter((other) => other.id !== runner.id && isAlive(other, runner.machine, reader.now));
}

export function hasNoUseFor(team: Team, { up, joins }: RunOptions): boolean {
  return !up && (joins ? hasEnded(team.status) : team.status === "done" && team.prepared);
}

/** Takes a lease, and sets the team going. `former` is the lease that this process had before, and lost. */
export function join(runner: Runner, former: string | null): Promise<void> {
  const { id, machine, host, options } = runner;
  const { name } = runner.team;
  return runner.installation.store.write(name, async (tx) => {
    for (const kept of runner.unrecorded.values()) await recordWork(tx, name, kept);
    const lost = (await runnersOf(tx, name)).find((lease) => lease.id === former);
    const parting = { outcome: "interrupted", reason: "its runner lost the board", lost: true } as const;
    if (lost) await removeRunner(tx, await getTeam(tx, name), lost, parting);
    const others = await othersAlive(tx, runner);
    refuseWhileTidying(others);
    const alone = others.length === 0;
    const elsewhere = others.find((other) => other.host !== host);
    if (elsewhere && runner.team.remote === null) {
      const cause = `team "${name}" runs on ${elsewhere.host}, and has no git remote through which its code could come here.`;
      throw new Problem("refused", `${cause} To spread a team over machines, make it with --remote NAME.`);
    }
    await addRunner(tx, { id, team: name, machine, host, ...thisProcess() });
    await takeQueue(tx, name, id);
    let team = await getTeam(tx, name);
    // It may have ended or been stopped while this runner was starting, or away.
    if (former === null ? hasNoUseFor(team, options) : hasEnded(team.status) || team.status === "interrupted") return;
    if (alone && team.wish === "stop" && former === null) team = await updateTeam(tx, team, { wish: null });
    if (former === null && !options.joins) team = await confirmPlan(tx, team);
    await holdUnconfirmed(tx, runner);
    // To resume is to say that the cause has been mended. Only a budget needs more than that.
    if (former === null && !options.joins) {
      await withdrawAsks(tx, name, ({ pauses, kind }) => pauses && kind !== "budget");
      if (team.status !== "created") await cutLongPauses(tx);
    }
    await liftBudgetPause(tx, team);
    for (const task of await tasksIn(tx, name, ["interrupted"])) await releaseTask(tx, task, task.reason);
    const pause = (await openAsks(tx, name)).find(({ pauses }) => pauses);
    team = await getTeam(tx, name);
    if (!pause || team.status !== "paused") team = await moveTeam(tx, team, "running");
    if (pause) await moveTeam(tx, team, "paused", pause.text);
  });
}

/** Keeps workers from a plan that the user has not agreed to, until they do or resume the team. */
async function holdUnconfirmed(tx: Tx, { run, options, team: { name } }: Runner): Promise<void> {
  if (run.confirmed || options.agreed) return;
  const team = await getTeam(tx, name);
  if (team.wish === null && !hasEnded(team.status)) await updateTeam(tx, team, { wish: "confirm" });
}

/** Gives back all that the runner holds. Returns false if new work has come, so that it should join again. */
export async function leave(runner: Runner, departure: Departure): Promise<boolean> {
  const gone = await runner.write(async (tx, team) => {
    for (const kept of runner.unrecorded.values()) await recordWork(tx, team.name, kept);
    const last = (await othersAlive(tx, runner)).length === 0;
    await removeRunner(tx, team, await heldLease(tx, runner.id), partingOf(departure, last));
    const left = await getTeam(tx, team.name);
    if (departure.why === "finished") {
      if (!(await isOver(tx, team.name))) return false;
      await endTeam(tx, left, await settingsOf(tx, left));
    } else if (departure.why === "ended") return left.status !== "created";
    else if (last) await haltTeam(tx, left, departure);
    await holdUnconfirmed(tx, runner);
    return true;
  });
  runner.unrecorded.clear();
  return gone;
}

/**
 * A lease lives as long as its process, which in a server or a library outlasts a runner that has failed. This marks
 * such a lease as dead, as soon as the board can be written again, so that the next runner takes up its work.
 */
export async function disown({ installation, team }: Runner, id: string): Promise<void> {
  const write = (): Promise<void> =>
    installation.store.write(team.name, async (tx) => {
      const lease = (await runnersOf(tx, team.name)).find((lease) => lease.id === id && lease.pid === process.pid);
      if (lease) await adoptLease(tx, lease, { pid: lease.pid, started: "disowned" });
    });
  const isAway = (error: unknown): boolean => isProblem(error, "unavailable");
  while (await write().catch(isAway)) await delay(RENEW_MS / 5, undefined, { ref: false });
}

function partingOf(departure: Departure, last: boolean): Parting {
  if (departure.why === "interrupted")
    return { outcome: "interrupted", reason: departure.reason, hold: last, lost: false };
  if (departure.why === "crashed")
    return { outcome: "interrupted", reason: "its runner failed", hold: last, lost: true };
  const reason = departure.why === "paused" ? "the team was paused" : "its runner left";
  return { outcome: "paused", reason: departure.why === "finished" ? TEAM_ENDED : reason, lost: false };
}

async function haltTeam(tx: Tx, team: Team, departure: Departure): Promise<void> {
  if (hasEnded(team.status)) return;
  const current = team.wish === "stop" ? await updateTeam(tx, team, { wish: null }) : team;
  if (departure.why === "crashed") await moveTeam(tx, current, "interrupted", messageOf(departure.error));
  else if (departure.why === "paused" || departure.why === "interrupted") {
    const halted = await moveTeam(tx, current, departure.why, departure.reason);
    if (departure.why === "interrupted") await tellCreator(tx, halted);
  }
}
