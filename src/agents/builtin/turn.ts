import { Problem } from "../../model/errors.ts";
import type { PermissionRequest } from "../../model/rights.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { AgentEvent, ConversationOptions } from "../agent.ts";
import { unlessAborted } from "../streaming.ts";

const ALIVE_EVERY_MS = 1_000;

/** What requests and tools need of the turn that they run in. */
export interface Turn {
  signal: AbortSignal;
  emit(event: AgentEvent): Promise<void>;
  /** Cheap enough to call for every chunk of output. */
  alive(): void;
  /** Throws if the request is refused, or if the turn is cancelled before it is answered. */
  permit(request: PermissionRequest): Promise<void>;
}

export function startTurn(permit: ConversationOptions["permit"], emit: Turn["emit"], signal: AbortSignal): Turn {
  let lastAlive = Number.NEGATIVE_INFINITY;
  return {
    signal,
    emit,
    alive() {
      if (performance.now() - lastAlive < ALIVE_EVERY_MS) return;
      lastAlive = performance.now();
      // A sign of life may be lost. If the listener is broken, the next real event shows that.
      emit({ type: "alive" }).catch(() => {});
    },
    async permit(request) {
      const permission = signal.aborted ? undefined : await unlessAborted(signal, permit(request));
      if (!permission || signal.aborted) throw new Problem("refused", prompt("builtin#not-run"));
      if (!permission.allowed) throw new Problem("refused", permission.reason);
    },
  };
}
