import type { AssistantMessage, Context, SimpleStreamOptions, ToolCall } from "@earendil-works/pi-ai";
import { callsOf } from "./history.ts";

/** A call with the `extra_content` that came with it, which is where Gemini puts a thought signature. */
type SignedCall = ToolCall & { extraContent?: unknown };

interface WireCall {
  id?: string;
  extra_content?: unknown;
}
type WireRequest = { messages: { tool_calls?: WireCall[] }[] };
type WireChunk = { choices?: { delta?: { tool_calls?: WireCall[] } }[] } | null;

/** Mends, for one request, what pi's client loses or refuses when a server bends OpenAI's chat protocol. */
export class ChatQuirks {
  readonly #earlierCalls: SignedCall[];
  /** The `extra_content` of this reply's calls, by their ids. */
  readonly #extras = new Map<string, unknown>();
  #streamingId = "";
  /** The last bytes of the stream. */
  #tail = "";

  constructor(context: Context) {
    this.#earlierCalls = context.messages.flatMap((message) => (message.role === "assistant" ? callsOf(message) : []));
  }

  /** The options that let it see the request and the reply. `send` makes the request. */
  options(send: typeof fetch): SimpleStreamOptions {
    return {
      fetch: async (input, init) => this.#watchEnd(await send(input, init)),
      onPayload: (payload) => this.#returnExtras(payload as WireRequest),
      onProviderStreamEvent: (chunk) => this.#collectExtras(chunk as WireChunk),
    };
  }

  mend(reply: AssistantMessage): void {
    const calls: SignedCall[] = callsOf(reply);
    for (const [index, call] of calls.entries()) {
      // Where the server gives no ids, a signature belongs to the first call.
      call.extraContent = this.#extras.get(call.id) ?? (index === 0 ? this.#extras.get("") : undefined);
    }
    // Some local servers never say why a reply ended. `[DONE]` shows that it was not cut off.
    const isWhole = /^data: ?\[DONE\]/m.test(this.#tail) && reply.content.length > 0;
    if (isWhole && reply.errorMessage === "Stream ended without finish_reason") {
      reply.stopReason = calls.length > 0 ? "toolUse" : "stop";
      reply.errorMessage = undefined;
    }
  }

  /** Gemini refuses a conversation whose calls come back without their signatures. */
  #returnExtras({ messages }: WireRequest): undefined {
    for (const [index, call] of messages.flatMap(({ tool_calls = [] }) => tool_calls).entries())
      call.extra_content = this.#earlierCalls[index]?.extraContent;
  }

  #collectExtras(chunk: WireChunk): void {
    for (const { id, extra_content: extra } of chunk?.choices?.[0]?.delta?.tool_calls ?? []) {
      this.#streamingId = id || this.#streamingId;
      if (extra && !this.#extras.has(this.#streamingId)) this.#extras.set(this.#streamingId, extra);
    }
  }

  #watchEnd(response: Response): Response {
    const watch = new TransformStream<Uint8Array, Uint8Array>({
      transform: (bytes, stream) => {
        this.#tail = (this.#tail + Buffer.from(bytes).toString("latin1")).slice(-1_000);
        stream.enqueue(bytes);
      },
    });
    return response.ok && response.body ? new Response(response.body.pipeThrough(watch), response) : response;
  }
}
