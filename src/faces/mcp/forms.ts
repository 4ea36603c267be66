import type { ElicitRequestFormParams } from "@modelcontextprotocol/server";
import * as z from "zod";
import type { Call } from "../../actions/index.ts";
import { type Ask, effectsOf } from "../../model/ask.ts";
import { literal } from "../text/layout.ts";

// An ask as a form for the user. No field has a default, so a client that accepts forms unseen decides nothing.

export function formFor(ask: Ask): ElicitRequestFormParams {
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
export async function decideByForm(asPerson: Call, ask: Ask, response: unknown): Promise<void> {
  const { decision, text: typed } = filled.safeParse(response).data?.content ?? {};
  const [id, text] = [ask.id, typed?.trim() || undefined];
  if (decision === "deny") await asPerson("ask.deny", { id, text });
  else if (decision) await asPerson("ask.approve", { id, text, always: decision === "always" });
  else if (text && effectsOf(ask).answer) await asPerson("ask.answer", { id, text });
}
