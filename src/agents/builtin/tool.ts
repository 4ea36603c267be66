import type { Tool as Declaration, ToolCall } from "@earendil-works/pi-ai";
import { validateToolArguments } from "@earendil-works/pi-ai/utils/validation";
import { asMeant, type Shape } from "../../model/as-meant.ts";
import { isProblem, messageOf } from "../../model/errors.ts";
import { suggest } from "../../model/names.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Tool, ToolResult } from "../agent.ts";
import type { Turn } from "./turn.ts";

/** A tool as the conversation holds it, whether it is the agent's own, Teamwright's or an MCP server's. */
export interface Callable extends Declaration, Pick<Tool, "covers" | "last"> {
  run(input: ToolCall["arguments"], turn: Turn): Promise<ToolResult>;
}

/** One of the agent's own tools. Its `run` is given only input that fits its `parameters`. */
export function ownTool<Input>(tool: Declaration & { run(input: Input, turn: Turn): Promise<ToolResult> }): Callable {
  return {
    ...tool,
    run(input, turn) {
      const meant = asMeant(input, tool.parameters as Shape) as ToolCall["arguments"];
      return tool.run(
        validateToolArguments(tool, { type: "toolCall", id: "", name: tool.name, arguments: meant }),
        turn,
      );
    },
  };
}

export function teamTool(tool: Tool): Callable {
  return { ...tool, parameters: tool.input, run: (input, turn) => tool.call(input, turn.signal) };
}

/** What the model is told of a tool. */
export function declarationOf({ name, description, parameters }: Callable): Declaration {
  return { name, description, parameters };
}

export function objectSchema(required: Record<string, object>, optional: Record<string, object> = {}): object {
  return { type: "object", properties: { ...required, ...optional }, required: Object.keys(required) };
}

type Call = Pick<ToolCall, "name" | "arguments" | "argumentsError">;

/** Whatever goes wrong is the tool's error, for the model to read. */
export async function runCall(tools: Callable[], call: Call, turn: Turn): Promise<ToolResult> {
  const listed = tools.find(({ name }) => name === call.name);
  // A model that knows an unlisted tool's name may well call it directly.
  const tool = listed ?? tools.find(({ covers }) => covers?.includes(call.name));
  if (!tool) {
    const names = tools.map(({ name }) => name);
    return { text: prompt("builtin#no-tool", { name: call.name, hint: suggest(call.name, names) }), error: true };
  }
  if (call.argumentsError) return { text: call.argumentsError, error: true };
  try {
    return await tool.run(listed ? call.arguments : { tool: call.name, input: call.arguments }, turn);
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
