import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { joinFields, splitFields } from "../command.ts";
import { foldersAbove, readPlain, writeWhole } from "../files.ts";
import type { Site } from "./site.ts";
import { listInSubmodules } from "./submodules.ts";

/** Untracked files and folders, ignored or not, empty or not. Looks into an untracked folder only if `enter` says so. */
export async function untrackedPaths(site: Site, enter: (path: string) => boolean): Promise<string[]> {
  const { files, state } = site;
  const clones = ["", ...state.filled].map((path) => join(path, ".git"));
  const tracked = new Set([...(await files.tracked()), ...(await listInSubmodules(site, [])), ...clones]);
  const trackedFolders = new Set([...tracked].flatMap(foldersAbove));
  const found: string[] = [];

  async function walk(prefix: string): Promise<void> {
    const entries = await readdir(join(files.folder, prefix), { withFileTypes: true });
    const walks = entries.map(async (entry) => {
      const path = prefix + entry.name;
      if (trackedFolders.has(path) && entry.isDirectory()) return walk(`${path}/`);
      // macOS may return a name with its letters decomposed, which git stores composed.
      if (tracked.has(path) || tracked.has(path.normalize()) || trackedFolders.has(path.normalize())) return;
      found.push(path);
      if (entry.isDirectory() && enter(path)) await walk(`${path}/`);
    });
    await Promise.all(walks);
  }

  await walk("");
  return found;
}

/** Every path that setup made. The list can be long, so it is kept apart from the workspace's state. */
export async function readInventory(site: Site): Promise<string[]> {
  return splitFields((await readPlain(inventoryFile(site))) ?? "");
}

export function writeInventory(site: Site, paths: string[]): Promise<void> {
  return writeWhole(inventoryFile(site), joinFields(paths));
}

function inventoryFile({ files }: Site): string {
  return join(dirname(files.index), "setup");
}
