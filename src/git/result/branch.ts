import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Git } from "../command.ts";
import { entryAt, readPlain } from "../files.ts";
import { updateRefs } from "../refs.ts";
import type { Repository } from "../repository.ts";

/**
 * Moves a team's public branch to `tip`, or says why it must stay. `adopted` are the user's own commits that `tip` has
 * taken in, so that moving the branch off one of them loses nothing.
 */
export async function moveBranch(
  { repository, branch, markRef }: { repository: Repository; branch: string; markRef: string },
  tip: string,
  adopted: string[],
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
    // A branch between the mark and the tip has only the team's commits: the user has moved it forward, or a runner was killed.
    const ours =
      current === mark ||
      ((!mark || (await repository.isAncestor(mark, current))) && (await repository.isAncestor(current, tip)));
    if (!ours) return `${branch} was moved by someone else, to ${current.slice(0, 12)}`;
  }
  const move = current ? `update ${ref} ${tip} ${current}` : `create ${ref} ${tip}`;
  await updateRefs(repository.git, [move, `update ${markRef} ${tip}`], ["-m", "teamwright: follow the result"]);
  return null;
}

/** The head of a public branch if someone has committed there: it has a commit that neither the tip nor the mark has. */
export async function commitByHand(
  git: Git,
  { branch, markRef, tip }: { branch: string; markRef: string; tip: string },
): Promise<string | null> {
  const args = ["rev-list", "--ignore-missing", "--max-count=1", `refs/heads/${branch}`, "--not", tip, markRef, "--"];
  return (await git.run(args)).stdout.trim() || null;
}

/** During a rebase or a bisection git does not list the branch as checked out, yet the checkout will come back to it. */
async function isBeingRewritten({ commonFolder }: Repository, branch: string): Promise<boolean> {
  const linked = join(commonFolder, "worktrees");
  const others = (await entryAt(linked)) ? await readdir(linked) : [];
  const notes = [commonFolder, ...others.map((name) => join(linked, name))].flatMap((folder) =>
    ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"].map((note) => readPlain(join(folder, note))),
  );
  return (await Promise.all(notes)).some((note) => note?.trim().replace(/^refs\/heads\//, "") === branch);
}
