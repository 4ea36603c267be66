import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import type { Word, WordPart } from "unbash";
import { entriesIn, isFolder } from "../paths.ts";
import { fits } from "../permissions/matching.ts";

/** One argument of a command. */
export interface Arg {
  /** As it was typed. */
  text: string;
  /** What the program will get, or null if only running the command can tell. */
  value: string | null;
}

/** Stands for an unquoted `*`. No argument can hold it. */
const star = "\0";
/** If a pattern would need more names to be looked at, its value counts as unknown. */
const MOST_NAMES = 5_000;

/** The arguments that bash would make of a word in any of these folders, as far as can be told without running it. */
export function expand(word: Word, folders: readonly string[]): Arg[] {
  const { text } = word;
  let value = word.parts ? joined(word.parts, false) : word.value;
  if (value !== null && text.startsWith("~")) value = /^~(\/|$)/.test(text) ? homedir() + value.slice(1) : null;
  if (value === null || !value.includes(star)) return [{ text, value }];
  const pattern = value;
  const found = folders.map((folder) => glob(pattern, folder));
  if (found.includes(null)) return [{ text, value: null }];
  const values = new Set(found.flatMap((names) => (names?.length ? names : [pattern.replaceAll(star, "*")])));
  return [...values].map((one) => ({ text, value: one }));
}

function joined(parts: readonly WordPart[], quoted: boolean): string | null {
  const values = parts.map((part) => {
    if (part.type === "Literal" || part.type === "SingleQuoted") return part.value;
    if (part.type === "AnsiCQuoted") return part.value.includes(star) ? null : part.value;
    if (part.type === "DoubleQuoted") return joined(part.parts, true);
    if (part.type === "Glob") return part.kind === "star" ? star : null;
    return /^\$(HOME|\{HOME\})$/.test(part.text) && (quoted || !/\s/.test(homedir())) ? homedir() : null;
  });
  return values.includes(null) ? null : values.join("");
}

function glob(pattern: string, folder: string): string[] | null {
  let paths = [""];
  let seen = 0;
  for (const name of pattern.split("/")) {
    const next: string[] = [];
    for (const path of paths) {
      const parent = isAbsolute(pattern) ? path : `${folder}/${path}`;
      // Before 5.2, bash matches `.` and `..` as well.
      const dots = name.includes(star) && isFolder(`${parent}/`) ? [".", ".."] : [];
      const names = name.includes(star) ? [...dots, ...entriesIn(parent).map((entry) => entry.name)] : [name];
      seen += names.length;
      if (seen > MOST_NAMES) return null;
      const matching = names.filter((one) => fits(name.split(star), one) && (name[0] === "." || one[0] !== "."));
      next.push(...matching.map((one) => `${path}${one}/`));
    }
    paths = next;
  }
  return paths.map((path) => path.slice(0, -1));
}
