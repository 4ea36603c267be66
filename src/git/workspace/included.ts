import { cp, mkdir, readFile, readlink, realpath, symlink, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { pathReplacer } from "../../guard/paths.ts";
import { Problem } from "../../model/errors.ts";
import { entryAt, entryWithin, isWayClear, readPlain, removeAll } from "../files.ts";
import type { Repository } from "../repository.ts";
import type { ReadyWorkspace } from "./state.ts";
import { Worktree } from "./worktree.ts";

const LIST = ".worktreeinclude";

/** The user's files that git ignores and `.worktreeinclude` lists, such as `.env`. */
export async function includedFiles(repository: Repository): Promise<string[]> {
  const list = join(repository.root, LIST);
  if (!(await entryAt(list))) return [];
  const listed = await repository.git.fields(["ls-files", "-z", "--others", "--ignored", `--exclude-from=${list}`]);
  const theirs = new Worktree(repository, repository.root, join(repository.gitFolder, "index"));
  return [...(await theirs.ignored(listed.filter((path) => !path.endsWith("/"))))];
}

/** Git would find no pattern in such a file, and say nothing. */
export async function refuseUnreadableList(repository: Repository): Promise<void> {
  const list = join(repository.root, LIST);
  if (/\0|\r(?!\n|$)/.test((await readPlain(list)) ?? ""))
    throw new Problem("invalid", `${list}:1: git cannot read this file. Save it as UTF-8, with LF or CRLF line ends.`);
}

/** Copies those of the included files that the workspace lacks. */
export async function copyIncluded({ root }: Repository, folder: string, paths: string[]): Promise<void> {
  for (const path of paths) {
    const copy = join(folder, path);
    const source = (await entryAt(copy)) ? null : await entryAt(join(root, path));
    if (!source || !(await isWayClear(folder, path))) continue;
    await mkdir(dirname(copy), { recursive: true });
    if (source.isSymbolicLink()) await symlink(await linkInWorkspace(root, path), copy);
    else await cp(join(root, path), copy, { preserveTimestamps: true });
    if (source.isFile() && writtenByInstaller.test(path)) await repoint(copy, root, folder);
  }
}

/** The launchers and pointers that installers write into a virtualenv or node_modules, with full paths in them. */
const writtenByInstaller =
  /(^|\/)(\.?v?env[^/]*\/bin|node_modules\/\.bin)\/[^/]+$|\/site-packages\/([^/]+\.(pth|egg-link)|_+editable[^/]*\.py|[^/]+\/direct_url\.json)$/;

/** Makes a copied file name the workspace where it named the checkout, whose code a check would otherwise run. */
async function repoint(file: string, checkout: string, workspace: string): Promise<void> {
  const bytes = await readFile(file);
  if (bytes.includes(checkout) && !bytes.includes(0))
    await writeFile(file, pathReplacer([checkout], workspace)(bytes.toString()));
}

/** A link into the checkout leads to the same place in the workspace. Any other link leads where it did. */
async function linkInWorkspace(root: string, path: string): Promise<string> {
  const from = dirname(join(root, path));
  const target = resolve(from, await readlink(join(root, path)));
  const isInside = (place: string): boolean => `${place}/`.startsWith(`${root}/`);
  // A path may reach the checkout through another link, as `/tmp` leads to `/private/tmp` on macOS.
  const place = isInside(target) ? target : await realpath(target).catch(() => target);
  return isInside(place) ? relative(from, place) || "." : target;
}

/** The included files that differ from the user's, because one of the two has been written to since the copy. */
export async function changedCopies({ repository: { root }, files, state }: ReadyWorkspace): Promise<string[]> {
  if (state.included.length === 0) return [];
  const tracked = new Set(await files.tracked());
  const changed: string[] = [];
  for (const path of state.included.filter((path) => !tracked.has(path))) {
    const [copy, source] = await Promise.all([entryWithin(files.folder, path), entryAt(join(root, path))]);
    if (!copy) continue;
    const isSame =
      copy.isSymbolicLink() && source?.isSymbolicLink()
        ? (await readlink(join(files.folder, path))) === (await linkInWorkspace(root, path))
        : // A copy has its source's time only to the millisecond.
          copy.mode === source?.mode && copy.size === source.size && Math.abs(copy.mtimeMs - source.mtimeMs) <= 1;
    if (!isSame) changed.push(path);
  }
  return changed;
}

/** Makes way for new copies. What setup has made of an included file stays. */
export async function removeChangedCopies(workspace: ReadyWorkspace): Promise<void> {
  const bySetup = new Set(workspace.state.setup.data?.here.map(([path]) => path));
  for (const path of await changedCopies(workspace))
    if (!bySetup.has(path)) await removeAll(join(workspace.files.folder, path));
}
