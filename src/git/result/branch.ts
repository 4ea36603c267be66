import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Git } from "../command.ts";
import { entryAt, readPlain } from "../files.ts";
import { updateRefs } from "../refs.ts";
import type { Repository } from "../repository.ts";

/**
 * Moves a public branch to `tip`, or says why it must stay. `markRef` remembers where we last put it, which is how a
 * move by the user shows. `adopted` are commits by hand that `tip` has taken in: a branch at one of them counts as ours.
 */
export async function follow(
  repository: Repository,
  { branch, markRef, tip, adopted = [] }: { branch: string; markRef: string; tip: string; adopted?: string[] },
): Promise<string | null> {
  const ref = `refs/heads/${branch}`;
  const format = "--format=%(refname)%00%(objectname)%00%(worktreepath)";
  const rows = (await repository.git.lines(["for-each-ref", format, ref, markRef])).map((row) => row.split("\0"));
  const [, current, checkout] = rows.find(([name]) => name === ref) ?? [];
  let [, mark] = rows.find(([name]) => name === markRef) ?? [];
  if (current && adopted.includes(current)) {
    await updateRefs(repository.git, [`update ${markRef} ${current}`]);
    mark = current;
  }

  if (current === tip && mark === tip) return null;
  if (current && current !== tip) {
    if (checkout) return `${branch} is checked out in ${checkout}`;
    if (await isBeingRewritten(repository, branch)) return `${branch} is in the middle of a rebase or a bisection`;
    // Between the mark and the tip lie only our own commits: a kill came before the mark moved, or the user caught up.
    const ours =
      current === mark ||
      ((!mark || (await repository.isAncestor(mark, current))) && (await repository.isAncestor(current, tip)));
    if (!ours) return `${branch} was moved by someone else, to ${current.slice(0, 12)}`;
  }
  const move = current ? `update ${ref} ${tip} ${current}` : `create ${ref} ${tip}`;
  await updateRefs(repository.git, [move, `update ${markRef} ${tip}`], ["-m", "teamwright: follow the result"]);
  return null;
}

/** The head of a public branch, if it has a commit that is neither the tip's nor one to which we moved it. */
export async function commitByHand(
  git: Git,
  { branch, markRef, tip }: { branch: string; markRef: string; tip: string },
): Promise<string | null> {
  const own = ["--not", tip, markRef];
  const found = await git.attempt([
    "rev-list",
    "--ignore-missing",
    "--max-count=1",
    `refs/heads/${branch}`,
    ...own,
    "--",
  ]);
  return found.stdout.trim() || null;
}

/** During these the checkout's head is detached, yet it will come back to the branch. */
async function isBeingRewritten({ commonFolder }: Repository, branch: string): Promise<boolean> {
  const linked = join(commonFolder, "worktrees");
  const others = (await entryAt(linked)) ? await readdir(linked) : [];
  const notes = [commonFolder, ...others.map((name) => join(linked, name))].flatMap((folder) =>
    ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"].map((note) => readPlain(join(folder, note))),
  );
  return (await Promise.all(notes)).some((note) => note?.trim().replace(/^refs\/heads\//, "") === branch);
}
