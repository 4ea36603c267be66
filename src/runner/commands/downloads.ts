import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, readlink, rename, symlink, unlink } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { sharedDownloadsFolder, teamPath } from "../../actions/places.ts";
import { removeAll } from "../../git/files.ts";
import { entriesIn, isWithin, madeFolder } from "../../guard/paths.ts";
import { run } from "../../process/run.ts";
import type { LocalTeam } from "./surroundings.ts";

// Package downloads, shared by a repository's teams. No command can reach the shared ones: each team gets a copy, and
// the only downloads that go the other way are those of a base's check, before any agent's code has run on them.

/** Checks keep their downloads apart, so that no agent can change the packages that judge its work. */
type Downloader = "checks" | "members";

/** The shared downloads only ever grow, so they are begun anew at this age. */
const KEPT_DAYS = 30;

const beingMade = new Map<string, Promise<unknown>>();

export function downloadsPath({ installation, team }: LocalTeam, of: Downloader): string {
  return teamPath(installation, team, "cache", "downloads", of);
}

/** A team's own folder of downloads, which starts as a copy of the shared ones. */
export async function downloadsOf(local: LocalTeam, of: Downloader): Promise<string> {
  const folder = downloadsPath(local, of);
  const shared = local.settings.sandboxed && !existsSync(folder) ? currentShared(local) : undefined;
  if (shared && !beingMade.has(folder))
    beingMade.set(
      folder,
      copy(local, shared.path, folder).finally(() => beingMade.delete(folder)),
    );
  await beingMade.get(folder);
  return madeFolder(folder);
}

/**
 * Makes the downloads of the team's checks the shared ones. `key` stands for the code and the commands that made them,
 * so that the same are not copied twice.
 */
export async function shareDownloads(local: LocalTeam, key: string): Promise<void> {
  const all = sharedFolderOf(local);
  const [source, current] = [downloadsPath(local, "checks"), currentShared(local)];
  if (all === null || current?.key === key || entriesIn(source).length === 0) return;
  const older = entriesIn(all).flatMap(({ name }) => (name.startsWith(".") ? [] : join(all, name)));
  if (!(await copy(local, source, join(all, `${current?.firstDay ?? today()}-${key}`)))) return;
  for (const path of older) {
    // Whoever is copying it must find it gone, and not half emptied.
    const leaving = join(all, `.${randomUUID()}`);
    await rename(path, leaving).then(
      () => removeAll(leaving),
      () => {},
    );
  }
}

function sharedFolderOf({ installation, result }: LocalTeam): string | null {
  return result && sharedDownloadsFolder(installation, result.repository.root);
}

/** The shared downloads are in a folder named by the day on which they were begun, and by their key. */
function currentShared(local: LocalTeam): { path: string; firstDay: number; key: string } | undefined {
  const all = sharedFolderOf(local);
  if (all === null) return undefined;
  return entriesIn(all)
    .map(({ name }) => {
      const [day = "", key = ""] = name.split("-");
      return { path: join(all, name), firstDay: Number(day), key };
    })
    .find(({ firstDay }) => today() - firstDay < KEPT_DAYS);
}

function today(): number {
  return Math.floor(Date.now() / 86_400_000);
}

/** Copies a folder whole or not at all, and says which. Downloads can be fetched again, so a failure stops nothing. */
async function copy({ installation }: LocalTeam, from: string, to: string): Promise<boolean> {
  const draft = join(madeFolder(dirname(to)), `.${randomUUID()}`);
  try {
    // Hard links would let a write reach the original. `cp` clones files where the file system can.
    const { code } = await run(["cp", "-a", from, draft], {
      cwd: "/",
      env: { PATH: installation.env.PATH ?? "" },
      timeoutMs: 600_000,
    });
    if (code !== 0 || !existsSync(from)) return false;
    await makeLinksRelative(draft, from);
    await rename(draft, to);
    return true;
  } catch {
    return false;
  } finally {
    await removeAll(draft);
  }
}

/** Some tools, such as Bun and uv, link from one part of their cache to another by its full path. */
async function makeLinksRelative(folder: string, copyOf: string): Promise<void> {
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    const link = join(entry.parentPath, entry.name);
    const target = entry.isSymbolicLink() ? await readlink(link) : "";
    if (!target.startsWith("/") || !isWithin(target, copyOf)) continue;
    await unlink(link);
    await symlink(relative(entry.parentPath, join(folder, relative(copyOf, target))), link);
  }
}
