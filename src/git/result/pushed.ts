import { isProblem, orProblem } from "../../model/errors.ts";
import { Remote } from "../remote.ts";
import type { Repository } from "../repository.ts";
import { isAllIn } from "./absorbed.ts";
import type { Result } from "./result.ts";

// The result branch on the user's remotes. Once a squash or a rebase has merged it, or a removed commit has left the result,
// more work could go onto it only by force. So that work is pushed as BRANCH-part2, and so on.

interface PushedHead {
  remote: string;
  branch: string;
  commit: string;
}

/** Where the result branch and its later parts were when they were last pushed or fetched. */
export async function pushedHeads({ git }: Repository, branch: string): Promise<PushedHead[]> {
  const patterns = [branch, `${branch}-part[0-9]*`].map((name) => `refs/remotes/*/${name}`);
  const rows = await git.lines(["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", ...patterns]);
  return rows.map((row) => {
    const [, commit = "", remote = "", name = ""] = /^(\w+) ([^/]+)\/(.+)$/.exec(row) ?? [];
    return { remote, branch: name, commit };
  });
}

/** Fetches a branch from where `remote` is pushed to. Null if it has no such branch, or does not answer. */
async function fetchHead(result: Result, remote: string, branch: string): Promise<string | null> {
  const { repository } = result;
  const urlOf = async (...flags: string[]): Promise<string> =>
    (await repository.git.attempt(["remote", "get-url", ...flags, "--", remote])).stdout.trim();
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
