import { join } from "node:path";
import * as z from "zod";
import { parseRule, ruleFault } from "../../guard/permissions/rules.ts";
import { isProblem, Problem } from "../../model/errors.ts";
import { type HookEvent, hookEvents, type McpServer } from "../../model/settings.ts";
import { conform } from "../conform.ts";
import { type DeclaredHook, declaredHooks } from "../hooks.ts";
import { readServer } from "../mcp.ts";
import { checkRule } from "../rules.ts";
import { hookGroups } from "../schema.ts";
import { refuseSecrets } from "../secrets.ts";
import type { Path, TextSource, Warn } from "../source.ts";
import { didYouMean, entriesIn, fault, isMapping, located, part, readText, type Source, sameWord } from "../source.ts";
import { parseSource } from "../yaml.ts";

/** What Claude Code's files in a repository add to the configuration. */
interface ClaudeFiles {
  allow: string[];
  /** One list for each file. */
  deny: string[][];
  hooks: Partial<Record<HookEvent, DeclaredHook[]>>;
  mcpServers: Record<string, McpServer>;
}

/** Deny rules are taken from any repository. What could grant a right or start a program needs one that is `trusted`. */
export async function readClaudeFiles(
  root: string,
  userHome: string,
  trusted: boolean,
  warn: Warn,
): Promise<ClaudeFiles> {
  const mustNotSkip = new RegExp(`["'](${["deny", ...(trusted ? hookEvents : [])].join("|")})["']`, "i");
  const settings: Source[] = [];
  for (const name of ["settings.json", "settings.local.json"]) {
    const source = await readJson(join(root, ".claude", name), warn, mustNotSkip);
    if (!source) continue;
    settings.push(source);
    warnOfEnv(part(source, "env"), warn);
    // Most keys here are for Claude Code alone, so only a misspelling of one of ours gets a warning.
    for (const [key] of entriesIn(source)) {
      const hint = /^(hooks|permissions)$/i.test(key) ? "" : didYouMean(key, ["hooks", "permissions"]);
      if (hint) warn(`${source.at([key])}: "${key}" is ignored.${hint}`);
    }
  }
  const permissions = settings.map((source) => part(source, "permissions"));
  for (const source of permissions) {
    if (source.value !== null && !isMapping(source.value))
      throw fault(source, [], '"permissions" must be an object. Give it "allow" and "deny".');
    warnOfOthers(source, ["allow", "deny", "ask"], "is ignored", warn);
  }
  const deny = [...permissions.map((source) => denyRules(source, warn)), await userDenyRules(userHome, warn)];
  if (!trusted) return { allow: [], deny, hooks: {}, mcpServers: {} };
  const [allow, hooks] = [allowRules(permissions, warn), readHooks(settings, warn)];
  const disabled = settings.flatMap((source) => list(source, "disabledMcpjsonServers").map(({ value }) => value));
  return { allow, deny, hooks, mcpServers: await mcpJsonServers(root, disabled, warn) };
}

/** Null if the file is missing. A broken one is skipped with a warning, unless its text matches `mustNotSkip`. */
async function readJson(file: string, warn: Warn, mustNotSkip?: RegExp): Promise<Source | null> {
  let text: string | undefined;
  try {
    text = await readText(file);
    const source = parseSource(file, text, { json: true });
    if (source.value === null || isMapping(source.value)) return source;
    throw fault(source, [], "the file must hold a JSON object. Put its settings between { and }.");
  } catch (error) {
    if (!isProblem(error)) throw error;
    if (error.code === "unknown") return null;
    if (mustNotSkip && (text === undefined || mustNotSkip.test(text)))
      throw new Problem("invalid", `${error.message} Skipping the file could drop a deny rule or a hook.`);
    warn(`${error.message} Until then the file is skipped.`);
    return null;
  }
}

/** What `read` gives, or nothing, with a warning, if it finds a fault. */
function orSkip<T>(read: () => T[], warn: Warn): T[] {
  try {
    return read();
  } catch (error) {
    if (!isProblem(error)) throw error;
    warn(`${error.message} Until then it is skipped.`);
    return [];
  }
}

/** The texts that are listed under `key`. */
function list(outer: Source, key: string): TextSource[] {
  const source = part(outer, key);
  return source.value === null ? [] : located(source, conform(source, z.array(z.string()), { name: `"${key}"` }));
}

/** Warns of each key that is not `known`. `effect` says what becomes of it. */
function warnOfOthers(source: Source, known: readonly string[], effect: string, warn: Warn): void {
  for (const [key] of entriesIn(source))
    if (!known.some((name) => sameWord(name, key)))
      warn(`${source.at([key])}: "${key}" ${effect}.${didYouMean(key, known)}`);
}

function denyRules(permissions: Source, warn: Warn): string[] {
  return list(permissions, "deny").map((rule) => denyRule(rule, warn));
}

/** The user's own deny rules hold in every project. In that file, `/path` starts at `~/.claude`. */
async function userDenyRules(userHome: string, warn: Warn): Promise<string[]> {
  const source = await readJson(join(userHome, ".claude", "settings.json"), warn, /["']deny["']/i);
  const rules = source ? denyRules(part(source, "permissions"), warn) : [];
  return rules.map((rule) =>
    /^(Read|Edit)$/.test(parseRule(rule)?.tool ?? "") ? rule.replace(/^(\w+\()\/(?!\/)/, "$1~/.claude/") : rule,
  );
}

/** Claude Code takes patterns for more tools than the guard does. Denying all of such a tool errs on the safe side. */
function denyRule(rule: TextSource, warn: Warn): string {
  const { tool = "", pattern } = parseRule(rule.value) ?? {};
  if (!pattern || tool === "Bash" || ruleFault(rule.value) === null) return checkRule(rule);
  warn(`${rule.at([])}: Teamwright cannot match this pattern, so it denies all of ${tool}.`);
  return checkRule({ ...rule, value: tool });
}

/** In Claude Code an `ask` rule wins over an `allow` rule, so an `allow` rule that may cover one is left out. */
function allowRules(permissions: Source[], warn: Warn): string[] {
  const stem = (rule: string): string => `${rule.split(/:?\*|\)$/)[0]}`.replace("(./", "(").trim();
  const asks = permissions.flatMap((source) => orSkip(() => list(source, "ask"), warn));
  const effect = `only cancel "allow" rules; the team's mode decides the rest. To forbid something, use "deny".`;
  if (asks[0]) warn(`${asks[0].at([])}: "ask" rules ${effect}`);
  const rules = permissions.flatMap((source) => orSkip(() => list(source, "allow"), warn));
  return rules.flatMap((rule) =>
    orSkip(() => {
      const own = stem(checkRule(rule));
      const ask = asks.find(({ value }) => stem(value).startsWith(own) || own.startsWith(stem(value)));
      if (ask) throw fault(rule, [], `"${rule.value}" may allow what "${ask.value}" asks about. Narrow it.`);
      return [rule.value];
    }, warn),
  );
}

function readHooks(settings: Source[], warn: Warn): ClaudeFiles["hooks"] {
  const switched = settings.map((source) => part(source, "disableAllHooks")).findLast(({ value }) => value !== null);
  if (switched?.value === "true") {
    warn(`${switched.at([])}: "disableAllHooks" is set, so no hook of Claude Code's settings runs.`);
    return {};
  }
  const hooks: ClaudeFiles["hooks"] = {};
  for (const all of settings.map((source) => part(source, "hooks"))) {
    if (all.value !== null && !isMapping(all.value))
      throw fault(all, [], '"hooks" must be an object. Give it a key for each event.');
    warnOfOthers(all, hookEvents, "is no team event, so Teamwright does not run its hooks", warn);
    for (const event of hookEvents) {
      const source = withoutMcpTools(part(all, event), warn);
      if (source.value === null) continue;
      const groups = conform(source, hookGroups, { name: `"${event}"`, warn });
      refuseSecrets(source);
      hooks[event] = [...(hooks[event] ?? []), ...declaredHooks(source, groups)];
    }
  }
  return hooks;
}

/** An event's groups, without the handlers that call a tool of a Claude Code session. The others keep their lines. */
function withoutMcpTools(source: Source, warn: Warn): Source {
  if (!Array.isArray(source.value)) return source;
  const keptIndexes: number[][] = [];
  const value = source.value.map((group, groupIndex) => {
    const handlers = part(part(source, groupIndex), "hooks");
    if (!isMapping(group) || !Array.isArray(group.hooks)) return group;
    const kept = [...group.hooks.entries()].filter(([index]) => mayStay(part(handlers, index), warn));
    keptIndexes[groupIndex] = kept.map(([index]) => index);
    return { ...group, hooks: kept.map(([, handler]) => handler) };
  });
  const original = (path: Path): Path =>
    path.map((step, depth) => (depth === 2 && keptIndexes[Number(path[0])]?.[Number(step)]) || step);
  return { value, at: (path) => source.at(original(path)) };
}

function mayStay(handler: Source, warn: Warn): boolean {
  const has = (key: string, word: string): boolean => sameWord(String(part(handler, key).value), word);
  // A handler that must block when it cannot run stays. The file is then refused, and no team runs without that hook.
  if (!has("type", "mcp_tool") || has("onFailure", "block")) return true;
  warn(`${handler.at([])}: Teamwright does not run a hook of type "mcp_tool". Use a "command" or "http" hook.`);
  return false;
}

/** `env` is never applied: agents can write these files, and a variable can make a program run code or leak its key. */
function warnOfEnv({ value, at }: Source, warn: Warn): void {
  const names = isMapping(value) ? Object.keys(value).join(", ") : "";
  if (!names) return;
  warn(`${at([])}: "env" is not applied (${names}). Export these variables, or put them under "env" in a profile.`);
}

async function mcpJsonServers(root: string, disabled: string[], warn: Warn): Promise<Record<string, McpServer>> {
  const source = await readJson(join(root, ".mcp.json"), warn);
  if (!source) return {};
  warnOfOthers(source, ["mcpServers", "$schema"], "is ignored", warn);
  const servers = entriesIn(part(source, "mcpServers"))
    .filter(([name]) => !disabled.includes(name))
    .flatMap(([name, server]) => orSkip(() => [[name, readServer(name, server, warn)] as const], warn));
  return Object.fromEntries(servers.filter(([, server]) => !isTeamwright(server)));
}

/** `teamwright mcp` serves a lead's tools to the user's own agent. A member must not get them that way. */
function isTeamwright(server: McpServer): boolean {
  return (
    server.type === "stdio" &&
    server.args.includes("mcp") &&
    [server.command, ...server.args].some((word) => /(^|\/)teamwright(@[\w.-]+|\.m?[jt]s)?$/.test(word))
  );
}
