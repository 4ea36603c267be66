import { basename, extname } from "node:path";
import { agentNames } from "../../agents/programs/index.ts";
import { messageOf, Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { nameKey, slug, suggest, validName } from "../../model/names.ts";
import { PERSON, strictest } from "../../model/rights.ts";
import type { McpServer, PermissionMode, Profile } from "../../model/settings.ts";
import { conform } from "../conform.ts";
import { readServers } from "../mcp.ts";
import { profileSchema, subagentSchema } from "../schema.ts";
import { refuseSecrets } from "../secrets.ts";
import type { Warn } from "../source.ts";
import { fault, isMapping, part, refuseLongValue, type Source, sameWord } from "../source.ts";
import { parseMarkdown } from "./front-matter.ts";
import { mapTools } from "./tools.ts";

export interface ProfileContext {
  source: Profile["source"];
  /** The file is one of Claude Code's subagents, so a key or a tool that is unknown here only gets a warning. */
  foreign: boolean;
  /** The agents that it may name. Null allows any, for a profile that serves many repositories. */
  agents: string[] | null;
  /** The MCP servers that it may name without defining them. */
  servers: Record<string, McpServer>;
  warn: Warn;
}

/** Claude Code's modes as ours. `ask` allows edits inside the workspace. `auto` has no match, so the team's mode holds. */
const claudeModes: Record<string, PermissionMode> = {
  plan: "read-only",
  default: "ask",
  manual: "ask",
  acceptEdits: "ask",
  dontAsk: "ask",
  bypassPermissions: "bypass",
};

export function parseProfile(file: string, text: string, context: ProfileContext): Profile {
  const { source, foreign, warn } = context;
  const markdown = parseMarkdown(file, text);
  const way = 'Start with "name:" and "description:" between two lines of "---".';
  if (!markdown) throw new Problem("invalid", `${file}:1: there is no front matter. ${way}`);
  const { head, body } = markdown;
  if (body.length > limits.textLength)
    throw fault(head, [], `the prompt is longer than ${limits.textLength} characters. Shorten it.`);
  const name = "the front matter";
  const fields: ReturnType<typeof profileSchema.parse> = foreign
    ? { ...conform(head, subagentSchema, { name, warn }), env: {} }
    : conform(head, profileSchema, { name });
  const { tools, disallowedTools, permissionMode, permissions } = fields;
  const mcpServers = serversOf(part(head, "mcpServers"), context);
  refuseSecrets({ ...head, value: { env: fields.env } });
  for (const [variable, value] of Object.entries(fields.env)) refuseLongValue(head, ["env", variable], value);
  const mode = claudeModes[permissionMode ?? ""];
  const hasAllTools = tools?.some((tool) => /^(\*|all( tools)?)$/i.test(tool));
  const profile: Profile = {
    name: profileName(head, fields.name ?? basename(file, extname(file)), foreign),
    description: fields.description.trim(),
    prompt: body,
    source,
    foreign: foreign || undefined,
    file,
    agent: fields.agent && agentName(head, fields.agent, context.agents),
    model: modelName(fields.model),
    tools: tools && !hasAllTools ? mapTools(head, "tools", tools, context) : undefined,
    disallowedTools: disallowedTools && mapTools(head, "disallowedTools", disallowedTools, context),
    permissions: permissions ? strictest(permissions, mode) : mode,
    env: fields.env,
    skills: fields.skills,
    mcpServers,
    maxMembers: fields.maxMembers,
    budget: fields.budget,
    color: fields.color?.toLowerCase(),
  };
  // This drops the undefined fields, as the board does, so that a stored profile compares equal to its file's.
  return JSON.parse(JSON.stringify(profile));
}

/** The agent that the `agent` key of `source` names, as `agents` spells it. */
export function agentName(source: Source, typed: string, agents: string[] | null): string {
  if (agents === null) return agentNames.find((known) => sameWord(known, typed)) ?? typed;
  const all = [...agents, ...agentNames];
  const name = all.includes(typed) ? typed : all.find((known) => sameWord(known, typed));
  if (name !== undefined) return name;
  throw fault(source, ["agent"], `there is no agent "${typed}".${suggest(typed, all) || ' Define it under "agents".'}`);
}

export function modelName(typed: string | undefined): string | undefined {
  if (typed === undefined || sameWord(typed, "inherit")) return undefined;
  return /^(sonnet|opus|haiku|fable|best|opusplan)$/i.test(typed) ? typed.toLowerCase() : typed;
}

function profileName(head: Source, typed: string, foreign: boolean): string {
  if (nameKey(typed) === PERSON)
    throw fault(head, ["name"], '"person" stands for you in "review". Choose another name.');
  try {
    return validName("profile", typed);
  } catch (error) {
    if (foreign) return slug(typed, "agent");
    throw fault(head, ["name"], messageOf(error));
  }
}

/** A mapping of servers or, as Claude Code has it, a list of such mappings and of the names of the team's servers. */
function serversOf(source: Source, { foreign, servers, warn }: ProfileContext): Record<string, McpServer> {
  const items = Array.isArray(source.value) ? source.value.map((_, index) => part(source, index)) : [source];
  const entries = items.flatMap((item): [string, McpServer][] => {
    if (isMapping(item.value)) return Object.entries(readServers(item, foreign ? warn : undefined));
    if (Array.isArray(item.value))
      throw fault(item, [], 'an entry of "mcpServers" is a list. Give a name or a server.');
    return (item.value?.match(/[^\s,]+/g) ?? []).flatMap((name): [string, McpServer][] => {
      const server = Object.hasOwn(servers, name) ? servers[name] : undefined;
      if (server) return [[name, server]];
      warn(`${item.at([])}: the MCP server "${name}" is left out, as nothing defines it. Define it in the profile.`);
      return [];
    });
  });
  return Object.fromEntries(entries);
}
