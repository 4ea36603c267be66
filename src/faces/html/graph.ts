import { Graph, layout } from "@dagrejs/dagre";
import { html } from "hono/html";
import { chainLengths } from "../../model/graph.ts";
import type { Timeline } from "../../views/timeline.ts";
import { oneLine } from "../text/layout.ts";
import type { Markup } from "./markup.ts";

/** A larger drawing is no help, and its layout takes minutes. */
const DRAWN = { tasks: 150, columnsCrossed: 600 };
const MARGIN = 4;
const BOX = { width: 184, height: 50 };

type Task = Timeline["tasks"][number];
type Link = { from: string; to: string; isCritical: boolean };
type Point = { x: number; y: number };

/** The tasks and their prerequisites. Dagre lays out those that have a link, and the others are listed below. */
export function drawGraph({ tasks, criticalPath }: Timeline): Markup | null {
  if (tasks.length === 0) return null;
  const critical = new Map((criticalPath.length > 1 ? criticalPath : []).map((id, step) => [id, step]));
  const importance = ({ id, status }: Task): number => 2 * Number(critical.has(id)) + Number(status !== "done");
  const shown = tasks.toSorted((a, b) => importance(b) - importance(a)).slice(0, DRAWN.tasks);
  const ids = new Set(shown.map(({ id }) => id));
  const all = shown.flatMap(({ id: to, after }) =>
    after
      .filter((from) => ids.has(from))
      .map((from) => ({ from, to, isCritical: critical.get(to) === (critical.get(from) ?? -2) + 1 })),
  );
  const links = linksToDraw(shown, all);
  const linkedIds = new Set(links.flatMap(({ from, to }) => [from, to]));
  const { linked, alone } = Object.groupBy(shown, ({ id }) => (linkedIds.has(id) ? "linked" : "alone"));
  const partial = shown.length < tasks.length || links.length < all.length;
  return html`<div class="card">
    ${linked && drawLinked(linked, links, critical)}
    ${alone && html`<div class="loose">${alone.map((task) => box(task, false, ""))}</div>`}
    ${critical.size > 0 && html`<p class="legend"><span><i class="stroke"></i>Critical path: ${oneLine(criticalPath.join(" → "), 300)}</span></p>`}
    ${partial && html`<p class="legend">This is a part of the graph: ${shown.length} of ${tasks.length} tasks, and ${links.length} links.</p>`}
  </div>`;
}

/** The critical links, and then the shortest others. The time of a layout grows with the columns that links cross. */
function linksToDraw(tasks: Task[], links: Link[]): Link[] {
  const column = chainLengths(new Map(tasks.map(({ id, after }) => [id, after])));
  const length = ({ from, to, isCritical }: Link): number =>
    isCritical ? 0 : (column.get(from) ?? 0) - (column.get(to) ?? 0);
  let crossed = 0;
  return links
    .toSorted((a, b) => length(a) - length(b))
    .filter((link) => {
      crossed += length(link);
      return crossed <= DRAWN.columnsCrossed;
    });
}

function drawLinked(tasks: Task[], links: Link[], critical: Map<string, number>): Markup {
  // Dagre keeps nodes in a plain object, where an id such as `constructor` would not do.
  const key = (id: string): string => `n${tasks.findIndex((task) => task.id === id)}`;
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 14, ranksep: 48, marginx: MARGIN, marginy: MARGIN });
  for (const id of new Set(links.flatMap(({ from, to }) => [from, to]))) graph.setNode(key(id), { ...BOX });
  for (const { from, to, isCritical } of links) graph.setEdge(key(from), key(to), { weight: isCritical ? 8 : 1 });
  layout(graph);
  const pointsOf = ({ from, to }: Link): Point[] => graph.edge(key(from), key(to)).points;

  // The size that dagre gives leaves out the links that pass above or below all nodes.
  const levels = links.flatMap(pointsOf).map(({ y }) => y);
  const { width = 0, height: nodesHeight = 0 } = graph.graph();
  const top = Math.min(0, Math.min(...levels) - MARGIN);
  const height = Math.max(nodesHeight, Math.max(...levels) + MARGIN) - top;

  const left = ({ x, y }: Point): Point => ({ x: x - BOX.width / 2, y });
  const right = ({ x, y }: Point): Point => ({ x: x + BOX.width / 2, y });
  const arrows = links.toReversed().map((link) => {
    // Between its ends, a link has a point in each gap and column that it crosses. It runs level through the columns.
    const inColumns = pointsOf(link)
      .slice(1, -1)
      .filter((_, index) => index % 2 === 1);
    const [start, end] = [right(graph.node(key(link.from))), left(graph.node(key(link.to)))];
    const way = [start, ...inColumns.flatMap((point) => [left(point), right(point)]), end];
    return html`<path class="link ${link.isCritical ? "critical" : ""}" d="${curve(way)}"/>`;
  });
  const boxes = tasks.map((task) => {
    const { x, y } = left(graph.node(key(task.id)));
    return box(task, critical.has(task.id), `left:${x}px;top:${y - top - BOX.height / 2}px`);
  });
  return html`<div class="scroll"><div class="graph" style="width:${width}px;height:${height}px">
    <svg width="${width}" height="${height}" viewBox="0 ${top} ${width} ${height}" aria-hidden="true">${arrows}</svg>${boxes}</div></div>`;
}

function box({ id, title, status }: Task, critical: boolean, place: string): Markup {
  return html`<div class="node ${critical ? "critical" : ""}" data-is="${status}" style="${place}" title="${oneLine(`${id}: ${title}`, 400)}">
    <b><span>${oneLine(id)}</span><small>${status}</small></b><span>${oneLine(title)}</span></div>`;
}

/** An SVG path through the points, which is horizontal at each of them. */
function curve(points: Point[]): string {
  const steps = points.map(({ x, y }, index) => {
    const last = points[index - 1];
    const middle = ((last?.x ?? 0) + x) / 2;
    return last ? `C${middle} ${last.y} ${middle} ${y} ${x} ${y}` : `M${x} ${y}`;
  });
  return steps.join("");
}
