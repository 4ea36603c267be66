import { existsSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { workspacesFolder } from "../actions/places.ts";
import { pauseTeam } from "../board/teams/teams.ts";
import { wasKilled } from "../git/command.ts";
import { isRemoteAway } from "../git/remote.ts";
import { messageOf, Problem } from "../model/errors.ts";
import type { Runner } from "./context.ts";

// Faults of git or of the machine, which are no task's doing.

/** Faults in a row after which a person is asked. */
const TRIES = 4;
/** With less than this free, a disk counts as full, so that the board mostly has room left to say so. */
const RESERVE_BYTES = 16 * 2 ** 20;

/** Returns true if the caller should try again. Otherwise the runner leaves, or the team pauses for a person. */
export async function handleFault(runner: Runner, error: unknown): Promise<boolean> {
  if (isRemoteAway(error)) runner.depart({ why: "lost", reason: error.message });
  if (runner.departure || (await pauseIfDiskFull(runner))) return false;
  const cause = runner.redact(messageOf(error));
  if (++runner.faultsInRow < TRIES) {
    runner.warn(cause);
    return true;
  }
  await stopForPerson(runner, error, `${cause}\nMend that, then approve or resume to go on.`);
  return false;
}

/** Pauses the team and returns true if a disk is full, since that explains any failure and no retry can help. */
export function pauseIfDiskFull(runner: Runner): Promise<boolean> {
  return assertDiskSpace(runner).then(
    () => false,
    (fault) => stopForPerson(runner, fault, fault.message).then(() => true),
  );
}

/** A worker joins a team that may have been made on another machine, where the sandbox works. */
export async function assertSandbox({ settings, options }: Runner): Promise<void> {
  if (!settings.sandboxed || !options.joins) return;
  const fault = await (await import("../guard/sandbox/probe.ts")).sandboxFault();
  if (fault) throw new Problem("invalid", `this team runs its commands in the sandbox, and ${fault}`);
}

/** A runner that cannot get at the team's code would only set back the tasks that it took. */
export async function assertCodeIsHere({ team, result, options }: Runner): Promise<void> {
  if (!result && !existsSync(team.folder)) {
    throw new Problem("unavailable", `team "${team.name}" works in ${team.folder} as it is, and that is not here.`);
  }
  if (!result || team.tip === null || options.mode === "mark-interrupted") return;
  await (team.remote ? result.fetch([team.tip]) : result.repository.treeOf(team.tip)).catch((cause) => {
    if (isRemoteAway(cause) || wasKilled(cause)) throw cause;
    const way = team.remote
      ? `Run this in a clone whose remote "${team.remote}" is the team's.`
      : "The team has no remote, so it runs only on the machine that made it.";
    const what = `${result.repository.root} lacks the code of team "${team.name}". ${way}`;
    throw new Problem("unavailable", `${what}\n${messageOf(cause)}`, { cause });
  });
}

/** Throws if the disk of the home, or a disk that the team's work is written to, is full. */
export async function assertDiskSpace({ installation, result, team, settings }: Runner): Promise<void> {
  const inPlace = settings.permissions === "read-only" ? [] : [team.folder];
  const work = result ? [result.repository.commonFolder, workspacesFolder(installation, team)] : inPlace;
  for (const folder of [installation.home, ...work]) {
    if (await isFull(folder))
      throw new Problem("unavailable", `the disk of ${folder} is full. Free some space, then resume.`);
  }
}

async function isFull(folder: string): Promise<boolean> {
  // A folder that is missing is reported by whatever needs it.
  const disk = await statfs(folder).catch(() => null);
  if (!disk) return false;
  // File systems that keep no count give a total of zero.
  return (disk.blocks > 0 && disk.bavail * disk.bsize < RESERVE_BYTES) || (disk.files > 0 && disk.ffree === 0);
}

async function stopForPerson(runner: Runner, error: unknown, text: string): Promise<void> {
  runner.faultsInRow = 0;
  // A fault of one machine must not pause the team on the others, so this runner leaves instead.
  if (runner.options.joins) runner.depart({ why: "crashed", error });
  else
    await runner.write((tx, team) =>
      pauseTeam(tx, team.name, { kind: "question", subject: "trouble", topic: { kind: "machine-trouble" }, text }),
    );
}
