import type { ComponentChildren, VNode } from "preact";
import { dollars, plain } from "../../src/faces/text/layout.ts";
import { counted } from "../../src/model/text.ts";
import { verdictText } from "../../src/views/criteria-words.ts";
import { moment } from "../data/format.ts";
import type { Needs } from "../data/needs.ts";
import { linkTo, type Place } from "../data/place.ts";
import { Ask } from "../parts/ask.tsx";
import { Chip, Empty } from "../parts/marks.tsx";
import { RunnerSwitch } from "./runner.tsx";

/** All that waits for a person, oldest first, and every team. */
export function Home({ needs }: { needs: Needs[] }): VNode {
  const teams = needs.map(({ view }) => view);
  const asks = teams.flatMap(({ asks }) => asks).sort((a, b) => Number(a.id) - Number(b.id));
  return (
    <div class="pane home">
      <h1>Needs you</h1>
      {asks.map((ask) => (
        <Ask key={ask.id} ask={ask} />
      ))}
      <ul class="rows items">
        {needs.map((one) => (
          <TeamNeeds key={one.view.team} needs={one} />
        ))}
      </ul>
      {needs.every(({ count }) => count === 0) && (
        <Empty title="Nothing needs you">Questions, permissions, reviews and failures from every team come here.</Empty>
      )}
      <h2>Teams</h2>
      {teams.length === 0 && (
        <Empty title="No team yet">
          <a href={linkTo({ view: "new" })}>Give a team its first goal</a>
        </Empty>
      )}
      <ul class="rows teams">
        {needs.map(({ view: { team, status, goal, folder, taskCount, usage, createdAt }, blocker }) => (
          <li key={team}>
            <a href={linkTo({ team })}>
              <span class="stack">
                <b>{team}</b>
                <span class="dim">{goal || folder}</span>
              </span>
              <Chip state={blocker === "plan" ? "waiting" : status} />
              <span class="dim">{counted(taskCount, "task")}</span>
              <span class="dim">{dollars(usage)}</span>
              <time>{moment(createdAt)}</time>
            </a>
          </li>
        ))}
      </ul>
    </div>
  );
}

const SHOWN_FAILURES = 10;

interface NeedProps {
  state: string;
  at: Place;
  title: string;
  detail?: string | null | undefined;
  children?: ComponentChildren;
}

function Need({ state, at, title, detail, children }: NeedProps): VNode {
  return (
    <li>
      <Chip state={state} />
      <div>
        <p class="row wrap">
          <a href={linkTo(at)}>{title}</a> <span class="id">{at.team}</span>
        </p>
        {detail && <p class="dim prose">{plain(detail)}</p>}
      </div>
      {children}
    </li>
  );
}

/** What one team needs from a person, besides decisions on its asks. */
function TeamNeeds({ needs: { view, blocker, failed, unread, warnings } }: { needs: Needs }): VNode {
  const { team, status, reason, goal } = view;
  const more = failed.length - SHOWN_FAILURES;
  return (
    <>
      {blocker === "plan" && (
        <Need state="waiting" at={{ team, view: "plan" }} title="Confirm the plan" detail={goal} />
      )}
      {blocker === "halted" && (
        <Need state={status} at={{ team }} title="Work waits for a runner" detail={reason}>
          <RunnerSwitch view={view} />
        </Need>
      )}
      {blocker === "failed" && (
        <Need state="failed" at={{ team, view: "why" }} title="The team failed" detail={reason} />
      )}
      {blocker === "unmet" && (
        <Need state="not met" at={{ team, view: "result" }} title="The goal is not met" detail={verdictText(view)} />
      )}
      {warnings.length > 0 && (
        <Need state="warning" at={{ team }} title="The runner warns" detail={warnings.join("\n")} />
      )}
      {failed.slice(0, SHOWN_FAILURES).map(({ id, title, reason }) => (
        <Need key={id} state="failed" at={{ team, task: id }} title={title} detail={reason} />
      ))}
      {more > 0 && <Need state="failed" at={{ team }} title={counted(more, "more task")} />}
      {unread > 0 && <Need state="mail" at={{ team, view: "mail" }} title={counted(unread, "unread message")} />}
    </>
  );
}
