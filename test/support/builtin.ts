import { onTestFinished } from "vitest";
import { type AgentEvent, abilities, type ConversationOptions, type Tool } from "../../src/agents/agent.ts";
import { findBuiltin } from "../../src/agents/builtin/find.ts";
import { openShell } from "../../src/guard/open-shell.ts";
import type { PermissionRequest } from "../../src/model/rights.ts";
import type { Provider } from "../../src/model/settings.ts";
import { type Script, startModel } from "./model.ts";
import { scratch, write } from "./repo.ts";

interface Setup extends Partial<ConversationOptions> {
  files?: Record<string, string>;
  provider?: Partial<Provider>;
}

const paths = { anthropic: "", "openai-chat": "/v1", "openai-responses": "/v1", gemini: "/v1beta" };
export const apis = Object.keys(paths) as Provider["api"][];

/** A conversation of the built-in agent with a scripted model, in a scratch folder, with everything permitted. */
export async function builtin(script: Script, { files = {}, provider = {}, ...overrides }: Setup = {}) {
  const model = await startModel(script);
  onTestFinished(() => model.close());
  const [folder, stateFolder] = [overrides.folder ?? scratch(), overrides.stateFolder ?? scratch()];
  write(folder, files);
  const api = provider.api ?? "openai-chat";
  const providers = { local: { api, baseUrl: model.url + paths[api], apiKeyEnv: "LOCAL_KEY", ...provider } };
  const env = { PATH: process.env.PATH ?? "", HOME: scratch(), LOCAL_KEY: "dummy", ...overrides.env };
  const agent = await findBuiltin({ model: "local/coder", providers, env });
  const shell = await openShell({ cwd: folder, env, confinement: null, stateFolder });
  onTestFinished(() => shell.close());
  const asked: PermissionRequest[] = [];
  const conversation = await agent.open({
    folder,
    stateFolder,
    instructions: "Work on your task.",
    tools: [],
    abilities,
    mcpServers: {},
    skills: [],
    shell,
    signal: new AbortController().signal,
    ...overrides,
    env,
    async permit(request) {
      asked.push(request);
      return overrides.permit?.(request) ?? { allowed: true };
    },
  });
  onTestFinished(() => conversation.close());
  const events: AgentEvent[] = [];
  return {
    model,
    folder,
    stateFolder,
    conversation,
    asked,
    events,
    /** Runs a turn, and cancels it at the first event for which `cancelAt` is true. */
    turn(text = "Go.", cancelAt?: (event: AgentEvent) => boolean | Promise<boolean>) {
      const stop = new AbortController();
      const onEvent = async (event: AgentEvent) => {
        events.push(event);
        if (await cancelAt?.(event)) stop.abort();
      };
      return conversation.prompt(text, onEvent, stop.signal);
    },
    /** The tool results of this turn, as the model last saw them. */
    results: () => model.requests.at(-1)?.results.map((result) => result.text) ?? [],
  };
}

export function tool(name: string, call: Tool["call"]): Tool {
  return { name, description: `The ${name} tool.`, input: { type: "object", properties: {} }, call };
}
