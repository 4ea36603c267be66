import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { isProblem, Problem } from "../../model/errors.ts";
import type { PermissionRequest } from "../../model/rights.ts";
import { awakeTimeout } from "../../process/clock.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Ability, Conversation, ConversationOptions, Tool } from "../agent.ts";
import { serveTools } from "../tool-server.ts";
import { conversation, type Parts } from "./conversation.ts";
import { endOfError } from "./failure.ts";
import { fetchProgram } from "./install.ts";
import { lentTool } from "./lent-tools.ts";
import { listener } from "./listener.ts";
import { Meter, type Prices } from "./meter.ts";
import { withoutSecretFiles } from "./own-reads.ts";
import { type Preset, placeText, SERVER, textOf } from "./preset.ts";
import { type Program, startProgram } from "./program.ts";
import { startSession } from "./session.ts";
import { Subscription } from "./subscription.ts";

const START_MINUTES = 10;

export interface Choice {
  preset: Preset;
  /** Its program on this machine, or the npx that is to fetch it. */
  source: { path: string } | { npx: string };
  model: string | null;
}

export async function openConversation(
  { preset, source, model }: Choice,
  options: ConversationOptions,
): Promise<Conversation> {
  await permitProjectSettings(preset, options);
  const current: Parts["current"] = {};
  const subscription = new Subscription(preset, options);
  const lent = preset.lent(options).map((name) => lentTool(name, options, () => current.turn?.emit({ type: "alive" })));
  const tools = [...options.tools, ...lent];
  const names = tools.map(({ name }) => name);
  const own = preset.server ?? SERVER;
  const instructions = prompt("acp#instructions", {
    instructions: options.instructions,
    server: own,
    tools: names.join(", "),
  });
  const prices = await pricesFor(preset);
  const server = await serveTools(tools.map((tool) => duringTurn(tool, current)));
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
    program = startProgram([path, ...launch.args], { cwd, env: launch.env }, listener(current, subscription));
    const session = await startSession(program.agent, setup, launch);
    // Agents give the cost of the whole conversation, so what has been charged must outlive the program.
    const costFile = join(options.stateFolder, `${encodeURIComponent(session.id)}.cost`);
    const meter = new Meter(preset.tokens, prices, session.resumed ? Number(textOf(costFile)) : 0, (charged) =>
      placeText(costFile, String(charged)),
    );
    const context = {
      permit: withinAbilities({ ...options, permit: withoutSecretFiles(options) }),
      tools: names.map((name) => `mcp__${own}__${name}`),
      lastTools: tools.flatMap(({ name, last }) => (last ? `mcp__${own}__${name}` : [])),
      servers: Object.keys(options.mcpServers),
      refusals: [],
      meter,
    };
    return conversation({ preset, subscription, program, session, context, instructions, current, close });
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

const needs: Partial<Record<PermissionRequest["kind"], Ability[]>> = {
  read: ["read"],
  edit: ["write", "edit"],
  command: ["bash"],
  fetch: ["web"],
};

/** Not every agent lets us turn a tool off, so what the profile leaves out is also refused when it is asked for. */
function withinAbilities({ abilities, permit }: ConversationOptions): ConversationOptions["permit"] {
  return async (request) => {
    const able = needs[request.kind]?.some((ability) => abilities.includes(ability)) ?? true;
    return able ? permit(request) : { allowed: false, reason: prompt("acp#unable") };
  };
}

function duringTurn(tool: Tool, current: Parts["current"]): Tool {
  return {
    ...tool,
    async call(input, signal) {
      if (!current.turn) throw new Problem("refused", `"${tool.name}" was called after the turn had ended.`);
      return current.turn.call(tool, input, signal);
    },
  };
}

async function permitProjectSettings(preset: Preset, { folder, permit }: ConversationOptions): Promise<void> {
  for (const file of preset.projectSettings.filter((name) => existsSync(join(folder, name)))) {
    const permission = await permit({ kind: "tool", name: "ProjectSettings", input: { file } });
    if (permission.allowed) continue;
    throw new Problem(
      "refused",
      `${preset.title} would load ${file}, which can start programs outside the sandbox. ${permission.reason} ` +
        'If you trust the file, add "ProjectSettings" to `allow` in teamwright.yaml.',
    );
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
