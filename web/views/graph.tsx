import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { criticalPath } from "../../src/model/graph.ts";
import { counted } from "../../src/model/text.ts";
import type { TaskView } from "../../src/views/tasks.ts";
import { matching, number } from "../data/format.ts";
import { type Grid, layOut, type Position } from "../data/grid.ts";
import { linkOver } from "../data/place.ts";
import { Dot, Empty, toneOf } from "../parts/marks.tsx";
import { pixels, useViewport, type Viewport, Zoom } from "../parts/viewport.tsx";
import type { ViewProps } from "./view.ts";

const [WIDTH, HEIGHT, GAP, GUTTER, MARGIN] = [192, 50, 56, 24, 20];
/** More lines than this in one view cannot be told apart. */
const MOST_LINES = 1_500;

function boxOf({ column, row }: Position): Viewport {
  return { left: MARGIN + column * (WIDTH + GAP), top: MARGIN + row * (HEIGHT + GUTTER), width: WIDTH, height: HEIGHT };
}

/** A line that skips columns runs between the rows, so it never passes behind a task. */
function line(from: Position, to: Position): string {
  const [a, b] = [boxOf(from), boxOf(to)];
  const [x, y, endY] = [a.left + WIDTH, a.top + HEIGHT / 2, b.top + HEIGHT / 2];
  const bend = (drop: number): string => `c${GAP / 2} 0 ${GAP / 2} ${drop} ${GAP} ${drop}`;
  if (to.column === from.column + 1) return `M${x} ${y}${bend(endY - y)}`;
  // Lines to different columns take different tracks there, so that they do not read as one.
  const track = GUTTER / 2 + ((to.column % 3) - 1) * 6;
  const between = from.row < to.row ? b.top - track : b.top + HEIGHT + track;
  return `M${x} ${y}${bend(between - y)}H${b.left - GAP}${bend(endY - between)}`;
}

interface Drawing {
  tasks: TaskView[];
  grid: Grid;
  mainChain: string[];
}

function drawingOf(tasks: TaskView[]): Drawing {
  const graph = new Map(tasks.map(({ id, after }) => [id, after]));
  const chain = criticalPath(graph);
  const mainChain = chain.length > 1 ? chain : [];
  const grid = layOut(graph, mainChain);
  const at = ({ id }: TaskView): Position => grid.positions.get(id) as Position;
  // Tab follows this order, column by column.
  return { tasks: tasks.toSorted((a, b) => at(a).column - at(b).column || at(a).row - at(b).row), mainChain, grid };
}

/** A failed task is still to be done. A cancelled one matters only while something waits for it. */
function whatIsLeft(tasks: TaskView[]): TaskView[] {
  const isLeft = ({ status }: TaskView): boolean => status !== "done" && status !== "cancelled";
  const awaited = new Set(tasks.filter(isLeft).flatMap(({ after }) => after));
  return tasks.filter((task) => isLeft(task) || (task.status === "cancelled" && awaited.has(task.id)));
}

interface CanvasProps {
  drawing: Drawing;
  /** In the drawing's own pixels. */
  visible: Viewport;
  found: Set<TaskView> | null;
}

function Canvas({ drawing: { tasks, grid, mainChain }, visible, found }: CanvasProps): VNode {
  const [pointed, setPointed] = useState<string>();
  const [focused, setFocused] = useState(0);
  const from = { column: visible.left / (WIDTH + GAP) - 2, row: visible.top / (HEIGHT + GUTTER) - 2 };
  const to = {
    column: from.column + visible.width / (WIDTH + GAP) + 3,
    row: from.row + visible.height / (HEIGHT + GUTTER) + 3,
  };
  const isVisible = ({ column, row }: Position): boolean =>
    column >= from.column && column <= to.column && row >= from.row && row <= to.row;
  const lines = { plain: [] as string[], critical: [] as string[], pointed: [] as string[] };
  const nodes: VNode[] = [];
  for (const [index, task] of tasks.entries()) {
    const position = grid.positions.get(task.id) as Position;
    const critical = mainChain[position.column] === task.id;
    for (const id of task.after) {
      const start = grid.positions.get(id);
      if (!start || !(isVisible(start) || isVisible(position))) continue;
      const onMainChain = critical && mainChain[position.column - 1] === id;
      const kind = pointed === id || pointed === task.id ? lines.pointed : onMainChain ? lines.critical : lines.plain;
      if (kind.length < MOST_LINES) kind.push(line(start, position));
    }
    // Tab can only reach what is drawn, so the ends of the order and the neighbours of the focus always are.
    const isNextStop = index === 0 || index === tasks.length - 1 || Math.abs(index - focused) <= 1;
    if (!isVisible(position) && !isNextStop) continue;
    nodes.push(
      <a
        key={task.id}
        class={`node is-${task.status} ${toneOf(task.status)}${found?.has(task) === false ? " faded" : ""}`}
        style={pixels(boxOf(position))}
        href={linkOver({ task: task.id })}
        title={task.title}
        onPointerEnter={() => setPointed(task.id)}
        onPointerLeave={() => setPointed(undefined)}
        onFocus={() => {
          setPointed(task.id);
          setFocused(index);
        }}
      >
        <b>{task.title}</b>
        <span class="row">
          <Dot state={task.status} /> <span class="dim">{task.status}</span> <span class="id">{task.id}</span>
        </span>
      </a>,
    );
  }
  return (
    <>
      <svg aria-hidden="true">
        {Object.entries(lines).map(([kind, paths]) => (
          <path key={kind} class={kind} d={paths.join("")} />
        ))}
      </svg>
      {nodes}
    </>
  );
}

export function Graph({ status, search }: ViewProps): VNode {
  const [ref, seen] = useViewport();
  const [zoom, setZoom] = useState(1);
  const [remaining, setRemaining] = useState(false);
  const [turn, setTurn] = useState(0);
  const drawing = useMemo(
    () => drawingOf(remaining ? whatIsLeft(status.tasks) : status.tasks),
    [status.tasks, remaining],
  );
  const found = useMemo(() => (search.trim() ? matching(drawing.tasks, search) : null), [drawing, search]);
  const sought = found?.[turn % found.length]?.id;
  useLayoutEffect(() => {
    const position = drawing.grid.positions.get(sought ?? "");
    if (!position) return;
    const { left, top } = boxOf(position);
    ref.current?.scrollTo((left + WIDTH / 2) * zoom - seen.width / 2, (top + HEIGHT / 2) * zoom - seen.height / 2);
  }, [sought]);
  const [before, setBefore] = useState({ left: 0, top: 0 });
  useLayoutEffect(() => ref.current?.scrollTo(before.left * zoom, before.top * zoom), [before]);
  const visible = {
    left: seen.left / zoom,
    top: seen.top / zoom,
    width: seen.width / zoom,
    height: seen.height / zoom,
  };
  const end = boxOf({ column: drawing.grid.columns, row: drawing.grid.rows });
  return (
    <>
      <div class="tools">
        {drawing.mainChain.length > 0 && (
          <span class="key critical">Critical path: {counted(drawing.mainChain.length, "task")}</span>
        )}
        <label class="tick">
          <input type="checkbox" checked={remaining} onChange={() => setRemaining(!remaining)} /> Only what is left
        </label>
        {found && (
          <button type="button" onClick={() => setTurn(turn + 1)}>
            {found.length > 0 ? `Next of ${number(found.length)} found` : "None found"}
          </button>
        )}
        <Zoom
          zoom={zoom}
          least={0.3}
          most={1}
          step={1.25}
          onZoom={(next) => {
            setZoom(next);
            setBefore(visible);
          }}
        />
      </div>
      <div ref={ref} class="graph">
        {drawing.tasks.length === 0 && <Empty title="No tasks to draw" />}
        <div style={pixels({ width: (end.left - GAP + MARGIN) * zoom, height: (end.top + MARGIN) * zoom })}>
          <div style={{ scale: String(zoom) }}>
            <Canvas drawing={drawing} visible={visible} found={found && new Set(found)} />
          </div>
        </div>
      </div>
    </>
  );
}
