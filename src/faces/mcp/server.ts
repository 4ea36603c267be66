import { once } from "node:events";
import { finished } from "node:stream/promises";
import {
  type CallToolRequest,
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { assistant } from "../../actions/context.ts";
import type { ActionName } from "../../actions/index.ts";
import type { Sent } from "../../actions/mail/mail.ts";
import { LONGEST_WAIT_MS, type News } from "../../actions/teams/wait.ts";
import { toolsFor } from "../../actions/tools.ts";
import { callTool, mcpServer } from "../../agents/tool-server.ts";
import type { Teamwright } from "../../app.ts";
import { isRemote } from "../../board/mail/bridge-address.ts";
import type { Ask } from "../../model/ask.ts";
import { isProblem, orProblem } from "../../model/errors.ts";
import type { Profile } from "../../model/settings.ts";
import { prompt } from "../../prompts/prompt.ts";
import { flushMail } from "../bridge/relay.ts";
import { AskForms } from "./forms.ts";
import { PROGRESS_KEY, type Progress } from "./progress.ts";

/** Serves the lead's tools to the user's own agent, until standard input ends. */
export async function serveMcp(app: Teamwright): Promise<void> {
  // A client says only "failed" of a server that does not start. The tool that needs the files says what is wrong.
  const listed = await orProblem(app.call("profile.list", {}));
  const profiles = isProblem(listed) ? [] : listed.profiles;
  const connection = serveStdio(({ era }) => leadServer(app, profiles, era));
  // A pipe that breaks is an end like any other.
  await finished(process.stdin, { writable: false }).catch(() => {});
  await connection.close();
}

/** The lead's tools and the `team` prompt, for one client. A `modern` one speaks version 2026-07-28 or later. */
async function leadServer(app: Teamwright, profiles: Profile[], era: "legacy" | "modern"): Promise<Server> {
  const forms = new AskForms(app);
  /** What each call to `team_wait` found, by the call's signal. */
  const found = new WeakMap<AbortSignal, News>();
  const tools = await toolsFor({ role: "assistant", profile: null, proposing: false, profiles }, act);
  const server = mcpServer(tools, prompt("outside#instructions"));

  async function act(name: ActionName, input: unknown, signal: AbortSignal): Promise<unknown> {
    const output = await app.as(assistant, signal)(name, input as never);
    if (name === "team.wait") found.set(signal, output as News);
    const sent = name === "mail.send" ? (output as Sent) : undefined;
    if (sent && !sent.running && sent.recipients.some(isRemote)) await flushMail(app, sent.team);
    return output;
  }

  function showsForms({ mcpReq }: ServerContext): boolean {
    const envelope = mcpReq.envelope as Record<string, ClientCapabilities> | undefined;
    const { elicitation } = envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities() ?? {};
    return !!elicitation && (!!elicitation.form || !elicitation.url);
  }

  /** `team_wait`, during which the user is shown the asks that only they may decide. */
  async function wait(
    params: CallToolRequest["params"],
    context: ServerContext,
  ): Promise<CallToolResult | InputRequiredResult> {
    const { signal, inputResponses } = context.mcpReq;
    const end = performance.now() + LONGEST_WAIT_MS;
    const timeUp = once(AbortSignal.timeout(LONGEST_WAIT_MS), "abort");
    const nextAsk = async (): Promise<Ask | undefined> =>
      showsForms(context) && performance.now() < end ? forms.next(params.arguments?.team, signal) : undefined;
    await forms.take(inputResponses);
    for (;;) {
      const ask = await nextAsk();
      if (ask && era === "modern") return forms.asResult(ask);
      if (ask) {
        await Promise.race([forms.asRequest(server, ask), timeUp]);
        signal.throwIfAborted();
        continue;
      }
      const seconds = Math.max(end - performance.now(), 1) / 1_000;
      const result = await callTool(tools, { ...params, arguments: { seconds, ...params.arguments } }, context);
      const news = found.get(signal);
      if (result.isError || !news) return result;
      // Mail counts as read at the next wait, so a result that has any must reach the model first.
      if (news.mail === "" && (await nextAsk())) continue;
      const progress: Progress = { cursor: news.cursor, eventful: news.state !== "pending" || news.mail !== "" };
      return { ...result, _meta: { [PROGRESS_KEY]: progress } };
    }
  }

  server.setRequestHandler("tools/call", ({ params }, context) =>
    params.name === "team_wait" ? wait(params, context) : callTool(tools, params, context),
  );
  offerPrompt(server);
  return server;
}

function offerPrompt(server: Server): void {
  server.registerCapabilities({ prompts: {} });
  server.setRequestHandler("prompts/list", () => ({
    prompts: [
      {
        name: "team",
        description: "Have a team of coding agents reach a goal, on one checked branch",
        arguments: [{ name: "goal", description: "What the team is to achieve", required: true }],
      },
    ],
  }));
  server.setRequestHandler("prompts/get", ({ params }) => {
    const goal = params.arguments?.goal?.trim();
    if (params.name !== "team")
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no prompt "${params.name}". Use "team".`);
    if (!goal) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'The prompt "team" needs a goal.');
    // Claude Code gives an argument one word unless it is in quotes, and shows its model the whole line.
    const text = prompt("outside#team", { goal, cut: !/\s/.test(goal) });
    return { messages: [{ role: "user", content: { type: "text", text } }] };
  });
}
