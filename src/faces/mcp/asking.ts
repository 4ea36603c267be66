import { type InputRequiredResult, inputRequired, type Server } from "@modelcontextprotocol/server";
import { assistant } from "../../actions/context.ts";
import { teamOf } from "../../actions/team-of.ts";
import type { Teamwright } from "../../app.ts";
import { openAsks } from "../../board/asks/asks.ts";
import { waitFor } from "../../board/waiting.ts";
import { type Ask, leadMayDecide } from "../../model/ask.ts";
import { isProblem, messageOf } from "../../model/errors.ts";
import { plain } from "../text/layout.ts";
import { decideByForm, formFor } from "./forms.ts";

const DIALOG_MS = 24 * 3_600_000;

/** Puts the asks that need a person to the user of one client, past its model. Each is put once. */
export class Asking {
  readonly #app: Teamwright;
  readonly #put = new Map<string, Ask>();
  #dialog: Promise<void> | undefined;

  constructor(app: Teamwright) {
    this.#app = app;
  }

  /** The oldest that has not been put yet. */
  async next(named: unknown, signal: AbortSignal): Promise<Ask | undefined> {
    const { installation } = this.#app;
    try {
      const context = { ...installation, actor: assistant, signal };
      const { name } = await teamOf(context, typeof named === "string" ? named : undefined, false);
      const open = await installation.store.read((reader) => openAsks(reader, name));
      return open.find((ask) => !leadMayDecide(ask) && !this.#put.has(keyOf(ask)));
    } catch (error) {
      // The tool meets the same trouble, and reports it.
      if (isProblem(error)) return undefined;
      throw error;
    }
  }

  /** From protocol version 2026-07-28, the form is the call's result, and the client calls again with the response. */
  asResult(ask: Ask): InputRequiredResult {
    this.#put.set(keyOf(ask), ask);
    return inputRequired({ inputRequests: { [keyOf(ask)]: inputRequired.elicit(formFor(ask)) } });
  }

  async take(responses: Record<string, unknown> = {}): Promise<void> {
    for (const [key, response] of Object.entries(responses)) {
      const ask = this.#put.get(key);
      if (ask) await decideByForm(this.#app.call, ask, response).catch(report);
    }
  }

  /** Before that version, it is a request of the server's. It may outlast many calls, and only one is open at a time. */
  asRequest(server: Server, ask: Ask): Promise<void> {
    this.#dialog ??= this.#hold(server, ask).finally(() => {
      this.#dialog = undefined;
    });
    return this.#dialog;
  }

  async #hold(server: Server, ask: Ask): Promise<void> {
    const { store } = this.#app.installation;
    const over = new AbortController();
    const decidedElsewhere = waitFor(store, ask.team, over.signal, async () =>
      (await store.read((reader) => openAsks(reader, ask.team))).every(({ id }) => id !== ask.id),
    );
    const asked = server.elicitInput(formFor(ask), { signal: over.signal, timeout: DIALOG_MS });
    const response = await Promise.race([asked, decidedElsewhere]).catch(report);
    over.abort();
    await decideByForm(this.#app.call, ask, response).catch(report);
    this.#put.set(keyOf(ask), ask);
  }
}

function keyOf({ id }: Ask): string {
  return `ask-${id}`;
}

/** The ask stays open, which the tool's result shows. A client keeps what a server writes here in its log. */
function report(error: unknown): void {
  process.stderr.write(`teamwright: an ask was not decided: ${plain(messageOf(error))}\n`);
}
