import {
  type ElicitRequestFormParams,
  type InputRequiredResult,
  inputRequired,
  type Server,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import { assistant } from "../../actions/context.ts";
import type { Call } from "../../actions/index.ts";
import { teamOf } from "../../actions/team-of.ts";
import type { Teamwright } from "../../app.ts";
import { openAsks } from "../../board/asks/asks.ts";
import { waitFor } from "../../board/waiting.ts";
import { type Ask, effectsOf, leadMayDecide } from "../../model/ask.ts";
import { isProblem, messageOf } from "../../model/errors.ts";
import { literal, plain } from "../text/layout.ts";

const DIALOG_MS = 24 * 3_600_000;

/** Shows the asks that only a person may decide as forms, which the client's user sees and its model does not. */
export class AskForms {
  readonly #app: Teamwright;
  /** An ask is shown only once. */
  readonly #shown = new Map<string, Ask>();
  #dialog: Promise<void> | undefined;

  constructor(app: Teamwright) {
    this.#app = app;
  }

  /** The team's oldest such ask that has not been shown yet. */
  async next(named: unknown, signal: AbortSignal): Promise<Ask | undefined> {
    const { installation } = this.#app;
    try {
      const context = { ...installation, actor: assistant, signal };
      const { name } = await teamOf(context, typeof named === "string" ? named : undefined);
      const open = await installation.store.read((reader) => openAsks(reader, name));
      return open.find((ask) => !leadMayDecide(ask) && !this.#shown.has(keyOf(ask)));
    } catch (error) {
      // `team_wait` will run into the same problem, and report it.
      if (isProblem(error)) return undefined;
      throw error;
    }
  }

  /** From protocol version 2026-07-28, the form is the call's result, and the client calls again with the response. */
  asResult(ask: Ask): InputRequiredResult {
    this.#shown.set(keyOf(ask), ask);
    return inputRequired({ inputRequests: { [keyOf(ask)]: inputRequired.elicit(formFor(ask)) } });
  }

  /** Decides the asks whose forms have come back with a call. */
  async take(responses: Record<string, unknown> = {}): Promise<void> {
    for (const [key, response] of Object.entries(responses)) {
      const ask = this.#shown.get(key);
      if (ask) await decideByForm(this.#app.call, ask, response).catch(report);
    }
  }

  /** In earlier versions, the server sends the form as a request. It may outlast calls, and one is open at a time. */
  asRequest(server: Server, ask: Ask): Promise<void> {
    this.#dialog ??= this.#showDialog(server, ask).finally(() => {
      this.#dialog = undefined;
    });
    return this.#dialog;
  }

  async #showDialog(server: Server, ask: Ask): Promise<void> {
    const { store } = this.#app.installation;
    const over = new AbortController();
    const decidedElsewhere = waitFor(store, ask.team, over.signal, async () =>
      (await store.read((reader) => openAsks(reader, ask.team))).every(({ id }) => id !== ask.id),
    );
    const asked = server.elicitInput(formFor(ask), { signal: over.signal, timeout: DIALOG_MS });
    const response = await Promise.race([asked, decidedElsewhere]).catch(report);
    over.abort();
    await decideByForm(this.#app.call, ask, response).catch(report);
    this.#shown.set(keyOf(ask), ask);
  }
}

function keyOf({ id }: Ask): string {
  return `ask-${id}`;
}

/** Writes to standard error, which a client keeps in its log. The ask stays open, as the tool's result will show. */
function report(error: unknown): void {
  process.stderr.write(`teamwright: an ask was not decided: ${plain(messageOf(error))}\n`);
}

/** No field has a default, so a client that accepts forms without showing them decides nothing. */
function formFor(ask: Ask): ElicitRequestFormParams {
  const { id, kind, from, team, text, rules } = ask;
  const { approve, deny, answer } = effectsOf(ask);
  const effects = answer ?? `Approve: ${approve}\nDeny: ${deny}`;
  const message = literal(`Teamwright: ${kind} ask ${id}, from ${from} in team ${team}\n\n${text}\n\n${effects}`);
  if (answer) {
    const properties = { text: { type: "string", title: "Answer" } } as const;
    return { message, requestedSchema: { type: "object", properties, required: ["text"] } };
  }
  const decision = {
    type: "string" as const,
    title: "Decision",
    enum: rules.length > 0 ? ["deny", "approve", "always"] : ["deny", "approve"],
    ...(rules.length > 0 && { description: literal(`"always" allows ${rules.join(", ")} in this team from now on`) }),
  };
  const properties = { decision, text: { type: "string", title: "Comment" } } as const;
  return { message, requestedSchema: { type: "object", properties, required: ["decision"] } };
}

const filled = z.object({
  action: z.literal("accept"),
  content: z.object({ decision: z.enum(["deny", "approve", "always"]).optional(), text: z.string().optional() }),
});

/** Decides an ask as the user did in its form. A form that was declined, closed or left empty leaves it open. */
async function decideByForm(asPerson: Call, ask: Ask, response: unknown): Promise<void> {
  const { decision, text: typed } = filled.safeParse(response).data?.content ?? {};
  const [id, text] = [ask.id, typed?.trim() || undefined];
  if (decision === "deny") await asPerson("ask.deny", { id, text });
  else if (decision) await asPerson("ask.approve", { id, text, always: decision === "always" });
  else if (text && effectsOf(ask).answer) await asPerson("ask.answer", { id, text });
}
