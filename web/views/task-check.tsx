import type { VNode } from "preact";
import type { LogEntry } from "../../src/model/events.ts";
import { CHECK } from "../../src/model/names.ts";
import type { TaskDetail } from "../../src/views/tasks.ts";
import { useQuery } from "../data/query.ts";
import { Empty, Loaded } from "../parts/marks.tsx";
import { Transcript } from "../parts/transcript.tsx";

/** A check of several tasks at once is logged under none of them, so its output is found by its time. */
export function Check({ task: { team, id } }: { task: TaskDetail }): VNode {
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
