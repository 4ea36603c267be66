import * as z from "zod";
import { membersOf } from "../board/records.ts";
import type { Event } from "../model/events.ts";
import { criticalPath } from "../model/graph.ts";
import { CHECK } from "../model/names.ts";
import { pickFields } from "../model/schemas.ts";
import type { Team } from "../model/team.ts";
import type { Reader } from "../store/store.ts";
import { eventsOf } from "./events.ts";
import { isServed } from "./liveness.ts";
import { TaskView, taskViews } from "./tasks.ts";

export const Span = z.object({
  /** A member's name, or `_check` for the landing queue. */
  lane: z.string(),
  /** An `attempt` holds turns. A `command` is an attempt with none. A `landing` takes no time. */
  kind: z.enum(["attempt", "turn", "command", "check", "landing"]),
  tasks: z.array(z.string()),
  label: z.string(),
  start: z.number(),
  /** Null while it goes on. */
  end: z.number().nullable(),
  /** An attempt's outcome, a turn's stop, `passed`, `flaky` or `failed` for a check, or `cut short`. */
  outcome: z.string().nullable(),
});
export type Span = z.infer<typeof Span>;

export const Timeline = z.object({
  team: z.string(),
  start: z.number(),
  end: z.number(),
  lanes: z.array(z.object({ name: z.string(), color: z.string().nullable() })),
  /** By their start. */
  spans: z.array(Span),
  tasks: z.array(z.object(pickFields(TaskView, "id", "title", "status", "after"))),
  /** The longest chain of tasks, from its first to its last. */
  criticalPath: z.array(z.string()),
});
export type Timeline = z.infer<typeof Timeline>;

export async function readTimeline(reader: Reader, team: Team, home: string): Promise<Timeline> {
  const events = await eventsOf(reader, team.name, [
    "attempt.started",
    "attempt.ended",
    "task.moved",
    "task.landed",
    "turn.started",
    "turn.ended",
    "check.started",
    "check.ended",
    "runner.lost",
  ]);
  const commands = reader.db
    .selectFrom("tasks")
    .select("id")
    .where("team", "=", team.name)
    .where("run", "is not", null);
  const members = await membersOf(reader, team.name);
  const spans = spansOf(events, new Set((await commands.execute()).map(({ id }) => id)));
  const live = await isServed(reader, team.name, home);
  const outside = new Set(members.filter((member) => member.outside).map(({ name }) => name));
  if (!live) for (const span of spans) if (!outside.has(span.lane)) cutShort(span, events.at(-1)?.at ?? span.start);
  const tasks = (await taskViews(reader, team.name)).filter(({ archived }) => !archived);
  const used = new Set(spans.map(({ lane }) => lane));
  const checkLanes = [...used].filter((lane) => lane.startsWith(CHECK));
  const start = spans[0]?.start ?? team.createdAt;
  return {
    team: team.name,
    start,
    end: spans.reduce((latest, { end }) => Math.max(latest, end ?? reader.now), start),
    lanes: [...members, ...checkLanes.sort().map((name) => ({ name, color: null }))]
      .filter(({ name }) => used.has(name))
      .map(({ name, color }) => ({ name, color })),
    spans,
    tasks: tasks.map(({ id, title, status, after }) => ({ id, title, status, after })),
    criticalPath: criticalPath(new Map(tasks.map(({ id, after }) => [id, after]))),
  };
}

function cutShort(span: Span | undefined, at: number): void {
  if (span?.end === null) Object.assign(span, { end: Math.max(at, span.start), outcome: "cut short" });
}

function laneOf(event: Event): string {
  if (event.type === "check.started" || event.type === "check.ended") return event.workspace ?? CHECK;
  return event.type === "task.landed" ? CHECK : (event.member ?? "");
}

function outcomeOfCheck({ cancelled, flaky, passed }: Extract<Event, { type: "check.ended" }>): string {
  if (cancelled) return "cut short";
  return flaky ? "flaky" : passed ? "passed" : "failed";
}

function spansOf(events: Event[], commands: Set<string>): Span[] {
  const spans: Span[] = [];
  const attempts = new Map<number, Span>();
  /** Each member's work on each task, which ends when it is submitted. Its outcome comes later. */
  const work = new Map<string, Span>();
  /** The turn or the check that is under way in each lane. */
  const busy = new Map<string, Span>();
  for (const event of events) {
    const { at, task, type } = event;
    const lane = laneOf(event);
    const begin = (kind: Span["kind"], label: string, tasks = task === null ? [] : [task]): Span => {
      const span = { lane, kind, tasks, label, start: at, end: null, outcome: null };
      spans.push(span);
      return span;
    };
    if (type === "attempt.started") {
      const { job } = event;
      const kind = job === "work" && commands.has(task ?? "") ? "command" : "attempt";
      const span = begin(kind, job === "work" ? (task ?? "") : `${job} ${task}`);
      attempts.set(event.attempt, span);
      if (job === "work") work.set(`${task} ${lane}`, span);
    } else if (type === "task.moved") {
      const span = event.from === "running" ? work.get(`${task} ${lane}`) : undefined;
      if (span) span.end ??= at;
    } else if (type === "attempt.ended") {
      const span = attempts.get(event.attempt);
      if (span) Object.assign(span, { end: span.end ?? at, outcome: event.outcome });
    } else if (type === "turn.started" || type === "check.started") {
      cutShort(busy.get(lane), at);
      busy.set(lane, type === "turn.started" ? begin("turn", event.agent) : begin("check", event.command, event.tasks));
    } else if (type === "turn.ended" || type === "check.ended") {
      const outcome = type === "turn.ended" ? event.stop : outcomeOfCheck(event);
      Object.assign(busy.get(lane) ?? {}, { end: at, outcome });
      busy.delete(lane);
    } else if (type === "task.landed") {
      Object.assign(begin("landing", event.commit.slice(0, 7)), { end: at, outcome: "landed" });
    } else {
      // A runner was lost. The spans stay in `busy`, since those of other runners will still get their real end.
      for (const span of busy.values()) cutShort(span, at);
    }
  }
  return spans;
}
