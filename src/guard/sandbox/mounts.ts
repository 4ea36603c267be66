import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { existingPaths, followPath, isWithin, linkTarget, madeFolder, realPath } from "../paths.ts";
import type { SandboxPlan } from "../shell.ts";

// The file system of a sandbox on Linux. It starts empty, and gets only what is listed. A command may use any Unix
// socket that it can see, so the folders in which services keep theirs (/run, /tmp, /var, the home) are never listed.

export const systemPaths = [
  "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /snap /home/linuxbrew",
  "/nix/store /run/current-system /gnu/store",
  "/var/cache/fontconfig /var/lib/ca-certificates /var/lib/dpkg /var/lib/gems /var/lib/ghc /var/lib/texmf",
].flatMap((line) => line.split(" "));

interface Mount {
  /** Where commands see it. */
  path: string;
  /** The file or folder that they see there. Null for an empty folder in memory. */
  source: string | null;
  writable: boolean;
  /** The machine's path that it shows or covers. Once that is gone, the mount is left out. */
  needs?: string | undefined;
}

/** A mount that is left out if the one around it already does its job. */
interface Candidate extends Mount {
  isNeeded(outer: Mount): boolean;
}

/** Options for bubblewrap, which apply only while the path that they need exists. */
export interface MountOptions {
  options: string[];
  needs?: string | undefined;
}

/** Whether a mount shows the machine's own files, and not a stand-in that belongs to this sandbox. */
const showsMachine = ({ path, source }: Mount): boolean => path === source;
const showsStandIn = (mount: Mount): boolean => !showsMachine(mount);
const always = (): boolean => true;

/**
 * The options that build a sandbox's file system. Bubblewrap makes the mount points and links in folders that are in
 * memory. Those in the private home and /tmp are made here, since an earlier command may have left a link in their way.
 */
export function layOutMounts(plan: SandboxPlan, home: string): MountOptions[] {
  const { candidates, links } = candidatesOf(plan, home);
  const root: Mount = { path: "/", source: null, writable: false };
  const mounts = new Map<string, Mount>();
  const outerOf = (path: string): Mount => (path === "/" ? root : (mounts.get(path) ?? outerOf(dirname(path))));

  /**
   * Makes the folders that lead to `path`, and returns where `path` is on the machine, or null if it is in memory. A
   * folder that a command could rename becomes a mount of its own, which cannot be renamed. Otherwise a command could
   * put a link in its place, and so steer the next command's mounts.
   */
  function makeWayTo(path: string): string | null {
    const [parent, outer] = [dirname(path), outerOf(dirname(path))];
    if (outer.source === null) return null;
    const source = parent === outer.path ? null : makeWayTo(parent);
    if (source && showsStandIn(outer)) makeMountPoint(source, true);
    if (source && outer.writable) mounts.set(parent, { path: parent, source, writable: true, needs: source });
    return join(outer.source, relative(outer.path, path));
  }

  for (const { isNeeded, ...mount } of candidates.sort((a, b) => a.path.length - b.path.length)) {
    const { path, source } = mount;
    const outer = outerOf(path);
    if (path === "/" || !isNeeded(outer) || (showsMachine(outer) && !existsSync(path))) continue;
    const place = outer.path === path ? null : makeWayTo(path);
    if (place && showsStandIn(outer)) makeMountPoint(place, source === null || statSync(source).isDirectory());
    mounts.set(path, { ...mount, needs: showsMachine(mount) || showsMachine(outer) ? path : outer.needs });
  }

  const linksInMemory: MountOptions[] = [];
  for (const [path, target] of links) {
    const outer = outerOf(path);
    if (showsMachine(outer) || outer.path === path) continue;
    const place = makeWayTo(path);
    if (place === null) linksInMemory.push({ options: ["--symlink", target, path], needs: outer.needs });
    else if (linkTarget(place) !== target) {
      rmSync(place, { recursive: true, force: true });
      symlinkSync(target, place);
    }
  }

  const inMemory = [...mounts.values(), root].filter(({ source }) => source === null);
  return [
    ...[...mounts.values()].map(({ path, source, writable, needs }) => ({
      options: source === null ? ["--tmpfs", path] : [writable ? "--bind" : "--ro-bind", source, path],
      needs,
    })),
    ...linksInMemory,
    { options: ["--dev", "/dev", "--proc", "/proc"] },
    ...inMemory.map(({ path, needs }) => ({ options: ["--remount-ro", path], needs })),
  ];
}

/** All that might be mounted, and the target of each link on the way there. Of two mounts at one path, the later wins. */
function candidatesOf(plan: SandboxPlan, home: string): { candidates: Candidate[]; links: Map<string, string> } {
  const links = new Map<string, string>();
  /** The real paths of those that exist. Commands get the links on the way too, so that both names work. */
  function follow(paths: string[]): string[] {
    const followed = paths.filter((path) => existsSync(path)).map((path) => followPath(path));
    for (const { path, target } of followed.flatMap((one) => one.links)) links.set(path, target);
    return [...new Set(followed.map(({ real }) => real))];
  }
  const emptyFile = join(plan.folder, "empty");
  writeFileSync(emptyFile, "");

  function privateFolder(path: string, name: string): Candidate {
    return { path, source: madeFolder(join(plan.folder, name)), writable: true, isNeeded: always };
  }
  function show(path: string, writable: boolean, isNeeded: Candidate["isNeeded"]): Candidate {
    return { path, source: path, writable, isNeeded };
  }
  // Empty, and not closed, because many tools give up on a file that they may not read.
  function hide(path: string, isNeeded: Candidate["isNeeded"]): Candidate {
    return { path, source: statSync(path).isDirectory() ? null : emptyFile, writable: false, isNeeded };
  }

  const [realHome = home] = follow([home]);
  const readable = follow([...systemPaths, ...plan.readable]);
  const writable = follow(plan.writable);
  const sockets = follow(plan.sockets);
  const isShown = (path: string): boolean => [...readable, ...writable].some((folder) => isWithin(path, folder));
  const otherSockets = machineSockets().filter((path) => !sockets.some((allowed) => isWithin(path, allowed)));

  const candidates = [
    privateFolder("/tmp", "tmp"),
    privateFolder("/var/tmp", "var-tmp"),
    { path: realHome, source: plan.privateHome, writable: true, isNeeded: always },
    // If `readable` lists the real home, the cache must still be private.
    ...(isShown(realHome) ? [{ ...privateFolder(join(realHome, ".cache"), "cache"), isNeeded: showsMachine }] : []),
    ...plan.hidden
      .filter((path) => path !== realHome)
      .map((path) => hide(path, (outer) => showsMachine(outer) || outer.writable)),
    ...readable.map((path) => show(path, false, showsStandIn)),
    ...writable.map((path) => show(path, true, (outer) => showsStandIn(outer) || !outer.writable)),
    ...plan.fixed.map((path) => show(path, false, always)),
    ...existingPaths([...plan.keys, ...otherSockets].filter(isShown)).map((path) => hide(path, showsMachine)),
    ...sockets.map((path) => show(path, false, showsStandIn)),
    ...Object.entries(plan.replaced).map(([path, source]) => {
      const place = join(realPath(dirname(path)), basename(path));
      return { path: isShown(place) ? realPath(place) : place, source, writable: false, isNeeded: always };
    }),
  ];
  return { candidates, links };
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
