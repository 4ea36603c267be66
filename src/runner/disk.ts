import { statfs } from "node:fs/promises";
import { workspacesFolder } from "../actions/places.ts";
import { Problem } from "../model/errors.ts";
import type { Runner } from "./context.ts";

/** With less than this free, a disk counts as full, so that the board mostly has room left to say so. */
const RESERVE_BYTES = 16 * 2 ** 20;

/** The fault, if the disk of the home or that of the team's work is full. */
export async function diskFault({ installation, result, team, settings }: Runner): Promise<Problem | null> {
  const inPlace = settings.permissions === "read-only" ? [] : [team.folder];
  for (const folder of [
    installation.home,
    ...(result ? [result.repository.commonFolder, workspacesFolder(installation, team)] : inPlace),
  ]) {
    if (await isFull(folder))
      return new Problem("unavailable", `the disk of ${folder} is full. Free some space, then resume.`);
  }
  return null;
}

export async function needRoom(runner: Runner): Promise<void> {
  const fault = await diskFault(runner);
  if (fault) throw fault;
}

async function isFull(folder: string): Promise<boolean> {
  // A folder that is missing is reported by whatever needs it.
  const disk = await statfs(folder).catch(() => null);
  if (!disk) return false;
  // File systems that keep no count give a total of zero.
  return (disk.blocks > 0 && disk.bavail * disk.bsize < RESERVE_BYTES) || (disk.files > 0 && disk.ffree === 0);
}
