import { literal } from "../text/layout.ts";
import { bold, dim, paint, wrap } from "./style.ts";

/** A patch in colour. Each line that the new file has is numbered, so that a comment can name it. */
export function drawPatch(patch: string, width: number): string[] {
  /** The number of the next line. Null in a file's header. */
  let next: number | null = null;
  const rows = patch.replace(/\n$/, "").split("\n");
  return rows.flatMap((row) => {
    const hunk = /^@@ -\S+ \+(\d+)/.exec(row);
    if (hunk) next = Number(hunk[1]);
    else if (row.startsWith("diff ")) next = null;
    const text = literal(row);
    if (hunk || next === null) return wrap(hunk ? paint("cyan", text) : bold(text), width, " ");
    const number = row.startsWith("+") || row.startsWith(" ") ? String(next++) : "";
    const coloured = row.startsWith("+") ? paint("green", text) : row.startsWith("-") ? paint("red", text) : text;
    const parts = wrap(coloured, width - 7, "");
    return parts.map((part, place) => `${dim((place === 0 ? number : "").padStart(6))} ${part}`);
  });
}
