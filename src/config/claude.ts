import { join } from "node:path";
import * as z from "zod";
import { parseRule, ruleFault } from "../guard/permissions/rules.ts";
import { isProblem, Problem } from "../model/errors.ts";
import { suggest } from "../model/names.ts";
import { type HookEvent, hookEvents, type McpServer } from "../model/settings.ts";
import { conform } from "./conform.ts";
import { type DeclaredHook, declaredHooks } from "./hooks.ts";
import { readServer, serverEntries } from "./mcp.ts";
import { checkRule } from "./rules.ts";
import { hookGroups } from "./schema.ts";
import { refuseSecrets } from "./secrets.ts";
import { fault, isMapping, parseSource, part, readText, type Source, sameWord } from "./source.ts";

/** What Claude Code's files in a repository add to the configuration. */
export interface ClaudeFiles {
  allow: string[];
  /** One list for each file. */
  deny: string[][];
  hooks: Partial<Record<HookEvent, DeclaredHook[]>>;
  mcpServers: Record<string, McpServer>;
}

type Warn = (warning: string) => void;

/** Rules that only restrict are taken from any repository; the rest only from one that is `trusted`. */
export async function readClaudeFiles(
  root: string,
  userHome: string,
  trusted: boolean,
  warn: Warn,
): Promise<ClaudeFiles> {
  const gates = new RegExp(`["'](${["deny", ...(trusted ? hookEvents : [])].join("|")})["']`, "i");
  const settings: Source[] = [];
  for (const name of ["settings.json", "settings.local.json"]) {
    const source = await readJson(join(root, ".claude", name), warn, gates);
    if (!source) continue;
    settings.push(source);
    warnOfEnv(part(source, "env"), warn);
    // Most keys here are Claude Code's business, so only a near miss of one of ours is worth a word.
    for (const key of Object.keys(source.value ?? {}).filter((key) => !/^(hooks|permissions)$/i.test(key))) {
      const hint = suggest(key, ["hooks", "permissions"]);
      if (hint.includes("?")) warn(`${source.at([key])}: "${key}" is ignored.${hint}`);
    }
  }
  const permissions = settings.map((source) => part(source, "permissions"));
  for (const source of permissions) {
    if (source.value !== null && !isMapping(source.value)) {
      throw fault(source, [], '"permissions" must be an object. Give it "allow" and "deny".');
    }
    warnOfOthers(source, ["allow", "deny", "ask"], "is ignored", warn);
  }
  const deny = [...permissions.map((source) => denyRules(source, warn)), await userDenyRules(userHome, warn)];
  if (!trusted) return { allow: [], deny, hooks: {}, mcpServers: {} };
  const disabled = settings.flatMap((source) => list(part(source, "disabledMcpjsonServers"), "disabledMcpjsonServers"));
  return {
    allow: allowRules(permissions, warn),
    deny,
    hooks: readHooks(settings, warn),
    mcpServers: await readServers(
      root,
      disabled.map(({ value }) => value),
      warn,
    ),
  };
}

/** Null if the file is missing, or broken and holds nothing that matches `gates`. */
async function readJson(file: string, warn: Warn, gates?: RegExp): Promise<Source | null> {
  let text: string | undefined;
  try {
    text = await readText(file);
    const source = parseSource(file, text, { json: true });
    if (source.value === null || isMapping(source.value)) return source;
    throw fault(source, [], "the file must hold a JSON object. Put its settings between { and }.");
  } catch (error) {
    if (!isProblem(error)) throw error;
    if (error.code === "unknown") return null;
    if (gates && (text === undefined || gates.test(text))) {
      throw new Problem("invalid", `${error.message} Skipping the file could drop a deny rule or a hook.`);
    }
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

function list(source: Source, name: string): (Source & { value: string })[] {
  if (source.value === null) return [];
  const items = conform(source, z.array(z.string()), { name: `"${name}"` });
  return items.map((value, index) => ({ value, at: () => source.at([index]) }));
}

function warnOfOthers(source: Source, known: readonly string[], verdict: string, warn: Warn): void {
  for (const key of Object.keys(isMapping(source.value) ? source.value : {})) {
    if (known.some((name) => sameWord(name, key))) continue;
    const hint = suggest(key, known);
    warn(`${source.at([key])}: "${key}" ${verdict}.${hint.includes("?") ? hint : ""}`);
  }
}

function denyRules(permissions: Source, warn: Warn): string[] {
  return list(part(permissions, "deny"), "deny").map((rule) => denyRule(rule, warn));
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
function denyRule(rule: Source & { value: string }, warn: Warn): string {
  const { tool = "", pattern } = parseRule(rule.value) ?? {};
  if (!pattern || tool === "Bash" || ruleFault(rule.value) === null) return checkRule(rule);
  warn(`${rule.at([])}: Teamwright cannot match this pattern, so it denies all of ${tool}.`);
  return checkRule({ ...rule, value: tool });
}

/** In Claude Code an `ask` rule wins over an `allow` rule, so an `allow` rule that may cover one is left out. */
function allowRules(permissions: Source[], warn: Warn): string[] {
  const stem = (rule: string): string => `${rule.split(/:?\*|\)$/)[0]}`.replace("(./", "(").trim();
  const asks = permissions.flatMap((source) => orSkip(() => list(part(source, "ask"), "ask"), warn));
  if (asks[0])
    warn(
      `${asks[0].at([])}: "ask" rules only cancel "allow" rules; the team's mode decides the rest. To forbid something, use "deny".`,
    );
  const rules = permissions.flatMap((source) => orSkip(() => list(part(source, "allow"), "allow"), warn));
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

/** An event's groups, less the handlers that call a tool in a Claude Code session. Those that stay keep their places. */
function withoutMcpTools(source: Source, warn: Warn): Source {
  if (!Array.isArray(source.value)) return source;
  const keptIndexes: number[][] = [];
  const value = source.value.map((group, groupIndex) => {
    const handlers = part(part(source, groupIndex), "hooks");
    if (!isMapping(group) || !Array.isArray(group.hooks)) return group;
    const kept = [...group.hooks.entries()].filter(([index]) => {
      const has = (key: string, word: string): boolean =>
        sameWord(String(part(part(handlers, index), key).value), word);
      // One that must block when it cannot run stays, so that the file is refused and no gate is lost.
      if (!has("type", "mcp_tool") || has("onFailure", "block")) return true;
      warn(
        `${handlers.at([index])}: Teamwright does not run a hook of type "mcp_tool". Use a "command" or "http" hook.`,
      );
      return false;
    });
    keptIndexes[groupIndex] = kept.map(([index]) => index);
    return { ...group, hooks: kept.map(([, handler]) => handler) };
  });
  return {
    value,
    at: (path) =>
      source.at(path.map((step, depth) => (depth === 2 && keptIndexes[Number(path[0])]?.[Number(step)]) || step)),
  };
}

/** Agents can write these files, and a variable can make a program run code, or send its key to another address. */
function warnOfEnv({ value, at }: Source, warn: Warn): void {
  const names = isMapping(value) ? Object.keys(value).join(", ") : "";
  if (!names) return;
  warn(`${at([])}: "env" is not applied (${names}). Export these variables, or put them under "env" in a profile.`);
}

async function readServers(root: string, disabled: string[], warn: Warn): Promise<Record<string, McpServer>> {
  const source = await readJson(join(root, ".mcp.json"), warn);
  if (!source) return {};
  warnOfOthers(source, ["mcpServers", "$schema"], "is ignored", warn);
  const servers = serverEntries(part(source, "mcpServers"))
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
