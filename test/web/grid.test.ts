import * as fc from "fast-check";
import { expect, test } from "vitest";
import { criticalPath } from "../../src/model/graph.ts";
import { layOut } from "../../web/data/grid.ts";

test("every task has a cell of its own, right of its prerequisites, and the critical path is straight", async () => {
  const links = fc.array(fc.array(fc.nat(), { maxLength: 3 }), { maxLength: 60 });
  await fc.assert(
    fc.property(links, (lists) => {
      // Task -1 is not in the graph, like a prerequisite that is archived.
      const graph = new Map(lists.map((list, n) => [`t${n}`, list.map((pick) => `t${(pick % (n + 1)) - 1}`)]));
      const chain = criticalPath(graph);
      const { positions, columns, rows } = layOut(graph, chain);
      expect(new Set([...positions.values()].map(({ column, row }) => `${column} ${row}`)).size).toBe(graph.size);
      for (const [id, after] of graph) {
        const { column, row } = positions.get(id) ?? expect.unreachable();
        expect(column < columns && row < rows).toBe(true);
        for (const prerequisite of after) expect(positions.get(prerequisite)?.column ?? -1).toBeLessThan(column);
      }
      expect(chain.map((id) => positions.get(id))).toEqual(chain.map((_, column) => ({ column, row: 0 })));
    }),
    { seed: 1, numRuns: 200 },
  );
});
