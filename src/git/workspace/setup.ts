import { createHash } from "node:crypto";
import { dirname, join } from "node:path";
import { entryAt, entryWithin, foldersAbove, removeAll } from "../files.ts";
import { buildCaches } from "./build-caches.ts";
import { changedCopies } from "./included.ts";
import type { Site } from "./site.ts";
import { intactStamps, type Stamp, stampOf } from "./stamps.ts";
import type { SetupState } from "./state.ts";
import { survey } from "./survey.ts";
import { readInventory, untrackedPaths, writeInventory } from "./untracked.ts";

const lockfiles = [
  "*.lock",
  "*.lockb",
  "*.lockfile",
  "*-lock.json",
  "*-lock.yaml",
  "*.lock.json",
  "npm-shrinkwrap.json",
  "go.sum",
  "Package.resolved",
  "requirements*.txt",
];
const manifests = ["package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "Gemfile", "composer.json"];

export function isBuildFolder(path: string): boolean {
  return /(^|\/)(dist|build|lib|out|gen|generated)$/.test(path);
}

/** Changes when setup must run again. A manifest counts, since it may no longer agree with its lockfile. */
export async function setupKey({ files }: Site, command: string): Promise<string> {
  const patterns = [...lockfiles, ...manifests].map((name) => `:(glob)**/${name}`);
  const inputs = await files.git.text(["ls-files", "--stage", "--", ...patterns]);
  return createHash("sha256").update(`${command}\0${inputs}`).digest("hex");
}

/** False if someone removed what setup made, as `git clean -x` does. */
export async function isSetupIntact({ files, state }: Site): Promise<boolean> {
  return (await Promise.all(state.setup.roots.map((path) => entryAt(join(files.folder, path))))).every(Boolean);
}

/** Notes what is in the folder before setup runs. After a kill, the first notes still hold. */
export async function beforeSetup(site: Site): Promise<SetupState> {
  const { setup } = site.state;
  if (setup.running) return setup;
  const known = new Set(await readInventory(site));
  const litter = (await untrackedPaths(site, () => true)).filter((path) => !known.has(path));
  return { ...setup, key: null, running: { work: await changedPaths(site), litter } };
}

/** Takes all that has appeared since `beforeSetup` to be setup's. */
export async function afterSetup(site: Site, key: string | null): Promise<SetupState> {
  const { running, stamps } = site.state.setup;
  const litter = new Set(running?.litter);
  const made = new Set((await untrackedPaths(site, () => true)).filter((path) => !litter.has(path)));
  await writeInventory(site, [...made]);

  const work = new Set(running?.work);
  const changed = await changedPaths({ ...site, state: { ...site.state, setup: { key, roots: [], stamps } } });
  const written = changed.filter((path) => !work.has(path)).map((path) => stampOf(site.files.folder, path));
  const databases = [...made].filter((path) => /\.(db|sqlite3?)(-wal|-shm)?$/.test(path));
  const altered = await changedCopies(site);
  const stampAll = (folder: string, paths: string[]): Promise<Stamp[]> =>
    Promise.all(paths.map((path) => stampOf(folder, path)));
  return {
    key,
    commit: key === null ? undefined : site.state.start.commit,
    roots: [...made].filter((path) => !made.has(dirname(path))),
    stamps: [...(await intactStamps(site.files.folder, stamps)), ...(await Promise.all(written))],
    data: {
      here: await stampAll(site.files.folder, [...databases, ...altered]),
      checkout: await stampAll(site.repository.root, altered),
    },
  };
}

/** If the data that setup prepared has been written to, removes it all, so that setup prepares it again. */
export async function undoChangedData({ repository, files, state }: Site): Promise<SetupState> {
  const { here = [], checkout = [] } = state.setup.data ?? {};
  const intact = [...(await intactStamps(files.folder, here)), ...(await intactStamps(repository.root, checkout))];
  if (intact.length === here.length + checkout.length) return state.setup;
  for (const [path] of here) if (await entryWithin(files.folder, path)) await removeAll(join(files.folder, path));
  return { ...state.setup, key: null, data: { here: [], checkout: [] } };
}

/** Removes all that is untracked, within setup's folders too, but what setup and `.worktreeinclude` brought, and build caches. */
export async function scrubFolder(site: Site): Promise<void> {
  const provided = [...(await readInventory(site)), ...site.state.included];
  const keep = new Set([...provided, ...[...new Set(provided.map(dirname))].flatMap((at) => foldersAbove(`${at}/`))]);
  const caches = await buildCaches(site.files.folder, await site.files.tracked());
  const untracked = await untrackedPaths(site, (folder) => keep.has(folder) || caches.mayBeIn(folder));
  const cached = new Set<string>();
  for (const path of untracked) if (await caches.has(path)) cached.add(path);
  for (const folder of [...cached].flatMap(foldersAbove)) keep.add(folder);
  for (const path of untracked) {
    if (keep.has(path) || [path, ...foldersAbove(path)].some((part) => cached.has(part))) continue;
    await removeAll(join(site.files.folder, path));
  }
}

async function changedPaths(site: Site): Promise<string[]> {
  const { written, deleted, beyondReach, leftOut } = await survey(site, await site.files.differences());
  return [...written, ...deleted, ...beyondReach, ...leftOut];
}
