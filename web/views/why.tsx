import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { literal } from "../../src/faces/text/layout.ts";
import { counted } from "../../src/model/text.ts";
import type { TaskView } from "../../src/views/tasks.ts";
import type { Wait } from "../../src/views/why-wait.ts";
import { number } from "../data/format.ts";
import { linkOver } from "../data/place.ts";
import { useQuery } from "../data/query.ts";
import { Loaded } from "../parts/marks.tsx";
import type { ViewProps } from "./view.ts";

interface WaitsProps {
  waits: (Wait & { holds?: number })[];
  /** The task that is open, which needs no link. */
  of?: string;
  most?: number;
  heldBy?(task: string): number;
}

/** A long chain keeps its end, where the root cause is. */
export function Waits({ waits, of, most = 6, heldBy }: WaitsProps): VNode {
  const gap = { task: null, command: null, holds: 0, text: `… ${number(waits.length - most)} more …` };
  const shown = waits.length > most + 1 ? [...waits.slice(0, most - 1), gap, ...waits.slice(-1)] : waits;
  // The server's `holds` shares the tasks out among the causes, and counts a cause's own task too.
  const counts = shown.map((wait) => ({ ...wait, holds: wait.task ? heldBy?.(wait.task) : wait.holds }));
  return (
    <ol class="waits">
      {counts.map(({ task, text, command, holds }) => (
        <li key={`${task} ${text}`}>
          <p class="prose">{literal(text)}</p>
          <p class="row">
            {task && task !== of && (
              <a class="id" href={linkOver({ task })}>
                {task}
              </a>
            )}
            {!!holds && <span class="dim">holds up {counted(holds, "task")}</span>}
            {command && <code>{command}</code>}
          </p>
        </li>
      ))}
    </ol>
  );
}

/** Counts the unfinished tasks that come after a task, however indirectly. */
function counterOfHeld(tasks: TaskView[]): (id: string) => number {
  const waiting = tasks.filter(({ status }) => status !== "done" && status !== "cancelled");
  const links = Map.groupBy(
    waiting.flatMap(({ id, after }) => after.map((prerequisite) => ({ id, prerequisite }))),
    ({ prerequisite }) => prerequisite,
  );
  return (id) => {
    const reached = new Set([id]);
    // A Set's iterator also visits the entries that are added on the way.
    for (const one of reached) for (const link of links.get(one) ?? []) reached.add(link.id);
    return reached.size - 1;
  };
}

export function TeamWhy({ status: { team, tasks } }: ViewProps): VNode {
  const heldBy = useMemo(() => counterOfHeld(tasks), [tasks]);
  return (
    <div class="pane">
      <Loaded query={useQuery("team.why", { team })}>
        {({ chain, roots }) => (
          <>
            <h3>What the team waits for</h3>
            <Waits waits={chain} heldBy={heldBy} />
            {roots.length > 1 && (
              <>
                <h3>Every root cause</h3>
                <Waits waits={roots} most={100} heldBy={heldBy} />
              </>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
