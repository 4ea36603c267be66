import type { VNode } from "preact";
import { plain } from "../../src/faces/text/plain.ts";
import { CHECK } from "../../src/model/names.ts";
import { formatDuration } from "../../src/model/time.ts";
import { hasEnded } from "../../src/model/transitions.ts";
import type { Status } from "../../src/views/status.ts";
import type { TaskDetail } from "../../src/views/tasks.ts";
import { call } from "../data/api.ts";
import { moment } from "../data/format.ts";
import { linkOver } from "../data/place.ts";
import { useQuery } from "../data/query.ts";
import { Act } from "../parts/acts.tsx";
import { Ask } from "../parts/ask.tsx";
import { closePanel, Dialog } from "../parts/dialog.tsx";
import { Diff } from "../parts/diff.tsx";
import { Chip, Empty, Loaded, Name } from "../parts/marks.tsx";
import { Transcript } from "../parts/transcript.tsx";
import { Compose } from "./mail.tsx";
import { Check } from "./task-check.tsx";
import { Details } from "./task-details.tsx";

function Attempts({ task: { history } }: { task: TaskDetail }): VNode {
  if (history.length === 0) return <Empty title="No attempt yet" />;
  return (
    <ol class="pane messages">
      {history.map(({ job, member, outcome, summary, reason, evidence, startedAt, endedAt }, index) => (
        <li key={index}>
          <p class="row">
            <b>{index + 1}</b> <span>{member}</span> <span class="id">{job}</span>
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
      ))}
    </ol>
  );
}

const tabs: Record<string, (props: { task: TaskDetail }) => VNode> = {
  Details,
  Transcript: ({ task: { team, id } }) => (
    <>
      <Transcript team={team} of={`task:${id}`} only={({ member }) => !member.startsWith(CHECK)} />
      <Compose team={team} to={id} />
    </>
  ),
  Attempts,
  Diff: ({ task: { team, id } }) => (
    <div class="pane">
      <Diff team={team} task={id} />
    </div>
  ),
  Check,
};

function Acts({ task: { team, id, status, archived }, asked }: { task: TaskDetail; asked: boolean }): VNode {
  const ended = status !== "scheduled" && hasEnded(status);
  return (
    <div class="row">
      {status === "blocked" && !asked && <Act does={() => call("task.unblock", { team, id })}>Unblock</Act>}
      {(status === "failed" || status === "cancelled" || status === "interrupted") && (
        <Act does={() => call("task.retry", { team, id })}>Retry</Act>
      )}
      {!ended && <Act does={() => call("task.cancel", { team, id })}>Cancel task</Act>}
      {ended && (
        <Act does={() => call("task.archive", { team, id, undo: archived })}>{archived ? "Restore" : "Archive"}</Act>
      )}
    </div>
  );
}

export function TaskPanel({ status, id, tab }: { status: Status; id: string; tab: string }): VNode {
  const query = useQuery("task.show", { team: status.team, id });
  const Tab = Object.entries(tabs).find(([name]) => name.toLowerCase() === tab)?.[1] ?? Details;
  const asks = status.asks.filter(({ task }) => task === id);
  const owner = status.members.find(({ name }) => name === query.data?.owner);
  const above = query.data && (
    <>
      <Chip state={query.data.status} /> <span class="id">{id}</span>
      {owner && <Name name={owner.name} color={owner.color} />}
    </>
  );
  return (
    <Dialog kind="panel" title={query.data?.title ?? id} above={above} onClose={closePanel}>
      <Loaded query={query}>
        {(task) => (
          <>
            <div class="asks">
              {asks.map((ask) => (
                <Ask key={ask.id} ask={ask} />
              ))}
            </div>
            <div class="bar">
              <nav class="tabs" aria-label="About the task">
                {Object.entries(tabs).map(([name, Other]) => (
                  <a
                    key={name}
                    href={linkOver({ task: id, tab: name.toLowerCase() })}
                    aria-current={Other === Tab ? "page" : undefined}
                  >
                    {name}
                  </a>
                ))}
              </nav>
              <Acts task={task} asked={asks.length > 0} />
            </div>
            <Tab task={task} />
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
