import { teamPath } from "../../actions/places.ts";
import { toolsFor } from "../../actions/tools.ts";
import { abilities, type ConversationOptions } from "../../agents/agent.ts";
import { openMasked } from "../../agents/masked.ts";
import { fillVariables } from "../../guard/secrets/environment.ts";
import type { Shell } from "../../guard/shell.ts";
import { OVERAGE_RULE } from "../../model/ask.ts";
import { messageOf, Problem } from "../../model/errors.ts";
import type { ConversationRef } from "../../model/member.ts";
import type { McpServer, Profile } from "../../model/settings.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { MemberAgent } from "../agent-finder.ts";
import { agentEnv, type Executor } from "../commands/executor.ts";
import { withMail } from "./mail.ts";
import { permit } from "./permit.ts";
import type { MemberSession, OpenConversation } from "./session.ts";

// Opening a member's conversation, with the tools, servers and rights that its role and profile give it.

export interface Opening {
  agent: MemberAgent;
  executor: Executor;
  /** The conversation to go on with, if it can be loaded. */
  earlier: ConversationRef | null;
  /** What many conversations are told in the same words. It follows the instructions, where a provider caches it. */
  shared?: string;
}

export interface Opened {
  open: OpenConversation;
  ref: ConversationRef;
  /** The model knows nothing yet. */
  fresh: boolean;
}

/** The conversation that is open if it still fits, or else `earlier` if that can be loaded here, or else a new one. */
export async function openConversation(session: MemberSession, opening: Opening, signal: AbortSignal): Promise<Opened> {
  const { runner, name: member, pooled } = session;
  const { executor, agent, earlier } = opening;
  const { role, proposing, profile } = session.identity;
  const { folder, shell } = executor;
  const place = {
    agent: agent.name,
    member,
    machine: runner.machine,
    folder,
    role,
    movable: pooled && !!agent.movable,
  };
  const setup = JSON.stringify([agent.description, folder, role, proposing, profile, shell.confinement]);
  const current = session.open;
  if (current?.setup === setup) {
    const { id } = current.conversation;
    return { open: current, ref: { ...place, id }, fresh: earlier?.id !== id };
  }
  const isAtHand = earlier?.agent === agent.name && earlier.machine === runner.machine;
  const loadable = isAtHand && (earlier.movable || (earlier.member === member && earlier.folder === folder));
  const stored = loadable && {
    resume: earlier.id,
    resumeFrom: teamPath(runner.installation, runner.team, "state", earlier.member),
  };
  const options = { ...(await optionsFor(session, opening)), ...stored, signal };
  await session.closeConversation();
  const open = { agent, setup, conversation: await openMasked(agent, runner.secrets, options) };
  session.open = open;
  return { open, ref: { ...place, id: open.conversation.id }, fresh: !open.conversation.resumed };
}

async function optionsFor(
  session: MemberSession,
  { executor, agent, shared }: Opening,
): Promise<Omit<ConversationOptions, "signal">> {
  const { runner, identity } = session;
  const { role, profile } = identity;
  const profiles = Object.values(runner.settings.profiles);
  const tools = await toolsFor({ ...identity, profiles }, (name, input, signal) => session.call(name, input, signal));
  return {
    folder: executor.folder,
    stateFolder: executor.stateFolder,
    // The same for every member of one role, profile and plan, byte for byte, so that a provider can cache it.
    instructions: [prompt(`roles#${role}`), prompt("roles#common"), profile?.prompt.trim(), shared]
      .filter(Boolean)
      .join("\n\n"),
    tools: tools.map((tool) => withMail(session, tool)),
    abilities: abilities.filter((ability) => isGranted(profile, ability)),
    mcpServers: serversOf(session),
    skills: profile?.skills ?? [],
    env: agentEnv(runner, executor, agent),
    shell: currentShell(session, executor),
    mayPayOverage: async () => (await session.rights()).settings.allow.includes(OVERAGE_RULE),
    permit: (request) =>
      request.kind === "tool" && request.name.startsWith("mcp__") && !isGranted(profile, request.name)
        ? Promise.resolve({ allowed: false, reason: prompt("replies#withheld", { tool: request.name }) })
        : permit(session, request),
  };
}

/** In a profile's lists, `mcp__SERVER` stands for each of that server's tools. */
function isGranted(profile: Profile | null, tool: string): boolean {
  const covers = (listed: string): boolean => tool === listed || tool.startsWith(`${listed}__`);
  const ownServer = Object.keys(profile?.mcpServers ?? {}).some((server) => covers(`mcp__${server}`));
  return !profile?.disallowedTools?.some(covers) && (ownServer || (profile?.tools?.some(covers) ?? true));
}

function serversOf({ runner, identity: { profile } }: MemberSession): Record<string, McpServer> {
  const wanted = Object.entries({ ...runner.settings.mcpServers, ...profile?.mcpServers }).filter(
    ([name]) => isGranted(profile, `mcp__${name}`) || profile?.tools?.some((tool) => tool.startsWith(`mcp__${name}__`)),
  );
  const fill = (_: string, value: unknown): unknown =>
    typeof value === "string" ? fillVariables(value, runner.installation.env) : value;
  const filled = wanted.flatMap(([name, server]) => {
    try {
      return [[name, JSON.parse(JSON.stringify(server), fill)]];
    } catch (error) {
      runner.warn(`The MCP server "${name}" is left out: ${messageOf(error)}`);
      return [];
    }
  });
  return Object.fromEntries(filled);
}

/** A named member keeps its conversation from task to task, but gets a new shell for each. This is always the latest. */
function currentShell({ folder, name }: MemberSession, { shell: first }: Executor): Shell {
  const shell = (): Shell => {
    if (folder.executor) return folder.executor.shell;
    throw new Problem("stale", `the turn of ${name} is over.`);
  };
  return {
    confinement: first.confinement,
    run: async (command, options) => shell().run(command, options),
    close: async () => folder.executor?.shell.close(),
  };
}
