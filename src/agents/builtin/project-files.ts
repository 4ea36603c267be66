import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import { readText } from "./own-tools.ts";

// Reading the Markdown files in which a project instructs agents.

/** Empty if there is no such text. No guard sees this read, so a link may not lead out of the folder `within`. */
export async function load(file: string, within: string | undefined): Promise<string> {
  const real = await realpath(file).catch(() => null);
  if (!real || (within && !(real.startsWith(within + sep) && /\.md$/i.test(real)))) return "";
  return (await readText(real)).toString().replaceAll("\r\n", "\n").trim();
}

/** Front matter is read by the line, since real descriptions hold colons, and real patterns stars, that YAML refuses. */
export function frontMatter(text: string): { body: string; field(key: string): string } {
  const [, front = "", body = text] = /^---[ \t]*\n([\s\S]*?)\n---(.*)/s.exec(text) ?? [];
  const field = (key: string): string =>
    (new RegExp(`^${key}:(.*(?:\\n(?:[ \\t-].*)?$)*)`, "im").exec(front)?.[1] ?? "")
      .replace(/^\s*[|>][+-]?(?=\s)/, "")
      .replace(/\s+/g, " ")
      .trim()
      .replace(/^(["'])(.*)\1$/, "$2");
  return { body: body.trim(), field };
}
