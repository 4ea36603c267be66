import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { dollars } from "../../src/faces/text/layout.ts";
import { formatDuration } from "../../src/model/time.ts";
import type { Stats as Figures, Totals } from "../../src/views/stats.ts";
import { number } from "../data/format.ts";
import { useQuery } from "../data/query.ts";
import { Empty, Loaded } from "../parts/marks.tsx";

const columns: Record<string, (totals: Totals) => string> = {
  Cost: dollars,
  Tokens: ({ tokens }) => number(Math.round(tokens)),
  Landed: ({ landed }) => number(landed),
  "First try": ({ firstTryShare: share }) => (share === null ? "–" : `${Math.round(share * 100)}%`),
  Time: ({ activeMs }) => formatDuration(activeMs),
};

function Table({ by, groups }: { by: string; groups: Figures["days"] }): VNode {
  return (
    <table class="rows">
      <thead>
        <tr>
          {[by, ...Object.keys(columns)].map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {groups.map((group) => (
          <tr key={group.name}>
            <th scope="row">{group.name ?? "(other)"}</th>
            {Object.entries(columns).map(([heading, cell]) => (
              <td key={heading}>{cell(group)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Stats(): VNode {
  const [since, setSince] = useState("7d");
  return (
    <div class="pane home">
      <div class="row spread">
        <h1>Stats</h1>
        <select aria-label="Period" value={since} onChange={(event) => setSince(event.currentTarget.value)}>
          <option value="1d">Last 24 hours</option>
          <option value="7d">Last 7 days</option>
          <option value="30d">Last 30 days</option>
          <option value="">All time</option>
        </select>
      </div>
      <Loaded query={useQuery("board.stats", { since: since || undefined })}>
        {({ total, days, teams, profiles, models }) =>
          days.length === 0 ? (
            <Empty title="No work was done in this time" />
          ) : (
            <>
              <dl class="totals">
                {Object.entries(columns).map(([heading, cell]) => (
                  <div key={heading}>
                    <dt>{heading}</dt>
                    <dd>{cell(total)}</dd>
                  </div>
                ))}
              </dl>
              <Table by="Model" groups={models} />
              <Table by="Profile" groups={profiles} />
              <Table by="Team" groups={teams} />
              <Table by="Day" groups={days} />
            </>
          )
        }
      </Loaded>
    </div>
  );
}
