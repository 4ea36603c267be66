import { nameKey, suggest } from "./names.ts";
import type { TaskSpec } from "./plan.ts";
import { raceObstacle } from "./races.ts";
import { PERSON } from "./rights.ts";

/** What is wrong with a list of tasks, and where, so that a plan file can name the line. */
interface GraphFault {
  /** The task's index, then the way to the value inside it. */
  path: (string | number)[];
  message: string;
}

export interface GraphContext {
  /** Ids that are on the board already. */
  existing: ReadonlySet<string>;
  profiles: readonly string[];
  /** Those of the profiles that are read-only. */
  readers?: readonly string[] | undefined;
}

/** The first fault in a list of new tasks: a duplicate id, an unknown prerequisite, an unfit profile, or a cycle. */
export function findGraphFault(specs: readonly TaskSpec[], context: GraphContext): GraphFault | null {
  const { existing, profiles, readers = [] } = context;
  const indexOf = new Map<string, number>();
  for (const [index, { id }] of specs.entries()) {
    if (id === undefined) continue;
    if (indexOf.has(id) || existing.has(id)) {
      return { path: [index, "id"], message: `the id "${id}" is used twice. Give each task an id of its own.` };
    }
    indexOf.set(id, index);
  }
  const profileKeys = new Set(profiles.map(nameKey));
  for (const [index, spec] of specs.entries()) {
    const task = `task "${spec.id ?? spec.title}"`;
    for (const [position, id] of (spec.after ?? []).entries()) {
      if (indexOf.has(id) || existing.has(id)) continue;
      const hint = suggest(
        id,
        [...indexOf.keys(), ...existing].filter((other) => other !== spec.id),
      );
      return {
        path: [index, "after", position],
        message: `${task} comes after "${id}", which is not in the plan.${hint}`,
      };
    }
    for (const field of ["profile", "review"] as const) {
      const name = spec[field];
      if (name === undefined || profileKeys.has(nameKey(name))) continue;
      if (field === "review" && nameKey(name) === PERSON) continue;
      const message = `${task} names the profile "${name}", which does not exist.${suggest(name, profiles)}`;
      return { path: [index, field], message };
    }
    const race = findRaceFault(spec, profiles, spec.expects === "answer" ? [] : readers);
    if (race) return { path: [index, "race", ...race.path], message: `${task} ${race.message}` };
    if (
      spec.expects === "change" &&
      !spec.run &&
      readers.some((name) => nameKey(name) === nameKey(spec.profile ?? ""))
    ) {
      const message = `${task} expects a change, and its profile "${spec.profile}" can only read. Choose another.`;
      return { path: [index, "profile"], message };
    }
  }
  const cycle = findCycle(new Map(specs.flatMap(({ id, after }) => (id === undefined ? [] : [[id, after ?? []]]))));
  if (!cycle) return null;
  return {
    path: [indexOf.get(cycle[0] ?? "") ?? 0, "after"],
    message: `these tasks form a cycle: ${showCycle(cycle)}. Remove one of the prerequisites.`,
  };
}

function findRaceFault(spec: TaskSpec, profiles: readonly string[], unfit: readonly string[]): GraphFault | null {
  const { race = [] } = spec;
  const obstacle = spec.race && raceObstacle(spec);
  if (obstacle) return { path: [], message: `cannot be a race: it ${obstacle}.` };
  for (const [place, name] of race.entries()) {
    const isIt = (other: string): boolean => nameKey(other) === nameKey(name);
    const fault = (why: string): GraphFault => ({ path: [place], message: `races the profile "${name}"${why}` });
    if (!profiles.some(isIt)) return fault(`, which does not exist.${suggest(name, profiles)}`);
    if (race.findIndex(isIt) < place) return fault(" twice. Name each profile once.");
    if (unfit.some(isIt)) return fault(', which can only read. Choose another, or let the task expect an "answer".');
  }
  return null;
}

export function showCycle(cycle: string[]): string {
  return (cycle.length > 12 ? [...cycle.slice(0, 10), "…", cycle[0]] : cycle).join(" → ");
}

/** Each task's prerequisites. Ids that are not keys lie outside the graph and are ignored. */
export type Graph = ReadonlyMap<string, readonly string[]>;

/** For each task, the length of the longest chain of dependants behind it. Tasks on or before a cycle are left out. */
export function chainLengths(graph: Graph): Map<string, number> {
  const waiting = new Map<string, number>();
  for (const after of graph.values()) for (const id of after) waiting.set(id, (waiting.get(id) ?? 0) + 1);
  const longest = new Map<string, number>();
  const lengths = new Map([...graph.keys()].filter((id) => !waiting.has(id)).map((id) => [id, 0]));
  // A Map's iterator also visits the entries that are added on the way.
  for (const [id, length] of lengths) {
    for (const prerequisite of graph.get(id) ?? []) {
      const best = Math.max(longest.get(prerequisite) ?? 0, length + 1);
      const left = (waiting.get(prerequisite) ?? 0) - 1;
      longest.set(prerequisite, best);
      waiting.set(prerequisite, left);
      if (left === 0 && graph.has(prerequisite)) lengths.set(prerequisite, best);
    }
  }
  return lengths;
}

/** A cycle, with its first id repeated at the end, or null. */
export function findCycle(graph: Graph): string[] | null {
  const free = chainLengths(graph);
  // A task that `chainLengths` leaves out has a dependant that it leaves out too, so following those leads into a cycle.
  const dependant = new Map<string, string>();
  for (const [id, after] of graph) {
    if (!free.has(id)) for (const prerequisite of after) dependant.set(prerequisite, id);
  }
  const seen = new Set<string>();
  let id = [...graph.keys()].find((candidate) => !free.has(candidate));
  for (; id !== undefined && !seen.has(id); id = dependant.get(id)) seen.add(id);
  if (id === undefined) return null;
  const trail = [...seen];
  return [...trail.slice(trail.indexOf(id)), id].reverse();
}

/** The longest chain in the graph, from its first task to its last. */
export function criticalPath(graph: Graph): string[] {
  const lengths = chainLengths(graph);
  const next = new Map<string, string>();
  let first: string | undefined;
  for (const [id, length] of lengths) {
    if (first === undefined || length > (lengths.get(first) ?? 0)) first = id;
    for (const prerequisite of graph.get(id) ?? []) {
      if (lengths.get(prerequisite) === length + 1) next.set(prerequisite, id);
    }
  }
  const path: string[] = [];
  for (let id = first; id !== undefined; id = next.get(id)) path.push(id);
  return path;
}
