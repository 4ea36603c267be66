import { readFile, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { Problem } from "../../model/errors.ts";
import { joinFields } from "../command.ts";
import { copyIndex, writeWhole } from "../files.ts";
import type { Repository } from "../repository.ts";

// `--include-dirty`: the user's uncommitted files become the result's first commit, and come back with it.

const TRAILER = "Teamwright-Base";

/** A commit of HEAD with the uncommitted files; HEAD itself if there are none. */
export async function commitUncommitted(repository: Repository): Promise<string> {
  const head = await repository.resolve("HEAD");
  if (!head) throw new Problem("refused", `${repository.root} has no commit yet. Make one with \`git commit\`.`);
  const tree = await treeOfFiles(repository);
  if (tree === (await repository.treeOf(head))) return head;
  return repository.commit(tree, [head], `Include uncommitted files\n\n${TRAILER}: ${head}\n`);
}

/** The user's own commit under a team's base: the base itself, unless that holds their uncommitted files. */
export async function withoutUncommitted(repository: Repository, base: string): Promise<string> {
  const commit = await repository.git.text(["cat-file", "commit", base]);
  const head = new RegExp(`^${TRAILER}: (\\w+)$`, "m").exec(commit)?.[1];
  return head && commit.includes(`\nparent ${head}\n`) ? head : base;
}

/**
 * Git refuses to merge a result that holds the user's uncommitted files, since those are in the way. So if the history from
 * `head` to `target` begins with their commit, and they are unchanged since, this moves HEAD and the index onto that
 * commit. No file changes. Returns a function that undoes it.
 */
export async function commitIncluded(
  repository: Repository,
  head: string,
  target: string,
): Promise<(() => Promise<void>) | null> {
  const { git } = repository;
  const [included] = await git.lines(["rev-list", `--grep=^${TRAILER}: ${head}$`, "--reverse", target, `^${head}`]);
  if (!included || (await repository.resolve(`${included}^`)) !== head) return null;
  const staged = await git.line(["write-tree"]);
  const differing = async (from: string, to: string): Promise<Set<string>> =>
    new Set((await repository.changedFiles(from, to)).map(({ path }) => path));
  const paths = await differing(head, included);
  const editedSince = await differing(included, await treeOfFiles(repository));
  // Of a file that is staged in part, the index has the only copy.
  const onlyStaged = (await differing(head, staged)).intersection(await differing(included, staged));
  if (!paths.isDisjointFrom(editedSince.union(onlyStaged))) return null;

  const indexFile = join(repository.gitFolder, "index");
  const [index, { mtime }] = await Promise.all([readFile(indexFile), stat(indexFile)]);
  const reset = ["--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", included];
  await git.text(reset, { input: joinFields([...paths]) });
  const move = (to: string, from: string): Promise<string> =>
    git.text(["update-ref", "-m", "teamwright: the files of --include-dirty", "HEAD", to, from]);
  await move(included, head);
  return async () => {
    await move(head, included);
    await writeWhole(indexFile, index);
    await utimes(indexFile, mtime, mtime);
  };
}

/** The checkout's files as they are now, committed or not. */
function treeOfFiles(repository: Repository): Promise<string> {
  return repository.buildTree(async (git, index) => {
    await copyIndex(join(repository.gitFolder, "index"), index);
    // A nested repository would be added as a submodule that nobody can fetch.
    const nested = (await repository.uncommitted()).filter((path) => path.endsWith("/"));
    await git.text(["add", "--all", "--", ".", ...nested.map((path) => `:(exclude,literal)${path}`)]);
  });
}
