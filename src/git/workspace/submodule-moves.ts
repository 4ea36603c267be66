import { mkdir } from "node:fs/promises";
import { limits } from "../../model/limits.ts";
import { Git, joinFields } from "../command.ts";
import type { Site } from "./site.ts";
import { mirrorOf, type SubmoduleMove } from "./submodules.ts";
import { SUBMODULE } from "./worktree.ts";

/** The commit that each submodule has checked out, for those that are no longer at the commit of the last reset. */
export async function movedHeads({ atReset, state }: Site): Promise<Map<string, string>> {
  const paths = Object.keys(state.submodules);
  if (paths.length === 0) return new Map();
  // This reads each submodule's HEAD without starting git inside it, which would obey an agent's configuration.
  const entries = await atReset.withCopy(async (copy) => {
    await copy.git.attempt(["update-index", "--remove", "-z", "--stdin"], { input: joinFields(paths) });
    return copy.entries(paths.map((path) => `:(literal)${path}`));
  });
  const moved = [...entries].filter(([path, { mode, id }]) => mode === SUBMODULE && id !== state.submodules[path]);
  return new Map(moved.map(([path, { id }]) => [path, id]));
}

/** The moves that can land, because the submodule's remote has the new commit. `staged` is from the clone's index. */
export async function publishedMoves(site: Site, staged: Map<string, string>): Promise<SubmoduleMove[]> {
  const heads = await movedHeads(site);
  const moves: SubmoduleMove[] = [];
  for (const [path, before] of Object.entries(site.state.submodules)) {
    const commit = heads.get(path) ?? staged.get(path) ?? before;
    if (commit !== before && (await isOnRemote(site, path, commit)))
      moves.push({ path, commit, checkedOut: heads.has(path) });
  }
  return moves;
}

/** Asks the remote that the submodule had when the workspace was made, and never one that an agent has named since. */
async function isOnRemote(site: Site, path: string, commit: string): Promise<boolean> {
  const url = site.state.submoduleUrls?.[path];
  if (!url) return false;
  const mirror = mirrorOf(site, path);
  const git = new Git(site.repository.root, { GIT_DIR: mirror });
  const isReachable = async (): Promise<boolean> =>
    (await git.attempt(["for-each-ref", "--count=1", `--contains=${commit}`])).stdout !== "";
  if (await isReachable()) return true;
  await mkdir(mirror, { recursive: true });
  await git.text(["init", "--quiet", "--bare", `--object-format=${commit.length === 40 ? "sha1" : "sha256"}`]);
  const refspecs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
  await git.attempt(["fetch", "--quiet", "--prune", "--", url, ...refspecs], {
    signal: AbortSignal.timeout(limits.gitMs),
  });
  return isReachable();
}
