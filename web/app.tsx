import { QueryClientProvider } from "@tanstack/preact-query";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { connection } from "./data/access.ts";
import { useCell } from "./data/cell.ts";
import { keepFocus } from "./data/focus.ts";
import { useNeeds } from "./data/needs.ts";
import { place } from "./data/place.ts";
import { queries, useQuery } from "./data/query.ts";
import { Empty, Loaded } from "./parts/marks.tsx";
import { Home } from "./views/home.tsx";
import { NewGoal } from "./views/new-goal.tsx";
import { Sidebar } from "./views/sidebar.tsx";
import { Stats } from "./views/stats.tsx";
import { Team } from "./views/team.tsx";

function Board(): VNode {
  const link = useCell(connection);
  const { team, view } = useCell(place);
  const teams = useQuery("team.list", {});
  const needs = useNeeds(teams.data ?? []);
  const count = needs.reduce((sum, { count }) => sum + count, 0);
  useEffect(() => {
    document.title = `${count > 0 ? `(${count}) ` : ""}${team ? `${team} · ` : ""}Teamwright`;
  }, [count, team]);
  if (link === "locked") {
    return (
      <main>
        <Empty title="This page needs its link">
          Open the link that <code>teamwright serve</code> prints. It ends in a token.
        </Empty>
      </main>
    );
  }
  function content(): VNode {
    if (team) return <Team key={team} team={team} needs={needs.find(({ view }) => view.team === team)} />;
    if (view === "new") return <NewGoal />;
    return view === "stats" ? <Stats /> : <Loaded query={teams}>{() => <Home needs={needs} />}</Loaded>;
  }
  return (
    <>
      <Sidebar needs={needs} count={count} />
      <main>
        {link === "away" && (
          <p class="banner tone-warn" role="status">
            The server does not answer. This page will catch up when it is back.
          </p>
        )}
        {content()}
      </main>
    </>
  );
}

export function App(): VNode {
  useEffect(keepFocus, []);
  return (
    <QueryClientProvider client={queries}>
      <Board />
    </QueryClientProvider>
  );
}
