import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { isProblem, Problem } from "../../model/errors.ts";
import { awakeTimeout } from "../../process/clock.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Conversation, ConversationOptions } from "../agent.ts";
import { ownFile, place } from "../programs/support.ts";
import { serveTools } from "../tool-server.ts";
import { conversation } from "./conversation.ts";
import { endOfError } from "./failure.ts";
import { fetchProgram } from "./install.ts";
import { lentTool } from "./lent-tools.ts";
import { Listener } from "./listener.ts";
import { Meter, type Prices } from "./meter.ts";
import { permitOwnTools, permitProjectSettings } from "./permits.ts";
import { type Preset, SERVER } from "./preset.ts";
import { type Program, startProgram, startSession } from "./program.ts";

const START_MINUTES = 10;

export interface Choice {
  preset: Preset;
  /** Its program on this machine, or the npx that is to fetch it. */
  source: { path: string } | { npx: string };
  model: string | null;
}

/** Serves the tools, starts the program, and opens or loads its session. */
export async function openConversation(
  { preset, source, model }: Choice,
  options: ConversationOptions,
): Promise<Conversation> {
  await permitProjectSettings(preset, options);
  const listener = new Listener(preset, options);
  const lendable = preset.lent?.(options) ?? options.abilities.filter((ability) => ability === "bash");
  const lent = lendable.map((name) => lentTool(name, options, () => listener.turn?.emit({ type: "alive" })));
  const tools = [...options.tools, ...lent];
  const names = tools.map(({ name }) => name);
  const serverName = preset.server ?? SERVER;
  const instructions = prompt("acp#instructions", {
    instructions: options.instructions,
    server: serverName,
    tools: names.join(", "),
  });
  const prices = await pricesFor(preset);
  const server = await serveTools(tools.map((tool) => listener.watching(tool)));
  let program: Program | undefined;

  const closed = Promise.withResolvers<undefined>();
  async function close(): Promise<void> {
    closed.resolve(undefined);
    await Promise.all([program?.stop(), server.close()]);
  }

  let late = false;
  const disarm = awakeTimeout(START_MINUTES * 60_000, () => {
    late = true;
    void close();
  });
  options.signal.addEventListener("abort", close);
  try {
    options.signal.throwIfAborted();
    mkdirSync(options.stateFolder, { recursive: true, mode: 0o700 });
    const setup = { ...options, tools, instructions, model, server };
    const launch = preset.launch(setup);
    // Not in the workspace, where an agent's `.npmrc` or `bunfig.toml` would decide what starts.
    const cwd = preset.package ? options.stateFolder : options.folder;
    // Other members may be waiting for the same fetch, so giving up does not end it.
    const path =
      "path" in source
        ? source.path
        : await Promise.race([fetchProgram(source.npx, preset, { cwd, env: options.env }), closed.promise]);
    if (!path) throw new Problem("unavailable", "it was not fetched.");
    program = startProgram([path, ...launch.args], { cwd, env: launch.env }, listener.client());
    const session = await startSession(program.agent, setup, launch);
    // Agents give the cost of the whole conversation, so what has been charged must outlive the program.
    const costFile = join(options.stateFolder, `${encodeURIComponent(session.id)}.cost`);
    const charged = session.resumed ? Number(ownFile(costFile)) : 0;
    const context = {
      permit: permitOwnTools(options),
      tools: names.map((name) => `mcp__${serverName}__${name}`),
      lastTools: tools.flatMap(({ name, last }) => (last ? `mcp__${serverName}__${name}` : [])),
      servers: Object.keys(options.mcpServers),
      refusals: [],
      meter: new Meter(preset.tokens, prices, charged, (total) => place(costFile, String(total))),
    };
    return conversation({ preset, listener, program, session, context, instructions, close });
  } catch (error) {
    const death = program && !program.alive() ? await program.stop() : undefined;
    await close();
    options.signal.throwIfAborted();
    throw cannotStart(preset, error, late ? `it did not answer within ${START_MINUTES} minutes.` : death);
  } finally {
    disarm();
    options.signal.removeEventListener("abort", close);
  }
}

async function pricesFor(preset: Preset): Promise<Prices> {
  if (preset.tokens !== "anthropic-stream") return {};
  return (await import("@earendil-works/pi-ai/providers/anthropic.models")).ANTHROPIC_MODELS;
}

function cannotStart(preset: Preset, error: unknown, death: string | undefined): Problem {
  const lead = `${preset.title} could not start:`;
  if (death) return new Problem("unavailable", `${lead} ${death}`, { cause: error });
  if (isProblem(error)) return new Problem(error.code, `${lead} ${error.message}`, { cause: error });
  const end = endOfError(preset, error);
  const fix = end.stop === "unavailable" && end.cause === "login" ? ` ${preset.loginFix}` : "";
  return new Problem("unavailable", `${lead} ${end.message}${fix}`, { cause: error });
}
