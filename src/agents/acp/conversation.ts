import type { PromptResponse } from "@agentclientprotocol/sdk/unstable";
import { awakeTimeout } from "../../process/clock.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Conversation, TurnEnd } from "../agent.ts";
import { endOf, endOfError } from "./failure.ts";
import type { Preset } from "./preset.ts";
import type { Program } from "./program.ts";
import type { Session } from "./session.ts";
import type { Subscription } from "./subscription.ts";
import { Turn, type TurnContext } from "./turn.ts";

/** How long an agent may take to obey a cancel before its program is ended. */
const CANCEL_MS = 10_000;
/** How often one turn is taken up again after a refusal ended it. */
const GO_ONS = 10;

export interface Parts {
  preset: Preset;
  subscription: Subscription;
  program: Program;
  session: Session;
  context: TurnContext;
  instructions: string;
  /** Where the listener and the tools find the running turn. */
  current: { turn?: Turn };
  close(): Promise<void>;
}

export function conversation(parts: Parts): Conversation {
  const { preset, subscription, program, session, context, current } = parts;
  const sessionId = session.id;
  // A loaded conversation hears them again: its first prompt may never have been stored.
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
    const overage = await subscription.unpaidOverage();
    if (overage) return overage;
    if (turn.signal.aborted) return { stop: "cancelled" };
    let end = await ask(turn, text);
    // Some agents take a refusal for the end of the turn, and call that "cancelled".
    for (let n = 0; end.stop === "cancelled" && !turn.signal.aborted; n++) {
      if (context.refusals.length === 0 || n === GO_ONS) return { stop: "finished", text: turn.text };
      end = await ask(turn, prompt("acp#go-on"));
    }
    if (turn.failure) return turn.failure;
    return turn.signal.aborted && end.stop !== "finished" ? { stop: "cancelled" } : subscription.withResetTime(end);
  }

  async function steer(text: string): Promise<boolean> {
    if (!current.turn || current.turn.signal.aborted) return false;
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
      current.turn = turn;
      try {
        return await askUntilDone(turn, text);
      } finally {
        current.turn = undefined;
        turn.signal.removeEventListener("abort", cancel);
        disarm?.();
        await turn.finish();
      }
    },
    ...(session.steerable && { steer }),
    close: parts.close,
  };
}
