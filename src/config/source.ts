// What a user's file holds, with the line of each part, so that an error can name it.

import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import { messageOf, Problem } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import { nearest, suggest } from "../model/names.ts";
import { counted } from "../model/text.ts";

/** Every scalar is the text that was typed: only a schema can tell whether `1.10` is a number or an id. */
export type Value = string | null | Value[] | { [key: string]: Value };
export type Path = readonly (string | number)[];

/** A value, and where in its file each part of it stands. */
export interface Source {
  value: Value;
  /** `FILE:LINE` of the part at `path`, or of the nearest part above it that exists. */
  at(path: Path): string;
}

export type Warn = (warning: string) => void;

export function fault(source: Pick<Source, "at">, path: Path, message: string): Problem {
  return new Problem("invalid", `${source.at(path)}: ${message}`);
}

export function isMapping(value: Value | undefined): value is { [key: string]: Value } {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The part of `source` below a key or an index. Its value is null if there is none. */
export function part(source: Source, step: string | number): Source {
  const { value } = source;
  const inner = Array.isArray(value)
    ? value[Number(step)]
    : Object.entries(isMapping(value) ? value : {}).find(([key]) => sameWord(key, String(step)))?.[1];
  return { value: inner ?? null, at: (path) => source.at([step, ...path]) };
}

/** The entries of the mapping that `source` holds. None if it holds something else. */
export function entriesIn(source: Source): [key: string, Source][] {
  const entries = Object.entries(isMapping(source.value) ? source.value : {});
  return entries.map(([key, value]) => [key, { value, at: (path) => source.at([key, ...path]) }]);
}

export type TextSource = Source & { value: string };

/** The texts that were read from the list `source`, each with its line. */
export function located(source: Source, texts: string[]): TextSource[] {
  return texts.map((value, index) => ({ value, at: () => source.at([index]) }));
}

/** A sentence that names the known key for which `key` seems to be a slip. Empty if there is none. */
export function didYouMean(key: string, known: readonly string[]): string {
  return nearest(key, known) === undefined ? "" : suggest(key, known);
}

/** Linux starts no program that has an argument or a variable of more than 128 KiB. */
const LONGEST_BYTES = 100_000;

/** Refuses a text that is too long to be handed to a program, so that this shows now and not in the middle of a run. */
export function refuseLongValue(source: Source, path: Path, value: string): void {
  const bytes = Buffer.byteLength(value);
  if (bytes <= LONGEST_BYTES) return;
  const limit = `a program can be given at most ${counted(LONGEST_BYTES, "byte")} in one piece`;
  throw fault(source, path, `"${path.at(-1)}" has ${counted(bytes, "byte")}, and ${limit}. Put the text in a file.`);
}

export function sameWord(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

/** A text file, with no byte-order mark and with plain line ends. A missing one is a Problem of code `unknown`. */
export async function readText(file: string): Promise<string> {
  const unreadable = (error: NodeJS.ErrnoException): never => {
    throw error.code === "ENOENT" || error.code === "ENOTDIR"
      ? new Problem("unknown", `${file}: there is no such file. Check the path.`)
      : new Problem("invalid", `${file}: cannot be read (${messageOf(error)}). Check its permissions.`);
  };
  const info = await stat(file).catch(unreadable);
  if (!info.isFile()) throw new Problem("invalid", `${file}: this is not a regular file. Name a file.`);
  if (info.size > limits.fileBytes)
    throw new Problem("invalid", `${file}: the file is larger than ${limits.fileBytes / 2 ** 20} MiB. Split it.`);
  const bytes = await readFile(file).catch(unreadable);
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
  const bad = text.search(isUtf8(bytes) ? /\0/ : /[\0\uFFFD]/);
  if (bad < 0) return text;
  const line = text.slice(0, bad).split("\n").length;
  throw new Problem("invalid", `${file}:${line}: this is not UTF-8 text. Save the file as UTF-8.`);
}
