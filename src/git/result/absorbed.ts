import type { Repository } from "../repository.ts";

// A squash or a rebase merge puts a branch's work into its base under other ids, so ancestry does not show that it is in.

/** Each comparison runs git several times. Past this many, the rest of the work is taken not to be in. */
const MOST_COMPARISONS = 500;

interface Change {
  commit: string;
  files: string[];
}

interface Absorbed {
  /** The latest commit of the branch whose work is in the base, with all before it. */
  own: string;
  /** The first commit of the base that has all of that work. */
  at: string;
}

/** How much of the branch at `tip` the base at `head` has received as copies. Null if none of it. */
export async function absorbedIn(repository: Repository, tip: string, head: string): Promise<Absorbed | null> {
  const theirs = await changesOf(repository, ["--topo-order", "--reverse", head, `^${tip}`]);
  const ours = theirs.length > 0 ? await changesOf(repository, ["--first-parent", tip, `^${head}`]) : [];
  const ourFiles = new Set(ours.flatMap(({ files }) => files));
  const touched = new Set<string>();
  const wholeChanges = new Map<string, string[]>();
  let comparisons = 0;
  let found: Absorbed | null = null;

  /** The files that the branch has changed up to `own`. */
  async function wholeChangeOf(own: string): Promise<string[]> {
    const args = ["diff", "--name-only", "--no-renames", "-z", `${head}...${own}`, "--"];
    const files = wholeChanges.get(own) ?? (await repository.git.fields(args));
    wholeChanges.set(own, files);
    return files;
  }

  /** Whether merging the branch up to `own` into the base at `at` would change nothing. */
  async function isIn(own: string, at: string): Promise<boolean> {
    comparisons++;
    const tree = await repository.treeOf(at);
    const whole = await repository.merge(at, own);
    if (!whole.clean || whole.tree !== tree) return false;
    // A commit that only takes earlier work back adds nothing to the whole, so its own change is compared too.
    const last = await repository.apply(at, own);
    return last.clean && last.tree === tree;
  }

  // The base may have edited or reverted the work since it came in, so each of its commits is looked at in turn.
  for (const { commit: at, files } of theirs) {
    const changed = new Set(files);
    if (changed.isDisjointFrom(ourFiles)) continue;
    for (const file of files) touched.add(file);
    for (const { commit: own, files } of ours) {
      if (comparisons >= MOST_COMPARISONS) return found;
      const whole = await wholeChangeOf(own);
      // The names of files rule out most pairs without a merge.
      const mayBeIn =
        whole.every((file) => touched.has(file)) && [...whole, ...files].some((file) => changed.has(file));
      if (!mayBeIn || !(await isIn(own, at))) continue;
      if (!found || !(await isIn(own, found.at))) found = { own, at };
      break;
    }
  }
  return found;
}

/** Whether `head` has all the work of `tip`, as it is or as copies. */
export async function isAllIn(repository: Repository, tip: string, head: string): Promise<boolean> {
  const absorbed = await absorbedIn(repository, tip, head);
  const rest = ["rev-list", "--no-merges", "--max-count=1", tip, "--not", head, ...(absorbed ? [absorbed.own] : [])];
  return (await repository.git.line(rest)) === "";
}

async function changesOf({ git }: Repository, range: string[]): Promise<Change[]> {
  const format = ["--format=%x00%H", "--name-only", "--no-renames", "--diff-merges=first-parent", "-z"];
  const log = await git.text(["log", "--no-show-signature", ...format, ...range, "--"]);
  // No file's name is empty, so only the start of an entry has two separators in a row.
  const entries = `\0${log}`.split("\0\0").slice(1);
  return entries.map((entry) => {
    const [commit = "", ...files] = entry.replace("\0\n", "\0").split("\0").filter(Boolean);
    return { commit, files };
  });
}
