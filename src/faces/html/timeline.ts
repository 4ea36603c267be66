import { html } from "hono/html";
import { CHECK } from "../../model/names.ts";
import { formatDuration } from "../../model/time.ts";
import type { Span, Timeline } from "../../views/timeline.ts";
import { oneLine } from "../text/layout.ts";
import type { Markup } from "./markup.ts";

const DRAWN_SPANS = 4_000;
/** A longer time in which nothing happened is drawn as a narrow gap. */
const IDLE_MS = 60_000;
/** The width of such a gap, as a share of the active time. */
const GAP_SHARE = 0.02;
/** Seconds between the marks of the axis. */
const STEPS = [1, 2, 5, 10, 60, 120, 300, 600, 1_800];

/** A stretch of time with no idle gap in it. `before` is the length of all earlier stretches together. */
interface Stretch {
  start: number;
  end: number;
  before: number;
}

export function drawTimeline({ spans, lanes, end: last }: Timeline): Markup | null {
  const shown = spans.slice(-DRAWN_SPANS);
  if (shown.length === 0) return null;
  const stretches: Stretch[] = [];
  const stretchOf = new Map<Span, number>();
  for (const span of shown) {
    const open = stretches.at(-1);
    const end = span.end ?? last;
    if (open && span.start - open.end < IDLE_MS) open.end = Math.max(open.end, end);
    else stretches.push({ start: span.start, end, before: open ? open.before + open.end - open.start : 0 });
    stretchOf.set(span, stretches.length - 1);
  }
  const active = stretches.reduce((sum, { start, end }) => sum + end - start, 0) || 1;
  const gap = active * Math.min(GAP_SHARE, 0.2 / stretches.length);
  const percent = (ms: number): string => `${((100 * ms) / (active + gap * (stretches.length - 1))).toFixed(3)}%`;
  const left = (index: number, time: number): string => {
    const { start, before } = stretches[index] as Stretch;
    return percent(before + gap * index + time - start);
  };

  const bar = (span: Span): Markup => {
    const { kind, label, tasks, start, end, outcome } = span;
    const length = (end ?? last) - start;
    const took = kind === "landing" ? "" : `, ${formatDuration(length)}`;
    const about = kind === "attempt" || kind === "command" || tasks.length === 0 ? "" : ` for ${tasks.join(", ")}`;
    const place = `left:${left(stretchOf.get(span) ?? 0, start)}${kind === "landing" ? "" : `;width:${percent(length)}`}`;
    const text = kind === "check" ? tasks.join(", ") || "check" : kind === "attempt" || kind === "command" ? label : "";
    const title = oneLine(`${kind} ${label}${about}: ${outcome ?? "under way"}${took}`, 300);
    return html`<div class="${kind}" data-is="${outcome ?? "running"}" style="${place}" title="${title}">${oneLine(text, 60)}</div>`;
  };
  const byLane = Map.groupBy(shown, ({ lane }) => lane);
  const rows = lanes
    .filter(({ name }) => byLane.has(name))
    .map(
      ({ name, color }) => html`<div class="lane" data-color="${color}">
        <b>${name.replace(CHECK, "landing")}</b><div class="track">${byLane.get(name)?.map(bar)}</div></div>`,
    );
  const gaps = stretches.slice(1).map((next, index) => {
    const { end } = stretches[index] as Stretch;
    const title = `nothing ran for ${formatDuration(next.start - end)}`;
    return html`<div class="idle" style="left:${left(index, end)};width:${percent(gap)}" title="${title}"></div>`;
  });
  const step = 1_000 * (STEPS.find((seconds) => active / seconds <= 8_000) ?? 3_600 * Math.ceil(active / 28_800_000));
  const ticks = Array.from({ length: Math.ceil((0.98 * active) / step) }, (_, count) => {
    const ms = count * step;
    const index = stretches.findLastIndex(({ before }) => before <= ms);
    return html`<span style="left:${percent(ms + gap * index)}">${formatDuration(ms)}</span>`;
  });
  return html`<div class="card"><div class="scroll"><div class="lanes">${rows}
    <div class="lane axis"><b></b><div class="track">${gaps}${ticks}</div></div></div></div>
    <p class="legend"><span><i class="work"></i>Task</span><span><i class="thin"></i>Turn of a model</span>
      <span><i data-is="passed"></i>Check passed</span><span><i data-is="failed"></i>Failed or sent back</span>
      <span><i class="diamond"></i>Landed</span>
      ${gaps.length > 0 && html`<span><i class="hatch"></i>Idle time, left out</span>`}
      ${shown.length < spans.length && html`<span>The last ${shown.length} of ${spans.length} spans</span>`}</p></div>`;
}
