import { join } from "node:path";
import { Problem } from "../../model/errors.ts";
import { wordsOf } from "../command.ts";
import { entryAt } from "../files.ts";
import type { Repository } from "../repository.ts";
import { signedCopy, userSigns } from "./signing.ts";
import { commitIncluded } from "./uncommitted.ts";

interface Merge {
  tip: string;
  branch: string;
  /** Called only if a merge commit is needed. */
  message(): Promise<string>;
  /** Variables that the user's hooks do not get. */
  withheld?: string[];
}

const unfinished = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
};

/** Merges the result, which the user knows as `branch`, into their checkout. A refusal changes nothing. */
export async function mergeIntoCurrent(
  repository: Repository,
  { tip, branch, message, withheld }: Merge,
): Promise<{ commit: string; fastForward: boolean }> {
  const refuse = (cause: string): Problem =>
    new Problem("refused", `${branch} was not merged, and nothing was changed: ${cause}`);
  for (const [note, operation] of Object.entries(unfinished)) {
    if (await entryAt(join(repository.gitFolder, note))) throw refuse(`a ${operation} is under way. Finish it first.`);
  }
  const head = await repository.resolve("HEAD");
  if (!head) throw refuse("the current branch has no commit. Switch to the branch that should get the result.");

  const sign = await userSigns(repository);
  const theirs = sign ? await signedCopy(repository, [head], tip) : tip;
  if (await repository.isAncestor(theirs, head)) return { commit: head, fastForward: true };
  const fastForward = await repository.isAncestor(head, theirs);
  let commit = theirs;
  if (!fastForward) {
    const { tree, clean, text } = await repository.merge(head, theirs);
    if (!clean) throw refuse(`it conflicts with the current branch. Run \`teamwright sync\` first.\n${text}`);
    commit = await repository.commit(tree, [head, theirs], await message(), { sign });
  }

  // The merge exists by now. Git moves to it only if no uncommitted or ignored file is in the way.
  const args = ["merge", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", commit];
  const undo = fastForward ? await commitIncluded(repository, head, commit) : null;
  const moved = await repository.git.run(args, {
    asUser: true,
    withheld,
    env: { GIT_REFLOG_ACTION: `merge ${branch}` },
  });
  if (moved.code === 0) return { commit, fastForward };
  await undo?.();
  if (!/would be (overwritten|removed)|would lose/.test(moved.stderr)) throw repository.git.failure(args, moved);
  const inTheWay = moved.stderr.match(/^\t.*/gm) ?? [wordsOf(moved)];
  throw refuse(`uncommitted files are in the way. Commit or stash them first.\n${inTheWay.join("\n")}`);
}
