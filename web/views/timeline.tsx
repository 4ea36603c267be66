import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { timeOfDay } from "../../src/faces/text/layout.ts";
import { formatDuration } from "../../src/model/time.ts";
import type { Span, Timeline as TimelineData } from "../../src/views/timeline.ts";
import { moment } from "../data/format.ts";
import { linkOver } from "../data/place.ts";
import { useQuery } from "../data/query.ts";
import { Empty, Loaded, Name, toneOf } from "../parts/marks.tsx";
import { pixels, useViewport, Zoom } from "../parts/viewport.tsx";
import type { ViewProps } from "./view.ts";

const [NAMES, LANE, MARGIN, TICK] = [120, 44, 24, 110];
/** Seconds between ticks, as a clock would have them. */
const steps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 10_800, 21_600, 43_200, 86_400];

const tabFor = { attempt: "attempts", turn: "transcript", command: "transcript", check: "check", landing: "diff" };

interface Scale {
  x(time: number): number;
  /** The times at the edges of what can be seen, and the time at which all ends for now. */
  from: number;
  to: number;
  end: number;
}

function ticksOf({ from, to }: Scale, msPerPixel: number): { time: number; label: string }[] {
  const least = (msPerPixel * TICK) / 1_000;
  const step = 1_000 * (steps.find((seconds) => seconds >= least) ?? Math.ceil(least / 86_400) * 86_400);
  const offset = new Date(from).getTimezoneOffset() * 60_000;
  const ticks = [];
  for (let time = Math.ceil((from - offset) / step) * step + offset; time <= to; time += step)
    ticks.push({ time, label: step < 60_000 ? timeOfDay(time) : moment(time) });
  return ticks;
}

function Spans({ spans, scale }: { spans: Span[]; scale: Scale }): VNode {
  const drawn = new Map<string, VNode>();
  for (const { kind, lane, tasks, label, start, end, outcome } of spans) {
    if (start > scale.to || (end ?? scale.end) < scale.from) continue;
    const [left, right] = [scale.x(start), scale.x(end ?? scale.end)];
    const took =
      kind === "landing"
        ? ""
        : `, ${formatDuration((end ?? scale.end) - start)}, ${outcome ?? (end === null ? "running" : "submitted")}`;
    const words = `${kind}: ${label}, ${timeOfDay(start)}${took}`;
    const tone =
      kind === "turn" ? "" : toneOf(kind === "landing" ? "done" : (outcome ?? (end === null ? "running" : "review")));
    // Of those that would cover each other, one is drawn.
    drawn.set(
      `${kind} ${tone} ${Math.round(left / 4)} ${Math.round(right / 4)}`,
      <a
        key={`${kind} ${start} ${label}`}
        class={`span span-${kind} ${tone}`}
        style={pixels(kind === "landing" ? { left } : { left, width: Math.max(2, right - left - 1) })}
        href={linkOver(tasks[0] ? { task: tasks[0], tab: tabFor[kind] } : { member: lane })}
        title={words}
        aria-label={words}
      >
        {kind !== "turn" && kind !== "landing" && right - left > 36 && (
          <span>{kind === "check" ? tasks.join(", ") || "base" : label}</span>
        )}
      </a>,
    );
  }
  return <>{[...drawn.values()]}</>;
}

function Chart({ timeline: { start, end, lanes, spans } }: { timeline: TimelineData }): VNode {
  const [ref, seen] = useViewport();
  const [{ zoom, middle }, setView] = useState({ zoom: 1, middle: start });
  const byLane = useMemo(() => Map.groupBy(spans, ({ lane }) => lane), [spans]);
  const across = Math.max(100, seen.width - NAMES - MARGIN);
  const msPerPixel = Math.max(1_000, end - start) / (across * zoom);
  const from = start + seen.left * msPerPixel;
  const x = (time: number): number => NAMES + (time - start) / msPerPixel;
  const scale = { x, from, to: from + across * msPerPixel, end };
  useLayoutEffect(() => ref.current?.scrollTo({ left: x(middle) - NAMES - across / 2 }), [zoom]);
  return (
    <>
      <div class="tools">
        {["running", "review", "done", "blocked", "failed"].map((state) => (
          <span key={state} class={`key outcome ${toneOf(state)}`}>
            {state === "review" ? "submitted" : state}
          </span>
        ))}
        <span class="key turn">turn</span>
        <span class="key landing">landing</span>
        <span class="dim">{formatDuration(end - start)} in all</span>
        <Zoom
          zoom={zoom}
          least={1}
          most={4_096}
          step={2}
          onZoom={(next) => setView({ zoom: next, middle: (scale.from + scale.to) / 2 })}
        />
      </div>
      <div ref={ref} class="timeline">
        <div style={pixels({ width: NAMES + across * zoom + MARGIN })}>
          <div class="axis">
            {ticksOf(scale, msPerPixel).map(({ time, label }) => (
              <time key={time} style={pixels({ left: x(time) })}>
                {label}
              </time>
            ))}
          </div>
          {lanes.map(({ name, color }, index) => (
            <div key={name} class={`lane hue-${color ?? "none"}`} style={pixels({ height: LANE })}>
              <a class="who" href={linkOver({ member: name })} style={pixels({ width: NAMES })}>
                <Name name={name} color={color} />
              </a>
              {(index + 2) * LANE > seen.top && index * LANE < seen.top + seen.height && (
                <Spans spans={byLane.get(name) ?? []} scale={scale} />
              )}
            </div>
          ))}
        </div>
      </div>
    </>
  );
}

export function Timeline({ status: { team } }: ViewProps): VNode {
  return (
    <Loaded query={useQuery("team.timeline", { team })}>
      {(timeline) =>
        timeline.spans.length > 0 ? <Chart timeline={timeline} /> : <Empty title="Nothing has run yet" />
      }
    </Loaded>
  );
}
