import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { limits } from "../../model/limits.ts";
import { Git, joinFields, pathFrom, splitFields } from "../command.ts";
import { splitSetting } from "../config.ts";
import { copyIndex, entryAt } from "../files.ts";
import { refPart } from "../refs.ts";
import { openRepository, type Repository } from "../repository.ts";
import type { ReadyWorkspace, WorkspaceParts } from "./state.ts";
import { SUBMODULE, Worktree } from "./worktree.ts";

/** A submodule that a task has moved to another commit. */
export interface SubmoduleMove {
  path: string;
  commit: string;
  /** False if the move was only staged, and the submodule's files are still those of the old commit. */
  checkedOut: boolean;
}

/** The team's bare copy of a submodule's remote. It exists once a task has moved that submodule. */
function mirrorOf({ sharedFolder }: WorkspaceParts, path: string): string {
  return join(sharedFolder, "_submodules", refPart(path));
}

/**
 * Checks out the submodules of a clone that no agent has touched yet, nested ones included, and returns the URL of
 * each by its path. A submodule comes from a copy on this machine if one has the commit, which needs no network or login.
 */
export async function fillSubmodules(parts: WorkspaceParts): Promise<Record<string, string>> {
  const { repository, files, base } = parts;
  const urls: Record<string, string> = {};
  const gitIn = (folder: string): Git => new Git(folder, pathFrom(repository.root));
  async function urlsAt(commits: string[]): Promise<string[]> {
    const declared = await Promise.all(commits.map((at) => declaredIn(repository.git, `--blob=${at}:.gitmodules`)));
    return declared.flat().flatMap(({ urls }) => urls);
  }
  const usersUrls = await urlsAt([base, "HEAD"]);

  /** The URLs that people have written. No task can add a submodule, so the commit that added `path` is a person's. */
  async function peoplesUrls(path: string): Promise<string[]> {
    const log =
      "log -1 --format=%H --diff-filter=AT --no-renames --no-follow --no-show-signature --ignore-submodules=none";
    const added = await gitIn(files.folder).lines([...log.split(" "), `${base}..HEAD`, "--", `:(literal)${path}`]);
    return [...usersUrls, ...(await urlsAt(added))];
  }

  async function fill(prefix: string, source: Repository | null): Promise<void> {
    const git = gitIn(join(files.folder, prefix));
    const declared = await declaredIn(git, "--file=.gitmodules");
    const origin = (await source?.git.answer(["config", "remote.origin.url"])) ?? repository.root;
    // A relative URL is relative to the user's remote.
    const relativeTo = (url: string): string[] => ["-c", `remote.origin.url=${url}`];
    for (const { name, urlKey } of declared) {
      const [path, pathspec] = [join(prefix, name), `:(literal)${name}`];
      const [entry] = await git.fields(["ls-files", "-z", "--stage", "--", pathspec]);
      const commit = entry?.split(" ")[1] ?? "";
      if (entry !== `${SUBMODULE} ${commit} 0\t${name}`) continue;
      // This git runs outside the sandbox with the user's logins, so it must not contact a URL that a task has put there.
      // A task cannot change a submodule's own `.gitmodules`.
      const sections = declared.filter((one) => one.name === name);
      const trusted = prefix === "" ? await peoplesUrls(path) : null;
      const isRedirected = trusted && sections.some(({ urls }) => urls.some((url) => !trusted.includes(url)));

      const theirs = join(repository.root, path);
      const copy = (await entryAt(join(theirs, ".git"))) ? await openRepository(theirs) : null;
      const atHand = await firstThatHas(commit, [...(copy ? [theirs] : []), mirrorOf(parts, path)]);
      if (isRedirected && !atHand) continue;
      // Cloned by URL: from a path, git would hand agents hard links to the user's objects.
      if (atHand) for (const one of sections) await git.text(["config", one.urlKey, `${pathToFileURL(atHand)}`]);
      const flags = atHand ? ["-c", "protocol.file.allow=always"] : relativeTo(origin);
      await git.text([...flags, "submodule", "update", "--init", "--", pathspec]);
      // From here on its remote is the real one, without the user's login, and not a way into the user's checkout.
      const withoutLogin = origin.replace(/^(https?:\/\/)[^/]*@/, "$1");
      await git.text([...relativeTo(withoutLogin), "submodule", "sync", "--", pathspec]);

      const inner = submoduleFiles(parts, path);
      // `update = none` leaves a submodule empty.
      if (!(await entryAt(join(inner.folder, ".git")))) continue;
      const index = await gitIn(inner.folder).line(["rev-parse", "--path-format=absolute", "--git-path", "index"]);
      await copyIndex(index, inner.index);
      const usersUrl = await copy?.git.answer(["config", "remote.origin.url"]);
      urls[path] = usersUrl ?? (isRedirected ? "" : await git.line(["config", urlKey]));
      await fill(path, copy);
    }
  }

  await fill("", repository);
  return urls;
}

/** The submodules of a `.gitmodules`, which the flag `source` names. A `name` is a path from the folder of that file. */
async function declaredIn(git: Git, source: string): Promise<{ name: string; urlKey: string; urls: string[] }[]> {
  const listing = await git.answer(["config", "-z", source, "--get-regexp", "^submodule\\."]);
  const settings = splitFields(listing ?? "").map(splitSetting);
  return settings
    .filter(([key]) => key.endsWith(".path"))
    .map(([pathKey, name]) => {
      const urlKey = pathKey.replace(/path$/, "url");
      return { name, urlKey, urls: settings.filter(([key]) => key === urlKey).map(([, url]) => url) };
    });
}

async function firstThatHas(commit: string, repositories: string[]): Promise<string | null> {
  for (const folder of repositories)
    if ((await entryAt(folder)) && (await new Git(folder).run(["cat-file", "-e", commit])).code === 0) return folder;
  return null;
}

/** Runs `ls-files` with these flags in each submodule that is still there. Returns paths from the workspace's root. */
export async function listInSubmodules(
  workspace: ReadyWorkspace,
  flags: string[],
  moves: SubmoduleMove[] = [],
): Promise<string[]> {
  const lists = workspace.state.filled.map(async (path) => {
    const inner = submoduleFiles(workspace, path);
    if (!(await entryAt(inner.folder))?.isDirectory()) return [];
    const list = ["ls-files", "-z", ...flags];
    const move = moves.find((move) => move.path === path && move.checkedOut);
    const files = move
      ? await inner.withCopy(async ({ git }) => {
          const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(mirrorOf(workspace, path), "objects")) };
          await git.text(["read-tree", move.commit], { env });
          return git.fields(list, { env });
        })
      : await inner.git.fields(list);
    return files.map((file) => `${path}/${file}`);
  });
  return (await Promise.all(lists)).flat();
}

/** A submodule has one index, whichever copy of the workspace's own index `files` has. */
function submoduleFiles({ repository, files }: WorkspaceParts, path: string): Worktree {
  return new Worktree(repository, join(files.folder, path), join(dirname(files.index), `index-${refPart(path)}`));
}

/** The commit that each submodule has checked out, for those that are no longer at the commit of the last reset. */
export async function movedHeads({ atReset, state }: ReadyWorkspace): Promise<Map<string, string>> {
  const paths = Object.keys(state.submodules);
  if (paths.length === 0) return new Map();
  // This reads each submodule's HEAD without starting git inside it, which would obey an agent's configuration.
  const entries = await atReset.withCopy(async (copy) => {
    await copy.git.run(["update-index", "--remove", "-z", "--stdin"], { input: joinFields(paths) });
    return copy.entries(paths.map((path) => `:(literal)${path}`));
  });
  const moved = [...entries].filter(([path, { mode, id }]) => mode === SUBMODULE && id !== state.submodules[path]);
  return new Map(moved.map(([path, { id }]) => [path, id]));
}

/** The moves that can land, because the submodule's remote has the new commit. `staged` is from the clone's index. */
export async function publishedMoves(workspace: ReadyWorkspace, staged: Map<string, string>): Promise<SubmoduleMove[]> {
  const heads = await movedHeads(workspace);
  const moves: SubmoduleMove[] = [];
  for (const [path, before] of Object.entries(workspace.state.submodules)) {
    const commit = heads.get(path) ?? staged.get(path) ?? before;
    if (commit !== before && (await isOnRemote(workspace, path, commit)))
      moves.push({ path, commit, checkedOut: heads.has(path) });
  }
  return moves;
}

/** Asks the remote that the submodule had when the workspace was made, and never one that an agent has named since. */
async function isOnRemote(workspace: ReadyWorkspace, path: string, commit: string): Promise<boolean> {
  const url = workspace.state.submoduleUrls?.[path];
  if (!url) return false;
  const mirror = mirrorOf(workspace, path);
  const git = new Git(workspace.repository.root, { GIT_DIR: mirror });
  const isReachable = async (): Promise<boolean> =>
    (await git.run(["for-each-ref", "--count=1", `--contains=${commit}`])).stdout !== "";
  if (await isReachable()) return true;
  await mkdir(mirror, { recursive: true });
  await git.text(["init", "--quiet", "--bare", `--object-format=${commit.length === 40 ? "sha1" : "sha256"}`]);
  const refspecs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
  await git.run(["fetch", "--quiet", "--prune", "--", url, ...refspecs], {
    signal: AbortSignal.timeout(limits.gitMs),
  });
  return isReachable();
}
