import type { Commit, Repository } from "../repository.ts";

// A runner signs nothing, since nobody is there to unlock a key. For a user who signs, `merge` and `pr` hand over copies.

const DAY_S = 86_400;

export async function userSigns(repository: Repository): Promise<boolean> {
  return (await repository.git.answer(["config", "--type=bool", "commit.gpgSign"])) === "true";
}

/**
 * A signed copy of the team's commits that `tip` has and `bases` lack, with the same files, authors and messages.
 * Copies that were merged or pushed before are used again, so that handing over a second time only adds to the first.
 */
export async function signedCopy(repository: Repository, bases: string[], tip: string): Promise<string> {
  const range = [tip, "--not", ...bases];
  const line = await repository.log(["--first-parent", "--reverse", ...range]);
  // What comes before the team's first commit is the user's own history.
  const first = line.find(({ message }) => /^Teamwright-\w+: /m.test(message));
  if (!first) return tip;
  const later = await repository.log([`--ancestry-path=${first.id}`, "--topo-order", "--reverse", ...range, first.id]);
  const originals = new Set([first, ...later].map(({ id }) => id));
  // No copy is older than its original, give or take another machine's clock.
  const since = Number.parseInt(first.author.GIT_AUTHOR_DATE, 10) - DAY_S;
  const anywhere = [`--max-age=${since}`, "HEAD", "--branches", "--remotes", "--not", `${first.id}^@`];
  const found = (await repository.log(anywhere)).filter(({ id }) => !originals.has(id));
  const earlier = new Map(found.map((commit) => [contentOf(commit), commit.id]));

  const copies = new Map<string, string>();
  for (const original of [first, ...later]) {
    const commit = { ...original, parents: original.parents.map((parent) => copies.get(parent) ?? parent) };
    const copy =
      earlier.get(contentOf(commit)) ??
      (await mergedAlready(repository, commit)) ??
      (await repository.commit(commit.tree, commit.parents, commit.message, { sign: true, env: commit.author }));
    copies.set(original.id, copy);
  }
  return copies.get(tip) ?? tip;
}

/** The base that a sync merged, if it has all the copies so far and the same files. The sync then needs no copy. */
async function mergedAlready(
  repository: Repository,
  { parents: [ours, theirs], tree }: Commit,
): Promise<string | null> {
  if (!ours || !theirs || tree !== (await repository.treeOf(theirs))) return null;
  return (await repository.isAncestor(ours, theirs)) ? theirs : null;
}

function contentOf({ tree, parents, author, message }: Commit): string {
  return JSON.stringify([tree, parents, author, message]);
}
