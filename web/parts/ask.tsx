import type { VNode } from "preact";
import { literal } from "../../src/faces/text/plain.ts";
import type { AskView } from "../../src/views/status.ts";
import { call } from "../data/api.ts";
import { moment } from "../data/format.ts";
import { linkOver, linkTo, type Place, place } from "../data/place.ts";
import { Form } from "./acts.tsx";

function decide({ id }: AskView, { verdict, text }: Partial<Record<string, string>>): Promise<unknown> {
  if (verdict === "deny") return call("ask.deny", { id, text });
  if (verdict === undefined) return call("ask.answer", { id, text: text ?? "" });
  return call("ask.approve", { id, text, always: verdict === "always" });
}

/** What is asked, whole and with nothing unseen in it, and the ways to decide it. */
export function Ask({ ask }: { ask: AskView }): VNode {
  const { id, kind, from, team, task, text, rules, effects, createdAt } = ask;
  const here = place.get().team === team;
  const open = (panel: Place): string => (here ? linkOver(panel) : linkTo({ team, ...panel }));
  return (
    <article class="ask" aria-label={`Ask ${id}`}>
      <div>
        <p class="row">
          <span class="chip tone-warn">{kind}</span>
          <b>{from}</b>
          {!here && <a href={linkTo({ team })}>{team}</a>}
          {task && (
            <a class="id" href={open({ task })}>
              {task}
            </a>
          )}
          <time>{moment(createdAt)}</time>
          {kind === "review" && task && <a href={open({ task, tab: "diff" })}>See the diff</a>}
        </p>
        <p class={kind === "permission" ? "prose mono" : "prose"}>{literal(text.trim())}</p>
        <p class="dim prose">{effects.answer ?? `Approve: ${effects.approve}\nDeny: ${effects.deny}`}</p>
        {rules.length > 0 && (
          <p class="dim prose">
            “Always” allows <code>{literal(rules.join(", "))}</code> in this team.
          </p>
        )}
      </div>
      <Form class="reply" submit={(fields) => decide(ask, fields)}>
        {effects.answer ? (
          <>
            <textarea name="text" rows={1} required aria-label="Your answer" placeholder="Your answer" />
            <button type="submit" class="main">
              Answer
            </button>
          </>
        ) : (
          <>
            <textarea name="text" rows={1} aria-label="Comments" placeholder="Comments, if any" />
            <button type="submit" name="verdict" value="approve" class="main">
              Approve
            </button>
            {rules.length > 0 && (
              <button type="submit" name="verdict" value="always">
                Always
              </button>
            )}
            <button type="submit" name="verdict" value="deny">
              {kind === "review" ? "Send back" : "Deny"}
            </button>
          </>
        )}
      </Form>
    </article>
  );
}
