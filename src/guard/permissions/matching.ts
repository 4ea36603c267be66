import { homedir } from "node:os";
import { join, relative } from "node:path";
import picomatch from "picomatch";
import type { DenyRules } from "../../model/settings.ts";
import { isWithin, realPath } from "../paths.ts";
import { parseRule, type Rule } from "./rules.ts";

/** The rules that apply to a tool. One that names an MCP server applies to all its tools. */
export function rulesFor(tool: string, texts: DenyRules): Rule[] {
  return texts
    .flat()
    .flatMap((text) => parseRule(text) ?? [])
    .filter(
      (rule) => fits(rule.tool.split("*"), tool) || (/^mcp__./.test(rule.tool) && tool.startsWith(`${rule.tool}__`)),
    );
}

/** Whether `text` is `pieces` in order with anything between them. Unlike a regular expression it never backtracks. */
export function fits(pieces: readonly string[], text: string): boolean {
  const [first = "", ...middle] = pieces;
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of middle) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

/** `*` is any text, and `\*` a star. A final ` *` or `:*` also matches the command with nothing after it. */
export function matchesCommand({ pattern }: Rule, command: string): boolean {
  if (pattern === null) return true;
  const pieces = piecesOf(pattern.replace(/:\*$/, " *"));
  return fits(pieces, command) || (pieces.length === 2 && pieces[1] === "" && pieces[0] === `${command} `);
}

/** Whether the rule spells out this very command, with no wildcard. */
export function namesCommand({ pattern }: Rule, command: string): boolean {
  const pieces = piecesOf(pattern ?? "*");
  return pieces.length === 1 && pieces[0] === command.trim();
}

function piecesOf(pattern: string): string[] {
  return pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll("\\*", "*"));
}

/** The rule that allows exactly this command. */
export function ruleForCommand(command: string): string {
  return `Bash(${command.trim().replaceAll("*", "\\*")})`;
}

/** Whether an `allow` rule names this path or a folder above it. */
export function allowsPath({ pattern }: Rule, path: string, workspace: string): boolean {
  return pattern === null || withFoldersAbove(path).some(pathMatcher(pattern, workspace, "allow"));
}

/**
 * Makes a function that finds the rule which denies a path. As in .gitignore, a `!` rule takes what it names out of the
 * relative rules before it in its own list, and cannot reopen anything in a folder that is denied as a whole.
 */
export function pathDenier(tool: string, deny: DenyRules, root: string): (path: string) => Rule | undefined {
  const lists = deny.map((list) =>
    rulesFor(tool, [list]).map((rule) => {
      const pattern = rule.pattern ?? "//";
      const negated = pattern.startsWith("!");
      const matches = pathMatcher(negated ? pattern.slice(1).replace(/^(~\/|\/\/)/, "/") : pattern, root, "deny");
      return { rule, negated, anchored: /^~?\//.test(pattern), matches };
    }),
  );
  return (path) => {
    for (const step of withFoldersAbove(path)) {
      for (const list of lists) {
        const matching = list.filter(({ matches }) => matches(step));
        const deciding = matching.find(({ anchored }) => anchored) ?? matching.at(-1);
        if (deciding && !deciding.negated) return deciding.rule;
      }
    }
    return undefined;
  };
}

function withFoldersAbove(path: string): string[] {
  const names = path.split("/");
  return names.map((_, index) => names.slice(0, index + 1).join("/") || "/");
}

/**
 * Matches the files and folders that a pattern names, but not what is in those folders. The syntax is that of
 * .gitignore, from `root`; `~/` starts at the user's home and `//` at the top of the file system. A deny rule errs on
 * the wide side: `./name` and `name/**` match at any depth, and letter case does not count.
 */
function pathMatcher(pattern: string, root: string, use: "allow" | "deny"): (path: string) => boolean {
  const [, anchor = "", typed = ""] = /^(\/\/|~\/|\.?\/)?(.*?)\/?$/s.exec(pattern) ?? [];
  const start = anchor === "//" ? "/" : anchor === "~/" ? homedir() : root;
  const rest = typed.replace(/\/\*\*$/, "");
  const isBareName = use === "deny" ? /^(\.\/)?$/.test(anchor) && !rest.includes("/") : !(anchor + typed).includes("/");
  const names = (isBareName && !/^\.{0,2}$/.test(rest) ? `**/${rest}` : rest).split("/");
  const firstGlob = names.findIndex((name) => /[*?[\\]/.test(name));
  const patterns = firstGlob < 0 ? [] : names.splice(firstGlob);
  const base = join(start, ...names);
  // In .gitignore these characters are plain, and to picomatch they are not.
  const glob = patterns.join("/").replace(/[()|+"]/g, "\\$&");
  const nocase = use === "deny" || process.platform === "darwin";
  const options = { dot: true, nobrace: true, noextglob: true, nonegate: true, nocase };
  const isMatch = glob ? picomatch(glob, options) : (): boolean => false;
  const fold = (path: string): string => (nocase ? path.normalize().toLowerCase() : path);
  const bases = [...new Set([base, realPath(base)])].map(fold);
  // A name such as `[draft] notes` was more likely meant as it stands than as a pattern.
  const literal = use === "deny" ? fold(join(start, rest)) : null;
  return (typedPath) => {
    const path = fold(typedPath);
    const insides = bases.filter((folder) => isWithin(path, folder)).map((folder) => relative(folder, path));
    return path === literal || insides.some((inside) => (inside === "" ? /^(\*\*)?$/.test(glob) : isMatch(inside)));
  };
}

/** The rule that allows editing exactly this file. */
export function ruleForEdit(path: string, workspace: string): string {
  const anchored = isWithin(path, workspace) ? relative(workspace, path) : path;
  return `Edit(/${anchored.replace(/[*?[\]\\]/g, "\\$&")})`;
}

/** `pattern` is a host, perhaps with `*` in it and `:PORT` after it. */
export function matchesHost(pattern: string, host: string, port: number): boolean {
  const name = host.toLowerCase().replace(/\.$/, "");
  const pieces = pattern.toLowerCase().split("*");
  return fits(pieces, name) || fits(pieces, `${name}:${port}`);
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "http:" ? 80 : 443));
}
