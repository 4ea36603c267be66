import type { AssistantMessage, Context, ToolCall } from "@earendil-works/pi-ai";
import { contentText } from "@earendil-works/pi-ai/utils/text";
import { Problem } from "../../model/errors.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { AgentEvent, Conversation, ConversationOptions, ToolResult, TurnEnd } from "../agent.ts";
import { bashTool } from "./bash-tool.ts";
import { compact, isFull } from "./compact.ts";
import { fileTools } from "./file-tools.ts";
import { callsOf, History, resultMessage, userMessage } from "./history.ts";
import type { McpTools } from "./mcp.ts";
import type { ModelAccess } from "./models.ts";
import { systemPrompt } from "./project.ts";
import { type Answer, request } from "./request.ts";
import { type Callable, masking, runCall, teamTool, titleOf } from "./tool.ts";
import { startTurn, type Turn } from "./turn.ts";

interface Parts {
  access: ModelAccess;
  history: History;
  system: string;
  tools: Callable[];
  mcp: McpTools | null;
  permit: ConversationOptions["permit"];
}

export async function openConversation(access: ModelAccess, options: ConversationOptions): Promise<Conversation> {
  options.signal.throwIfAborted();
  const history = await History.open(options.stateFolder, options.resume, options.resumeFrom);
  const mask = options.secrets?.mask ?? ((text: string): string => text);
  const system = mask(await systemPrompt(options));
  const hasServers = Object.keys(options.mcpServers).length > 0;
  const mcp = hasServers ? await (await import("./mcp.ts")).connectServers(options, access.keys) : null;
  const own = Object.entries({ ...fileTools(options), bash: bashTool(options.shell) })
    .filter(([name]) => options.abilities.some((ability) => ability === name))
    .map(([, tool]) => tool);
  const tools = [...own, ...options.tools.map(teamTool), ...(mcp?.tools ?? []).map((tool) => masking(tool, mask))];
  return new BuiltinConversation({ access, history, system, tools, mcp, permit: options.permit });
}

class BuiltinConversation implements Conversation {
  readonly id: string;
  readonly resumed: boolean;
  readonly #parts: Parts;
  /** Steering that no answered request has carried yet. */
  readonly #steering: { text: string; settle(read: boolean): void }[] = [];
  #running: { stop: AbortController; end: Promise<TurnEnd> } | null = null;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.id = parts.history.id;
    this.resumed = parts.history.messages.length > 0;
  }

  async prompt(text: string, onEvent: (event: AgentEvent) => Promise<void>, signal: AbortSignal): Promise<TurnEnd> {
    if (this.#running) throw new Problem("refused", "the conversation is in the middle of a turn. Wait for its end.");
    const stop = new AbortController();
    const turn = startTurn(this.#parts.permit, onEvent, AbortSignal.any([signal, stop.signal]));
    this.#running = { stop, end: this.#run(text, turn) };
    try {
      return await this.#running.end;
    } finally {
      this.#running = null;
      for (const { settle } of this.#steering.splice(0)) settle(false);
    }
  }

  /** Settles when the next request has been answered, so a tool or an event's listener must not wait for it. */
  async steer(text: string): Promise<boolean> {
    return this.#running !== null && new Promise((settle) => this.#steering.push({ text, settle }));
  }

  async close(): Promise<void> {
    this.#running?.stop.abort();
    await Promise.allSettled([this.#running?.end]);
    await this.#parts.mcp?.close();
  }

  async #run(text: string, turn: Turn): Promise<TurnEnd> {
    await this.#begin(text, turn);
    for (;;) {
      const answer = await this.#nextReply(turn);
      if ("end" in answer) return answer.end;
      const said = contentText(answer.reply.content);
      if (said) await turn.emit({ type: "text", text: said });
      const last = await this.#runCalls(answer.reply, turn);
      const more = callsOf(answer.reply).length > 0 || this.#steering.length > 0;
      if (last || !more) return { stop: "finished", text: said };
    }
  }

  async #begin(text: string, turn: Turn): Promise<void> {
    const { history, mcp } = this.#parts;
    const lost = { text: prompt("builtin#interrupted"), error: true };
    const results = history.unanswered().map((call) => resultMessage(call, lost));
    // A prompt that is tried again and again through an outage is kept once.
    const previous = history.messages.at(-1);
    if (previous?.role !== "user" || previous.content !== text) await history.add(...results, userMessage(text));
    for (const failure of mcp?.failures.splice(0) ?? []) await turn.emit({ type: "result", ...failure, error: true });
  }

  async #nextReply(turn: Turn): Promise<Answer> {
    const { access, history } = this.#parts;
    const window = access.model.contextWindow;
    if (!isFull(history, window)) {
      const answer = await this.#request(turn);
      if (!("end" in answer && answer.overflow)) return answer;
    }
    const end = await compact(history, window, (context) => request(access, this.id, context, turn));
    return end ? { end } : this.#request(turn);
  }

  async #request(turn: Turn): Promise<Answer> {
    const { access, history, system, tools } = this.#parts;
    const steering = this.#steering.map(({ text }) => userMessage(text));
    const context: Context = {
      systemPrompt: system,
      tools: tools.map((tool) => tool.declaration),
      messages: [...history.messages, ...steering],
    };
    const lastTools = tools.flatMap(({ last, declaration }) => (last ? declaration.name : []));
    const answer = await request(access, this.id, context, turn, lastTools);
    if ("reply" in answer) {
      await history.add(...steering, answer.reply);
      for (const { settle } of this.#steering.splice(0, steering.length)) settle(true);
    }
    return answer;
  }

  /** Runs the calls in order, one that ends the job last, and stores each result. True if the job has ended. */
  async #runCalls(reply: AssistantMessage, turn: Turn): Promise<boolean> {
    const { history, tools } = this.#parts;
    const ends = (call: ToolCall): boolean => tools.some((tool) => tool.last && tool.declaration.name === call.name);
    let [last, failed] = [false, false];
    for (const call of callsOf(reply).toSorted((a, b) => Number(ends(a)) - Number(ends(b)))) {
      if (last || turn.signal.aborted) {
        await history.add(resultMessage(call, { text: prompt("builtin#not-run"), error: true }));
        continue;
      }
      await turn.emit({ type: "tool", name: call.name, title: titleOf(call) });
      // The model wrote this call before it knew of the failure.
      const held = reply.stopReason === "length" ? "cut-off" : failed && ends(call) ? "after-failure" : null;
      const result: ToolResult = held
        ? { text: prompt(`builtin#${held}`), error: true }
        : await runCall(tools, call, turn);
      await history.add(resultMessage(call, result));
      const { text, error = false } = result;
      await turn.emit({ type: "result", name: call.name, input: call.arguments, text, error });
      last = result.last ?? false;
      failed ||= error;
    }
    return last;
  }
}
