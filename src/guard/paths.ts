import { createHash } from "node:crypto";
import { type Dirent, existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";

/** A process's own folder holds its environment, and links that lead elsewhere for each reader. */
export const processFolder = /^\/proc\/(\d+|self|thread-self)(\/|$)/;

/** As many links as Linux follows in one path. */
const mostLinks = 40;

/**
 * Where the system would end up, starting at `from`. Unlike `realpath` it works for what does not exist yet, and
 * follows a dangling link, as a write would. Unlike `resolve` it takes `..` after following the link before it.
 */
export function realPath(path: string, from = process.cwd()): string {
  return followPath(path, from).real;
}

export interface Link {
  path: string;
  target: string;
}

/** Like `realPath`, and also gives the links that were followed on the way. */
export function followPath(path: string, from = process.cwd()): { real: string; links: Link[] } {
  const ahead = (isAbsolute(path) ? path : `${from}/${path}`).split("/").reverse();
  let at = "/";
  const links: Link[] = [];
  for (let name = ahead.pop(); name !== undefined && !processFolder.test(at); name = ahead.pop()) {
    if (name === "" || name === ".") continue;
    const next = name === ".." ? dirname(at) : `${at === "/" ? "" : at}/${name}`;
    const target = links.length < mostLinks ? linkTarget(next) : null;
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
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : null;
  } catch {
    // Too long, or below a file or a closed folder: no link that anyone can follow.
    return null;
  }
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

/** Empty for what is missing, closed to this user, or no folder. */
export function entriesIn(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** A short name for a folder that stands for `text`. */
export function shortHash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 10);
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
