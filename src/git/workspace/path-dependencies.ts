import { constants, existsSync } from "node:fs";
import { cp, realpath, symlink } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { entryAt, readPlain, removeAll } from "../files.ts";
import type { Repository } from "../repository.ts";

/** The files in which a project names other projects by their path. */
const manifests = [
  "package.json pnpm-workspace.yaml deno.json Cargo.toml go.mod go.work pyproject.toml setup.py Pipfile",
  "requirements.txt requirements-dev.txt Gemfile composer.json mix.exs pubspec.yaml Package.swift build.zig.zon",
  "pom.xml settings.gradle settings.gradle.kts",
].flatMap((line) => line.split(" "));

/** A path that goes up, or an absolute one after a word that announces a path. */
const namedPath =
  /(?<![\w./])(?:\.\/)?(\.\.\/[^\s"',;<>()[\]#]+)|(?:file:(?:\/\/)?|link:|portal:|path\s*=\s*"|=>\s*|-e\s+)(\/[^\s"',;<>()[\]#]+)/g;

const isArchive = /\.(tgz|tar\.gz|whl|jar|zip|gem)$/;

/** What a dependency's folder holds that is no part of the package, and may hold secrets. */
export const isPrivateEntry = (name: string): boolean => /^\.(git|env|env\..*|envrc|npmrc)$/.test(name);

/**
 * The projects and archives outside the checkout that the manifests of `commit` depend on, directly or through one
 * another. A folder counts only if it has a manifest itself, so that a manifest cannot open just any folder.
 */
export async function pathDependencies({ git, root }: Repository, commit: string): Promise<string[]> {
  const files = manifests.map((name) => `:(glob)**/${name}`);
  const grep = ["grep", "--no-line-number", "--no-column", "--no-color", "-Iz", "-F", "-e", "/"];
  const lines = (await git.run([...grep, commit, "--", ...files])).stdout.split("\n");
  const named = lines.flatMap((line) => {
    const [file = "", text = ""] = line.slice(commit.length + 1).split("\0");
    return pathsIn(text, dirname(join(root, file)));
  });
  // A set's loop also visits what is added meanwhile.
  const candidates = new Set(named);
  const found: string[] = [];
  for (const path of candidates) {
    if (`${path}/`.startsWith(`${root}/`) || root.startsWith(`${path}/`) || !existsSync(path)) continue;
    const own = manifests.map((name) => join(path, name)).filter((file) => existsSync(file));
    if (own.length > 0 || isArchive.test(path)) found.push(path);
    for (const file of own) for (const next of pathsIn((await readPlain(file)) ?? "", path)) candidates.add(next);
  }
  return found;
}

function pathsIn(text: string, folder: string): string[] {
  return [...text.matchAll(namedPath)].map(([, up, absolute]) => resolve(folder, up ?? absolute ?? ""));
}

/** A workspace, the checkout that it stands for, and the folder around the workspace that may be filled. */
export interface Neighbourhood {
  workspace: string;
  checkout: string;
  room: string;
}

/** Each path with its place: the same relative path from the workspace as it has from the checkout, if there is room. */
export function placesBeside({ workspace, checkout, room }: Neighbourhood, paths: string[]): Map<string, string> {
  const places = new Map<string, string>();
  for (const path of paths.toSorted()) {
    const place = resolve(workspace, relative(checkout, path));
    const isTaken = [workspace, ...places.values()].some((taken) => `${place}/`.startsWith(`${taken}/`));
    if (!isTaken && place.startsWith(`${room}/`) && !workspace.startsWith(`${place}/`) && existsSync(path))
      places.set(path, place);
  }
  return places;
}

/** A dependency's own build output and environments, which are large and of no use to its dependants. */
const isDisposable = /^(target|\.?venv|\.tox|\.gradle)$/;

/**
 * Puts a new copy of a dependency at `place`. A link would not do: npm writes its target into the lockfile, and npm, pip
 * and Gradle all write into a dependency's folder as they install or build it.
 */
export async function copyDependency(path: string, place: string): Promise<void> {
  const source = await realpath(path);
  const isWanted = (file: string, name = basename(file)): boolean =>
    file === source ||
    !(isPrivateEntry(name) || name === "node_modules" || (dirname(file) === source && isDisposable.test(name)));
  await removeAll(place);
  await cp(source, place, {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    filter: async (file) => isWanted(file) && !(await entryAt(file))?.isSocket(),
  });
  const packages = join(source, "node_modules");
  if (existsSync(packages)) await symlink(packages, join(place, "node_modules"));
}
