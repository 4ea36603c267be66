import * as fc from "fast-check";
import { expect, test } from "vitest";
import { chainLengths, criticalPath, findCycle, findGraphFault } from "../../src/model/graph.ts";

const edges = fc.array(fc.tuple(fc.nat(9), fc.nat(9)), { maxLength: 20 });

function graphOf(pairs: number[][]) {
  return new Map(
    Array.from({ length: 10 }, (_, n) => [`${n}`, pairs.filter(([task]) => task === n).map(([, after]) => `${after}`)]),
  );
}

test("chain lengths and the critical path are those that a full search finds", async () => {
  const property = fc.property(edges, (pairs) => {
    const graph = graphOf(pairs.filter(([a, b]) => a !== b).map((pair) => pair.toSorted().reverse()));
    const longest = (id) =>
      Math.max(0, ...[...graph].filter(([, after]) => after.includes(id)).map(([next]) => longest(next) + 1));
    expect(chainLengths(graph)).toEqual(new Map([...graph.keys()].map((id) => [id, longest(id)])));
    const path = criticalPath(graph);
    expect(path).toHaveLength(Math.max(...[...graph.keys()].map(longest)) + 1);
    for (const [n, id] of path.slice(1).entries()) expect(graph.get(id)).toContain(path[n]);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a cycle is found just when there is one, and each of its steps is a link", async () => {
  const property = fc.property(edges, (pairs) => {
    const graph = graphOf(pairs);
    const loops = (id, trail) => trail.includes(id) || graph.get(id).some((after) => loops(after, [...trail, id]));
    const cycle = findCycle(graph) ?? [];
    expect(cycle.length > 1).toBe([...graph.keys()].some((id) => loops(id, [])));
    expect(cycle.at(-1)).toBe(cycle[0]);
    for (const [n, id] of cycle.slice(1).entries()) expect(graph.get(cycle[n])).toContain(id);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a cycle of 50,000 tasks is named in a line", () => {
  const specs = Array.from({ length: 50_000 }, (_, n) => ({
    id: `t${n}`,
    title: "t",
    after: [`t${(n + 1) % 50_000}`],
  }));
  const { message } = findGraphFault(specs, { existing: new Set(), profiles: [] });
  expect(message).toMatch(/^these tasks form a cycle: t0 → t1 → .{1,80} → … → t0\./);
});
