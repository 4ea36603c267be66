import type { Tool as Declaration, ToolCall } from "@earendil-works/pi-ai";
import { validateToolArguments } from "@earendil-works/pi-ai/utils/validation";
import { asMeant, type Shape } from "../../model/as-meant.ts";
import { isProblem, messageOf } from "../../model/errors.ts";
import { suggest } from "../../model/names.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Tool, ToolResult } from "../agent.ts";
import type { Turn } from "./turn.ts";

/** A tool as the conversation holds it, whether it is the agent's own, Teamwright's or an MCP server's. */
export interface Callable {
  covers?: Tool["covers"];
  declaration: Declaration;
  /** Its success ends the job. */
  last?: boolean | undefined;
  run(call: ToolCall, turn: Turn): Promise<ToolResult>;
}

/** One of the agent's own tools. `run` is given input that fits `parameters`. */
export function ownTool<Input>(
  declaration: Declaration,
  run: (input: Input, turn: Turn) => Promise<ToolResult>,
): Callable {
  const inputOf = (call: ToolCall): Input => {
    const meant = asMeant(call.arguments, declaration.parameters as Shape) as ToolCall["arguments"];
    return validateToolArguments(declaration, { ...call, arguments: meant });
  };
  return { declaration, run: (call, turn) => run(inputOf(call), turn) };
}

export function teamTool(tool: Tool): Callable {
  return {
    declaration: { name: tool.name, description: tool.description, parameters: tool.input },
    last: tool.last,
    covers: tool.covers,
    run: (call, turn) => tool.call(call.arguments, turn.signal),
  };
}

/** The tool, with no secret in its results or its errors. */
export function masking(tool: Callable, mask: (text: string) => string): Callable {
  return {
    ...tool,
    async run(call, turn) {
      const result = await tool.run(call, turn).catch((error) => {
        if (turn.signal.aborted) throw error;
        return { text: messageOf(error), error: true };
      });
      return { ...result, text: mask(result.text) };
    },
  };
}

export function objectSchema(required: Record<string, object>, optional: Record<string, object> = {}): object {
  return { type: "object", properties: { ...required, ...optional }, required: Object.keys(required) };
}

/** Whatever goes wrong is the tool's error, for the model to read. */
export async function runCall(tools: Callable[], call: ToolCall, turn: Turn): Promise<ToolResult> {
  const tool = tools.find(({ declaration }) => declaration.name === call.name);
  // A model that knows an unlisted tool's name may well call it directly.
  const cover = !tool && tools.find(({ covers }) => covers?.includes(call.name));
  if (cover) {
    const input = { tool: call.name, input: call.arguments };
    return runCall(tools, { ...call, name: cover.declaration.name, arguments: input }, turn);
  }
  if (!tool) {
    const names = tools.map(({ declaration }) => declaration.name);
    return { text: prompt("builtin#no-tool", { name: call.name, hint: suggest(call.name, names) }), error: true };
  }
  if (call.argumentsError) return { text: call.argumentsError, error: true };
  try {
    return await tool.run(call, turn);
  } catch (error) {
    const cutShort = turn.signal.aborted && !isProblem(error, "refused");
    return { text: cutShort ? prompt("builtin#interrupted") : messageOf(error), error: true };
  }
}

/** The line by which the transcript shows a call. */
export function titleOf({ name, arguments: input }: ToolCall): string {
  const subject = input.command ?? input.path;
  return typeof subject === "string" ? `${name} ${subject}` : name;
}

/** Keeps the start and the end of a text that is longer than `length`, and says how much is missing. */
export function clipMiddle(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = Math.floor(length / 2);
  const gap = prompt("builtin#left-out", { count: text.length - 2 * half });
  return `${text.slice(0, half)}\n${gap}\n${text.slice(text.length - half)}`.toWellFormed();
}
