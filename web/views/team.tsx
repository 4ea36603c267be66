import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../../src/model/text.ts";
import type { Status } from "../../src/views/status.ts";
import { useCell } from "../data/cell.ts";
import type { Needs } from "../data/needs.ts";
import { linkTo, place } from "../data/place.ts";
import { useQuery } from "../data/query.ts";
import { Ask } from "../parts/ask.tsx";
import { Loaded } from "../parts/marks.tsx";
import { Graph } from "./graph.tsx";
import { Header } from "./header.tsx";
import { Kanban } from "./kanban.tsx";
import { Mail } from "./mail.tsx";
import { MemberPanel, Members } from "./members.tsx";
import { Plan } from "./plan.tsx";
import { Result } from "./result.tsx";
import { TaskPanel } from "./task.tsx";
import { Timeline } from "./timeline.tsx";
import type { ViewProps } from "./view.ts";
import { TeamWhy } from "./why.tsx";

const views: { name: string; searches?: boolean; View(props: ViewProps): VNode }[] = [
  { name: "Plan", View: Plan },
  { name: "Board", searches: true, View: Kanban },
  { name: "Graph", searches: true, View: Graph },
  { name: "Timeline", View: Timeline },
  { name: "Members", View: Members },
  { name: "Mail", View: Mail },
  { name: "Result", View: Result },
  { name: "Why", View: TeamWhy },
];

function Page({ status, needs }: { status: Status; needs: Needs | undefined }): VNode {
  const [first] = useState(status.unconfirmed === "planned" ? "plan" : "board");
  const { view = first, task, tab = "details", member } = useCell(place);
  const [search, setSearch] = useState("");
  const { team, asks } = status;
  const current = views.find(({ name }) => name.toLowerCase() === view);
  return (
    <>
      <Header status={status} warnings={needs?.warnings ?? []} />
      {asks[0] && asks[0].task !== task && (
        <section class="asks" aria-label="Needs you">
          <Ask key={asks[0].id} ask={asks[0]} />
          {asks.length > 1 && <a href={linkTo({})}>{counted(asks.length - 1, "more ask")} →</a>}
        </section>
      )}
      <div class="bar">
        <nav class="tabs" aria-label="Views">
          {views.map(({ name }) => (
            <a
              key={name}
              href={linkTo({ team, view: name.toLowerCase() })}
              aria-current={name === current?.name ? "page" : undefined}
            >
              {name} {name === "Mail" && !!needs?.unread && <b class="badge">{needs.unread}</b>}
            </a>
          ))}
        </nav>
        {current?.searches && (
          <input
            type="search"
            aria-label="Find tasks"
            placeholder="Find tasks"
            value={search}
            onInput={(event) => setSearch(event.currentTarget.value)}
          />
        )}
      </div>
      {current && <current.View status={status} search={search} />}
      {task && <TaskPanel key={task} status={status} id={task} tab={tab} />}
      {member && <MemberPanel key={member} status={status} name={member} />}
    </>
  );
}

export function Team({ team, needs }: { team: string; needs: Needs | undefined }): VNode {
  const query = useQuery("team.status", { team });
  return <Loaded query={query}>{(status) => <Page status={status} needs={needs} />}</Loaded>;
}
