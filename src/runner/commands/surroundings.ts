import { mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import type { Installation } from "../../actions/context.ts";
import { roomOf, teamPath, workspaceName, workspacesFolder } from "../../actions/places.ts";
import { isPrivateEntry, pathDependencies, placeBeside } from "../../git/path-dependencies.ts";
import type { Repository } from "../../git/repository.ts";
import { cacheEnv } from "../../guard/caches.ts";
import { entriesIn, followPath, isWithin, realPath, shortHash } from "../../guard/paths.ts";
import { redirectInto } from "../../guard/redirect.ts";
import type { Confinement } from "../../guard/shell.ts";
import { ownPaths, toolchainPaths } from "../../guard/toolchains.ts";
import { findPython, type Python } from "../../guard/virtualenv.ts";
import type { Settings } from "../../model/settings.ts";
import type { Team } from "../../model/state.ts";

/** A team on this machine. */
export interface TeamHere {
  installation: Pick<Installation, "home" | "env">;
  team: Pick<Team, "name" | "folder" | "base">;
  settings: Settings;
  /** Null if the team works in its folder as it is. */
  result: { repository: Repository } | null;
}

export interface Place {
  folder: string;
  mayWrite: boolean;
  confined: boolean;
  /** Checks keep their downloads apart, so that no agent can change the packages that judge its work. */
  isCheck: boolean;
  /** The environment that its commands start from. */
  env: Record<string, string>;
  /** The names of the variables that its profile sets. */
  chosen: string[];
}

export interface Surroundings {
  /** What its commands may reach. */
  fence: Confinement;
  /** The variables that differ for its commands. */
  changes: Record<string, string>;
}

/**
 * Makes a folder behave as a second checkout would: what leads into the user's checkout leads into the workspace, and
 * what the project needs from elsewhere is within reach.
 */
export async function prepareSurroundings(here: TeamHere, place: Place): Promise<Surroundings> {
  const { installation, team, settings } = here;
  const repository = here.result?.repository ?? null;
  const { folder, env } = place;
  const path = (...parts: string[]): string => teamPath(installation, team, ...parts);
  const userHome = installation.env.HOME ?? homedir();
  const checkout = repository?.root ?? team.folder;
  const listed = (paths: string[]): string[] =>
    paths.map((one) =>
      resolve(
        checkout,
        one.replace(/^~/, () => userHome),
      ),
    );
  const [readable, writable] = [listed(settings.readable), listed(settings.writable)];

  // What belongs to this folder and must not be in it: its virtualenv, its build output and its home.
  const own = path("cache", "folders", shortHash(folder));
  const downloads = path("cache", "downloads", place.isCheck ? "checks" : "members");
  await Promise.all([own, downloads, path("outputs")].map((needed) => mkdir(needed, { recursive: true })));

  const needs = repository ? await needsOf(here, repository) : { dependencies: [], python: null };
  const room = roomOf(installation, team, folder);
  const isWorkspace = repository !== null && workspaceName(installation, team, folder) !== "..";
  // A repository of dotfiles holds the whole home, and most of that is no part of the project.
  const holdsHome = isWithin(realPath(userHome), checkout);
  const redirects =
    isWorkspace && !holdsHome
      ? await redirectInto(folder, { checkout, own, env, python: needs.python, spared: [installation.home] })
      : null;
  const beside = isWorkspace
    ? await placeBeside(folder, { checkout, room, paths: [...needs.dependencies, ...readable, ...writable] })
    : [];

  const isListedWritable = (value = ""): boolean => writable.some((open) => isWithin(value, open));
  const caches = place.confined ? cacheEnv(env, downloads, join(own, "tools")) : {};
  // Cargo takes a file for unchanged by its time alone, so two folders must never share their build output.
  const targets = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"].filter(
    (key) => (isWorkspace || place.confined) && env[key]?.startsWith("/") && !redirects?.changes[key],
  );
  const changes = {
    ...Object.fromEntries(
      Object.entries(caches).filter(([key]) => !place.chosen.includes(key) && !isListedWritable(env[key])),
    ),
    ...Object.fromEntries(targets.map((key) => [key, join(own, "cargo-target")])),
    ...redirects?.changes,
  };

  const mayWrite = [...(place.mayWrite ? [folder] : []), own, downloads, ...writable];
  const hidden = [installation.home, dirname(workspacesFolder(installation, team))];
  const borrowed = [...needs.dependencies, ...(needs.python?.editable ?? []), ...toolchainPaths(env)];
  // An agent could make a path that passes through its own folders lead anywhere.
  const isSteerable = (one: string): boolean =>
    followPath(one).links.some((link) => mayWrite.some((open) => isWithin(link.path, realPath(open))));
  const isInCheckout = (one: string): boolean => !holdsHome && isWithin(realPath(one), checkout);
  const fence: Confinement = {
    writable: mayWrite,
    readable: [
      folder,
      path("bin"),
      path("outputs"),
      ...(repository?.objects ?? [checkout]),
      ...beside,
      ...ownPaths(),
      ...(redirects?.readable ?? []),
      ...[...borrowed.filter((one) => !isInCheckout(one)), ...readable].filter((one) => !isSteerable(one)),
    ],
    hidden: place.confined
      ? [...hidden, checkout, userHome, ...needs.dependencies.flatMap(privateEntries)].filter((one) => one !== "/")
      : hidden,
    sockets: listed(settings.sockets),
    hosts: settings.hosts,
    // What `setup` puts in the home, such as a browser, must last as long as what it puts in the workspace.
    ...(settings.setup !== null && { home: join(path("cache", "homes"), basename(own)) }),
  };
  return { fence, changes };
}

function privateEntries(folder: string): string[] {
  return entriesIn(folder).flatMap(({ name }) => (isPrivateEntry(name) ? join(folder, name) : []));
}

/** What the project takes from outside its repository. */
interface Needs {
  dependencies: string[];
  python: Python | null;
}

const knownNeeds = new WeakMap<Repository, Promise<Needs>>();

/** Looks once for each runner, and only at the base, so that no agent can open a folder by naming it in a manifest. */
function needsOf({ installation, team }: TeamHere, repository: Repository): Promise<Needs> {
  async function look(): Promise<Needs> {
    const pythonFiles = ["pyproject.toml", "setup.py", "setup.cfg"].map((name) => `:(glob)**/${name}`);
    const [dependencies, manifests] = await Promise.all([
      pathDependencies(repository, team.base ?? "HEAD"),
      repository.git.text(["ls-files", "--", ...pythonFiles]),
    ]);
    return { dependencies, python: await findPython(installation.env, repository.root, manifests !== "") };
  }
  const needs = knownNeeds.get(repository) ?? look();
  knownNeeds.set(repository, needs);
  needs.catch(() => knownNeeds.delete(repository));
  return needs;
}
