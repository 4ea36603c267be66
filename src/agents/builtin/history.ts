import { randomUUID } from "node:crypto";
import { appendFile, mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { AssistantMessage, Message, ToolCall, UserMessage } from "@earendil-works/pi-ai";
import type { ToolResult } from "../agent.ts";

export type Entry = Message & {
  /** Marks the message that stands in for compacted ones. */
  notes?: true;
  /** The project's instruction files that came with this tool result. */
  guides?: string[];
};

/** A conversation's messages, in memory and as lines of JSON in a file. */
export class History {
  readonly id: string;
  readonly #file: string;
  #messages: Entry[];

  private constructor(folder: string, id: string, messages: Entry[]) {
    this.id = id;
    this.#file = fileOf(folder, id);
    this.#messages = messages;
  }

  /** Loads `id`, or starts afresh if nothing is stored under it. One that is stored in `from` is copied over. */
  static async open(folder: string, id?: string, from = folder): Promise<History> {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const text = id && /^[\w-]+$/.test(id) ? await readFile(fileOf(from, id), "utf8").catch(() => "") : "";
    const messages = text.split("\n").flatMap(parse);
    const history = new History(folder, id && messages.length > 0 ? id : randomUUID(), messages);
    if (from !== folder && messages.length > 0) await history.replace(messages);
    return history;
  }

  get messages(): readonly Entry[] {
    return this.#messages;
  }

  async add(...messages: Entry[]): Promise<void> {
    await appendFile(this.#file, serialise(messages), { mode: 0o600 });
    this.#messages.push(...messages);
  }

  async replace(messages: Entry[]): Promise<void> {
    await writeFile(`${this.#file}.new`, serialise(messages), { mode: 0o600, flush: true });
    await rename(`${this.#file}.new`, this.#file);
    this.#messages = messages;
  }

  /** The calls of the latest reply that have no result. Providers refuse a history with any. */
  unanswered(): ToolCall[] {
    const index = this.#messages.findLastIndex((message) => message.role !== "toolResult");
    const reply = this.#messages[index];
    return reply?.role === "assistant" ? callsOf(reply).slice(this.#messages.length - index - 1) : [];
  }
}

export function userMessage(content: string): UserMessage {
  return { role: "user", content, timestamp: Date.now() };
}

export function resultMessage(call: ToolCall, { text, error = false }: ToolResult): Message {
  return {
    role: "toolResult",
    toolCallId: call.id,
    toolName: call.name,
    content: [{ type: "text", text }],
    isError: error,
    timestamp: Date.now(),
  };
}

export function callsOf(reply: AssistantMessage): ToolCall[] {
  return reply.content.filter((part) => part.type === "toolCall");
}

function fileOf(folder: string, id: string): string {
  return join(folder, `${id}.jsonl`);
}

/** The line break comes first, so that a write torn by a crash or a full disk spoils no later one. */
function serialise(messages: Entry[]): string {
  return messages.map((message) => `\n${JSON.stringify(message)}`).join("");
}

function parse(line: string): Entry[] {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}
