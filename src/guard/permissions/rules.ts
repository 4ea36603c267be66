import { nearest } from "../../model/names.ts";

/** `Tool` or `Tool(pattern)`, as in Claude Code's settings. */
export interface Rule {
  text: string;
  tool: string;
  /** Null for every use of the tool. */
  pattern: string | null;
}

/** For each of Claude Code's tools, in lower case, the tool whose rules apply to it. */
const sameAs = new Map([
  ...["edit", "write", "multiedit", "notebookedit"].map((name) => [name, "Edit"] as const),
  ...["read", "grep", "glob"].map((name) => [name, "Read"] as const),
  ["bash", "Bash"],
  ["webfetch", "WebFetch"],
]);

const ruledTools = ["Bash", "Read", "Edit", "Write", "WebFetch"];
/** Names that are no misspelling of those: other tools of Claude Code's, and patterns. */
const otherTools = /^(Task|LSP?|WebSearch)$|\*/i;

export function parseRule(text: string): Rule | null {
  const [, name, inner] = /^([\w*.-]+)(?:\((.*)\))?$/s.exec(text.trim()) ?? [];
  if (name === undefined) return null;
  const tool = sameAs.get(name.toLowerCase()) ?? name;
  return { text, tool, pattern: inner === undefined || inner.trim() === "*" ? null : inner.trim() };
}

/** Why a rule could never match what its author meant, or null if it is sound. */
export function ruleFault(text: string): string | null {
  const rule = parseRule(text);
  if (!rule) return `"${text}" is not a rule. Write Tool or Tool(pattern), such as Bash(npm run *).`;
  const { tool, pattern } = rule;
  if (/^[a-z][a-z-]*$/.test(tool)) return `"${text}" names no tool. For a command, write Bash(${tool} *).`;
  const meant = sameAs.has(tool.toLowerCase()) || otherTools.test(tool) ? null : nearest(tool, ruledTools);
  if (meant) return `"${text}" names no tool. Did you mean ${meant}?`;
  if (pattern === null) return null;
  if (pattern === "") return `"${text}" has an empty pattern. For every use of the tool, write ${tool}.`;
  if (tool === "Read" || tool === "Edit") return null;
  if (tool === "Bash") {
    if (pattern.includes("\u00A0")) return `"${text}" has a no-break space. Type a plain space in its place.`;
    return /:\*\s/.test(pattern) ? `"${text}" has :* before its end. Elsewhere, write * alone.` : null;
  }
  if (tool === "WebFetch") {
    return /^domain:[^\s/:]+$/.test(pattern) ? null : `"${text}" must name a host, as in WebFetch(domain:example.com).`;
  }
  return `"${text}" has a pattern, which only Bash, Read, Edit and WebFetch take. Write ${tool} alone.`;
}
