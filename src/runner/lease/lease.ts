import { setTimeout as delay } from "node:timers/promises";
import { type Departure, disownLease, type Holder, joinTeam, leaveTeam } from "../../board/teams/leases.ts";
import { RENEW_MS } from "../../board/teams/runners.ts";
import { withheldVariables } from "../../guard/secrets/environment.ts";
import { isProblem } from "../../model/errors.ts";
import type { Team } from "../../model/team.ts";
import { hasEnded } from "../../model/transitions.ts";
import { thisProcess } from "../../process/identity.ts";
import { isAlive } from "../../views/liveness.ts";
import type { Runner } from "../context.ts";
import type { RunOptions } from "../options.ts";

/** A runner, as the board's transactions on leases need to know it. */
export function holderOf({ id, team, machine, host, options, run }: Runner): Holder {
  return {
    lease: { id, team: team.name, machine, host, workers: options.workers ?? null, ...thisProcess() },
    isAlive: (other, now) => isAlive(other, machine, now),
    unrecorded: [...run.unrecorded.values()],
    awaitsConfirmation: !run.confirmed && !options.agreed,
  };
}

/** Whether the team is past needing a runner with these options. */
export function hasNoUseFor(team: Team, { up, joins }: RunOptions): boolean {
  return !up && (joins ? hasEnded(team.status) : team.status === "done" && team.prepared);
}

/** Takes a lease, and sets the team going. `former` is the lease that this process had before, and lost. */
export async function join(runner: Runner, former: string | null): Promise<void> {
  const { installation, team, options } = runner;
  const arrival = {
    former,
    resumes: former === null && !options.joins,
    withheld: withheldVariables(installation.env, runner.settings),
    hasNoUseFor: (one: Team) => hasNoUseFor(one, options),
  };
  await installation.store.write(team.name, (tx) => joinTeam(tx, holderOf(runner), arrival));
  runner.unrecorded.clear();
}

/** Gives back all that the runner holds. Returns false if new work has come, so that it should join again. */
export async function leave(runner: Runner, departure: Departure): Promise<boolean> {
  const gone = await runner.write((tx, team) => leaveTeam(tx, team, holderOf(runner), departure));
  runner.unrecorded.clear();
  return gone;
}

/**
 * A lease lives as long as its process, which in a server or a library outlasts a runner that has failed. This marks
 * such a lease as dead, as soon as the board can be written again, so that the next runner takes up its work.
 */
export async function disown(runner: Runner, id: string): Promise<void> {
  const write = (): Promise<void> =>
    runner.installation.store.write(runner.team.name, (tx) => disownLease(tx, holderOf(runner), id));
  const isAway = (error: unknown): boolean => isProblem(error, "unavailable");
  while (await write().catch(isAway)) await delay(RENEW_MS / 5, undefined, { ref: false });
}
