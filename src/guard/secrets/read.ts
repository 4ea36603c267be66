import { type Dirent, readdirSync, readFileSync, type Stats, statSync } from "node:fs";

/** A larger file is data, not settings. */
const SETTINGS_BYTES = 1_000_000;

/** Undefined also where this process may not look, since its agents cannot read there either. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Empty unless the path is a plain file of that size. A password manager's `.env` may be a pipe that never ends. */
export function textOf(path: string, mostBytes = SETTINGS_BYTES): string {
  const stats = statOf(path);
  try {
    return stats?.isFile() && stats.size <= mostBytes ? readFileSync(path, "utf8") : "";
  } catch {
    return "";
  }
}

/** Empty unless the path is a folder that this process may list. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
