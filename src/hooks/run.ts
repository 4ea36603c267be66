import { limits } from "../model/limits.ts";
import type { HookEvent, HookHandler, Hooks } from "../model/settings.ts";
import { prompt } from "../prompts/prompt.ts";
import { type HookContext, runHandler } from "./handlers.ts";

/** What a hook reads, in Claude Code's names. `cwd` is added, with an empty session and transcript. */
export interface HookInput {
  hook_event_name: HookEvent;
  team_name?: string;
  teammate_name?: string;
  task_id?: string;
  task_subject?: string;
  task_description?: string;
}

interface HookResult {
  /** For the member: why the action does not go ahead. */
  refusal: string | null;
  /** For the user. */
  warnings: string[];
  /** Set if a hook wants the member to stop, and not to try again. The action is then refused too, unless it is idling. */
  stop?: string;
}

/** Runs all handlers of an event at once. The action may go ahead only if none refuses. */
export async function runHooks(hooks: Hooks, input: HookInput, context: HookContext): Promise<HookResult> {
  const event = input.hook_event_name;
  const handlers = hooks.handlers[event] ?? [];
  const json = JSON.stringify({ session_id: "", transcript_path: "", cwd: context.folder, ...input });
  context.signal.throwIfAborted();
  const ended = await Promise.all(
    handlers.map(async (handler) => ({ handler, outcome: await runHandler(handler, hooks, json, context) })),
  );
  context.signal.throwIfAborted();

  const refusals: string[] = [];
  const warnings: string[] = [];
  let stop: string | undefined;
  for (const { handler, outcome } of ended) {
    const hook = label(handler);
    const warn = (text: string): number => warnings.push(`The ${event} hook ${hook} ${bounded(text)}`);
    if (outcome.kind === "failed" || outcome.kind === "broken") {
      const blocks = !handler.async && (handler.onFailure ? handler.onFailure === "block" : outcome.kind === "broken");
      warn(`${blocks ? "counts as a refusal" : "was passed over"}, as it ${outcome.cause}`);
      if (blocks) refusals.push(prompt("hooks#broken", { event, hook, cause: bounded(outcome.cause) }));
      continue;
    }
    if (outcome.notice) warn(`says: ${outcome.notice}`);
    if (outcome.kind === "passed") continue;
    const reason = bounded(outcome.reason.trim());
    if (handler.async) {
      warn(`is async, so its refusal has no effect: ${reason}`);
      continue;
    }
    if (outcome.kind === "stopped") {
      stop ??= reason || `The ${event} hook ${hook} gave no reason.`;
      warn(`asked for the member to stop: ${reason}`);
      // To refuse idling would keep the member working.
      if (event === "TeammateIdle") continue;
    }
    refusals.push(prompt("hooks#refused", { event, hook, reason }).trim());
  }
  return { refusal: refusals.join("\n\n") || null, warnings, ...(stop !== undefined && { stop }) };
}

/** A handler's name in messages. The path and query of an address may be secret. */
function label(handler: HookHandler): string {
  const text =
    handler.type === "command"
      ? handler.command
      : handler.type === "http"
        ? new URL(handler.url).origin
        : handler.prompt;
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80).toWellFormed()}…` : text);
}

function bounded(text: string): string {
  return text.slice(0, limits.outputTail + 100).toWellFormed();
}
