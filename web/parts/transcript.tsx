import { type UseQueryResult, useQuery } from "@tanstack/preact-query";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { oneLine, plain } from "../../src/faces/text/layout.ts";
import type { LogEntry } from "../../src/model/events.ts";
import { call } from "../data/api.ts";
import { moment } from "../data/format.ts";
import { Empty, Loaded } from "./marks.tsx";

const PAGE = 1_000;
const POLL_MS = 700;

/** A transcript's last page, or all of it, and then whatever is added. Writing a log emits no event, so this polls. */
function useLogs(team: string, of: string, whole: boolean): UseQueryResult<LogEntry[]> {
  return useQuery({
    queryKey: ["logs", team, of, whole],
    async queryFn({ client, queryKey }) {
      let entries = client.getQueryData<LogEntry[]>(queryKey);
      for (;;) {
        const after = entries?.at(-1)?.id ?? (whole || entries ? 0 : undefined);
        const fresh = await call("log.list", { team, of, after, limit: PAGE });
        if (!entries || fresh.length > 0) entries = [...(entries ?? []), ...fresh];
        if (fresh.length < PAGE) return entries;
      }
    },
    structuralSharing: false,
    refetchInterval: POLL_MS,
  });
}

function sameSpeaker({ member, task }: LogEntry, other: LogEntry | undefined): boolean {
  return member === other?.member && task === other.task;
}

/** Text and output are logged in the pieces in which they came. */
function joined(entries: LogEntry[]): LogEntry[] {
  const whole: LogEntry[] = [];
  for (const entry of entries) {
    const last = whole.at(-1);
    const streams = entry.kind === "text" || entry.kind === "output";
    if (streams && last?.kind === entry.kind && sameSpeaker(entry, last)) last.text += entry.text;
    else whole.push({ ...entry });
  }
  return whole;
}

function Entry({ entry: { kind, text, member, task, at }, opens }: { entry: LogEntry; opens: boolean }): VNode {
  const words = plain(text).trimEnd();
  const folded = kind === "prompt" || (kind === "result" && (words.length > 300 || words.split("\n").length > 4));
  return (
    <li class={`log-${kind}`}>
      {opens && (
        <p class="row speaker">
          <b>{member}</b>
          {task && <span class="id">{task}</span>}
          <time>{moment(at)}</time>
        </p>
      )}
      {folded ? (
        <details>
          <summary>{kind === "prompt" ? "Prompt" : oneLine(words, 80)}</summary>
          <pre>{words}</pre>
        </details>
      ) : (
        <pre>{words}</pre>
      )}
    </li>
  );
}

interface TranscriptProps {
  team: string;
  /** A member's name, or `task:ID`. */
  of: string;
  only?: (entry: LogEntry) => boolean;
  empty?: VNode;
}

/** It follows its end, unless the reader has scrolled away from there. */
export function Transcript({ team, of, only, empty = <Empty title="Nothing yet" /> }: TranscriptProps): VNode {
  const [whole, setWhole] = useState(false);
  const logs = useLogs(team, of, whole);
  const entries = useMemo(() => joined(logs.data?.filter(only ?? Boolean) ?? []), [logs.data, only]);
  const ref = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) ref.current?.scrollTo({ top: ref.current.scrollHeight });
  }, [entries]);
  return (
    <div
      ref={ref}
      class="pane"
      role="log"
      aria-live="off"
      aria-label="Transcript"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        following.current = scrollHeight - scrollTop - clientHeight < 40;
      }}
    >
      {!whole && (logs.data?.length ?? 0) >= PAGE && (
        <button type="button" onClick={() => setWhole(true)}>
          Show from the start
        </button>
      )}
      <Loaded query={logs}>
        {() =>
          entries.length === 0 ? (
            empty
          ) : (
            <ol class="transcript">
              {entries.map((entry, index) => (
                <Entry
                  key={entry.id}
                  entry={entry}
                  opens={entry.kind === "prompt" || !sameSpeaker(entry, entries[index - 1])}
                />
              ))}
            </ol>
          )
        }
      </Loaded>
    </div>
  );
}
