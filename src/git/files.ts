import { randomUUID } from "node:crypto";
import type { Stats } from "node:fs";
import { chmod, copyFile, lstat, readdir, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";

/** Null if nothing is at the path. Does not follow a link. */
export function entryAt(path: string): Promise<Stats | null> {
  return lstat(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT" || error.code === "ENOTDIR") return null;
    throw error;
  });
}

/** Whether no link or file lies on the way from `folder` to `path`. An agent's link could lead out of the folder. */
export async function isWayClear(folder: string, path: string): Promise<boolean> {
  const way = await Promise.all(foldersAbove(path).map((above) => entryAt(join(folder, above))));
  return way.every((entry) => !entry || entry.isDirectory());
}

/** Like `entryAt`, but follows no link on the way either. */
export async function entryWithin(folder: string, path: string): Promise<Stats | null> {
  return (await isWayClear(folder, path)) ? entryAt(join(folder, path)) : null;
}

/** Null unless it is a plain file: an agent may have left a link or a pipe there. */
export async function readPlain(path: string): Promise<string | null> {
  return (await entryAt(path))?.isFile() ? readFile(path, "utf8") : null;
}

/** Writes a file so that a kill or a power cut leaves either the old content or the new. */
export async function writeWhole(path: string, text: string | Uint8Array): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  await writeFile(draft, text, { flush: true });
  await rename(draft, path);
}

export function removeAll(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 5 });
  return remove().catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EACCES") throw error;
    return makeWritable(path).then(remove);
  });
}

/** Go makes the folders of its module cache read-only, and nothing can be removed from such a folder. */
async function makeWritable(path: string): Promise<void> {
  if (!(await entryAt(path))?.isDirectory()) return;
  try {
    await chmod(path, 0o700);
    for (const entry of await readdir(path, { withFileTypes: true }))
      if (entry.isDirectory()) await makeWritable(join(path, entry.name));
  } catch (error) {
    // `rm` rejects at its first error, and goes on removing the other folders meanwhile.
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}

/** Copies a git index. Git trusts the size and time only of files that are older than the index, so the copy must not look newer. */
export async function copyIndex(from: string, to: string): Promise<void> {
  const seconds = Math.floor((await stat(from)).mtimeMs / 1_000);
  await copyFile(from, to);
  await utimes(to, seconds, seconds);
}

/** `a/b/c` gives `a` and `a/b`. */
export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index));
}
