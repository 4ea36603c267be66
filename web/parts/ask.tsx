import type { VNode } from "preact";
import { literal } from "../../src/faces/text/layout.ts";
import { counted } from "../../src/model/text.ts";
import type { AskView } from "../../src/views/status.ts";
import { call } from "../data/api.ts";
import { moment } from "../data/format.ts";
import { linkOver, linkTo, type Place, place } from "../data/place.ts";
import { reviewKey, useReview } from "../review/draft.ts";
import { type Fields, Form } from "./form.tsx";

/** What is asked, whole and with nothing unseen in it, and the ways to decide it. */
export function Ask({ ask }: { ask: AskView }): VNode {
  const { id, kind, from, team, task, text, rules, effects, createdAt } = ask;
  const { team: shownTeam, task: shownTask } = place.get();
  const here = shownTeam === team;
  const open = (panel: Place): string => (here ? linkOver(panel) : linkTo({ team, ...panel }));
  const isReview = kind === "review" && task !== null;
  const denial = kind === "review" ? "Send back" : "Deny";
  const review = useReview({ team, task: task ?? undefined });
  const commit = isReview ? review.seen : undefined;
  async function decide({ verdict, text }: Fields): Promise<unknown> {
    if (verdict === undefined) return call("ask.answer", { id, text: text ?? "" });
    const comments = isReview ? review.toSend(text) : { text };
    if (verdict === "deny") await call("ask.deny", { id, ...comments });
    else await call("ask.approve", { id, ...comments, commit, always: verdict === "always" });
    return isReview && review.clear();
  }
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
          {isReview && shownTask !== task && <a href={open({ task, tab: "diff" })}>See the diff</a>}
          {commit && <span class="id">You have read {commit.slice(0, 7)}</span>}
          {isReview && review.notes.length > 0 && <b>{counted(review.notes.length, "line comment")} to send</b>}
        </p>
        <p class={kind === "permission" ? "prose mono" : "prose"}>{literal(text.trim())}</p>
        <p class="dim prose">{effects.answer ?? `Approve: ${effects.approve}\n${denial}: ${effects.deny}`}</p>
        {rules.length > 0 && (
          <p class="dim prose">
            “Always” allows <code>{literal(rules.join(", "))}</code> in this team.
          </p>
        )}
      </div>
      {/* A review's comments outlast its ask, which is replaced when the work is submitted anew. */}
      <Form class="reply" draft={isReview ? `${reviewKey({ team, task })} text` : `ask ${id}`} submit={decide}>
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
              {denial}
            </button>
          </>
        )}
      </Form>
    </article>
  );
}
