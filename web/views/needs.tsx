import type { ComponentChildren, VNode } from "preact";
import { plain } from "../../src/faces/text/layout.ts";
import { counted } from "../../src/model/text.ts";
import { verdictText } from "../../src/views/criteria-words.ts";
import type { Needs } from "../data/needs.ts";
import { linkTo, type Place } from "../data/place.ts";
import { Chip } from "../parts/marks.tsx";
import { RunnerSwitch } from "./runner.tsx";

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
export function TeamNeeds({ needs: { view, standstill, failed, unread, warnings } }: { needs: Needs }): VNode {
  const { team, status, reason, goal } = view;
  const more = failed.length - SHOWN_FAILURES;
  return (
    <>
      {standstill === "plan" && (
        <Need state="waiting" at={{ team, view: "plan" }} title="Confirm the plan" detail={goal} />
      )}
      {standstill === "halted" && (
        <Need state={status} at={{ team }} title="Work waits for a runner" detail={reason}>
          <RunnerSwitch view={view} />
        </Need>
      )}
      {standstill === "failed" && (
        <Need state="failed" at={{ team, view: "why" }} title="The team failed" detail={reason} />
      )}
      {standstill === "unmet" && (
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
