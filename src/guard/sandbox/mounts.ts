import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { existingPaths, followPath, isWithin, type Link, linkTarget, madeFolder, realPath } from "../paths.ts";
import type { SandboxPlan } from "../shell.ts";

// The file system of a sandbox on Linux. It starts empty, and gets only what is listed. A command may use any Unix
// socket that it can see, so the folders in which services keep theirs (/run, /tmp, /var, the home) are never listed.

export const systemPaths = [
  "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /snap /home/linuxbrew",
  "/nix/store /run/current-system /gnu/store",
  "/var/cache/fontconfig /var/lib/ca-certificates /var/lib/dpkg /var/lib/gems /var/lib/ghc /var/lib/texmf",
].flatMap((line) => line.split(" "));

export interface Mount {
  /** Where commands see it. */
  path: string;
  /** The file or folder that they see there. */
  source: string;
  writable: boolean;
  /** The machine's path that it shows or covers. Once that is gone, the mount is left out. */
  needs?: string | undefined;
}

/** A mount is needless if the one around it already does its job. */
interface Wish extends Mount {
  isNeeded(outer: Mount): boolean;
}

/** Whether a mount shows the machine's own files, and not a stand-in that belongs to this sandbox. */
const showsMachine = ({ path, source }: Mount): boolean => path === source;
const always = (): boolean => true;

/** The mounts of a sandbox, outermost first. Also makes the stand-ins, with the mount points and links inside them. */
export function layOutMounts(plan: SandboxPlan, home: string): Mount[] {
  const { wishes, links } = wishesOf(plan, home);
  const root: Mount = { path: "/", source: madeFolder(join(plan.folder, "root")), writable: false };
  const mounts = [root];
  const outerOf = (path: string): Mount => mounts.findLast((mount) => isWithin(path, mount.path)) ?? root;
  const sourceOf = (path: string, outer: Mount): string => join(outer.source, relative(outer.path, path));

  /**
   * Makes the folders that lead to `path`. One that a command could rename becomes a mount of its own, which cannot be
   * renamed. Otherwise a command could put a link in its place, and so steer the next command's mounts.
   */
  function prepareFolders(path: string): void {
    const [parent, outer] = [dirname(path), outerOf(dirname(path))];
    if (parent === outer.path) return;
    prepareFolders(parent);
    const source = sourceOf(parent, outer);
    if (!showsMachine(outer)) makeMountPoint(source, true);
    if (outer.writable) mounts.push({ path: parent, source, writable: true, needs: source });
  }

  for (const { isNeeded, ...mount } of wishes.sort((a, b) => a.path.length - b.path.length)) {
    const outer = outerOf(mount.path);
    if (mount.path === "/" || !isNeeded(outer)) continue;
    if (showsMachine(outer) && !existsSync(mount.path)) continue;
    if (outer.path !== mount.path) prepareFolders(mount.path);
    if (outer.path !== mount.path && !showsMachine(outer))
      makeMountPoint(sourceOf(mount.path, outer), statSync(mount.source).isDirectory());
    mounts.push({ ...mount, needs: showsMachine(mount) || showsMachine(outer) ? mount.path : undefined });
  }
  for (const { path, target } of links) {
    const outer = outerOf(path);
    if (showsMachine(outer) || outer.path === path) continue;
    prepareFolders(path);
    const place = sourceOf(path, outer);
    if (linkTarget(place) === target) continue;
    rmSync(place, { recursive: true, force: true });
    symlinkSync(target, place);
  }
  for (const path of ["dev", "proc"]) mkdirSync(join(root.source, path), { recursive: true });
  return mounts;
}

/** All that might be mounted. Of two wishes for one path, the later one wins. */
function wishesOf(plan: SandboxPlan, home: string): { wishes: Wish[]; links: Link[] } {
  const links = new Map<string, Link>();
  /** The real paths of those that exist. Commands get the links on the way too, so that both names work. */
  function follow(paths: string[]): string[] {
    const followed = paths.filter((path) => existsSync(path)).map((path) => followPath(path));
    for (const link of followed.flatMap((one) => one.links)) links.set(link.path, link);
    return [...new Set(followed.map(({ real }) => real))];
  }
  const emptyFile = join(plan.folder, "empty");
  writeFileSync(emptyFile, "");
  let standIns = 0;
  const emptyFolder = (): string => madeFolder(join(plan.folder, "stand-ins", String(standIns++)));

  function standIn(path: string, source: string, writable: boolean, isNeeded: Wish["isNeeded"] = always): Wish {
    return { path, source, writable, isNeeded };
  }
  function shown(path: string, writable: boolean, isNeeded: Wish["isNeeded"]): Wish {
    return { path, source: path, writable, isNeeded };
  }
  // Empty, and not closed, because many tools give up on a file that they may not read.
  function hide(path: string, isNeeded: Wish["isNeeded"]): Wish {
    return standIn(path, statSync(path).isDirectory() ? emptyFolder() : emptyFile, false, isNeeded);
  }

  const [realHome = home] = follow([home]);
  const readable = follow([...systemPaths, ...plan.readable]);
  const writable = follow(plan.writable);
  const sockets = follow(plan.sockets);
  const isShown = (path: string): boolean => [...readable, ...writable].some((folder) => isWithin(path, folder));
  const strangers = machineSockets().filter((path) => !sockets.some((allowed) => isWithin(path, allowed)));
  const cache = join(realHome, ".cache");

  const wishes = [
    ...["/tmp", "/var/tmp"].map((path) => standIn(path, emptyFolder(), true)),
    standIn(realHome, plan.privateHome, true),
    // If `readable` lists the real home, the cache must still be private.
    ...(isShown(realHome) ? [standIn(cache, emptyFolder(), true, showsMachine)] : []),
    ...plan.hidden
      .filter((path) => path !== realHome)
      .map((path) => hide(path, (outer) => showsMachine(outer) || outer.writable)),
    ...readable.map((path) => shown(path, false, (outer) => !showsMachine(outer))),
    ...writable.map((path) => shown(path, true, (outer) => !showsMachine(outer) || !outer.writable)),
    ...plan.fixed.map((path) => shown(path, false, always)),
    ...plan.keys.filter(isShown).map((path) => hide(path, showsMachine)),
    ...existingPaths(strangers.filter(isShown)).map((path) => standIn(path, emptyFile, false, showsMachine)),
    ...sockets.map((path) => shown(path, false, (outer) => !showsMachine(outer))),
    ...Object.entries(plan.replaced).map(([path, source]) => {
      const place = join(realPath(dirname(path)), basename(path));
      return standIn(isShown(place) ? realPath(place) : place, source, false);
    }),
  ];
  return { wishes, links: [...links.values()] };
}

/** The Unix sockets that this machine's programs have open. A read-only mount does not stop a connection to one. */
function machineSockets(): string[] {
  const paths = new Set(readFileSync("/proc/net/unix", "utf8").match(/(?<= )\/.*$/gm));
  return [...paths].map((path) => realPath(path));
}

/** Whatever an earlier command left at the path is replaced, unless it is of the right kind. */
function makeMountPoint(path: string, isFolder: boolean): void {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (isFolder ? found?.isDirectory() : found?.isFile()) return;
  if (found) rmSync(path, { recursive: true });
  if (isFolder) mkdirSync(path);
  else writeFileSync(path, "", { flag: "wx" });
}
