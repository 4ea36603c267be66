import { hash } from "node:crypto";
import {
  type Dirent,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
  statSync,
} from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import type { Env } from "../process/marks.ts";

/** A process's folder in /proc. It holds the process's environment, and links that lead elsewhere for each reader. */
export const processFolder = /^\/proc\/(\d+|self|thread-self)(\/|$)/;

/** As many links as Linux follows in one path. */
const MOST_LINKS = 40;

/**
 * Where the system would end up, starting at `from`. Unlike `realpath` it works for what does not exist yet, and
 * follows a dangling link, as a write would. Unlike `resolve` it takes `..` after following the link before it.
 */
export function realPath(path: string, from = process.cwd()): string {
  return followPath(path, from).real;
}

interface Link {
  path: string;
  target: string;
}

/** Like `realPath`, and also gives the links that were followed on the way. */
export function followPath(path: string, from = process.cwd()): { real: string; links: Link[] } {
  // Most paths have no link in them, which one call to the system shows.
  if (path.startsWith("/") && existsSync(path) && orUndefined(() => realpathSync.native(path)) === path)
    return { real: path, links: [] };
  const ahead = (isAbsolute(path) ? path : `${from}/${path}`).split("/").reverse();
  let at = "/";
  const links: Link[] = [];
  for (let name = ahead.pop(); name !== undefined && !processFolder.test(at); name = ahead.pop()) {
    if (name === "" || name === ".") continue;
    const next = name === ".." ? dirname(at) : `${at === "/" ? "" : at}/${name}`;
    const target = links.length < MOST_LINKS ? linkTarget(next) : null;
    if (target === null) at = next;
    else {
      links.push({ path: next, target });
      ahead.push(...target.split("/").reverse());
      if (isAbsolute(target)) at = "/";
    }
  }
  return { real: at, links };
}

/** Null if `path` is no link. */
export function linkTarget(path: string): string | null {
  const isLink = orUndefined(() => lstatSync(path, { throwIfNoEntry: false }))?.isSymbolicLink();
  return isLink ? (orUndefined(() => readlinkSync(path)) ?? null) : null;
}

/** Whether `path` is `folder` or lies below it. Both must be real paths. */
export function isWithin(path: string, folder: string): boolean {
  const [inner, outer] = [folded(path), folded(folder)];
  return outer === "/" || (inner.startsWith(outer) && (inner[outer.length] ?? "/") === "/");
}

/** Whether `path` lies in one of these real folders, or a link on the way to it does. */
export function passesThrough(path: string, folders: string[]): boolean {
  const { real, links } = followPath(path);
  return [real, ...links.map((link) => link.path)].some((step) => folders.some((folder) => isWithin(step, folder)));
}

/** macOS's file systems ignore letter case and Unicode form. */
function folded(path: string): string {
  return process.platform === "darwin" ? path.normalize().toLowerCase() : path;
}

/** The real paths of those that exist. */
export function existingPaths(paths: string[]): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realPath(path)))];
}

/** Makes a folder if it is missing, and returns its real path. */
export function madeFolder(path: string): string {
  mkdirSync(path, { recursive: true });
  return realPath(path);
}

/** A path that is too long, or below a file or a closed folder, counts as missing. Agents cannot read there either. */
function orUndefined<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export function statOf(path: string): Stats | undefined {
  return orUndefined(() => statSync(path, { throwIfNoEntry: false }));
}

/** Empty for what is missing, closed to this user, or no folder. */
export function entriesIn(folder: string): Dirent[] {
  return orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** How many files and folders `entriesBelow` gives. */
const MOST_ENTRIES = 5_000;

/** The paths below a folder, nearest first, without following links and without what is in `.git` and `node_modules`. */
export function entriesBelow(folder: string): string[] {
  const [folders, paths] = [[folder], [] as string[]];
  for (const parent of folders) {
    if (paths.length >= MOST_ENTRIES) break;
    for (const entry of /\/(\.git|node_modules)$/.test(parent) ? [] : entriesIn(parent)) {
      paths.push(join(parent, entry.name));
      if (entry.isDirectory()) folders.push(join(parent, entry.name));
    }
  }
  return paths.slice(0, MOST_ENTRIES);
}

/** A larger file is data, not settings. */
const SETTINGS_BYTES = 1_000_000;

/** Empty unless the path is a plain file of at most that size. A password manager's `.env` may be a pipe with no end. */
export function textOf(path: string, mostBytes = SETTINGS_BYTES): string {
  const stats = statOf(path);
  return (stats?.isFile() && stats.size <= mostBytes && orUndefined(() => readFileSync(path, "utf8"))) || "";
}

export function isFolder(path: string): boolean {
  return statOf(path)?.isDirectory() ?? false;
}

/** Expands a leading `~`. */
export function withHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, homedir);
}

export function homeOf(env: Env): string {
  return env.HOME ?? homedir();
}

/** A short name for a folder that stands for `text`. */
export function shortHash(text: string): string {
  return hash("sha256", text).slice(0, 10);
}

/** Makes a function that replaces the folder `from`, wherever a text names it or a path inside it, with `to`. */
export function pathReplacer(from: string[], to: string, except: string[] = []): (text: string) => string {
  const anyOf = (paths: string[]): string =>
    `(?:${paths.map((path) => path.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})(?![\\p{L}\\p{N}_.@+-])`;
  const spared = except.length > 0 ? `(?!${anyOf(except)})` : "";
  // A path starts after a separator, after an option such as -I, or in a URL.
  const start = "(?<=^|[^\\w./~-]|(?:^|\\s)-[A-Za-z]|:\\/\\/|:\\/\\/\\/)";
  const pattern = new RegExp(`${start}${spared}${anyOf(from)}`, "gu");
  return (text) => text.replace(pattern, () => to);
}
