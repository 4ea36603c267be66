import type { PromptResponse } from "@agentclientprotocol/sdk/unstable";
import { awakeTimeout } from "../../process/clock.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Conversation, TurnEnd } from "../agent.ts";
import { endOf, endOfError } from "./failure.ts";
import type { Listener } from "./listener.ts";
import type { Preset } from "./preset.ts";
import type { Program, Session } from "./program.ts";
import { Turn, type TurnContext } from "./turn.ts";

/** How long an agent may take to obey a cancel before its program is ended. */
const CANCEL_MS = 10_000;
/** How often one turn is taken up again after a refusal ended it. */
const MOST_RESTARTS = 10;

interface Parts {
  preset: Preset;
  listener: Listener;
  program: Program;
  session: Session;
  context: TurnContext;
  instructions: string;
  close(): Promise<void>;
}

/** The conversation with a program that has started. */
export function conversation(parts: Parts): Conversation {
  const { preset, listener, program, session, context } = parts;
  const sessionId = session.id;
  // A program that takes no system prompt gets the instructions with its first prompt. That holds for a loaded
  // conversation too, whose own first prompt may never have been stored.
  let instructed = session.instructed;

  async function ask(turn: Turn, text: string): Promise<TurnEnd> {
    const told = [...context.refusals.splice(0), text].join("\n\n");
    const whole = instructed ? told : prompt("acp#first", { instructions: parts.instructions, text: told });
    let response: PromptResponse | undefined;
    try {
      response = await program.agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: whole }] });
      instructed = true;
      return endOf(preset, response, turn.text);
    } catch (error) {
      return program.alive()
        ? endOfError(preset, error)
        : { stop: "died", message: `${preset.title}: ${await program.stop()}` };
    } finally {
      turn.emit(turn.meter.end(response));
    }
  }

  async function askUntilDone(turn: Turn, text: string): Promise<TurnEnd> {
    const overage = await listener.unpaidOverage();
    if (overage) return overage;
    if (turn.signal.aborted) return { stop: "cancelled" };
    let end = await ask(turn, text);
    // Some agents take a refusal for the end of the turn, and call that "cancelled".
    for (let n = 0; end.stop === "cancelled" && !turn.signal.aborted; n++) {
      if (context.refusals.length === 0 || n === MOST_RESTARTS) return { stop: "finished", text: turn.text };
      end = await ask(turn, prompt("acp#go-on"));
    }
    if (turn.failure) return turn.failure;
    return turn.signal.aborted && end.stop !== "finished" ? { stop: "cancelled" } : listener.withResetTime(end);
  }

  async function steer(text: string): Promise<boolean> {
    if (!listener.turn || listener.turn.signal.aborted) return false;
    // Without `promptRequired`, a turn that has just ended would be followed by one that nobody watches.
    const params = {
      sessionId,
      prompt: [{ type: "text", text }],
      _meta: { steering: { idleBehavior: "promptRequired" } },
    };
    const answer = await program.agent
      .request<{ outcome?: string }>("_session/steering", params)
      .catch(() => undefined);
    return answer?.outcome === "injected";
  }

  return {
    id: sessionId,
    resumed: session.resumed,
    async prompt(text, onEvent, signal) {
      if (signal.aborted) return { stop: "cancelled" };
      const turn = new Turn(context, onEvent, signal);
      let disarm: (() => void) | undefined;
      const cancel = (): void => {
        // If it cannot be sent, the program is gone and the prompt fails.
        program.agent.notify("session/cancel", { sessionId }).catch(() => {});
        disarm = awakeTimeout(CANCEL_MS, () => void program.stop());
      };
      turn.signal.addEventListener("abort", cancel);
      listener.turn = turn;
      try {
        return await askUntilDone(turn, text);
      } finally {
        listener.turn = undefined;
        turn.signal.removeEventListener("abort", cancel);
        disarm?.();
        await turn.finish();
      }
    },
    ...(session.steerable && { steer }),
    close: parts.close,
  };
}
