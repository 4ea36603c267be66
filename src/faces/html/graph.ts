import { Graph, layout } from "@dagrejs/dagre";
import { html } from "hono/html";
import { chainLengths } from "../../model/graph.ts";
import type { Timeline } from "../../views/timeline.ts";
import { oneLine } from "../text/layout.ts";
import type { Markup } from "./markup.ts";

/** Beyond these a drawing is no help, and its layout takes minutes. */
const DRAWN = { tasks: 150, columnsCrossed: 600 };
const MARGIN = 4;
const BOX = { width: 184, height: 50 };

type Task = Timeline["tasks"][number];
type Link = { from: string; to: string };
type Point = { x: number; y: number };

export function drawGraph({ tasks, criticalPath }: Timeline): Markup | null {
  if (tasks.length === 0) return null;
  const critical = new Map((criticalPath.length > 1 ? criticalPath : []).map((id, step) => [id, step]));
  const isCritical = (from: string, to: string): boolean => critical.get(to) === (critical.get(from) ?? -2) + 1;
  const weight = ({ id, status }: Task): number => 2 * Number(critical.has(id)) + Number(status !== "done");
  const shown = tasks.toSorted((a, b) => weight(b) - weight(a)).slice(0, DRAWN.tasks);
  const ids = new Set(shown.map(({ id }) => id));
  const all = shown.flatMap(({ id, after }) => after.filter((from) => ids.has(from)).map((from) => ({ from, to: id })));
  const column = chainLengths(new Map(shown.map(({ id, after }) => [id, after])));
  const reach = ({ from, to }: Link): number =>
    isCritical(from, to) ? 0 : (column.get(from) ?? 0) - (column.get(to) ?? 0);
  const links: Link[] = [];
  let crossed = 0;
  for (const link of all.toSorted((a, b) => reach(a) - reach(b))) {
    crossed += reach(link);
    if (crossed <= DRAWN.columnsCrossed) links.push(link);
  }
  const linked = new Set(links.flatMap(({ from, to }) => [from, to]));

  // Dagre keeps nodes in a plain object, where an id such as `constructor` would not do.
  const keys = new Map(shown.map(({ id }, index) => [id, `n${index}`]));
  const key = (id: string): string => keys.get(id) ?? "";
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 14, ranksep: 48, marginx: MARGIN, marginy: MARGIN });
  for (const id of linked) graph.setNode(key(id), { ...BOX });
  for (const { from, to } of links) graph.setEdge(key(from), key(to), { weight: isCritical(from, to) ? 8 : 1 });
  if (linked.size > 0) layout(graph);

  // The size that dagre gives leaves out the links that pass above or below all nodes.
  const levels = links.flatMap(({ from, to }) => graph.edge(key(from), key(to)).points.map(({ y }: Point) => y));
  const { width = 0, height: nodesHeight = 0 } = graph.graph();
  const top = Math.min(0, Math.min(...levels) - MARGIN);
  const height = Math.max(nodesHeight, Math.max(...levels) + MARGIN) - top;
  const arrows = links.toReversed().map(({ from, to }) => {
    const [start, end] = [graph.node(key(from)), graph.node(key(to))];
    // A link has a point in each gap and each column that it crosses. It runs level through the columns.
    const between = graph
      .edge(key(from), key(to))
      .points.slice(1, -1)
      .flatMap(({ x, y }: Point, index: number) =>
        index % 2 === 0
          ? []
          : [
              { x: x - BOX.width / 2, y },
              { x: x + BOX.width / 2, y },
            ],
      );
    const way = [{ x: start.x + BOX.width / 2, y: start.y }, ...between, { x: end.x - BOX.width / 2, y: end.y }];
    return html`<path class="link ${isCritical(from, to) ? "critical" : ""}" d="${curve(way)}"/>`;
  });
  const placed = shown
    .filter(({ id }) => linked.has(id))
    .map((task) => {
      const { x, y } = graph.node(key(task.id));
      return box(task, critical.has(task.id), `left:${x - BOX.width / 2}px;top:${y - top - BOX.height / 2}px`);
    });
  const alone = shown.filter(({ id }) => !linked.has(id)).map((task) => box(task, false, ""));
  const partial = shown.length < tasks.length || links.length < all.length;
  return html`<div class="card">
    ${
      placed.length > 0 &&
      html`<div class="scroll"><div class="graph" style="width:${width}px;height:${height}px">
        <svg width="${width}" height="${height}" viewBox="0 ${top} ${width} ${height}" aria-hidden="true">${arrows}</svg>${placed}</div></div>`
    }
    ${alone.length > 0 && html`<div class="loose">${alone}</div>`}
    ${critical.size > 0 && html`<p class="legend"><span><i class="stroke"></i>Critical path: ${oneLine(criticalPath.join(" → "), 300)}</span></p>`}
    ${partial && html`<p class="legend">This is a part of the graph: ${shown.length} of ${tasks.length} tasks, and ${links.length} links.</p>`}
  </div>`;
}

function box({ id, title, status }: Task, critical: boolean, place: string): Markup {
  return html`<div class="node ${critical ? "critical" : ""}" data-is="${status}" style="${place}" title="${oneLine(`${id}: ${title}`, 400)}">
    <b><span>${oneLine(id)}</span><small>${status}</small></b><span>${oneLine(title)}</span></div>`;
}

/** A path that leaves and meets each point level. */
function curve(points: Point[]): string {
  const steps = points.map(({ x, y }, index) => {
    const last = points[index - 1];
    const middle = ((last?.x ?? 0) + x) / 2;
    return last ? `C${middle} ${last.y} ${middle} ${y} ${x} ${y}` : `M${x} ${y}`;
  });
  return steps.join("");
}
