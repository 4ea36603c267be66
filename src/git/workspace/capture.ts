import { basename } from "node:path";
import { workInClone } from "./clone.ts";
import type { Site } from "./site.ts";
import { readStaged } from "./staged.ts";
import { intactStamps } from "./stamps.ts";
import { publishedMoves } from "./submodule-moves.ts";
import { type Survey, survey } from "./survey.ts";
import { type Entry, SUBMODULE } from "./worktree.ts";

/** What a snapshot does not hold. */
export interface Omissions extends Pick<Survey, "inSubmodules" | "leftOut"> {
  /** Work that only the folder holds, in words. */
  uncaptured: string[];
  /** The new repositories inside the folder. Each ends in a slash. */
  nested: string[];
}

export type Captured = Omissions & { tree: string };

/** Records the workspace's files in the index of `site.files`, and says what no tree can hold. */
export async function captureFiles(site: Site): Promise<Captured> {
  const inClone = await workInClone(site);
  for (let tries = 1; ; tries++) {
    try {
      const { found, changed } = await recordChanges(site);
      return {
        // After a failed try the index may hold a part of the changes.
        tree: changed || tries > 1 ? await site.files.writeTree() : site.state.indexTree,
        uncaptured: [...found.beyondReach.map(describe), ...inClone],
        inSubmodules: found.inSubmodules,
        nested: found.beyondReach.filter((path) => path.endsWith("/")),
        leftOut: found.leftOut,
      };
    } catch (error) {
      // Git gives up on a file that an agent removes or shortens while it is being read, and may be killed.
      if (tries === 3) throw error;
    }
  }
}

async function recordChanges(site: Site): Promise<{ found: Survey; changed: boolean }> {
  const { files, state } = site;
  const [differences, staged] = await Promise.all([files.differences(), readStaged(site)]);
  const moves = await publishedMoves(site, staged.submodules);
  const untracked = [...new Set([...differences.untracked, ...staged.added])];
  const found = await survey(site, { ...differences, untracked }, moves);

  const deleted = new Set([...found.deleted, ...staged.removed]);
  const written = found.written.filter((path) => !deleted.has(path));
  const bySetup = new Set(state.setup.stamps.map(([path]) => path));
  const hasNewAttributes = written.some((path) => basename(path) === ".gitattributes");
  const converted = hasNewAttributes ? staged.restaged.filter((path) => !bySetup.has(path)) : [];
  await files.record(written, [...deleted], converted);

  const entries = new Map<string, Entry>(moves.map(({ path, commit }) => [path, { mode: SUBMODULE, id: commit }]));
  if (staged.modes.size > 0) {
    for (const [path, entry] of await files.entries()) {
      const mode = staged.modes.get(path);
      if (mode && entry.mode.startsWith("100") && !bySetup.has(path)) entries.set(path, { ...entry, mode });
    }
  }
  await files.setEntries(entries);
  return { found, changed: written.length + deleted.size + entries.size > 0 };
}

/** Records only the changes to tracked files that are not setup's. Returns the tree, or null if there are none. */
export async function captureTracked({ files, state }: Site): Promise<string | null> {
  const bySetup = new Set((await intactStamps(files.folder, state.setup.stamps)).map(([path]) => path));
  const counts = (path: string): boolean => !bySetup.has(path) && !Object.hasOwn(state.submodules, path);
  const { modified, deleted } = await files.trackedChanges();
  if (![...modified, ...deleted].some(counts)) return null;
  const tree = await files.withCopy(async (copy) => {
    await copy.record(modified.filter(counts), deleted.filter(counts), []);
    return copy.writeTree();
  });
  return tree === state.indexTree ? null : tree;
}

function describe(path: string): string {
  if (path.endsWith("/")) return `the nested repository ${path}`;
  return path.includes("\uFFFD") ? `${path}, whose name is not UTF-8` : `a change to a submodule, at ${path}`;
}
