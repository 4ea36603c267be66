import type { Repository } from "../repository.ts";
import { withoutUncommitted } from "./uncommitted.ts";

// A user may take a commit out of their branch after a team has started from it, for example because it holds a secret.
// The team's result still has that commit, and must not bring it back.

/** The commits under a team's work that none of `holders` has any more, newest first, each as its id and subject. */
export async function removedCommits(repository: Repository, base: string, holders: string[]): Promise<string[]> {
  const from = await withoutUncommitted(repository, base);
  // The merge of a local branch with its upstream may be the team's own, which no branch of the user's ever had.
  const listing = ["rev-list", "--no-merges", "--no-commit-header", "--format=%h %s"];
  return repository.git.lines([...listing, from, "--not", ...holders, "--"]);
}

/** The commits of `base` that a remote-tracking branch once had, by its reflog, and has lost to a forced push. */
export async function removedUpstream(repository: Repository, base: string, tracking: string): Promise<string[]> {
  const once = await repository.git.run(["merge-base", "--fork-point", tracking, base]);
  return once.code === 0 ? removedCommits(repository, once.stdout.trim(), [tracking]) : [];
}

/**
 * Makes the changes from `base` to `tip` again on `onto`, as `git rebase --onto` would, and moves no ref. The copies
 * keep their dates, so that doing this twice gives the same commits.
 */
export async function carryOver(
  repository: Repository,
  { base, tip, onto }: { base: string; tip: string; onto: string },
): Promise<{ commit: string } | { conflicts: string[] }> {
  const from = await withoutUncommitted(repository, base);
  const commits = await repository.log(["--reverse", `${from}..${tip}`]);
  // A sync's merge commit holds changes of the old base too, so a history that has one is carried over as one commit.
  const message = commits.map((commit) => commit.message).join("\n");
  const asOne = commits.slice(-1).map((last) => ({ ...last, parents: [from], message }));
  let head = onto;
  for (const commit of commits.some(({ parents }) => parents.length > 1) ? asOne : commits) {
    const { tree, clean, conflicts } = await repository.merge(
      await repository.standIn(head, commit.parents),
      commit.id,
    );
    if (!clean) return { conflicts };
    const env = { ...commit.author, GIT_COMMITTER_DATE: commit.committedAt };
    if (tree !== (await repository.treeOf(head))) head = await repository.commit(tree, [head], commit.message, { env });
  }
  return { commit: head };
}
