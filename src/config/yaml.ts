// Parses YAML and JSON within the limits of a file, and keeps the line of each value.

import { Composer, type CST, isAlias, isMap, isNode, isScalar, isSeq, Lexer, LineCounter, Parser } from "yaml";
import { Problem } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import type { Path, Source, Value } from "./source.ts";
import { isMapping, sameWord } from "./source.ts";

type Refuse = (offset: number, message: string) => never;

const QUOTE = "If it is meant as text, put it in quotes.";

/** Slips that come with pasted text. The parser's own messages for them would not name the cause. */
const strays: [RegExp, string][] = [
  [/^\s*```/, "this is a Markdown fence. Remove it, and the one that closes it."],
  [/^\s*\/[/*]/, "neither JSON nor YAML has comments of this kind. Remove it."],
  [/\u00A0/, "this line has a no-break space. Type a plain space in its place."],
];

/** Parses YAML, of which JSON is a part. With `json`, text without quotes is refused, and so are comments. */
export function parseSource(file: string, text: string, { firstLine = 1, json = false } = {}): Source {
  const lines = new LineCounter();
  const place = (offset: number): string => `${file}:${lines.linePos(offset).line + firstLine - 1}`;
  const refuse: Refuse = (offset, message) => {
    throw new Problem("invalid", `${place(offset)}: ${message}`);
  };
  // The library's own check for repeated keys takes quadratic time.
  const composer = new Composer({ schema: "failsafe", uniqueKeys: false });
  const documents = [...composer.compose(tokens(text, lines, refuse), true, text.length)];
  for (const { errors } of documents) {
    const [error] = errors;
    if (error === undefined) continue;
    const line = text.slice(text.lastIndexOf("\n", error.pos[0]) + 1).split("\n", 1)[0] ?? "";
    const stray = strays.find(([sign]) => sign.test(line));
    if (stray) refuse(error.pos[0], stray[1]);
    const way = /IMPLICIT_KEY|BAD_SCALAR_START/.test(error.code)
      ? `Check the indentation, and put quotes round text that holds ": " or starts with a symbol.`
      : "Check the quotes, brackets and indentation there.";
    refuse(error.pos[0], `broken ${json ? "JSON" : "YAML"}: ${error.message.slice(0, 200)}. ${way}`);
  }
  const [first, second] = documents.filter(({ contents }) => !isScalar(contents) || contents.value !== "");
  if (second) refuse(second.range[0], 'a second document starts here. Remove the "---".');
  return { value: toValue(first?.contents, json, refuse), at: (path) => place(offsetOf(first?.contents, path)) };
}

/** Feeds the parser by hand, so that a file is refused as soon as it passes a limit. */
function* tokens(text: string, lines: LineCounter, refuse: Refuse): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === "error") return;
    }
    if (parser.stack.length > limits.fileDepth) {
      refuse(parser.offset, `nested more than ${limits.fileDepth} levels deep. Flatten it.`);
    }
    const open = parser.stack.at(-1);
    const items = open && "items" in open ? open.items : [];
    // Commas with nothing between them pile up at the start of one item.
    const entries = items.length + (open?.type === "flow-collection" ? (items.at(-1)?.start.length ?? 0) : 0);
    if (entries > limits.fileEntries)
      refuse(parser.offset, `there are more than ${limits.fileEntries} entries here. Use fewer.`);
    if (++count > limits.fileTokens) refuse(parser.offset, "the file holds too many values. Split it.");
  }
  yield* parser.end();
}

/** Turns the parser's nodes into a value. It resolves aliases and `<<`, and refuses what YAML would silently misread. */
function toValue(root: unknown, json: boolean, refuse: Refuse): Value {
  const anchors = new Map<string, { value: Value; size: number }>();
  // What the file would measure with each alias written out.
  let size = 0;

  function convert(node: unknown): Value {
    if (!isNode(node)) return null;
    const offset = node.range?.[0] ?? 0;
    if (isAlias(node)) {
      const target = anchors.get(node.source) ?? refuse(offset, `"*${node.source}" names no anchor. ${QUOTE}`);
      size += target.size;
      if (size > limits.fileBytes) refuse(offset, "the aliases expand past the limit of a file's size. Use fewer.");
      return target.value;
    }
    // YAML would drop the "!" of `check: ! grep TODO`, and so invert the check.
    if (node.tag && !node.tag.endsWith(":str")) refuse(offset, `a value that starts with "!" is a YAML tag. ${QUOTE}`);
    const before = size++;
    let value: Value = null;
    if (isSeq(node)) value = node.items.map(convert);
    else if (isMap(node)) value = mapping(node.items, offset);
    else if (isScalar(node)) {
      value = String(node.value ?? "");
      size += value.length;
      if (value.includes("\0")) refuse(offset, "this text holds a NUL character. Remove it.");
      if (node.type === "PLAIN" && json && !/^(true|false|null|-?\d[\d.eE+-]*)$/.test(value)) {
        refuse(offset, "broken JSON: text without quotes. Put it in quotes, or remove it if it is a comment.");
      }
      if (node.type === "PLAIN" && /^(|~|null|Null|NULL)$/.test(value)) value = null;
    }
    if (node.anchor) anchors.set(node.anchor, { value, size: size - before });
    return value;
  }

  function mapping(pairs: { key: unknown; value: unknown }[], start: number): Value {
    if (pairs.length > limits.fileKeys) refuse(start, `there are more than ${limits.fileKeys} keys here. Use fewer.`);
    const own = new Map<string, Value>();
    for (const pair of pairs) {
      const offset = (isNode(pair.key) ? pair.key.range?.[0] : undefined) ?? start;
      const key = convert(pair.key);
      if (typeof key !== "string") refuse(offset, `a key must be a word. ${QUOTE}`);
      if (own.has(key)) refuse(offset, `"${key.slice(0, 100)}" is given twice. Keep one.`);
      own.set(key, convert(pair.value));
    }
    const merged = [own.get("<<") ?? []].flat().reverse();
    if (!merged.every(isMapping)) refuse(start, '"<<" merges only keys and values. Give it an alias of those.');
    own.delete("<<");
    return Object.fromEntries([...merged.flatMap((other) => Object.entries(other)), ...own]);
  }

  return convert(root);
}

function offsetOf(root: unknown, path: Path): number {
  let node = root;
  let offset = (isNode(root) ? root.range?.[0] : 0) ?? 0;
  for (const step of path) {
    // One value may stand where a list is meant.
    if (typeof step === "number" && !isSeq(node)) continue;
    const pair = isMap(node) ? node.items.find(({ key }) => sameWord(String(key), String(step))) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const start = pair?.key ?? node;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
  }
  return offset;
}
