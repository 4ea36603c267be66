import { createHash, randomUUID } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { UserConfig } from "../config.ts";
import { entryAt, removeAll } from "../files.ts";
import type { FileVersion } from "../inspect/leaks.ts";
import { parseRawDiff } from "../repository.ts";
import type { Target, WorkspaceParts } from "./state.ts";
import { isRegularFile, Worktree } from "./worktree.ts";

// A filter such as git-crypt's needs the user's key, so an agent's git cannot have it. With no filter at all,
// `git checkout -- FILE` would write the encrypted blob, and the next snapshot would encrypt that again.
// So the clone gets a filter that only looks up what the runner has converted beforehand:
//   .git/filtered/smudged/BLOB   the working file for a stored blob
//   .git/filtered/cleaned/HASH   the id of the stored blob for a working file

/** How many of the latest commits have their versions of filtered files converted. */
const RECENT_COMMITS = 200;

const readInput = `table=$(dirname "$0")
input=$(mktemp) || exit
trap 'rm -f "$input"' EXIT
cat > "$input"
id=$(git hash-object --no-filters "$input") || exit`;

const scripts = {
  // A new version is stored as it is. The clone's objects never leave it: a snapshot reads the working files.
  clean: `${readInput}
if [ -f "$table/cleaned/$id" ]; then git cat-file blob "$(cat "$table/cleaned/$id")"; exit; fi
cp "$input" "$table/smudged/$id" 2> /dev/null
cat "$input"
`,
  smudge: `${readInput}
cat "$table/smudged/$id" 2> /dev/null && exit
echo "This version of $1 needs a filter that only the user's own checkout has." >&2
exit 1
`,
};

/** The filters under which a working file differs from its blob. LFS needs no key, so the clone has the real one. */
function smudgingFilters({ filters }: UserConfig): string[] {
  const smudging = filters.filter(({ name, kind, command }) => name !== "lfs" && kind !== "clean" && command !== "cat");
  return [...new Set(smudging.map(({ name }) => name))];
}

/** The settings that give the clone the look-up filter under the names of the user's filters. */
export function cloneFilterSettings(config: UserConfig): [key: string, value: string][] {
  const run = (script: string): string => `sh "$(git rev-parse --git-common-dir)/filtered/${script}" %f`;
  return smudgingFilters(config).flatMap((name): [string, string][] => [
    [`filter.${name}.clean`, run("clean")],
    [`filter.${name}.smudge`, run("smudge")],
    [`filter.${name}.required`, "true"],
    // Git hands a text converter the working form, so `git diff` compares readable text.
    [`diff.${name}.textconv`, "cat"],
  ]);
}

/** Writes the look-up filter and its table into a `.git` that has just been made. */
export async function writeCloneFilter(parts: WorkspaceParts, target: Target): Promise<void> {
  const names = smudgingFilters(parts.repository.config);
  if (names.length === 0) return;
  const table = join(parts.files.folder, ".git", "filtered");
  const cache = join(parts.sharedFolder, "_smudged");
  for (const folder of [join(table, "smudged"), join(table, "cleaned"), cache])
    await mkdir(folder, { recursive: true });
  for (const [name, text] of Object.entries(scripts)) await writeFile(join(table, name), text);

  const versions = await versionsOf(parts, target, names);
  await smudgeInto(cache, parts, versions);
  for (const { blob } of versions) {
    if (!(await entryAt(join(cache, blob)))) continue;
    const content = await readFile(join(cache, blob));
    const hash = createHash(blob.length === 40 ? "sha1" : "sha256").update(`blob ${content.length}\0`);
    await writeFile(join(table, "smudged", blob), content);
    await writeFile(join(table, "cleaned", hash.update(content).digest("hex")), blob);
  }
}

/** The versions of the filtered files. The present ones come last, since two blobs may stand for the same content. */
async function versionsOf(
  { repository, files }: WorkspaceParts,
  target: Target,
  names: string[],
): Promise<FileVersion[]> {
  const pathspecs = names.map((name) => `:(attr:filter=${name})`);
  const present: FileVersion[] = [];
  for (const tree of new Set([target.start.tree, target.indexTree])) {
    await files.withCopy(async (copy) => {
      await copy.git.text(["read-tree", tree]);
      for (const [path, { mode, id }] of await copy.entries(pathspecs))
        if (isRegularFile(mode)) present.push({ path, blob: id });
    });
  }
  if (present.length === 0) return [];
  const paths = new Set(present.map(({ path }) => path));
  const recent = ["rev-list", `--max-count=${RECENT_COMMITS}`, target.start.commit, "--branches", "--remotes"];
  const input = await repository.git.text(recent);
  const changes = await repository.git.text(["diff-tree", "--stdin", "-r", "-m", "-z", "--no-commit-id"], { input });
  const earlier = parseRawDiff(changes).flatMap(({ path, oldMode, oldBlob, mode, blob }) => [
    ...(isRegularFile(oldMode) ? [{ path, blob: oldBlob }] : []),
    ...(isRegularFile(mode) ? [{ path, blob }] : []),
  ]);
  return [...earlier.filter(({ path }) => paths.has(path)), ...present];
}

/** Runs the user's filter on each version that the cache lacks. A version that the filter refuses is left out. */
async function smudgeInto(
  cache: string,
  { repository, files }: WorkspaceParts,
  versions: FileVersion[],
): Promise<void> {
  const wanted = new Map<string, string>();
  for (const { path, blob } of versions) if (!(await entryAt(join(cache, blob)))) wanted.set(blob, path);
  while (wanted.size > 0) {
    // An index holds one version of each path.
    const round = new Map([...wanted].map(([blob, path]) => [path, blob]));
    const scratch = join(dirname(files.index), `index.${randomUUID()}`);
    const draft = new Worktree(repository, files.folder, join(scratch, "index"));
    await mkdir(scratch);
    try {
      await draft.setEntries(new Map([...round].map(([path, id]) => [path, { mode: "100644", id }])));
      await draft.git.run(["checkout-index", "--all", `--prefix=${scratch}/files/`]);
      for (const [path, blob] of round) {
        if (await entryAt(join(scratch, "files", path))) await rename(join(scratch, "files", path), join(cache, blob));
        wanted.delete(blob);
      }
    } finally {
      await removeAll(scratch);
    }
  }
}
