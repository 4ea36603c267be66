import { counted } from "../model/text.ts";
import { fault, type Path, type Source } from "./source.ts";

/** Linux starts no program that has an argument or a variable of more than 128 KiB. */
const LONGEST_BYTES = 100_000;

/** Refuses, when the file is read, a text that would be handed to a program whole and be too long for that. */
export function refuseLongValue(source: Source, path: Path, value: string): void {
  const bytes = Buffer.byteLength(value);
  if (bytes <= LONGEST_BYTES) return;
  const limit = `a program can be given at most ${counted(LONGEST_BYTES, "byte")} in one piece`;
  throw fault(source, path, `"${path.at(-1)}" has ${counted(bytes, "byte")}, and ${limit}. Put the text in a file.`);
}
