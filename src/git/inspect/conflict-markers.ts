import type { Repository } from "../repository.ts";

/** A row of `=` alone is no marker, since it also underlines headings. */
const MARKER = "^(<{7,}|>{7,}) ";

/** The files to which the change adds conflict markers. Once committed, those would merge cleanly. */
export async function conflictMarkers(repository: Repository, from: string, to: string): Promise<string[]> {
  const markersIn = async (commit: string, path: string): Promise<string[]> =>
    (await repository.read(commit, path))?.match(new RegExp(`${MARKER}.*`, "gm")) ?? [];
  // Lockfiles are often marked `-diff`, which would hide them from the search without `--text`.
  const search = ["diff-tree", "-r", "-z", "--name-only", "--text", "--find-renames", "--diff-filter=d", `-G${MARKER}`];
  const added: string[] = [];
  for (const path of await repository.git.fields([...search, "--end-of-options", from, to])) {
    const [before, after] = await Promise.all([markersIn(from, path), markersIn(to, path)]);
    if (after.length > before.length || after.some((line) => !before.includes(line))) added.push(path);
  }
  return added;
}
