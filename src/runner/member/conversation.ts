import type { Agent, Conversation } from "../../agents/agent.ts";
import { messageOf } from "../../model/errors.ts";
import { sweep } from "../../process/sweep.ts";
import type { Runner } from "../context.ts";

export interface OpenConversation {
  readonly agent: Agent;
  readonly conversation: Conversation;
  /** All that it was opened with. A turn that needs anything else needs the conversation opened anew. */
  readonly setup: string;
  /** Whether the model was last told that it can only read. Not known until the first turn. */
  toldReadOnly?: boolean;
}

/** The conversation that a member has open, if it has one. */
export class MemberConversation {
  readonly #owner: { runner: Runner; name: string; token: string };
  #open: OpenConversation | null = null;

  constructor(owner: { runner: Runner; name: string; token: string }) {
    this.#owner = owner;
  }

  get current(): OpenConversation | null {
    return this.#open;
  }

  async replace(open: () => Promise<OpenConversation>): Promise<OpenConversation> {
    await this.close();
    this.#open = await open();
    return this.#open;
  }

  /** Ends the agent with all that it has started, which could otherwise write into the next attempt's folder. */
  async close(): Promise<void> {
    const { runner, name, token } = this.#owner;
    const open = this.#open;
    if (!open) return;
    this.#open = null;
    await open.conversation
      .close()
      .catch((error) => runner.warn(`The agent of ${name} did not close: ${messageOf(error)}`));
    await sweep("TEAMWRIGHT_TOKEN", token, []);
  }
}
