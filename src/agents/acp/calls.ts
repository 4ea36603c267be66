import type { ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import { limits } from "../../model/limits.ts";
import type { PermissionRequest } from "../../model/rights.ts";
import { shellWord } from "../../model/text.ts";
import { programs } from "../programs/index.ts";
import { fieldAt } from "../programs/support.ts";
import { SERVER } from "./preset.ts";

/** A call to a tool, with all that the agent has said of it so far. */
export type Call = ToolCallUpdate & {
  /** Some agents name the tool in a call's first title, and later put the call's input there. */
  firstTitle?: string | null;
};

/** An update leaves out what has not changed, or sends it as null or empty. */
export function merge(known: Call | undefined, update: ToolCallUpdate): Call {
  const changes = Object.entries(update).filter(([, value]) =>
    typeof value === "object" ? Object.keys(value ?? {}).length > 0 : value !== undefined,
  );
  return { firstTitle: update.title, ...known, ...Object.fromEntries(changes), toolCallId: update.toolCallId };
}

/** The protocol leaves a tool's input open, so a field that the guard needs may be missing or of any type. */
function textAt(input: unknown, name: string): string | undefined {
  const value = fieldAt(input, name);
  return typeof value === "string" ? value : undefined;
}

/** `mcp__SERVER__TOOL`, if the call is to an MCP server. The protocol has no field for that, so each agent has its way. */
function mcpName(call: Call, servers: readonly string[]): string | undefined {
  // The user's own agent may be any of the known programs, so the marks of all are tried.
  for (const [server, tool] of programs.map((program) => program.mcpToolOf?.(call) ?? []))
    if (typeof server === "string" && typeof tool === "string") return `mcp__${server}__${tool}`;
  // The title of a command or an edit is the model's own text, and proves nothing.
  if (call.kind && call.kind !== "other") return undefined;
  const label = call.name ?? /^(mcp_[^_].*?)__/.exec(call.toolCallId)?.[1] ?? call.title ?? "";
  for (const name of [SERVER, ...servers].toSorted((a, b) => b.length - a.length)) {
    const prefix = [`mcp__${name}__`, `mcp_${name}_`, `${name}_`].find((start) => label.startsWith(start));
    if (prefix) return `mcp__${name}__${label.slice(prefix.length)}`;
  }
  return undefined;
}

/** Whether the call is to one of `tools`, on Teamwright's own server. */
export function isOurs(call: Call, tools: readonly string[], servers: readonly string[]): boolean {
  return tools.includes(mcpName(call, servers) ?? "");
}

export function nameOf(call: Call, servers: readonly string[]): string {
  return mcpName(call, servers) ?? call.name ?? (call.kind && call.kind !== "other" ? call.kind : call.title) ?? "tool";
}

/** The call in the guard's terms. One that does not say what it touches is a plain `tool`, which is never taken as safe. */
export function requestFor(call: Call, servers: readonly string[]): PermissionRequest {
  const [cwd, url, query] = ["cwd", "url", "query"].map((name) => textAt(call.rawInput, name));
  const command = commandOf(call.rawInput);
  const paths = pathsOf(call);
  const unknown = { kind: "tool" as const, name: nameOf(call, servers), input: call.rawInput ?? call.title };
  if (mcpName(call, servers)) return unknown;
  switch (call.kind) {
    case "read":
      return paths.length > 0 ? { kind: "read", paths } : unknown;
    case "search":
      // A search of the web has the same kind as a search of the folder.
      if (query || /web_?search/i.test(call.name ?? call.toolCallId)) return { ...unknown, name: "WebSearch" };
      return { kind: "read", paths: paths.length > 0 ? paths : ["."], searches: !listsNames(call) };
    case "edit":
    case "delete":
    case "move":
      return paths.length > 0 ? { kind: "edit", paths } : unknown;
    case "execute":
      return command ? { kind: "command", command, cwd, confined: false } : unknown;
    case "fetch":
      return url ? { kind: "fetch", url } : unknown;
    default:
      return unknown;
  }
}

/** Whether a search is for the names of files, and not for what they hold. */
function listsNames({ name, toolCallId, firstTitle }: Call): boolean {
  return /^(glob|list_directory)(__|$)/i.test(name ?? toolCallId) || firstTitle === "glob";
}

function pathsOf({ rawInput: input, locations, content }: Call): string[] {
  const patched = [fieldAt(input, "files") ?? []].flat();
  // For a patch of several files, opencode's `filepath` is a list for people to read.
  const names = ["path", "file_path", "filePath", "notebook_path", ...(patched.length > 0 ? [] : ["filepath"])];
  const named = [
    ...(locations ?? []).map((location) => location.path),
    ...(content ?? []).map((part) => (part.type === "diff" ? part.path : undefined)),
    ...patched.flatMap((file) => [textAt(file, "filePath"), textAt(file, "movePath")]),
    ...names.map((name) => textAt(input, name)),
  ];
  return [...new Set(named.flatMap((name) => name || []))];
}

/** A command is given as a line, or as a list of words. */
function commandOf(input: unknown): string | undefined {
  const words = fieldAt(input, "command");
  const isList = Array.isArray(words) && words.every((word) => typeof word === "string");
  return isList ? words.map(shellWord).join(" ") : textAt(input, "command");
}

export function outputOf(call: Call): string {
  const parts = (call.content ?? []).flatMap((part) =>
    part.type === "content" && part.content.type === "text" ? [part.content.text] : [],
  );
  const raw = typeof call.rawOutput === "string" ? call.rawOutput : "";
  return (parts.join("\n") || raw).slice(-limits.outputTail);
}
