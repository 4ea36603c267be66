import type { VNode } from "preact";
import { literal } from "../../src/faces/text/plain.ts";
import { counted } from "../../src/model/text.ts";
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
}

/** A long chain keeps its end, where the root cause is. */
export function Waits({ waits, of, most = 6 }: WaitsProps): VNode {
  const gap = { task: null, command: null, holds: 0, text: `… ${number(waits.length - most)} more …` };
  const shown = waits.length > most + 1 ? [...waits.slice(0, most - 1), gap, ...waits.slice(-1)] : waits;
  return (
    <ol class="waits">
      {shown.map(({ task, text, command, holds }) => (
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

export function TeamWhy({ status: { team } }: ViewProps): VNode {
  return (
    <div class="pane">
      <Loaded query={useQuery("team.why", { team })}>
        {({ chain, roots }) => (
          <>
            <h3>What the team waits for</h3>
            <Waits waits={chain} />
            {roots.length > 1 && (
              <>
                <h3>Every root cause</h3>
                <Waits waits={roots} most={100} />
              </>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
