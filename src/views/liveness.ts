import { findTeam } from "../board/records.ts";
import { runnersOf } from "../board/teams/runners.ts";
import { forgeOf } from "../model/forge.ts";
import type { RunnerLease, Team } from "../model/team.ts";
import { machineId, processStart } from "../process/identity.ts";
import type { Reader } from "../store/store.ts";

/**
 * A runner on this machine is alive while its process exists, even after a sleep. A remote one is alive until its lease
 * expires.
 */
export function isAlive(
  runner: Pick<RunnerLease, "machine" | "pid" | "started" | "expiresAt">,
  machine: string,
  now: number,
): boolean {
  return runner.machine === machine ? processStart(runner.pid) === runner.started : runner.expiresAt > now;
}

/** The teams that members of a team have made, and that a runner serves now. */
export async function runningChildTeams(reader: Reader, team: string, home: string): Promise<Team[]> {
  const served = reader.db.selectFrom("runners").select("team").where("team", "!=", team);
  const running: Team[] = [];
  for (const other of await reader.db.selectFrom("teams").selectAll().where("name", "in", served).execute())
    if (other.creator?.team === team && (await isServed(reader, other.name, home))) running.push(other);
  return running;
}

/** Whether the team that made this one has been stopped or killed, or has ended. A paused one does not count. */
export async function hasLostCreator(reader: Reader, { creator }: Team, home: string): Promise<boolean> {
  const parent = creator && (await findTeam(reader, creator.team));
  if (!parent || parent.status === "paused" || (await isServed(reader, parent.name, home))) return false;
  // A runner that joins again holds no lease for a moment. One that was killed leaves its lease behind.
  return parent.status !== "running" || (await runnersOf(reader, parent.name)).length > 0;
}

export async function liveRunners(reader: Reader, team: string, home: string): Promise<RunnerLease[]> {
  const runners = await runnersOf(reader, team);
  const machine = runners.length > 0 ? machineId(home) : "";
  return runners.filter((runner) => isAlive(runner, machine, reader.now));
}

export async function isServed(reader: Reader, team: string, home: string): Promise<boolean> {
  return (await liveRunners(reader, team, home)).length > 0;
}

/** Whether a live process watches the team's issue or pull request. */
export function isWatched(team: Team, home: string, now: number): boolean {
  const { watcher } = forgeOf(team);
  return watcher !== null && isAlive(watcher, machineId(home), now);
}
