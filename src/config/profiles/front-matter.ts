// Splits a profile's Markdown file. Claude Code takes a description that is no valid YAML, so that is read as plain text.

import { isProblem, Problem } from "../../model/errors.ts";
import { profileSchema } from "../schema.ts";
import { isMapping, type Source } from "../source.ts";
import { parseSource } from "../yaml.ts";

/** Where the parts of a Markdown file are, as indexes of its lines. */
interface Layout {
  /** The opening and the closing `---`. */
  open: number;
  close: number;
  /** The description's first line, and the line after its last. */
  description: [number, number] | null;
}

/** Descriptions often quote a sample dialogue, whose lines look like keys. */
const dialogue = /^(user|assistant|context|examples?|commentary):/i;

const knownKey = new RegExp(`^["']?(${Object.keys(profileSchema.shape).join("|")})["']? *[:=]`, "i");

/** Null if the file has no front matter. */
export function layoutOf(file: string, lines: string[]): Layout | null {
  const open = lines.findIndex((line) => line.trim() !== "");
  if (lines[open]?.trim() !== "---") return null;
  const close = lines.findIndex((line, index) => index > open && line.trimEnd() === "---");
  if (close < 0)
    throw new Problem("invalid", `${file}:${open + 1}: the front matter never ends. Close it with a line of "---".`);
  const start = lines.findIndex(
    (line, index) => index > open && index < close && /^["']?description["']? *:/i.test(line),
  );
  if (start < 0) return { open, close, description: null };
  const startsKey = (line: string): boolean => /^["']?[\w-]+["']? *[:=]/.test(line) && !dialogue.test(line);
  const next = (from: number, ends: (line: string) => boolean): number =>
    lines.findIndex((line, index) => index === close || (index > from && ends(line)));
  // A line such as "Note: …" is no key if prose follows it, so the description runs at least to the last line of prose.
  const nextKnownKey = next(start, (line) => knownKey.test(line));
  const prose = lines.slice(0, nextKnownKey).findLastIndex((line) => /^[^\s#\]}-]/.test(line) && !startsKey(line));
  let end = next(Math.max(start, prose), startsKey);
  while (end > start + 1 && /^(#|\s*$)/.test(lines[end - 1] ?? "")) end--;
  return { open, close, description: [start, end] };
}

/** Splits a Markdown file into its front matter and its body. Null if it has no front matter. */
export function parseMarkdown(file: string, text: string): { head: Source; body: string } | null {
  const lines = text.split("\n");
  const layout = layoutOf(file, lines);
  if (!layout) return null;
  const { open, close, description } = layout;
  if (description) {
    const entry = lines.slice(...description).join("\n");
    if (!isYamlText(entry)) {
      const typed = entry.slice(entry.indexOf(":") + 1).trim();
      // The number of lines stays the same, so that an error further down names the right line.
      lines.fill("", ...description);
      lines[description[0]] = `description: ${JSON.stringify(typed.replace(/^"(.*)"$|^'(.*)'$/s, "$1$2"))}`;
    }
  }
  const head = lines.slice(open + 1, close).map((line) => line.replace(/^(tools: *)\*\s*$/i, '$1"*"'));
  const body = lines.slice(close + 1).join("\n");
  return { head: parseSource(file, head.join("\n"), { firstLine: open + 2 }), body: body.trim() };
}

/** Whether YAML reads an entry as one key with all of its text. It would end `Fixes issue #12` at the `#`. */
function isYamlText(entry: string): boolean {
  if (/^[^:]*: *[^\s"'|>#].* #\S/.test(entry)) return false;
  try {
    const { value } = parseSource("", entry);
    const values = isMapping(value) ? Object.values(value) : [];
    return values.length === 1 && (values[0] === null || typeof values[0] === "string");
  } catch (error) {
    if (isProblem(error)) return false;
    throw error;
  }
}
