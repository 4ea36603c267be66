import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { symlink } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import type { Installation } from "../../actions/context.ts";
import { enclosingFolder, teamPath, workspaceName, workspacesFolder } from "../../actions/places.ts";
import { entryAt } from "../../git/files.ts";
import { openRepository, type Repository } from "../../git/repository.ts";
import {
  copyDependency,
  isPrivateEntry,
  type Neighbourhood,
  pathDependencies,
  placesBeside,
} from "../../git/workspace/path-dependencies.ts";
import { cacheEnv } from "../../guard/builds/caches.ts";
import { redirectInto } from "../../guard/builds/redirect.ts";
import { ownPaths, privateFilesIn, sourcePaths, toolchainPaths } from "../../guard/builds/toolchains.ts";
import { findPython, type Python } from "../../guard/builds/virtualenv.ts";
import { entriesIn, followPath, isWithin, madeFolder, passesThrough, realPath, shortHash } from "../../guard/paths.ts";
import type { Confinement } from "../../guard/shell.ts";
import type { Settings } from "../../model/settings.ts";
import type { Team } from "../../model/team.ts";

/** A team on this machine. A runner is one; `doctor` and the actions that run a command make their own. */
export interface LocalTeam {
  installation: Pick<Installation, "home" | "env" | "cwd">;
  team: Pick<Team, "name" | "folder" | "base" | "remote">;
  settings: Settings;
  /** Null if the team works in its folder as it is. */
  result: { repository: Repository } | null;
  /** Set for a command in a workspace that is in use. The path dependencies beside it are then not copied again. */
  keepsCopies?: boolean;
}

interface Place {
  folder: string;
  mayWrite: boolean;
  /** Its commands run in the sandbox. */
  confined: boolean;
  /** The folder for its package downloads. */
  downloads: string;
  /** The environment that its commands start from. */
  env: Record<string, string>;
  /** The names of the variables that its profile sets. */
  chosen: string[];
}

export interface Surroundings {
  /** What commands may reach. The sandbox enforces this if there is one, and the permission rules in any case. */
  access: Confinement;
  /** The variables that differ for commands in this folder. */
  changes: Record<string, string>;
  /** An id for each copy of a path dependency beside the folder. A copy that is made again has a new id. */
  copyIds: string[];
}

/**
 * Makes a folder behave as a second checkout would: what leads into the user's checkout leads into the workspace, and
 * what the project needs from elsewhere is within reach.
 */
export async function prepareSurroundings(local: LocalTeam, place: Place): Promise<Surroundings> {
  const { installation, team, settings, result } = local;
  const { folder, env, downloads } = place;
  const path = (...parts: string[]): string => teamPath(installation, team, ...parts);
  const userHome = installation.env.HOME ?? homedir();
  const checkout = result?.repository.root ?? team.folder;
  const needs = await needsOf(local);

  // What belongs to this folder and must not be in it: its virtualenv and its build output.
  const own = madeFolder(path("cache", "folders", shortHash(folder)));
  const agentsFolders = [...(place.mayWrite ? [realPath(folder)] : []), own, downloads];

  const listed = listedPaths(settings, checkout, userHome, agentsFolders);
  const name = workspaceName(installation, team, folder);
  const isWorkspace = result !== null && name !== "..";
  const neighbourhood = { workspace: folder, checkout, room: enclosingFolder(installation, team, name) };
  const beside = isWorkspace
    ? await fillNeighbourhood(neighbourhood, needs, [...listed.readable, ...listed.writable], local.keepsCopies)
    : { copies: [], links: [] };
  // A repository of dotfiles holds the whole home, and most of that is no part of the project.
  const holdsHome = isWithin(realPath(userHome), checkout);
  const redirects =
    isWorkspace && !holdsHome
      ? await redirectInto(folder, { checkout, own, env, python: needs.python, spared: [installation.home] })
      : null;

  const isUsersChoice = (name: string): boolean =>
    place.chosen.includes(name) || listed.writable.some((open) => isWithin(env[name] ?? "", open));
  const caches = Object.entries(place.confined ? cacheEnv(env, downloads, join(own, "tools")) : {});
  // Cargo takes a file for unchanged by its time alone, so two folders must never share their build output.
  const targets = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"].filter(
    (name) => (isWorkspace || place.confined) && env[name]?.startsWith("/"),
  );
  const changes = {
    ...Object.fromEntries(caches.filter(([name]) => !isUsersChoice(name))),
    ...Object.fromEntries(targets.map((name) => [name, join(own, "cargo-target")])),
    ...redirects?.changes,
  };

  const writable = [...agentsFolders, ...beside.copies, ...listed.writable];
  const untrusted = [...writable.map((one) => realPath(one)), ...(holdsHome ? [] : [checkout])];
  const otherProjects = [...needs.dependencies, ...(needs.python?.editable ?? [])];
  // What a build borrows from outside is shown, unless the way to it leads through a folder that an agent can write.
  const shown = [...otherProjects, ...toolchainPaths(env, untrusted)].filter((one) => !passesThrough(one, untrusted));
  const projects = [...otherProjects, ...sourcePaths(env)];
  const privatePaths = [
    ...needs.dependencies.flatMap(privateEntries),
    ...shown.flatMap((one) => privateFilesIn(one, projects.includes(one))),
  ];
  const teamsFolders = [installation.home, dirname(workspacesFolder(installation, team))];
  const usersFolders = [checkout, userHome, ...privatePaths].filter((one) => one !== "/");
  const access: Confinement = {
    writable,
    readable: [
      folder,
      path("bin"),
      madeFolder(path("outputs")),
      ...(result?.repository.objects ?? [checkout]),
      ...ownPaths(),
      ...(redirects?.readable ?? []),
      ...shown,
      ...listed.readable,
      ...beside.links,
    ],
    hidden: [...teamsFolders, ...(place.confined ? usersFolders : [])],
    sockets: listed.sockets,
    hosts: settings.hosts,
    // What `setup` puts in the home, such as a browser, must last as long as what it puts in the workspace.
    ...(settings.setup !== null && { home: path("cache", "homes", basename(own)) }),
  };
  return { access, changes, copyIds: beside.copies.flatMap((copy) => needs.copied.get(copy) ?? []) };
}

type Listed = Pick<Settings, "readable" | "writable" | "sockets">;

/** The paths of the configuration in full, less those with a link on the way that an agent could have made. */
function listedPaths(settings: Listed, checkout: string, userHome: string, agentsFolders: string[]): Listed {
  const inFull = (path: string): string => resolve(checkout, path.startsWith("~") ? userHome + path.slice(1) : path);
  const writable = [...agentsFolders, ...settings.writable.map((path) => realPath(inFull(path)))];
  const isSafe = (path: string): boolean =>
    !followPath(path).links.some((link) => writable.some((folder) => isWithin(link.path, folder)));
  const safe = (paths: string[]): string[] => paths.map(inFull).filter(isSafe);
  return { readable: safe(settings.readable), writable: safe(settings.writable), sockets: safe(settings.sockets) };
}

/** Puts copies of the path dependencies beside a workspace, once for each runner, and links to the listed paths. */
async function fillNeighbourhood(
  neighbourhood: Neighbourhood,
  { dependencies, copied }: Needs,
  listed: string[],
  keepsCopies = false,
): Promise<{ copies: string[]; links: string[] }> {
  const filled = { copies: [] as string[], links: [] as string[] };
  for (const [path, place] of placesBeside(neighbourhood, [...dependencies, ...listed])) {
    if (dependencies.includes(path)) {
      if (!(keepsCopies || copied.has(place)) || !existsSync(place)) {
        await copyDependency(path, place);
        copied.set(place, randomUUID());
      }
      filled.copies.push(place);
    } else {
      if (!(await entryAt(place))) await symlink(path, join(madeFolder(dirname(place)), basename(place)));
      filled.links.push(place);
    }
  }
  return filled;
}

function privateEntries(folder: string): string[] {
  return entriesIn(folder).flatMap(({ name }) => (isPrivateEntry(name) ? join(folder, name) : []));
}

/** What the project takes from outside its repository. */
interface Needs {
  dependencies: string[];
  /** By its place, the id of each copy that has been made since the dependencies were found. */
  copied: Map<string, string>;
  python: Python | null;
}

const knownNeeds = new WeakMap<LocalTeam, Promise<Needs>>();

/** Looks once for each runner, and only at the base, so that no agent can open a folder by naming it in a manifest. */
function needsOf(local: LocalTeam): Promise<Needs> {
  const { installation, team, result } = local;
  async function look(): Promise<Needs> {
    const repository = result?.repository ?? (await openRepository(team.folder));
    const [dependencies, python] = await Promise.all([
      repository ? pathDependencies(repository, team.base ?? "HEAD") : [],
      result && findPython(installation.env, result.repository),
    ]);
    return { dependencies, copied: new Map(), python };
  }
  const needs = knownNeeds.get(local) ?? look();
  knownNeeds.set(local, needs);
  needs.catch(() => knownNeeds.delete(local));
  return needs;
}
