import { join } from "node:path";
import type { AssistantMessage, Context, ToolCall } from "@earendil-works/pi-ai";
import { contentText } from "@earendil-works/pi-ai/utils/text";
import { Problem } from "../../model/errors.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { AgentEvent, Conversation, ConversationOptions, ToolResult, TurnEnd } from "../agent.ts";
import { compact, isFull } from "./compact.ts";
import { callsOf, type Entry, History, resultMessage, userMessage } from "./history.ts";
import type { McpTools } from "./mcp.ts";
import type { ModelAccess } from "./models.ts";
import { ownTools } from "./own-tools.ts";
import { type Guide, guidesFor, joinGuides, systemPrompt } from "./project.ts";
import { type Answer, request } from "./request.ts";
import { type Callable, declarationOf, runCall, teamTool, titleOf } from "./tool.ts";
import { startTurn, type Turn } from "./turn.ts";

interface Parts {
  access: ModelAccess;
  options: ConversationOptions;
  history: History;
  system: string;
  /** The agent's own tools, and Teamwright's. */
  fixedTools: Callable[];
  mcp: McpTools | null;
  mask(text: string): string;
}

/** The most tools that OpenAI's API takes in a request. */
const MOST_TOOLS = 128;
/** How often in a row the model is asked again for a tool call that its provider could not parse. */
const MALFORMED_RETRIES = 3;

export async function openConversation(access: ModelAccess, options: ConversationOptions): Promise<Conversation> {
  options.signal.throwIfAborted();
  const history = await History.open(options.stateFolder, options.resume, options.resumeFrom);
  const mask = options.secrets?.mask ?? ((text: string): string => text);
  const ownPrompt = await systemPrompt(options);
  const hasServers = Object.keys(options.mcpServers).length > 0;
  const mcp = hasServers ? await (await import("./mcp.ts")).connectServers(options, access.keys) : null;
  const system = mask([ownPrompt, mcp?.instructions].filter(Boolean).join("\n\n"));
  const fixedTools = [...ownTools(options), ...options.tools.map(teamTool)];
  return new BuiltinConversation({ access, options, history, system, fixedTools, mcp, mask });
}

class BuiltinConversation implements Conversation {
  readonly id: string;
  readonly resumed: boolean;
  readonly #parts: Parts;
  /** Texts from `steer` that the model has not read yet. */
  readonly #steering: { text: string; resolve(read: boolean): void }[] = [];
  /** The tools of the latest request. An MCP server may change its own between two requests. */
  #tools: Callable[] = [];
  #running: { stop: AbortController; end: Promise<TurnEnd> } | null = null;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.id = parts.history.id;
    this.resumed = parts.history.messages.length > 0;
  }

  async prompt(text: string, onEvent: (event: AgentEvent) => Promise<void>, signal: AbortSignal): Promise<TurnEnd> {
    if (this.#running) throw new Problem("refused", "the conversation is in the middle of a turn. Wait for its end.");
    const stop = new AbortController();
    const turn = startTurn(this.#parts.options.permit, onEvent, AbortSignal.any([signal, stop.signal]));
    this.#running = { stop, end: this.#run(text, turn) };
    try {
      return await this.#running.end;
    } finally {
      this.#running = null;
      for (const { resolve } of this.#steering.splice(0)) resolve(false);
    }
  }

  /** Resolves when the next request has been answered, so a tool or an event's listener must not wait for it. */
  async steer(text: string): Promise<boolean> {
    return this.#running !== null && new Promise((resolve) => this.#steering.push({ text, resolve }));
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
    const { access, history, fixedTools, mcp } = this.#parts;
    const served = (await mcp?.tools(MOST_TOOLS - fixedTools.length, turn.signal)) ?? [];
    this.#tools = [...fixedTools, ...served];
    const window = access.model.contextWindow;
    if (!isFull(this.#context([]), window)) {
      const answer = await this.#requestUntilParsed(turn);
      if (!("end" in answer && answer.overflow)) return answer;
    }
    const end = await compact(history, window, (context) => request(access, this.id, context, turn));
    return end ? { end } : this.#requestUntilParsed(turn);
  }

  async #requestUntilParsed(turn: Turn): Promise<Answer> {
    for (let retries = 0; ; retries++) {
      const answer = await this.#request(turn, retries > 0 ? [userMessage(prompt("builtin#malformed"))] : []);
      if (!("end" in answer && answer.malformed) || retries === MALFORMED_RETRIES) return answer;
    }
  }

  #context(more: Entry[]): Context {
    const { history, system } = this.#parts;
    return { systemPrompt: system, tools: this.#tools.map(declarationOf), messages: [...history.messages, ...more] };
  }

  /** `hints` go with this request alone, and are not stored. */
  async #request(turn: Turn, hints: Entry[]): Promise<Answer> {
    const { access, history } = this.#parts;
    const steering = this.#steering.map(({ text }) => userMessage(text));
    const context = this.#context([...steering, ...hints]);
    const lastTools = this.#tools.flatMap(({ last, name }) => (last ? name : []));
    const answer = await request(access, this.id, context, turn, lastTools);
    if ("reply" in answer) {
      await history.add(...steering, answer.reply);
      for (const { resolve } of this.#steering.splice(0, steering.length)) resolve(true);
    }
    return answer;
  }

  /** Runs the calls in order, one that ends the job last, and stores each result. True if the job has ended. */
  async #runCalls(reply: AssistantMessage, turn: Turn): Promise<boolean> {
    const { history, mask } = this.#parts;
    const tools = this.#tools;
    const ends = (call: ToolCall): boolean => tools.some((tool) => tool.last && tool.name === call.name);
    let [last, failed] = [false, false];
    for (const call of callsOf(reply).toSorted((a, b) => Number(ends(a)) - Number(ends(b)))) {
      if (last || turn.signal.aborted) {
        await history.add(resultMessage(call, { text: prompt("builtin#not-run"), error: true }));
        continue;
      }
      await turn.emit({ type: "tool", name: call.name, title: titleOf(call) });
      // A reply that was cut off may have half a call, and a submission was written before an earlier call failed.
      const held = reply.stopReason === "length" ? "cut-off" : failed && ends(call) ? "after-failure" : null;
      const result: ToolResult = held
        ? { text: prompt(`builtin#${held}`), error: true }
        : await runCall(tools, call, turn);
      const [text, error] = [mask(result.text), result.error ?? false];
      await history.add(await this.#withGuides(call, { text, error }, turn));
      await turn.emit({ type: "result", name: call.name, input: call.arguments, text, error });
      last = result.last ?? false;
      failed ||= error;
    }
    return last;
  }

  /** The message for a result, with what the project says about the call's paths, unless the model has that already. */
  async #withGuides(call: ToolCall, result: ToolResult, turn: Turn): Promise<Entry> {
    const { history, options, mask } = this.#parts;
    if (!options.abilities.some((ability) => ability === call.name)) return resultMessage(call, result);
    const known = new Set(history.messages.flatMap(({ guides = [] }) => guides));
    const guides: Guide[] = [];
    // A file that cannot be read, or that the guard closes to this member, is left out.
    for (const guide of await guidesFor(call, options).catch(() => [])) {
      if (known.has(guide.file)) continue;
      known.add(guide.file);
      await turn.permit({ kind: "read", paths: [join(options.folder, guide.file)] }).then(
        () => guides.push(guide),
        () => {},
      );
    }
    if (guides.length === 0) return resultMessage(call, result);
    const text = prompt("builtin#with-guides", { result: result.text, guides: mask(joinGuides(guides)) });
    return { ...resultMessage(call, { ...result, text }), guides: guides.map(({ file }) => file) };
  }
}
