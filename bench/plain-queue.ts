import type { Graph } from "./graphs.ts";

export interface Workload {
  graph: Graph;
  workers: number;
  /** How long each task takes. */
  seconds: number[];
}

/** The longer of the critical path and work ÷ workers, in seconds. */
export function lowerBound({ graph, workers, seconds }: Workload): number {
  const ends: number[] = [];
  for (const [n, after] of graph.entries())
    ends.push(Math.max(0, ...after.map((one) => ends[one] ?? 0)) + (seconds[n] ?? 0));
  return Math.max(...ends, seconds.reduce((sum, one) => sum + one) / workers);
}

/**
 * When each task lands under a queue that checks the base first and then one submission at a time, and that starts a
 * task once its prerequisites have landed. Nothing but the tasks and the checks takes any time.
 */
export function plainQueue({ graph, workers, seconds }: Workload, check: number): number[] {
  const ends = new Map<number, number>();
  const landings = new Map<number, number>();
  let queueFreeAt = check;
  for (let now = check; landings.size < graph.length; now++) {
    for (const [n, end] of ends) {
      if (end > now || landings.has(n)) continue;
      queueFreeAt = Math.max(queueFreeAt, now) + check;
      landings.set(n, queueFreeAt);
    }
    for (const [n, after] of graph.entries()) {
      const isReady = !ends.has(n) && after.every((one) => (landings.get(one) ?? Infinity) <= now);
      if (isReady && ends.size - landings.size < workers) ends.set(n, now + (seconds[n] ?? 0));
    }
  }
  return [...landings.values()];
}
