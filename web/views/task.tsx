import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { dollars, plain } from "../../src/faces/text/layout.ts";
import type { LogEntry } from "../../src/model/events.ts";
import { CHECK } from "../../src/model/names.ts";
import { formatDuration } from "../../src/model/time.ts";
import type { AskView, Status } from "../../src/views/status.ts";
import type { TaskDetail } from "../../src/views/tasks.ts";
import { moment } from "../data/format.ts";
import { linkOver } from "../data/place.ts";
import { useQuery } from "../data/query.ts";
import { Ask } from "../parts/ask.tsx";
import { closePanel, Dialog } from "../parts/dialog.tsx";
import { Chip, Empty, Loaded, Name } from "../parts/marks.tsx";
import { Transcript } from "../parts/transcript.tsx";
import { Changes } from "../review/changes.tsx";
import { Compare } from "../review/compare.tsx";
import { Compose } from "./mail.tsx";
import { TakenOver, TaskActions } from "./task-actions.tsx";
import { Details } from "./task-details.tsx";

/** A check of several tasks at once is logged under none of them, so its output is found by its time. */
function Check({ task: { team, id } }: { task: TaskDetail }): VNode {
  return (
    <Loaded query={useQuery("team.timeline", { team })}>
      {({ spans }) => {
        const shared = spans.filter(({ kind, tasks }) => kind === "check" && tasks.length > 1 && tasks.includes(id));
        const belongs = ({ member, task, at }: LogEntry): boolean =>
          member.startsWith(CHECK) &&
          (task === null
            ? shared.some(({ lane, start, end }) => lane === member && start <= at && at <= (end ?? at))
            : task === id);
        const empty = <Empty title="No check of this task to show" />;
        return <Transcript team={team} of={shared.at(-1)?.lane ?? `task:${id}`} only={belongs} empty={empty} />;
      }}
    </Loaded>
  );
}

function Attempts({ task: { history } }: { task: TaskDetail }): VNode {
  if (history.length === 0) return <Empty title="No attempt yet" />;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <ol class="pane messages" tabIndex={0}>
      {history.map(
        ({ job, member, outcome, summary, reason, evidence, startedAt, endedAt, agent, model, usage }, index) => (
          <li key={index}>
            <p class="row">
              <b>{index + 1}</b> <span>{member}</span> <span class="id">{job}</span>
              <span class="dim">{[agent, model, usage && dollars(usage)].filter(Boolean).join(", ")}</span>
              <time>
                {moment(startedAt)}
                {endedAt && `, ${formatDuration(endedAt - startedAt)}`}
              </time>
              <Chip state={outcome ?? "running"} />
            </p>
            {summary && <p class="prose">{plain(summary)}</p>}
            {reason && <p class="prose dim">{plain(reason)}</p>}
            {evidence && <pre class="output">{plain(evidence)}</pre>}
          </li>
        ),
      )}
    </ol>
  );
}

interface TabProps {
  task: TaskDetail;
  /** The review that waits on the task, if any. */
  ask: AskView | undefined;
}

function Diff({ task, ask }: TabProps): VNode {
  const { team, id, status, branch, commit, history, prerequisites } = task;
  const [sinceReview, setSinceReview] = useState(false);
  const version = [status, branch, commit, ask?.id, history.map((one) => one.status), prerequisites];
  return (
    <div class="pane">
      <Changes of={{ team, task: id, sinceReview }} version={version} asked={!!ask}>
        {history.some(({ outcome }) => outcome === "rejected") && (
          <label class="tick">
            <input type="checkbox" checked={sinceReview} onChange={() => setSinceReview(!sinceReview)} /> Only what has
            changed since the last review
          </label>
        )}
      </Changes>
    </div>
  );
}

function Conversation({ task: { team, id } }: TabProps): VNode {
  return (
    <>
      <Transcript team={team} of={`task:${id}`} only={({ member }) => !member.startsWith(CHECK)} />
      <Compose team={team} to={id} />
    </>
  );
}

type Tabs = Record<string, (props: TabProps) => VNode>;

function tabsOf({ history }: TaskDetail): Tabs {
  const hasSeveral = history.filter(({ number }) => number !== null).length > 1;
  return { Details, Transcript: Conversation, Attempts, Diff, ...(hasSeveral && { Compare }), Check };
}

function Body({ task, asks, tab }: { task: TaskDetail; asks: AskView[]; tab: string }): VNode {
  const tabs = Object.entries(tabsOf(task));
  const Tab = tabs.find(([name]) => name.toLowerCase() === tab)?.[1] ?? Details;
  return (
    <>
      <div class="asks">
        <TakenOver task={task} />
        {asks.map((ask) => (
          <Ask key={ask.id} ask={ask} />
        ))}
      </div>
      <div class="bar">
        <nav class="tabs" aria-label="About the task">
          {tabs.map(([name, Other]) => (
            <a
              key={name}
              href={linkOver({ task: task.id, tab: name.toLowerCase() })}
              aria-current={Other === Tab ? "page" : undefined}
            >
              {name}
            </a>
          ))}
        </nav>
        <TaskActions task={task} asked={asks.length > 0} />
      </div>
      <Tab task={task} ask={asks.find(({ kind }) => kind === "review")} />
    </>
  );
}

export function TaskPanel({ status, id, tab }: { status: Status; id: string; tab: string }): VNode {
  const query = useQuery("task.show", { team: status.team, id });
  const asks = status.asks.filter(({ task }) => task === id);
  const owner = status.members.find(({ name }) => name === query.data?.owner);
  const above = query.data && (
    <>
      <Chip state={query.data.status} /> {query.data.archived && <Chip state="archived" />} <span class="id">{id}</span>
      {owner && <Name name={owner.name} color={owner.color} />}
    </>
  );
  const wide = tab === "diff" || tab === "compare";
  return (
    <Dialog kind="panel" wide={wide} title={query.data?.title ?? id} above={above} onClose={closePanel}>
      <Loaded query={query}>{(task) => <Body task={task} asks={asks} tab={tab} />}</Loaded>
    </Dialog>
  );
}
