import type { FileChange } from "../../src/git/inspect/changes.ts";

export interface Line {
  kind: "hunk" | "note" | "added" | "removed" | "same";
  text: string;
  /** Its number before the change, and after it. */
  old?: number;
  new?: number;
}

/** The lines of a file's hunks, with their numbers. */
export function linesOf(patch: string): Line[] {
  let [before, after] = [0, 0];
  return patch
    .split(/\r?\n/)
    .slice(0, -1)
    .map((line): Line => {
      const text = line.slice(1);
      if (line[0] === "+") return { kind: "added", text, new: after++ };
      if (line[0] === "-") return { kind: "removed", text, old: before++ };
      if (line[0] === "\\") return { kind: "note", text };
      if (line[0] !== "@") return { kind: "same", text, old: before++, new: after++ };
      [before = 0, after = 0] = /-(\d+)\S* \+(\d+)/.exec(line)?.slice(1).map(Number) ?? [];
      return { kind: "hunk", text: line };
    });
}

export interface Counts {
  added: number;
  removed: number;
}

export function countsOf(files: FileChange[]): Counts {
  const count = (sign: RegExp): number => files.reduce((sum, { patch }) => sum + (patch?.match(sign)?.length ?? 0), 0);
  return { added: count(/\n\+/g), removed: count(/\n-/g) };
}

export function sizeOf(bytes: number): string {
  if (bytes < 1_000) return `${bytes} bytes`;
  return bytes < 1e6 ? `${Math.round(bytes / 1e3)} kB` : `${Math.round(bytes / 1e5) / 10} MB`;
}

const modes: Record<string, string> = {
  "100644": "a plain file",
  "100755": "executable",
  "120000": "a symbolic link",
  "160000": "a submodule",
};

/** What happened to a file that its lines do not show. */
export function inWords({ status, oldPath, oldMode, mode, binary, bytes }: FileChange): string {
  const change = { added: "New", deleted: "Deleted", renamed: `Renamed from ${oldPath}`, modified: "" }[status];
  const isUnusual = mode !== null && mode !== (oldMode ?? "100644");
  const words = [change, isUnusual && `now ${modes[mode] ?? mode}`, binary && `a binary file of ${sizeOf(bytes)}`];
  return words
    .filter(Boolean)
    .join(", ")
    .replace(/^./, (first) => first.toUpperCase());
}
