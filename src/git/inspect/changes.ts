import * as z from "zod";
import { limits } from "../../model/limits.ts";
import { parseRawDiff, type Repository } from "../repository.ts";

/** Two commits or trees, by their ids. */
export interface Range {
  from: string;
  to: string;
}

export const FileChange = z.object({
  path: z.string(),
  /** Differs from `path` if the file was renamed. */
  oldPath: z.string(),
  status: z.enum(["added", "deleted", "renamed", "modified"]),
  /** Git's modes, such as 100755 for an executable. Null on the side where the file does not exist. */
  oldMode: z.string().nullable(),
  mode: z.string().nullable(),
  /** The id of its new content, all zeros if it was deleted. It tells two versions apart where there is no patch. */
  blob: z.string(),
  /** The size of its larger version. */
  bytes: z.number(),
  binary: z.boolean(),
  /** The hunks of its unified diff. Null if they were left out for their size. */
  patch: z.string().nullable(),
});
export type FileChange = z.infer<typeof FileChange>;

/** Keeps a command line of paths within the system's limit. */
const FILES_AT_ONCE = 200;

const PLAIN = ["--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--submodule=short"];
const DIFF = ["--literal-pathspecs", "diff", ...PLAIN, "-M", "--raw", "-z"];

/** The files that differ, with the patches of those that are small. With `only`, that one file, even if it is large. */
export async function fileChanges(repository: Repository, range: Range, only?: string): Promise<FileChange[]> {
  const files = (await listChanges(repository, range)).filter(({ path }) => only === undefined || path === only);
  let room = limits.patchBytes;
  const wanted = files.filter(({ bytes }) => {
    const fits = bytes <= room && (bytes <= limits.foldedBytes || only !== undefined);
    if (fits) room -= bytes;
    return fits;
  });
  for (let at = 0; at < wanted.length; at += FILES_AT_ONCE)
    await addPatches(repository, range, wanted.slice(at, at + FILES_AT_ONCE));
  return files;
}

async function listChanges({ git }: Repository, { from, to }: Range): Promise<FileChange[]> {
  const files = parseRawDiff(await git.text([...DIFF, "--no-abbrev", from, to, "--"]));
  const input = files.map(({ oldBlob, blob }) => `${oldBlob}\n${blob}\n`).join("");
  // The side on which a file does not exist, and a submodule's commit, are reported as missing.
  const sizes = (await git.lines(["cat-file", "--batch-check=%(objectsize)"], { input })).map((size) => +size || 0);
  return files.map(({ oldBlob: _, ...file }, index) => ({
    ...file,
    oldMode: file.status === "added" ? null : file.oldMode,
    mode: file.status === "deleted" ? null : file.mode,
    bytes: Math.max(...sizes.slice(2 * index, 2 * index + 2)),
    binary: false,
    patch: null,
  }));
}

async function addPatches({ git }: Repository, { from, to }: Range, files: FileChange[]): Promise<void> {
  const paths = files.flatMap(({ path, oldPath }) => [path, oldPath]);
  const output = await git.text([...DIFF, "--patch", from, to, "--", ...paths]);
  // The patches follow the list, in its order. Each line of a hunk starts with a sign, so none can pass for a header.
  const listLength = output.indexOf("\0\0") + 2;
  const patches = output.slice(listLength).split(/(?<=\n)(?=diff --git )/);
  for (const { path, status, oldMode, mode } of parseRawDiff(output.slice(0, listLength))) {
    // Git shows a change of type, such as from a file to a link, as a deletion and an addition.
    const parts = patches.splice(0, status === "modified" && oldMode.slice(0, 2) !== mode.slice(0, 2) ? 2 : 1);
    const file = files.find((file) => file.path === path);
    if (!file) continue;
    file.patch = parts.map((part) => /(?<=\n)@@ .*/s.exec(part)?.[0] ?? "").join("");
    file.binary = parts.some((part) => /\nBinary files [^\n]* differ\n$/.test(part));
  }
}
