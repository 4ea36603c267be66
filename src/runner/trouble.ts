import { pauseTeam } from "../board/teams/teams.ts";
import { isRemoteAway } from "../git/remote.ts";
import { TROUBLE } from "../model/asks.ts";
import { messageOf } from "../model/errors.ts";
import type { Runner } from "./context.ts";
import { diskFault } from "./disk.ts";

const TRIES = 4;

/** Git or the machine has failed. Returns whether to try again; if not, the runner leaves or the team pauses. */
export async function meetTrouble(runner: Runner, error: unknown): Promise<boolean> {
  if (isRemoteAway(error)) runner.depart({ why: "lost", reason: error.message });
  if (runner.departure || (await pauseIfDiskFull(runner))) return false;
  const cause = runner.redact(messageOf(error));
  if (++runner.troubles < TRIES) {
    runner.warn(cause);
    return true;
  }
  await stopForPerson(runner, error, `${cause}\nMend that, then approve or resume to go on.`);
  return false;
}

/** A full disk explains any failure, and no further try could do better. */
export async function pauseIfDiskFull(runner: Runner): Promise<boolean> {
  const fault = await diskFault(runner);
  if (fault) await stopForPerson(runner, fault, fault.message);
  return fault !== null;
}

async function stopForPerson(runner: Runner, error: unknown, text: string): Promise<void> {
  runner.troubles = 0;
  // What ails one machine of several must not stop the rest.
  if (runner.options.joins) runner.depart({ why: "crashed", error });
  else await runner.write((tx, team) => pauseTeam(tx, team.name, { kind: "question", subject: TROUBLE, text }));
}
