import { join } from "node:path";
import { entryAt } from "../files.ts";

/** A file's mode, size and time, which show later whether anyone has written to it. */
export type Stamp = [path: string, stamp: string];

export async function stampOf(folder: string, path: string): Promise<Stamp> {
  const entry = await entryAt(join(folder, path));
  return [path, entry ? `${entry.mode} ${entry.size} ${entry.mtimeMs}` : "absent"];
}

/** The stamps whose files have not changed. */
export async function intactStamps(folder: string, stamps: Stamp[]): Promise<Stamp[]> {
  const now = await Promise.all(stamps.map(([path]) => stampOf(folder, path)));
  return stamps.filter(([, stamp], n) => now[n]?.[1] === stamp);
}
