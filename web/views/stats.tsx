import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { statsColumns } from "../../src/faces/text/stats.ts";
import type { Stats as Figures } from "../../src/views/stats.ts";
import { useQuery } from "../data/query.ts";
import { Empty, Loaded } from "../parts/marks.tsx";

function Table({ by, groups }: { by: string; groups: Figures["days"] }): VNode {
  return (
    <table class="rows">
      <thead>
        <tr>
          {[by, ...Object.keys(statsColumns)].map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {groups.map((group) => (
          <tr key={group.name}>
            <th scope="row">{group.name ?? "(other)"}</th>
            {Object.entries(statsColumns).map(([heading, cell]) => (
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
                {Object.entries(statsColumns).map(([heading, cell]) => (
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
