import { isProblem, orProblem } from "../../model/errors.ts";
import { updateRefs } from "../refs.ts";
import { Remote } from "../remote.ts";
import type { Repository } from "../repository.ts";
import { isAllIn } from "./absorbed.ts";
import type { Result } from "./result.ts";
import { signedCopy, userSigns } from "./signing.ts";

// The result branch on the user's remotes. Once a squash or a rebase has merged it, or a removed commit has left the result,
// more work could go onto it only by force. So that work is pushed as BRANCH-part2, and so on.

interface PushedHead {
  remote: string;
  branch: string;
  commit: string;
}

/** Where the result branch and its later parts were when they were last pushed or fetched. */
export async function pushedHeads(repository: Repository, branch: string): Promise<PushedHead[]> {
  const refs = await repository.refs(`refs/remotes/*/${branch}`, `refs/remotes/*/${branch}-part[0-9]*`);
  return [...refs].map(([ref, commit]) => {
    const [, , remote = "", ...name] = ref.split("/");
    return { remote, branch: name.join("/"), commit };
  });
}

/** Fetches a branch from where `remote` is pushed to. Null if it has no such branch, or does not answer. */
async function fetchHead(result: Result, remote: string, branch: string): Promise<string | null> {
  const { repository } = result;
  const urlOf = async (...flags: string[]): Promise<string> =>
    (await repository.git.run(["remote", "get-url", ...flags, "--", remote])).stdout.trim();
  const [fetchUrl, pushUrl] = await Promise.all([urlOf(), urlOf("--push")]);
  const [source, ref] = [new Remote(repository, pushUrl === fetchUrl ? remote : pushUrl), `refs/heads/${branch}`];
  const heads = await orProblem(source.list(ref));
  const commit = isProblem(heads) ? undefined : heads.get(ref);
  if (!commit) return null;
  if (!(await repository.resolve(commit))) await orProblem(source.fetch([`+${ref}:${result.ref("pushed")}`]));
  return repository.resolve(commit);
}

/** Whether a pushed head is someone else's, and the result lacks it. A copy of a team's commit keeps its trailer. */
async function isForeign(repository: Repository, commit: string, tip: string, team: string): Promise<boolean> {
  if (await repository.isAncestor(commit, tip)) return false;
  return !(await repository.git.lines(["cat-file", "commit", commit])).includes(`Teamwright-Team: ${team}`);
}

/** The heads that others have pushed to the result's branches. A remote that does not answer is passed over. */
export async function colleaguesHeads(result: Result, tip: string, team: string): Promise<string[]> {
  const heads: string[] = [];
  for (const { remote, branch } of await pushedHeads(result.repository, result.branch)) {
    const commit = await fetchHead(result, remote, branch);
    if (commit && (await isForeign(result.repository, commit, tip, team))) heads.push(commit);
  }
  return heads;
}

/** The branch of `remote` to push `commit` to, with the head that a colleague has pushed there, if `commit` lacks it. */
export async function branchToPush(
  result: Result,
  { remote, commit, team, adopted }: { remote: string; commit: string; team: string; adopted: string[] },
): Promise<{ branch: string; foreign: string | null }> {
  const { repository } = result;
  const known = await pushedHeads(repository, result.branch);
  for (let part = 1; ; part++) {
    const branch = part === 1 ? result.branch : `${result.branch}-part${part}`;
    const wasPushed = known.some((one) => one.remote === remote && one.branch === branch);
    const head = wasPushed ? await fetchHead(result, remote, branch) : null;
    if (head === null || (await repository.isAncestor(head, commit))) return { branch, foreign: null };
    if (await isAllIn(repository, head, commit)) continue;
    if (!adopted.includes(head) && (await isForeign(repository, head, commit, team))) return { branch, foreign: head };
  }
}

/** `tip`, or its signed copy if the user signs commits. What the `published` revisions have keeps its id. */
export async function commitToPush(repository: Repository, tip: string, published: string[]): Promise<string> {
  if (!(await userSigns(repository))) return tip;
  const bases = await Promise.all(published.map((revision) => repository.resolve(revision)));
  const existing = bases.filter((commit) => commit !== null);
  return signedCopy(repository, existing, tip);
}

interface Push {
  remote: string;
  branch: string;
  commit: string;
  /** Variables that the user's hooks do not get. */
  withheld?: string[];
}

/** Pushes a commit as the user would, and never by force. */
export async function pushBranch(repository: Repository, { remote, branch, commit, withheld }: Push): Promise<void> {
  await new Remote(repository, remote).uploadLargeFiles(commit);
  const args = ["push", "--no-follow-tags", "--", remote, `${commit}:refs/heads/${branch}`];
  await repository.git.text(args, { asUser: true, withheld });
  // A push sets this by itself, except in a clone of a single branch.
  await updateRefs(repository.git, [`update refs/remotes/${remote}/${branch} ${commit}`]);
}
