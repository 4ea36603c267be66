import { existsSync } from "node:fs";
import { mkdir, readdir, stat, symlink } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { entryAt, readPlain } from "./files.ts";
import type { Repository } from "./repository.ts";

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
  const search = [
    "grep",
    "--no-line-number",
    "--no-column",
    "--no-color",
    "-Iz",
    "-F",
    "-e",
    "/",
    commit,
    "--",
    ...files,
  ];
  const lines = (await git.attempt(search)).stdout.split("\n");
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

/**
 * Makes each of `paths` reachable from the workspace by the same relative path as from the checkout, as far as that
 * stays inside the folder `room`. Returns the places that it filled.
 *
 * A folder becomes a real folder of links. Were it a link itself, npm would write that link's target into the lockfile.
 */
export async function placeBeside(
  workspace: string,
  { checkout, room, paths }: { checkout: string; room: string; paths: string[] },
): Promise<string[]> {
  const places: string[] = [];
  for (const path of paths.toSorted()) {
    const place = resolve(workspace, relative(checkout, path));
    const isTaken = [workspace, ...places].some((taken) => `${place}/`.startsWith(`${taken}/`));
    if (isTaken || !place.startsWith(`${room}/`) || workspace.startsWith(`${place}/`) || !existsSync(path)) continue;
    const names = (await stat(path)).isDirectory() ? await readdir(path) : [""];
    for (const name of names.filter((name) => !isPrivateEntry(name) && name !== "node_modules")) {
      await mkdir(dirname(join(place, name)), { recursive: true });
      if (!(await entryAt(join(place, name)))) await symlink(join(path, name), join(place, name));
    }
    places.push(place);
  }
  return places;
}
