import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { MemberView } from "../../src/views/status.ts";
import type { TaskView } from "../../src/views/tasks.ts";
import { matching, moment, number } from "../data/format.ts";
import { linkOver } from "../data/place.ts";
import { useQuery } from "../data/query.ts";
import { Chip, Dot, Empty, Name, toneOf } from "../parts/marks.tsx";
import { pixels, useViewport } from "../parts/viewport.tsx";
import type { ViewProps } from "./view.ts";

interface Column {
  name: string;
  /** A card names its status unless that is the column's own. */
  holds: TaskView["status"][];
  /** Shown only while it has cards. */
  rare?: boolean;
}

const columns: Column[] = [
  { name: "Triage", holds: ["triage"], rare: true },
  { name: "Todo", holds: ["todo", "scheduled"] },
  { name: "Ready", holds: ["ready"] },
  { name: "Running", holds: ["running"] },
  { name: "Stuck", holds: ["blocked", "interrupted", "failed"], rare: true },
  { name: "Landing", holds: ["landing", "review"] },
  { name: "Done", holds: ["done"] },
  { name: "Cancelled", holds: ["cancelled"], rare: true },
];

/** With cards of one height, those that can be seen are found by division. */
const CARD = 92;
const PITCH = CARD + 8;
const SPARE = 3;

type Members = Map<string, MemberView>;

function noteOf(task: TaskView, owner: MemberView | undefined): string | null {
  if (task.status === "running") return owner?.activity ?? task.activeForm;
  if (task.status === "done") return task.commit?.slice(0, 7) ?? null;
  if (task.status === "scheduled") return `not before ${moment(task.notBefore ?? 0)}`;
  const waits = task.status === "todo" && task.after.length > 0;
  return task.reason ?? (waits ? `after ${task.after.slice(0, 5).join(", ")}` : task.profile);
}

function Card({ task, column, members }: { task: TaskView; column: Column; members: Members }): VNode {
  const owner = members.get(task.owner ?? "");
  const note = noteOf(task, owner);
  return (
    <a class={`card is-${task.status} ${toneOf(task.status)}`} href={linkOver({ task: task.id })}>
      <span class="row">
        <span class="id">{task.id}</span>
        {task.owner && <Name name={task.owner} color={owner?.color} />}
      </span>
      <b title={task.title}>{task.title}</b>
      <span class="row">
        {task.status !== column.name.toLowerCase() && <Chip state={task.status} />}
        <span class="dim note" title={note ?? undefined}>
          {note}
        </span>
        {task.attempts > 1 && <small>{task.attempts} attempts</small>}
      </span>
    </a>
  );
}

function Cards({ column, tasks, members }: { column: Column; tasks: TaskView[]; members: Members }): VNode {
  const [ref, { top, height }] = useViewport();
  const first = Math.max(0, Math.floor(top / PITCH) - SPARE);
  return (
    <section class="column" aria-label={column.name}>
      <h2 class="row">
        <Dot state={column.holds[0] ?? ""} /> {column.name} <small>{number(tasks.length)}</small>
      </h2>
      <div ref={ref} class="cards">
        <ul style={pixels({ height: tasks.length * PITCH })}>
          {tasks.slice(first, Math.ceil((top + height) / PITCH) + SPARE).map((task, index) => (
            <li
              key={task.id}
              style={pixels({ top: (first + index) * PITCH, height: CARD })}
              aria-posinset={first + index + 1}
              aria-setsize={tasks.length}
            >
              <Card task={task} column={column} members={members} />
            </li>
          ))}
        </ul>
      </div>
    </section>
  );
}

/** The arrow keys lead from card to card, since Tab would have to pass a whole column to reach the next. */
function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const item = (event.target as Element).closest("li");
  const step = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!item || !step || event.altKey || event.metaKey) return;
  event.preventDefault();
  const lists = [...event.currentTarget.querySelectorAll("ul:has(li)")];
  const sideways = event.key === "ArrowLeft" || event.key === "ArrowRight";
  const list = lists[lists.indexOf(item.parentElement as Element) + (sideways ? step : 0)];
  const aim = item.getBoundingClientRect().top + (sideways ? 0 : step * PITCH);
  const distance = (card: Element): number => Math.abs(card.getBoundingClientRect().top - aim);
  [...(list?.querySelectorAll("a") ?? [])].sort((a, b) => distance(a) - distance(b))[0]?.focus();
}

function Archived({ status: { team }, search, members }: ViewProps & { members: Members }): VNode {
  const { data = [] } = useQuery("task.list", { team, archived: true });
  const tasks = matching(data, search).filter(({ archived }) => archived);
  return <Cards column={{ name: "Archived", holds: [] }} tasks={tasks} members={members} />;
}

export function Kanban({ status, search }: ViewProps): VNode {
  const [withArchived, setWithArchived] = useState(false);
  const members: Members = new Map(status.members.map((member) => [member.name, member]));
  const filled = useMemo(() => {
    const found = matching(status.tasks, search);
    return columns.map((column) => {
      const tasks = found.filter((task) => column.holds.includes(task.status));
      return {
        column,
        tasks: column.name === "Done" ? tasks.reverse() : tasks.sort((a, b) => b.priority - a.priority),
      };
    });
  }, [status.tasks, search]);
  return (
    <>
      <div class="tools">
        <label class="tick">
          <input type="checkbox" checked={withArchived} onChange={() => setWithArchived(!withArchived)} /> Show archived
        </label>
      </div>
      {status.tasks.length === 0 && !withArchived ? (
        <Empty title="No tasks to show">
          {status.unconfirmed ? "They appear here once the goal is planned." : "Add a card to give the team work."}
        </Empty>
      ) : (
        // biome-ignore lint/a11y/noStaticElementInteractions: it only hears the keys that are pressed on its links
        <div class="kanban" onKeyDown={moveFocus}>
          {withArchived && <Archived status={status} search={search} members={members} />}
          {filled
            .filter(({ column, tasks }) => !column.rare || tasks.length > 0)
            .map(({ column, tasks }) => (
              <Cards key={column.name} column={column} tasks={tasks} members={members} />
            ))}
        </div>
      )}
    </>
  );
}
