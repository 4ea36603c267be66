import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { withoutColours } from "../model/controls.ts";

/** A file that ships with the package. The path is the same from the source and from the bundle. */
export function packageFile(...path: string[]): string {
  return join(dirname(fileURLToPath(import.meta.resolve("teamwright/package.json"))), ...path);
}

type Values = Record<string, string | number | boolean | null | undefined>;

const files = new Map<string, string>();

/** `NAME` is the whole of `src/prompts/NAME.md`, and `NAME#PART` the text under its heading `## PART`. */
function template(name: string): string {
  const [file = "", part] = name.split("#");
  const text = files.get(file) ?? readFileSync(packageFile("src", "prompts", `${file}.md`), "utf8");
  files.set(file, text);
  const found = part ? text.split(`\n## ${part}\n`)[1]?.split("\n## ")[0] : text;
  if (found === undefined) throw new Error(`There is no prompt ${name}.`);
  return found;
}

/**
 * Fills in a prompt. `{{key}}` is replaced by its value, and `{{#key}}…{{/key}}` is kept only if the key has one.
 * Values are never read as template themselves.
 */
export function prompt(name: string, values: Values = {}): string {
  return template(name)
    .replace(/\{\{#(\w+)\}\}\n?([\s\S]*?)\{\{\/\1\}\}\n?/g, (_, key: string, body: string) => (values[key] ? body : ""))
    .trim()
    .replace(/\{\{(\w+)\}\}/g, (_, key: string) => String(values[key] ?? ""));
}

/**
 * Someone else's text, ready for a prompt: unescaped, and without colour codes. If any of it looks like a tag, and so
 * could pass for the user or the runtime, it is fenced by a tag whose name the text does not contain. The name is
 * derived from the text, so the same text always gives the same bytes and a provider can cache them.
 */
export function quote(given: string): string {
  const text = withoutColours(given);
  if (!/<(?=\s?[/!?]|[\p{L}\p{C}])/u.test(text)) return text;
  let digest = hash("sha256", text);
  while (text.includes(digest.slice(0, 8))) digest = hash("sha256", digest);
  const name = `verbatim-${digest.slice(0, 8)}`;
  return `<${name}>\n${text}\n</${name}>`;
}

/** Keeps JSON from opening or closing a tag, for a reader that may parse it: it stays the same JSON. */
export function quoteJson(json: string): string {
  return json.replaceAll("<", "\\u003c");
}
