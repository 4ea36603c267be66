import { accessSync, constants, existsSync, realpathSync, statSync } from "node:fs";
import { delimiter, dirname, resolve } from "node:path";
import { textOf } from "../../guard/paths.ts";
import { Problem } from "../../model/errors.ts";
import type { Place } from "../../process/child.ts";
import type { Env } from "../../process/marks.ts";
import { capture } from "../../process/run.ts";
import type { Preset } from "./preset.ts";

// Finding an agent program on this machine, or fetching it.

type Wanted = Pick<Preset, "program" | "package">;

/** A program on PATH. `misfit` says why it is not the one that the preset's switches are meant for. */
export interface Installed {
  path: string;
  misfit?: string;
}

const VERSION = /\d+\.\d+\.\d+/;
const VERSION_WAIT_MS = 30_000;
/** Long enough for a slow line. */
const FETCH_MINUTES = 10;

/** The absolute path of a program, as a shell would find it. */
export function locate(program: string, env: Env): string | undefined {
  const folders = program.includes("/") ? ["."] : (env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, program)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * The preset's program on PATH. It fits if it is the pinned package, in that version or a later one with the same
 * major number. Any other may ignore the switches that put its tools under the guard.
 */
export async function findInstalled({ program, package: pinned }: Wanted, env: Env): Promise<Installed | undefined> {
  const path = locate(program, env);
  if (!path || !pinned) return path ? { path } : undefined;
  const [name, least = ""] = pinned.split(/(?!^)@/);
  const found = packageOf(realpathSync(path), program) ?? { name, version: await askVersion(path, env) };
  if (found.name !== name) return { path, misfit: `${path} is from ${found.name}` };
  if (!found.version) return { path, misfit: `${path} does not tell its version` };
  const isSameMajor = Number.parseInt(found.version, 10) === Number.parseInt(least, 10);
  const fits = isSameMajor && found.version.localeCompare(least, "en", { numeric: true }) >= 0;
  return fits ? { path } : { path, misfit: `${path} is version ${found.version}` };
}

/** The npm package that installs `file` as the command `program`, if one does. */
function packageOf(file: string, program: string): { name: string; version: string } | undefined {
  const folder = dirname(file);
  if (folder === file) return undefined;
  try {
    const { name, version, bin } = JSON.parse(textOf(resolve(folder, "package.json")));
    if (bin[program] || (typeof bin === "string" && name.endsWith(program))) return { name, version };
  } catch {
    // This folder is not a package with commands.
  }
  return packageOf(folder, program);
}

/** The answers so far, by the program's path and the time of its last change. */
const versions = new Map<string, string>();

/** For a program that did not come from npm, or that is behind a version manager's script. It is given no keys. */
async function askVersion(path: string, { PATH, HOME }: Env): Promise<string | undefined> {
  const key = `${path} ${statSync(path).mtimeMs}`;
  if (versions.has(key)) return versions.get(key);
  const options = { cwd: "/", env: { PATH, HOME }, timeoutMs: VERSION_WAIT_MS };
  const answer = await capture([path, "--version"], options).catch(() => undefined);
  const version = VERSION.exec(answer?.stdout ?? "")?.[0];
  if (version) versions.set(key, version);
  return version;
}

/** The fetches under way, by package. Several `npx` that install one package at once spoil each other's files. */
const fetching = new Map<string, Promise<string>>();

/** The path of the pinned program in npx's cache, which npx fills first if need be. */
export function fetchProgram(npx: string, wanted: Wanted, place: Place): Promise<string> {
  const key = `${wanted.package} ${place.env.HOME}`;
  const path = fetching.get(key) ?? askNpx(npx, wanted, place).finally(() => fetching.delete(key));
  fetching.set(key, path);
  return path;
}

async function askNpx(npx: string, { program, package: pinned }: Wanted, place: Place): Promise<string> {
  // With no terminal, npx installs unless the user has set `yes=false`. Passing `--yes` would overrule that.
  const argv = [npx, `--package=${pinned}`, "--call", `command -v ${program}`];
  const { stdout, stderr, ended } = await capture(argv, { ...place, timeoutMs: FETCH_MINUTES * 60_000 });
  const path = stdout.trim().split("\n").at(-1) ?? "";
  if (existsSync(path)) return path;
  const cause = ended === "timeout" ? `It took over ${FETCH_MINUTES} minutes.` : stderr.trim().slice(-1_000);
  const fix = `Install it with \`npm install --global ${pinned}\`.`;
  throw new Problem("unavailable", `npx did not fetch ${pinned}. ${fix}\n${cause}`.trim());
}
