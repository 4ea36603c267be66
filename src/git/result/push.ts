import { updateRefs } from "../refs.ts";
import { Remote } from "../remote.ts";
import type { Repository } from "../repository.ts";
import { signedCopy, userSigns } from "./signing.ts";

/** `tip`, or its signed copy if the user signs commits. What the `published` revisions have keeps its id. */
export async function commitToPush(repository: Repository, tip: string, published: string[]): Promise<string> {
  if (!(await userSigns(repository))) return tip;
  const bases = await Promise.all(published.map((revision) => repository.resolve(revision)));
  return signedCopy(
    repository,
    bases.filter((commit) => commit !== null),
    tip,
  );
}

export interface Push {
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
