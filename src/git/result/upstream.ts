import { isProblem, orProblem } from "../../model/errors.ts";
import { updateRefs } from "../refs.ts";
import { Remote } from "../remote.ts";
import { dated, type Repository } from "../repository.ts";
import type { Result } from "./result.ts";
import { removedUpstream } from "./rewritten-base.ts";
import { withoutUncommitted } from "./uncommitted.ts";

// Where a team's base branch is now. Its upstream is fetched to a private ref, so none of the user's refs moves.

export interface BaseBranch {
  /** The head of the branch in this repository. Null if the team started from a remote-tracking branch. */
  local: string | null;
  /** The head of its upstream, if it has one. */
  upstream: string | null;
  /** The user's remote-tracking ref of that upstream. */
  tracking?: string | undefined;
  /** A forced push has taken commits of the team's base from the upstream. */
  wasForced: boolean;
  /** Why the upstream could not be fetched. `upstream` is then the latest head that is known. */
  fault: string | null;
}

/** Null if `baseRef` is no branch, such as a tag or a commit, or is gone. */
export async function fetchBaseBranch(result: Result, baseRef: string, base: string): Promise<BaseBranch | null> {
  const { repository } = result;
  const { git } = repository;
  if (/^(HEAD|@)([~^@{]|$)/.test(baseRef)) return null;
  const named = ["rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", baseRef];
  const ref = (await git.answer(named)) ?? "";
  const [, ofRemote, name] = /^refs\/(?:heads|remotes\/([^/]+))\/(.+)/.exec(ref) ?? [];
  if (!name) return null;
  const local = ofRemote ? null : await repository.resolve(ref);
  const format = "--format=%(upstream:remotename) %(upstream:remoteref) %(upstream)";
  const [remote, source, tracking] = ofRemote
    ? [ofRemote, `refs/heads/${name}`, ref]
    : (await git.line(["for-each-ref", format, ref])).split(" ");
  if (!remote || !source) return { local, upstream: null, wasForced: false, fault: null };

  // Each head that the upstream is seen at goes into a reflog, which shows a forced push later.
  const [fetchedRef, seenRef] = [result.ref("upstream/fetched"), upstreamRefOf(result)];
  const note = (commit: string): Promise<void> => updateRefs(git, [`update ${seenRef} ${commit}`], ["--create-reflog"]);
  const tracked = tracking ? await repository.resolve(tracking) : null;
  const seen = await repository.resolve(seenRef);
  if (tracked && (!seen || (await repository.isAncestor(seen, tracked)))) await note(tracked);
  const fetched = await orProblem(new Remote(repository, remote).fetch([`+${source}:${fetchedRef}`]));
  if (!isProblem(fetched)) await note(fetchedRef);
  const upstream = await repository.resolve(seenRef);
  const lost = await Promise.all([seenRef, tracking].map((log) => (log ? removedUpstream(repository, base, log) : [])));
  const fault = isProblem(fetched) ? fetched.message : null;
  return { local, upstream, tracking, wasForced: lost.flat().length > 0, fault };
}

/** The private ref that has the upstream's head. It exists once the team has fetched its upstream. */
export function upstreamRefOf(result: Result): string {
  return result.ref("upstream/head");
}

/**
 * The commit that a team follows: the upstream's head, or else the local branch's. If the team started from commits that
 * the user has not pushed, it keeps to the local branch too, so that they are neither lost nor kept once they are removed.
 */
export async function headToFollow(repository: Repository, branch: BaseBranch, base: string): Promise<string | null> {
  const { local, upstream, wasForced } = branch;
  if (!local || !upstream) return upstream ?? local;
  const isPublished = await repository.isAncestor(await withoutUncommitted(repository, base), upstream);
  return isPublished || wasForced ? upstream : joined(repository, local, upstream);
}

/** A commit that has both heads, and is the same each time. If they conflict it is `local`, until the user has pulled. */
export async function joined(repository: Repository, local: string, upstream: string): Promise<string> {
  if (await repository.isAncestor(upstream, local)) return local;
  if (await repository.isAncestor(local, upstream)) return upstream;
  const { clean, tree } = await repository.merge(local, upstream);
  if (!clean) return local;
  const env = dated(await repository.git.line(["rev-list", "--no-commit-header", "--format=%cI", "-1", upstream]));
  return repository.commit(tree, [local, upstream], "Merge the base branch with its upstream\n", { env });
}
