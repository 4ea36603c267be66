import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/c";
import cpp from "highlight.js/lib/languages/cpp";
import csharp from "highlight.js/lib/languages/csharp";
import css from "highlight.js/lib/languages/css";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import javascript from "highlight.js/lib/languages/javascript";
import json from "highlight.js/lib/languages/json";
import kotlin from "highlight.js/lib/languages/kotlin";
import makefile from "highlight.js/lib/languages/makefile";
import php from "highlight.js/lib/languages/php";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import swift from "highlight.js/lib/languages/swift";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";
import type { Line } from "./patch.ts";

/** A piece of a line, with the class that colours it. */
export interface Token {
  text: string;
  kind: string | undefined;
}

type Highlighter = ReturnType<typeof createLowlight>;
type Node = ReturnType<Highlighter["highlight"]>["children"][number];

const grammars = {
  ...{ bash, c, cpp, csharp, css, go, ini, java, javascript, json, kotlin, makefile },
  ...{ php, python, ruby, rust, sql, swift, typescript, xml, yaml },
};
/** Some grammars take very long on generated code, which has long lines. */
const LONGEST_LINE = 1_000;

/** Made when the first diff is shown, so that the board opens without that work. */
let highlighter: Highlighter | undefined;

/** The tokens of each line, if the file's language is known. The old and the new text are highlighted apart. */
export function highlight(path: string, lines: Line[]): Map<Line, Token[]> {
  highlighter ??= createLowlight(grammars);
  // The grammars know the usual extensions as their aliases.
  const language = path.split(/[./]/).at(-1) ?? "";
  const tokens = new Map<Line, Token[]>();
  if (!highlighter.registered(language)) return tokens;
  let count = 0;
  // A comment or a string that one hunk leaves open must not colour the next.
  for (const hunk of Map.groupBy(lines, ({ kind }) => (kind === "hunk" ? ++count : count)).values()) {
    for (const side of ["old", "new"] as const) {
      const own = hunk.filter((line) => line[side] !== undefined && line.text.length <= LONGEST_LINE);
      const rows = rowsOf(highlighter.highlight(language, own.map(({ text }) => text).join("\n")).children);
      for (const [index, line] of own.entries()) tokens.set(line, rows[index] ?? []);
    }
  }
  return tokens;
}

/** Flattens a highlighted tree into lines. A token has the class of the innermost element around it. */
function rowsOf(nodes: Node[], kind?: string, rows: Token[][] = [[]]): Token[][] {
  for (const node of nodes) {
    if (node.type === "element") rowsOf(node.children, (node.properties.className as string[])[0], rows);
    if (node.type !== "text") continue;
    for (const [index, text] of node.value.split("\n").entries()) {
      if (index > 0) rows.push([]);
      rows.at(-1)?.push({ text, kind });
    }
  }
  return rows;
}
