import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { Git, pathFrom, splitFields } from "../command.ts";
import { splitSetting } from "../drivers.ts";
import { copyIndex, entryAt } from "../files.ts";
import { refPart } from "../refs.ts";
import { openRepository, type Repository } from "../repository.ts";
import type { Place, Site } from "./site.ts";
import { SUBMODULE, Worktree } from "./worktree.ts";

/** A submodule that a task has moved to another commit. */
export interface SubmoduleMove {
  path: string;
  commit: string;
  /** False if the move was only staged, and the submodule's files are still those of the old commit. */
  checkedOut: boolean;
}

/** The submodules that a tree asks for: the commit of each, by path. */
export async function submodulesIn(repository: Repository, tree: string): Promise<Record<string, string>> {
  if (!(await repository.checkoutFile(tree, ".gitmodules"))) return {};
  const entries = await repository.git.text(["ls-tree", "-r", "-z", tree]);
  return Object.fromEntries(
    [...entries.matchAll(/(?:^|\0)160000 commit (\w+)\t([^\0]+)/g)].map(([, id, at]) => [at, id]),
  );
}

/** The team's bare copy of a submodule's remote. It exists once a task has moved that submodule. */
export function mirrorOf({ sharedFolder }: Place, path: string): string {
  return join(sharedFolder, "_submodules", refPart(path));
}

/**
 * Checks out the submodules of a clone that no agent has touched yet, nested ones included, and returns the URL of
 * each by its path. A submodule comes from a copy on this machine if one has the commit, which needs no network or login.
 */
export async function fillSubmodules(place: Place): Promise<Record<string, string>> {
  const { repository, files } = place;
  const urls: Record<string, string> = {};
  const gitIn = (folder: string): Git => new Git(folder, pathFrom(repository.root));

  async function fill(prefix: string, source: Repository | null): Promise<void> {
    const git = gitIn(join(files.folder, prefix));
    const paths = ["config", "-z", "--file=.gitmodules", "--get-regexp", "^submodule\\..*\\.path$"];
    const declared = splitFields((await git.answer(paths)) ?? "").map(splitSetting);
    const origin = (await source?.git.answer(["config", "remote.origin.url"])) ?? repository.root;
    // A relative URL is relative to the user's remote.
    const relativeTo = (url: string): string[] => ["-c", `remote.origin.url=${url}`];
    for (const [key, name] of declared) {
      const [path, pathspec, urlKey] = [join(prefix, name), `:(literal)${name}`, key.replace(/path$/, "url")];
      const commit = new RegExp(`^${SUBMODULE} (\\w+)`).exec(
        await git.line(["ls-files", "--stage", "--", pathspec]),
      )?.[1];
      if (!commit) continue;
      const theirs = join(repository.root, path);
      const copy = (await entryAt(join(theirs, ".git"))) ? await openRepository(theirs) : null;
      const atHand = await firstThatHas(commit, [...(copy ? [theirs] : []), mirrorOf(place, path)]);
      // Cloned by URL: from a path, git would hand agents hard links to the user's objects.
      if (atHand) await git.text(["config", urlKey, `${pathToFileURL(atHand)}`]);
      const flags = atHand ? ["-c", "protocol.file.allow=always"] : relativeTo(origin);
      await git.text([...flags, "submodule", "update", "--init", "--", pathspec]);
      // From here on its remote is the real one, without the user's login, and not a way into the user's checkout.
      await git.text([
        ...relativeTo(origin.replace(/^(https?:\/\/)[^/]*@/, "$1")),
        "submodule",
        "sync",
        "--",
        pathspec,
      ]);

      const inner = submoduleFiles(place, path);
      // `update = none` leaves a submodule empty.
      if (!(await entryAt(join(inner.folder, ".git")))) continue;
      const index = await gitIn(inner.folder).line(["rev-parse", "--path-format=absolute", "--git-path", "index"]);
      await copyIndex(index, inner.index);
      urls[path] = (await copy?.git.answer(["config", "remote.origin.url"])) ?? (await git.line(["config", urlKey]));
      await fill(path, copy);
    }
  }

  await fill("", repository);
  return urls;
}

async function firstThatHas(commit: string, repositories: string[]): Promise<string | null> {
  for (const folder of repositories)
    if ((await entryAt(folder)) && (await new Git(folder).attempt(["cat-file", "-e", commit])).code === 0)
      return folder;
  return null;
}

/** Runs `ls-files` with these flags in each submodule that is still there. Returns paths from the workspace's root. */
export async function listInSubmodules(site: Site, flags: string[], moves: SubmoduleMove[] = []): Promise<string[]> {
  const lists = site.state.filled.map(async (path) => {
    const inner = submoduleFiles(site, path);
    if (!(await entryAt(inner.folder))?.isDirectory()) return [];
    const list = ["ls-files", "-z", ...flags];
    const move = moves.find((move) => move.path === path && move.checkedOut);
    const files = move
      ? await inner.withCopy(async ({ git }) => {
          const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(mirrorOf(site, path), "objects")) };
          await git.text(["read-tree", move.commit], { env });
          return git.fields(list, { env });
        })
      : await inner.git.fields(list);
    return files.map((file) => `${path}/${file}`);
  });
  return (await Promise.all(lists)).flat();
}

/** A submodule has one index, whichever copy of the workspace's own index `files` has. */
function submoduleFiles({ repository, files }: Place, path: string): Worktree {
  return new Worktree(repository, join(files.folder, path), join(dirname(files.index), `index-${refPart(path)}`));
}
