import { mkdtemp, readFile, stat, utimes } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Problem } from "../../model/errors.ts";
import { joinFields } from "../command.ts";
import { copyIndex, removeAll, writeWhole } from "../files.ts";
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
 * If the way from `head` to `target` begins with such a commit, and its files are still as they were, this puts the
 * checkout on it, so that they are in no merge's way. No file changes. Returns the way back.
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
async function treeOfFiles(repository: Repository): Promise<string> {
  const scratch = await mkdtemp(join(tmpdir(), "teamwright-"));
  try {
    const env = { GIT_INDEX_FILE: join(scratch, "index") };
    await copyIndex(join(repository.gitFolder, "index"), env.GIT_INDEX_FILE);
    // A nested repository would be added as a submodule that nobody can fetch.
    const nested = (await repository.uncommitted()).filter((path) => path.endsWith("/"));
    await repository.git.text(["add", "--all", "--", ".", ...nested.map((path) => `:(exclude,literal)${path}`)], {
      env,
    });
    return await repository.git.line(["write-tree"], { env });
  } finally {
    await removeAll(scratch);
  }
}
