import type { VNode } from "preact";
import { plain } from "../../src/faces/text/plain.ts";
import { useQuery } from "../data/query.ts";
import { Diff } from "../parts/diff.tsx";
import { Facts, Loaded } from "../parts/marks.tsx";
import type { ViewProps } from "./view.ts";

export function Result({ status: { team, branch } }: ViewProps): VNode {
  return (
    <div class="pane">
      <Loaded query={useQuery("team.report", { team })}>
        {({ summary, verification, risks, next }) => (
          <Facts
            of={{
              Summary: <p class="prose">{plain(summary)}</p>,
              Verification: verification.text,
              Risks: risks.length > 0 && risks.map((risk) => <p key={risk}>{plain(risk)}</p>),
              Next:
                next.length > 0 &&
                next.map(({ command, does }) => (
                  <p key={command}>
                    <code>{command}</code> <span class="dim">{does}</span>
                  </p>
                )),
            }}
          />
        )}
      </Loaded>
      {branch && <Diff team={team} />}
    </div>
  );
}
