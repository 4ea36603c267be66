import { pauseTeam } from "../board/teams/teams.ts";
import { isRemoteAway } from "../git/remote.ts";
import { messageOf } from "../model/errors.ts";
import type { Runner } from "./context.ts";
import { diskFault } from "./disk.ts";

/** Failures in a row after which a person is asked. */
const TRIES = 4;

/** Deals with a failure of git or the machine. Returns true to try again. Otherwise the runner leaves or the team pauses. */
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

/** Pauses the team and returns true if a disk is full, since that explains any failure and no retry can help. */
export async function pauseIfDiskFull(runner: Runner): Promise<boolean> {
  const fault = await diskFault(runner);
  if (fault) await stopForPerson(runner, fault, fault.message);
  return fault !== null;
}

async function stopForPerson(runner: Runner, error: unknown, text: string): Promise<void> {
  runner.troubles = 0;
  // A fault of one machine must not pause the team on the others, so this runner leaves instead.
  if (runner.options.joins) runner.depart({ why: "crashed", error });
  else
    await runner.write((tx, team) =>
      pauseTeam(tx, team.name, { kind: "question", subject: "trouble", topic: { kind: "machine-trouble" }, text }),
    );
}
