import { Lexer, type MarkedToken, type Token } from "marked";
import { plain } from "../model/controls.ts";

/** GitHub takes no longer body. */
const LONGEST = 65_536;

/** Removes the characters that take up no room on a page, and those that steer a terminal. */
export function withoutInvisible(text: string): string {
  return plain(text.replace(/\r\n?/g, "\n")).replace(/[\p{Default_Ignorable_Code_Point}\p{Cf}]/gu, "");
}

/**
 * Markdown with only what its page shows, so that no order can hide from the maintainer who read it. HTML comments and
 * attributes, unused link definitions and footnotes, the titles of links, the alternative text of images and the source
 * of diagrams are left out.
 */
export function visibleText(markdown: string): string {
  // An invisible character can change how Markdown is read, so these are removed only afterwards.
  return withoutInvisible(blocks(Lexer.lex(markdown.slice(0, LONGEST).toWellFormed()))).trim();
}

function blocks(tokens: Token[], separator = "\n\n"): string {
  return tokens
    .map((token) => shown(token as MarkedToken))
    .filter((text) => text.trim())
    .join(separator);
}

/** The elements whose content a page does not show. */
const unshown = "script|style|template|noscript|iframe|object|title|svg|math|video|audio|rp";
const unshownTag = new RegExp(`^<(/?)(${unshown})\\b`, "i");

/** In a paragraph each tag is a token of its own, and an element's content is the tokens between two of them. */
function inline(tokens: Token[]): string {
  let text = "";
  let hidden = false;
  for (const token of tokens as MarkedToken[]) {
    const tag = token.type === "html" ? unshownTag.exec(token.text) : null;
    if (tag) hidden = tag[1] !== "/";
    else if (!hidden) text += shown(token);
  }
  return text;
}

/** A page draws a block of code in these languages, and shows neither its source nor the comments in that. */
const drawnLanguage = /^(mermaid|geojson|topojson|stl)\b/i;

const IMAGE = "(an image)";

/** Whether a reader can tell that a link is there. An image or an entity may take up no room. */
function hasWords(linkText: string): boolean {
  return /[\p{L}\p{N}]/u.test(
    withoutInvisible(linkText)
      .replaceAll(IMAGE, "")
      .replace(/&#?\w+;/g, ""),
  );
}

function shown(token: MarkedToken): string {
  switch (token.type) {
    case "code":
      if (drawnLanguage.test(token.lang ?? "")) return "(a diagram)";
      return fenced(token.text, /^[\w+#-]{1,20}(?=\s|$)/.exec(token.lang ?? "")?.[0]);
    case "heading":
      return `${"#".repeat(token.depth)} ${inline(token.tokens)}`;
    case "paragraph":
      return inline(token.tokens).replace(/^\[\^[^\]]+\]:[\s\S]*/m, "");
    case "text":
      return token.tokens ? inline(token.tokens) : token.text;
    case "strong":
    case "em":
      return inline(token.tokens);
    case "del":
      return `~~${inline(token.tokens)}~~`;
    case "blockquote":
      return blocks(token.tokens).replace(/^/gm, "> ");
    case "list":
      return token.items
        .map(({ tokens, task, checked }, index) => {
          const bullet = token.ordered ? `${Number(token.start) + index}.` : "-";
          const box = task ? `[${checked ? "x" : " "}] ` : "";
          return `${bullet} ${box}${blocks(tokens, "\n").replaceAll("\n", `\n${" ".repeat(bullet.length + 1)}`)}`;
        })
        .join("\n");
    case "table":
      return [token.header, ...token.rows].map((row) => row.map(({ tokens }) => inline(tokens)).join(" | ")).join("\n");
    case "link": {
      const words = inline(token.tokens);
      return !hasWords(words) || words === token.href ? words : `${words} (${token.href.replace(/\s[\s\S]*/, "")})`;
    }
    case "image":
      return IMAGE;
    case "html":
      return token.block ? withoutTags(token.text) : "";
    case "codespan":
    case "escape":
    case "hr":
      return token.raw.trim();
    case "br":
      return "\n";
    default:
      return "";
  }
}

function withoutTags(html: string): string {
  const element = `<(${unshown})\\b[\\s\\S]*?(</\\1\\s*>|$)`;
  const tag = `</?[a-z](?:=\\s*"[^"]*"|=\\s*'[^']*'|[^>])*(>|$)`;
  return html.replace(new RegExp(`<!--[\\s\\S]*?(-->|$)|${element}|<[!?][^>]*(>|$)|${tag}`, "gi"), "");
}

/** Text as a block of code that nothing in it can close. */
export function fenced(text: string, language = ""): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

const criteriaHeading = /^\W*(acceptance( criteria)?|criteria|done when|definition of done)\W*$/i;

/** The criteria in visible text: each list item under a heading that announces them, and each box that is not ticked. */
export function criteriaIn(text: string): string[] {
  const criteria: string[] = [];
  let announced = false;
  for (const token of Lexer.lex(text) as MarkedToken[]) {
    if (token.type === "heading" || token.type === "paragraph") announced = criteriaHeading.test(token.text);
    if (token.type !== "list") continue;
    for (const { text, task, checked } of token.items) if (task ? !checked : announced) criteria.push(text.trim());
  }
  return criteria.filter(Boolean);
}
