import { chmodSync, existsSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Env } from "../../process/marks.ts";
import { entriesIn, isFolder, isWithin, madeFolder, realPath, textOf } from "../paths.ts";

// Git runs the programs that a repository's settings and hooks name, also when the user later starts it outside the
// sandbox. So a sandboxed command must leave those as they were.

/** The `.git` of a work folder, and the repositories of its submodules. */
interface GitFolders {
  top: string;
  submodules: string[];
}

/** Empty unless `folder` is the top of a repository. `folder` must be a real path. */
export function gitFoldersIn(folder: string): GitFolders[] {
  const top = join(folder, ".git");
  return isRepository(top) ? [{ top, submodules: repositoriesBelow(join(top, "modules")) }] : [];
}

function isRepository(folder: string): boolean {
  return isRealFolder(folder) && existsSync(join(folder, "config"));
}

/** False if a link leads there, which an agent could have made. */
function isRealFolder(path: string): boolean {
  return realPath(path) === path && isFolder(path);
}

/** A submodule's name may have slashes in it, and a submodule may have submodules. */
function repositoriesBelow(folder: string): string[] {
  return entriesIn(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (!isRealFolder(path)) return [];
    return isRepository(path) ? [path, ...repositoriesBelow(join(path, "modules"))] : repositoriesBelow(path);
  });
}

/** The paths that the sandbox must keep read-only. That also keeps the folders above them from being renamed. */
export function readOnlyGitPaths({ top, submodules }: GitFolders): string[] {
  return [join(top, "config"), ...[top, ...submodules].map((folder) => madeFolder(join(folder, "hooks")))];
}

/** By the path of a `.git`: how many commands, of all shells, can write to it now, and how to undo what they change. */
const inUse = new Map<string, { commands: number; restore(): void }>();

/** Calls `run`, which runs a sandboxed command, and undoes what that changes in the settings of these repositories. */
export async function keepingGitSettings<T>(repositories: GitFolders[], run: () => Promise<T>): Promise<T> {
  // While another command runs, the settings may be of its making, so those from before it count.
  const uses = repositories.map((one) => [one.top, inUse.get(one.top) ?? { commands: 0, restore: save(one) }] as const);
  for (const [top, use] of uses) {
    use.commands++;
    inUse.set(top, use);
  }
  try {
    return await run();
  } finally {
    for (const [top, use] of uses) if (--use.commands === 0) inUse.delete(top);
    for (const [, use] of uses) use.restore();
  }
}

/**
 * Returns a function that puts back the settings which cannot be made read-only:
 * - `commondir`, which makes git take its settings from another folder. It does not exist, so nothing can cover it.
 * - a submodule's `config`, which `git submodule update` must be able to rewrite.
 */
function save({ top, submodules }: GitFolders): () => void {
  const folders = [top, ...submodules].filter(isRepository);
  // A workspace that was made anew may lack its hooks folder, and only what exists can be kept read-only.
  for (const folder of folders) madeFolder(join(folder, "hooks"));
  const saved = folders.map((folder) => ({ folder, config: folder !== top && textOf(join(folder, "config")) }));
  return () => {
    for (const { folder, config } of saved) {
      reopen(folder, dirname(top));
      if (!isRealFolder(folder)) continue;
      rmSync(join(folder, "commondir"), { recursive: true, force: true });
      if (config !== false) restoreConfig(folder, config, dirname(top));
    }
  };
}

/** The line of a submodule's `config` that says where its files are, as git writes it. */
const worktreeLine = /^\tworktree = (?! )([^\p{Cc}"\\#;]+)(?<! )$/mu;

/** Restores a submodule's `config`. If `git mv` has moved the submodule within `workFolder`, its new place is kept. */
function restoreConfig(folder: string, saved: string, workFolder: string): void {
  const file = join(folder, "config");
  const now = textOf(file);
  const [line, path = ""] = worktreeLine.exec(now) ?? [];
  const place = realPath(path, folder);
  const mayKeep = line && isWithin(dirname(place), workFolder) && !isWithin(place, join(workFolder, ".git"));
  const text = mayKeep ? saved.replace(worktreeLine, () => line) : saved;
  if (text !== "" && text === now && realPath(file) === file) return;
  // The command may have left a link here, which must not be followed.
  rmSync(file, { recursive: true, force: true });
  writeFileSync(file, text, { flag: "wx" });
}

/** A command could close the folders from `outermost` down to `folder`, to keep what it wrote there from being undone. */
function reopen(folder: string, outermost: string): void {
  if (folder !== outermost) reopen(dirname(folder), outermost);
  const mode = isRealFolder(folder) ? statSync(folder).mode : 0o700;
  if ((mode & 0o700) !== 0o700) chmodSync(folder, mode | 0o700);
}

/** Other sections, such as `url`, `http` and `credential`, may hold a login. */
const harmlessSection = /^\s*\[(user|init|core|protocol|safe|pull|push|merge|rebase|diff|filter)\b/i;
/** Git's own limit on includes within includes. */
const DEEPEST_INCLUDE = 10;

/** The part of the user's git settings that a test suite relies on when it makes repositories of its own. */
export function gitconfigWithoutLogins(home: string, env: Env): string {
  function harmlessSections(file: string, depth: number): string[] {
    return textOf(file)
      .split(/^(?=[ \t]*\[)/m)
      .flatMap((section) => {
        if (harmlessSection.test(section)) return [section.trim()];
        if (!/^\s*\[include\]/i.test(section) || depth === DEEPEST_INCLUDE) return [];
        const paths = [...section.matchAll(/(?:^|\])\s*path\s*=\s*(?:"(.*?)"|([^#;\n]*))/gim)];
        return paths
          .map(([, inQuotes, bare = ""]) => (inQuotes ?? bare.trim()).replace(/^~(?=\/)/, () => home))
          .flatMap((path) => harmlessSections(resolve(dirname(file), path), depth + 1));
      });
  }
  const files = [join(env.XDG_CONFIG_HOME || join(home, ".config"), "git", "config"), join(home, ".gitconfig")];
  return files.flatMap((file) => harmlessSections(file, 0)).join("\n");
}
