import type { Readable } from "node:stream";
import { text as readText } from "node:stream/consumers";
import type { ExtensionContext, ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { Client, type ElicitRequestFormParams, type ElicitResult } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { messageOf } from "../../model/errors.ts";
import { selfCommand } from "../../process/self.ts";
import { prompt } from "../../prompts/prompt.ts";
import { PROGRESS_KEY, type Progress } from "../mcp/progress.ts";

export interface TeamRequest {
  goal?: string;
  team?: string;
  action?: string;
  input?: Record<string, unknown>;
}

export interface Lead {
  /** Throws what the model should read as the tool's error. */
  use(request: TeamRequest, signal: AbortSignal | undefined): Promise<string>;
  close(): Promise<void>;
}

/** Leads through a `teamwright mcp` of its own, which keeps the board and its libraries out of pi's process. */
export async function connectLead({ cwd, ui, hasUI }: ExtensionContext, onClose: () => void): Promise<Lead> {
  const [node = "", ...entry] = selfCommand();
  // In pi's standalone build, this process's program is pi itself.
  const command = process.versions.bun ? "node" : node;
  const env = process.env as Record<string, string>;
  const transport = new StdioClientTransport({ command, args: [...entry, "mcp"], cwd, env, stderr: "pipe" });
  const complaints = readText(transport.stderr as Readable);
  const client = new Client({ name: "pi", version: "1" }, { capabilities: hasUI ? { elicitation: { form: {} } } : {} });
  if (hasUI) {
    client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) =>
      fill(ui, params as ElicitRequestFormParams, mcpReq.signal),
    );
  }
  client.onclose = onClose;
  await client.connect(transport).catch(async (error) => {
    await transport.close();
    throw new Error(`Teamwright did not start: ${(await complaints).trim() || messageOf(error)}`);
  });
  const cursors = new Map<unknown, number>();

  async function call(name: string, input: object, signal?: AbortSignal): Promise<{ text: string; meta: unknown }> {
    const result = await client.callTool({ name, arguments: { ...input } }, { signal, timeout: 600_000 });
    const text = result.content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
    if (result.isError) throw new Error(text);
    return { text, meta: result._meta?.[PROGRESS_KEY] };
  }

  /** Pi puts no time limit on a tool, so this waits again and again until there is something to tell the model. */
  async function wait(input: { team?: unknown }, signal?: AbortSignal): Promise<string> {
    for (;;) {
      const { text, meta } = await call("team_wait", { ...input, cursor: cursors.get(input.team) }, signal);
      const progress = meta as Progress;
      cursors.set(input.team, progress.cursor);
      if (progress.eventful) return text;
    }
  }

  async function help(): Promise<string> {
    const { tools } = await client.listTools();
    const actions = tools.map((tool) => `### ${tool.name}\n${tool.description}\n${JSON.stringify(tool.inputSchema)}`);
    return prompt("outside#pi-help", { instructions: client.getInstructions(), actions: actions.join("\n\n") });
  }

  return {
    async use({ goal, team, action = goal ? undefined : "team_wait", input }, signal) {
      if (action === "help") return help();
      if (action === "team_wait") return wait({ team, ...input }, signal);
      if (action) return (await call(action, { goal, team, ...input }, signal)).text;
      const started = await call("team_run", { goal, team }, signal);
      return wait({ team: JSON.parse(started.text).team }, signal);
    },
    close: () => client.close(),
  };
}

/** Shows a form as one of pi's dialogs for each field that it requires. */
async function fill(
  ui: ExtensionUIContext,
  { message, requestedSchema }: ElicitRequestFormParams,
  signal: AbortSignal,
): Promise<ElicitResult> {
  const content: Record<string, string> = {};
  for (const name of requestedSchema.required ?? []) {
    const field = requestedSchema.properties[name] ?? {};
    const title = [message, "description" in field && field.description].filter(Boolean).join("\n\n");
    const value = await ("enum" in field
      ? ui.select(title, field.enum as string[], { signal })
      : ui.input(title, "", { signal }));
    if (value === undefined) return { action: "cancel" };
    content[name] = value;
  }
  return { action: "accept", content };
}
