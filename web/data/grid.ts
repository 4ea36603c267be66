import { chainLengths, type Graph } from "../../src/model/graph.ts";

export interface Position {
  column: number;
  row: number;
}

export interface Grid {
  positions: Map<string, Position>;
  columns: number;
  rows: number;
}

/**
 * Places each task to the right of its prerequisites, and as near to their rows as is free. `mainChain`, the critical
 * path, runs straight along the first row. A layout that minimises crossings is far too slow for thousands of tasks.
 */
export function layOut(graph: Graph, mainChain: readonly string[]): Grid {
  const dependants = new Map([...graph.keys()].map((id): [string, string[]] => [id, []]));
  for (const [id, after] of graph) for (const prerequisite of after) dependants.get(prerequisite)?.push(id);
  const depths = chainLengths(dependants);
  const grid: Grid = { positions: new Map(), columns: 0, rows: 0 };
  const onMainChain = new Set(mainChain);
  const loose: string[] = [];
  for (const island of islands(graph, dependants, mainChain)) {
    if (island.length === 1) {
      loose.push(...island);
      continue;
    }
    const top = grid.rows;
    const layers = [...Map.groupBy(island, (id) => depths.get(id) ?? 0)].sort(([a], [b]) => a - b);
    for (const [column, layer] of layers) {
      const preferred = layer.map((id) => ({
        id,
        row: onMainChain.has(id) ? -1 : preferredRow(grid, graph.get(id), top),
      }));
      let free = top;
      for (const { id, row } of preferred.sort((a, b) => a.row - b.row)) {
        const taken = Math.max(free, Math.floor(row));
        place(grid, id, { column, row: taken });
        free = taken + 1;
      }
    }
  }
  // Tasks with no link at all fill rows at the bottom, where one column of them would be endless.
  const [top, across] = [grid.rows, Math.min(Math.max(grid.columns, 4), 8)];
  for (const [index, id] of loose.entries())
    place(grid, id, { column: index % across, row: top + Math.floor(index / across) });
  return grid;
}

function place(grid: Grid, id: string, at: Position): void {
  grid.positions.set(id, at);
  grid.columns = Math.max(grid.columns, at.column + 1);
  grid.rows = Math.max(grid.rows, at.row + 1);
}

function preferredRow({ positions }: Grid, after: readonly string[] | undefined, top: number): number {
  const rows = after?.flatMap((id) => positions.get(id)?.row ?? []) ?? [];
  return rows.length === 0 ? top : rows.reduce((sum, row) => sum + row) / rows.length;
}

/** The groups of tasks that are linked, starting with that of `first`. */
function* islands(graph: Graph, dependants: Graph, first: readonly string[]): Generator<string[]> {
  const seen = new Set<string>();
  for (const start of [...first, ...graph.keys()]) {
    if (seen.has(start)) continue;
    const island = new Set([start]);
    // A Set's iterator also visits the entries that are added on the way.
    for (const id of island) {
      seen.add(id);
      for (const other of [...(graph.get(id) ?? []), ...(dependants.get(id) ?? [])])
        if (graph.has(other)) island.add(other);
    }
    yield [...island];
  }
}
