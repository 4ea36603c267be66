import { toolsFor } from "../../actions/tools.ts";
import { type Agent, abilities, type Tool } from "../../agents/agent.ts";
import { openMasked } from "../../agents/masked.ts";
import { requeue, takeMail, unreadMail } from "../../board/mail/delivery.ts";
import { fillVariables } from "../../guard/environment.ts";
import type { Shell } from "../../guard/shell.ts";
import { messageOf, Problem } from "../../model/errors.ts";
import type { McpServer } from "../../model/settings.ts";
import type { ConversationRef } from "../../model/state.ts";
import { sweep } from "../../process/sweep.ts";
import { prompt } from "../../prompts/prompt.ts";
import { instructionsFor } from "../attempt/brief.ts";
import { agentEnv, type Executor } from "../commands/executor.ts";
import type { Activity } from "./activity.ts";
import { permit } from "./permit.ts";
import type { MemberSession, Talk } from "./session.ts";

export interface Opened {
  talk: Talk;
  ref: ConversationRef;
  /** The model knows nothing yet. */
  fresh: boolean;
}

/** The member's conversation: the one that is open, or else `earlier` if it can be loaded here, or else a new one. */
export async function converse(
  session: MemberSession,
  { executor, agent }: { executor: Executor; agent: Agent },
  earlier: ConversationRef | null,
  signal: AbortSignal,
): Promise<Opened> {
  const { runner, profile, role, proposing } = session;
  const { folder, stateFolder } = executor;
  const place = { agent: agent.name, member: session.name, machine: runner.machine, folder };
  const shape = JSON.stringify([agent.description, folder, role, proposing, profile, executor.shell.confinement]);
  if (session.talk?.shape === shape) {
    const { id } = session.talk.conversation;
    return { talk: session.talk, ref: { ...place, id }, fresh: earlier?.id !== id };
  }
  await hangUp(session);
  const loadable = earlier && Object.entries(place).every(([key, value]) => earlier[key as "agent"] === value);
  const profiles = Object.values(runner.settings.profiles);
  const tools = toolsFor({ role, profile, proposing, profiles }, (name, input, signal) =>
    session.call(name, input, signal),
  );
  const conversation = await openMasked(agent, runner.secrets, {
    folder,
    stateFolder,
    signal,
    resume: loadable ? earlier.id : undefined,
    instructions: instructionsFor(session),
    tools: tools.map((tool) => withMail(session, tool)),
    abilities: abilities.filter((ability) => isGranted(session, ability)),
    mcpServers: serversOf(session),
    skills: profile?.skills ?? [],
    env: agentEnv(runner, executor, agent),
    shell: currentShell(session, executor),
    permit: (request) =>
      request.kind === "tool" && request.name.startsWith("mcp__") && !isGranted(session, request.name)
        ? Promise.resolve({ allowed: false, reason: prompt("replies#withheld", { tool: request.name }) })
        : permit(session, request),
  });
  session.talk = { conversation, shape };
  return { talk: session.talk, ref: { ...place, id: conversation.id }, fresh: !conversation.resumed };
}

/** Ends the member's agent with all that it has started, which could else write into the next attempt's folder. */
export async function hangUp(session: MemberSession): Promise<void> {
  const { talk } = session;
  if (!talk) return;
  session.talk = null;
  await talk.conversation
    .close()
    .catch((error) => session.runner.warn(`The agent of ${session.name} did not close: ${messageOf(error)}`));
  await sweep("TEAMWRIGHT_TOKEN", session.gateway.token, []);
}

/** `mcp__SERVER` stands for each of that server's tools. */
function isGranted({ profile }: MemberSession, tool: string): boolean {
  const covers = (listed: string): boolean => tool === listed || tool.startsWith(`${listed}__`);
  const ownServer = Object.keys(profile?.mcpServers ?? {}).some((server) => covers(`mcp__${server}`));
  return !profile?.disallowedTools?.some(covers) && (ownServer || (profile?.tools?.some(covers) ?? true));
}

function serversOf(session: MemberSession): Record<string, McpServer> {
  const { profile, runner } = session;
  const wanted = Object.entries({ ...runner.settings.mcpServers, ...profile?.mcpServers }).filter(
    ([name]) => isGranted(session, `mcp__${name}`) || profile?.tools?.some((tool) => tool.startsWith(`mcp__${name}__`)),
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

/** A named member keeps its conversation from task to task, and gets a new shell for each. */
function currentShell(session: MemberSession, { shell: first }: Executor): Shell {
  const shell = (): Shell => {
    if (session.executor) return session.executor.shell;
    throw new Problem("stale", `the turn of ${session.name} is over.`);
  };
  return {
    confinement: first.confinement,
    run: async (command, options) => shell().run(command, options),
    program: async () => shell().program(),
    close: async () => session.executor?.shell.close(),
  };
}

/** Mail that has come during the turn rides on the tool's result. */
function withMail(session: MemberSession, tool: Tool): Tool {
  return {
    ...tool,
    async call(input, signal) {
      const result = await tool.call(input, signal);
      if (result.last || signal.aborted || !session.activity?.inTurn || session.handingIn) return result;
      const unread = await session.runner.read((reader) => unreadMail(reader, session.mailbox));
      if (unread.length === 0) return result;
      const mail = await session.write((tx) => takeMail(tx, session.mailbox));
      return { ...result, text: `${result.text}\n${session.readOut(mail)}` };
    },
  };
}

/** Brings mail into a running turn, if the agent can take it there. What it does not read is queued again. */
export function steer(session: MemberSession, activity: Activity): void {
  const conversation = session.talk?.conversation;
  const busy = activity.steering || activity.calls.size > 0 || activity.waits > 0;
  if (!conversation?.steer || !activity.inTurn || !activity.steerable || busy || session.handingIn) return;
  async function deliver(): Promise<void> {
    const mail = await session.write((tx) => takeMail(tx, session.mailbox));
    if (mail.length === 0) return;
    const text = session.readOut(mail);
    if (await conversation?.steer?.(text).catch(() => false)) {
      activity.transcript?.add("prompt", text);
      return;
    }
    activity.steerable = false;
    await session.write(async (tx) => {
      for (const message of mail) await requeue(tx, message, message.reason);
    });
  }
  activity.steering = deliver().finally(() => {
    activity.steering = null;
  });
  session.runner.background(async () => activity.steering);
}
