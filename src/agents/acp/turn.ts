import { setTimeout as delay } from "node:timers/promises";
import type {
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionUpdate,
} from "@agentclientprotocol/sdk/unstable";
import { limits } from "../../model/limits.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { AgentEvent, ConversationOptions, Tool, ToolResult, TurnEnd } from "../agent.ts";
import { unlessAborted } from "../streaming.ts";
import { type Call, isOurs, merge, nameOf, outputOf, requestFor } from "./calls.ts";
import type { Meter, Usage } from "./meter.ts";

export interface TurnContext {
  permit: ConversationOptions["permit"];
  /** The tools that Teamwright serves, as `mcp__SERVER__TOOL`. */
  tools: readonly string[];
  /** Those of `tools` that end the job. */
  lastTools: readonly string[];
  /** The names of the user's MCP servers. */
  servers: readonly string[];
  /** Why calls were refused. The protocol has no place for a reason, so it is added to the next prompt or tool result. */
  refusals: string[];
  meter: Meter;
}

/** How long the result of a cancelled tool is held back, so that the agent hears of the cancel first. */
const CANCEL_LEAD_MS = 2_000;

export const noAnswer: RequestPermissionResponse = { outcome: { outcome: "cancelled" } };

/** What an agent says and asks during one prompt. */
export class Turn {
  /** The model's last message. */
  text = "";
  /** Set if the turn was cut short because the agent's provider failed it, or sent a reply with no end. */
  failure: TurnEnd | undefined;
  readonly meter: Meter;
  readonly #context: TurnContext;
  readonly #onEvent: (event: AgentEvent) => Promise<void>;
  readonly #over = new AbortController();
  readonly #calls = new Map<string, Call>();
  readonly #announced = new Set<string>();
  /** Text that has not been passed on as an event yet. */
  #unsent = "";
  #messageEnded = false;
  /** Resolves when all events so far have been delivered. */
  #delivery: Promise<void> = Promise.resolve();
  #undelivered = 0;
  /** The newest usage event, while it is an estimate that has not been delivered. */
  #queuedEstimate: Usage | undefined;
  /** What the listener has thrown. */
  #fault: { error: unknown } | undefined;
  /** Aborted when the turn is cancelled or over. */
  readonly signal: AbortSignal;

  constructor(context: TurnContext, onEvent: (event: AgentEvent) => Promise<void>, signal: AbortSignal) {
    this.#context = context;
    this.meter = context.meter;
    this.#onEvent = onEvent;
    this.signal = AbortSignal.any([signal, this.#over.signal]);
  }

  /** Events are delivered one at a time, in order. A listener that throws cancels the turn. */
  emit(event: AgentEvent | undefined): void {
    // `alive` events come in floods, and any event that is still queued shows as well that the agent is alive.
    if (!event || (event.type === "alive" && this.#undelivered > 0)) return;
    if (event.type === "usage") this.#emitUsage(event);
    else this.#enqueue(() => this.#onEvent(event));
  }

  #enqueue(step: () => Promise<void>): void {
    this.#undelivered++;
    this.#delivery = this.#delivery
      .then(step)
      .finally(() => void this.#undelivered--)
      .catch((error: unknown) => {
        this.#fault ??= { error };
        this.#over.abort();
      });
  }

  #emitUsage(usage: Usage): void {
    const { lastTools, servers } = this.#context;
    if (this.meter.replyTokens > limits.replyTokens)
      this.giveUp({ stop: "error", message: `a reply went on past ${limits.replyTokens} tokens, and was cut` });
    const pending = [...this.#calls.values()].map((call) => nameOf(call, servers));
    const last = pending.find((name) => lastTools.includes(name));
    if (last && !usage.estimate) usage.submitsWith = last.split("__").at(-1);

    // Each delivery is a write to the board. Text can come faster than that, so estimates that queue up become one.
    const queued = this.#queuedEstimate;
    if (queued && usage.estimate) {
      queued.tokens += usage.tokens;
      if (usage.costUsd !== null) queued.costUsd = (queued.costUsd ?? 0) + usage.costUsd;
      return;
    }
    this.#queuedEstimate = usage.estimate ? usage : undefined;
    this.#enqueue(() => {
      if (this.#queuedEstimate === usage) this.#queuedEstimate = undefined;
      return this.#onEvent(usage);
    });
  }

  update(update: SessionUpdate): void {
    if (update.sessionUpdate === "agent_thought_chunk" && update.content.type === "text") {
      this.emit(this.meter.chunk(update.content.text));
    } else if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
      this.emit(this.meter.chunk(update.content.text));
      this.text = ((this.#messageEnded ? "" : this.text) + update.content.text).slice(-limits.textLength);
      this.#messageEnded = false;
      this.#unsent += update.content.text;
      if (this.#unsent.length > limits.textLength) this.#flush();
    } else if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") {
      this.#follow(update);
    } else if (update.sessionUpdate === "usage_update") {
      this.emit(this.meter.update(update));
    }
    this.emit({ type: "alive" });
  }

  /** Cancels the turn, which then ends with `failure`. */
  giveUp(failure: TurnEnd): void {
    this.failure ??= failure;
    this.#over.abort();
  }

  /** Gives up if `check` finds a failure. A tool's result waits for that, so that it sets off no further request. */
  giveUpIf(check: () => Promise<TurnEnd | undefined>): void {
    this.#enqueue(async () => {
      const failure = await check();
      if (failure) this.giveUp(failure);
    });
  }

  /** Answers the program's request for permission. */
  async decide({ toolCall, options }: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    const { permit, tools, servers, refusals } = this.#context;
    const call = merge(this.#calls.get(toolCall.toolCallId), toolCall);
    let allowed = isOurs(call, tools, servers);
    if (!allowed) {
      this.#announce(call);
      await this.#delivery;
      if (this.signal.aborted) return noAnswer;
      const permission = await unlessAborted(this.signal, permit(requestFor(call, servers)));
      if (!permission) return noAnswer;
      allowed = permission.allowed;
      const what = call.title ?? nameOf(call, servers);
      if (!permission.allowed) refusals.push(prompt("acp#refused", { what, reason: permission.reason }));
    }
    // Never "always": the agent would stop asking, and might write that into the user's settings.
    const option = options.find(({ kind }) => kind === (allowed ? "allow_once" : "reject_once"));
    return option ? { outcome: { outcome: "selected", optionId: option.optionId } } : noAnswer;
  }

  /** Runs one of Teamwright's tools, and stops it with the turn, which not every agent does. */
  async call(tool: Tool, input: unknown, signal: AbortSignal): Promise<ToolResult> {
    try {
      return await this.#run(tool, input, signal);
    } finally {
      // An answer that overtook the cancel would set off one more request.
      if (this.signal.aborted) await delay(CANCEL_LEAD_MS, undefined, { ref: false });
    }
  }

  async #run(tool: Tool, input: unknown, signal: AbortSignal): Promise<ToolResult> {
    this.#flush();
    const { command } = input as { command?: unknown };
    const title = typeof command === "string" ? command : JSON.stringify(input);
    this.emit({ type: "tool", name: tool.name, last: tool.last, title: title.slice(0, limits.titleLength) });
    // A budget that has run out cancels the turn from the listener, and then nothing more may be done.
    await this.#delivery;
    this.signal.throwIfAborted();
    const result = await tool.call(input, AbortSignal.any([signal, this.signal]));
    if (this.#over.signal.aborted) return result;
    this.emit({ type: "result", name: tool.name, input, text: result.text, error: result.error ?? false });
    await this.#delivery;
    return { ...result, text: [result.text, ...this.#context.refusals.splice(0)].join("\n\n") };
  }

  /** Delivers what is left, and throws what the listener threw. */
  async finish(): Promise<void> {
    this.#flush();
    this.#over.abort();
    await this.#delivery;
    if (this.#fault) throw this.#fault.error;
  }

  /** Keeps track of a tool call, and reports the start and the result of one to the program's own tools. */
  #follow(update: Call): void {
    const { tools, servers } = this.#context;
    const call = merge(this.#calls.get(update.toolCallId), update);
    this.#calls.set(call.toolCallId, call);
    this.meter.endReply();
    this.#flush();
    // A pending call may not have its input yet. Ours are reported where they run.
    const started = call.status !== undefined && call.status !== "pending";
    const ours = isOurs(call, tools, servers);
    if (started && !ours) this.#announce(call);
    if (call.status !== "completed" && call.status !== "failed") return;
    // Some agents show an edit's content only as a diff.
    const input = [call.title, call.rawInput, call.content];
    const error = call.status === "failed";
    if (!ours) this.emit({ type: "result", name: nameOf(call, servers), input, text: outputOf(call), error });
    this.#calls.delete(call.toolCallId);
  }

  #announce(call: Call): void {
    if (this.#announced.has(call.toolCallId)) return;
    this.#announced.add(call.toolCallId);
    const title = (call.title ?? "").slice(0, limits.titleLength);
    this.emit({ type: "tool", name: nameOf(call, this.#context.servers), title });
  }

  /** Text arrives a few letters at a time, and is passed on a message at a time. */
  #flush(): void {
    if (this.#unsent) this.emit({ type: "text", text: this.#unsent });
    this.#unsent = "";
    this.#messageEnded = true;
  }
}
