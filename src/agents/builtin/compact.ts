import type { Context } from "@earendil-works/pi-ai";
import { estimateContextTokens, estimateMessageTokens } from "@earendil-works/pi-ai/utils/estimate";
import { contentText } from "@earendil-works/pi-ai/utils/text";
import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import { prompt } from "../../prompts/prompt.ts";
import type { TurnEnd } from "../agent.ts";
import { callsOf, type Entry, type History, userMessage } from "./history.ts";
import type { Answer } from "./request.ts";
import { clipMiddle } from "./tool.ts";

// Shares of the context window: at which it counts as full, for the transcript that is summarised, for the prompts that
// are kept, and for the latest step.
const FULL = 0.75;
const TRANSCRIPT = 0.6;
const KEPT_PROMPTS = 0.2;
const KEPT_STEP = 0.25;
/** A low figure, which suits source code. */
const CHARACTERS_PER_TOKEN = 3;
/** Characters of each old call and result that the summary is written from. */
const OLD_DETAIL = 2_000;

export function isFull(context: Context, window: number): boolean {
  return estimateContextTokens(normalizeContext(context)).tokens > window * FULL;
}

/**
 * Replaces the model's steps with notes on them. Prompts stay word for word, because they hold the task, and so does
 * the latest step, whose results may hold mail that the model has not read. Returns how the turn ends if this fails.
 */
export async function compact(
  history: History,
  window: number,
  ask: (context: Context) => Promise<Answer>,
): Promise<TurnEnd | undefined> {
  const { messages } = history;
  const latest = messages.findLastIndex((message) => message.role === "assistant");
  if (latest < 0) return undefined;
  const [earlier, step] = [messages.slice(0, latest), messages.slice(latest)];
  const characters = window * CHARACTERS_PER_TOKEN;

  const transcript = clipMiddle(render(messages, OLD_DETAIL), characters * TRANSCRIPT);
  const answer = await ask({ systemPrompt: prompt("builtin#summarise"), messages: [userMessage(transcript)] });
  if ("end" in answer) return answer.end;
  const notes = contentText(answer.reply.content).trim();
  if (!notes) return { stop: "error", message: "The conversation is too long, and the model gave no summary of it." };

  const done = step.filter((message) => !isPrompt(message));
  const summary = prompt("builtin#summary", {
    notes,
    latest: clipMiddle(render(done, Infinity), characters * KEPT_STEP),
  });
  await history.replace([
    ...newest(earlier.filter(isPrompt), window * KEPT_PROMPTS),
    { ...userMessage(summary), notes: true },
    ...step.filter(isPrompt),
  ]);
  return undefined;
}

function isPrompt(message: Entry): boolean {
  return message.role === "user" && !message.notes;
}

function newest(messages: Entry[], tokens: number): Entry[] {
  let left = tokens;
  const tooOld = messages.findLastIndex((message) => {
    left -= estimateMessageTokens(message);
    return left < 0;
  });
  return messages.slice(tooOld + 1);
}

function render(messages: readonly Entry[], detail: number): string {
  return messages
    .map((message) => {
      const text = contentText(message.content);
      if (message.role === "toolResult") return `[${message.toolName} returned]\n${clipMiddle(text, detail)}`;
      const calls = message.role === "assistant" ? callsOf(message) : [];
      const lines = calls.map((call) => `${call.name}(${clipMiddle(JSON.stringify(call.arguments), OLD_DETAIL)})`);
      return [`[${message.role}]`, text, ...lines].filter(Boolean).join("\n");
    })
    .join("\n\n");
}
