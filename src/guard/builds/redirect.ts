import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, rm, symlink, writeFile } from "node:fs/promises";
import { basename, delimiter, dirname, join } from "node:path";
import { isWithin, pathReplacer, realPath, shortHash } from "../paths.ts";
import { linksOnPath, toolchainPaths } from "./toolchains.ts";
import { type Entry, type Python, virtualenvFiles } from "./virtualenv.ts";

interface Redirection {
  /** The real path of the user's checkout. */
  checkout: string;
  /** A folder outside the workspace that belongs to it alone. */
  own: string;
  /** The first folder on its PATH holds the team's `teamwright`, and stays the first. */
  env: Record<string, string>;
  python: Python | null;
  /** Folders that may lie inside the checkout, and are no part of the project. */
  spared: string[];
}

/** Turns the variables, programs and Python installs that lead into the checkout towards the workspace. */
export async function redirectInto(
  workspace: string,
  { checkout, own, env, python, spared }: Redirection,
): Promise<{ changes: Record<string, string>; readable: string[] }> {
  // A virtualenv inside the checkout is no part of the project, and the workspace has no such folder.
  const except = [...spared, ...(python && isWithin(realPath(python.prefix), checkout) ? [python.prefix] : [])];
  const redirect = pathReplacer(spellingsOf(checkout, env, python), workspace, except);
  const changes = Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      redirect(value) === value || !/^[A-Za-z_]\w*$/.test(name) ? [] : [[name, redirect(value)]],
    ),
  );
  const linked = linksOnPath(env).filter(({ path, real }) => !isWithin(path, checkout) && isWithin(real, checkout));
  if (!python && linked.length === 0) return { changes, readable: [] };

  const filesAt = (folder: string): Record<string, Entry> => ({
    ...Object.fromEntries(linked.map(({ path, real }) => [`bin/${basename(path)}`, { target: redirect(real) }])),
    ...(python && virtualenvFiles(python, folder, { checkout, workspace, redirect })),
  });
  // The folder stays, with all that is installed into it, until the user's own programs change.
  const folder = join(own, `programs-${shortHash(JSON.stringify(filesAt(own)))}`);
  if (!existsSync(folder)) await writeFolder(folder, filesAt(folder), dirname(own));

  const [teamCommand, ...rest] = (changes.PATH ?? env.PATH ?? "").split(delimiter);
  changes.PATH = [teamCommand, join(folder, "bin"), ...(python ? [dirname(python.executable)] : []), ...rest].join(
    delimiter,
  );
  if (!python) return { changes, readable: [] };
  changes.VIRTUAL_ENV = folder;
  if (env.UV_PROJECT_ENVIRONMENT?.startsWith("/")) changes.UV_PROJECT_ENVIRONMENT = folder;
  const installed = toolchainPaths({ HOME: env.HOME, PATH: dirname(python.executable) });
  return { changes, readable: [...installed, ...python.packageFolders] };
}

/** The checkout's real path, and those through links by which the user's shell and Python name it. */
function spellingsOf(checkout: string, env: Record<string, string>, python: Python | null): string[] {
  const paths = [...Object.values(env).flatMap((value) => value.split(delimiter)), ...(python?.editable ?? [])];
  const spellings = new Set([checkout]);
  for (const path of paths.filter((one) => one.startsWith("/") && one.length < 4_096)) {
    if (!isWithin(realPath(path), checkout)) continue;
    for (let folder = path; folder !== "/"; folder = dirname(folder))
      if (realPath(folder) === checkout) spellings.add(folder);
  }
  return [...spellings];
}

/** Writes the files in `draftsFolder`, where no agent can put a link in their way, and then moves them into place. */
async function writeFolder(folder: string, files: Record<string, Entry>, draftsFolder: string): Promise<void> {
  const draft = join(draftsFolder, randomUUID());
  for (const [name, entry] of Object.entries(files)) {
    const path = join(draft, name);
    await mkdir(dirname(path), { recursive: true });
    await ("target" in entry ? symlink(entry.target, path) : writeFile(path, entry.text, { mode: 0o755 }));
  }
  // A member that shares the workspace may have been quicker.
  await rename(draft, folder).catch((error) =>
    existsSync(folder) ? rm(draft, { recursive: true }) : Promise.reject(error),
  );
}
