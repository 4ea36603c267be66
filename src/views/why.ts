import * as z from "zod";
import { chainLengths } from "../model/graph.ts";
import type { Task } from "../model/state.ts";
import { taskStatuses, teamStatuses } from "../model/transitions.ts";
import { shownStatus } from "./tasks.ts";
import { type Scene, Wait } from "./why-scene.ts";
import { type Outlook, stepOf } from "./why-task.ts";
import { askWait, haltOf, shortagesOf, stateOf } from "./why-team.ts";

export const Why = z.object({
  team: z.string(),
  task: z.string().nullable(),
  status: z.enum([...teamStatuses, ...taskStatuses, "scheduled"]),
  /** From the task or the team down to the root cause, which comes last. Never empty. */
  chain: z.array(Wait),
  /** The root cause's command. */
  command: z.string().nullable(),
  /** Every root cause, with the number of unfinished tasks that it holds up. Those that need a person come first. */
  roots: z.array(Wait.extend({ holds: z.number() })),
});
export type Why = z.infer<typeof Why>;

interface Trail {
  wait: Wait;
  next: Trail | null;
  root: Wait;
}

/** Says what a task waits for or, without one, the team. */
export function explain(scene: Scene, task: Task | null): Why {
  const halt = haltOf(scene);
  const trailOf = tracer(scene, halt);
  const { team, tasks, asks, now, runners } = scene;
  if (task) {
    const chain: Wait[] = [];
    for (let trail: Trail | null = trailOf(task); trail; trail = trail.next) chain.push(trail.wait);
    const { root } = trailOf(task);
    const status = shownStatus(task, now);
    const roots = task.status === "done" ? [] : [{ ...root, holds: 1 }];
    return { team: team.name, task: task.id, status, chain, command: root.command, roots };
  }

  const holds = new Map<Wait, number>();
  for (const other of tasks.values()) {
    if (other.archived || (other.status === "cancelled" && team.status !== "cancelled")) continue;
    const { root } = trailOf(other);
    holds.set(root, (holds.get(root) ?? 0) + 1);
  }
  for (const ask of asks) if (ask.task === null && !ask.pauses) holds.set(askWait(scene, ask, ask.from), 0);
  const pause = halt?.cause === "ask" ? halt : null;
  if (pause && !holds.has(pause)) holds.set(pause, 0);
  const ranked = [...holds].sort(([a, few], [b, many]) => urgency(b, halt) - urgency(a, halt) || many - few);
  const state = stateOf(scene, halt);
  const [root = state] = (team.status !== "done" && ranked[0]) || [];
  // The root's command starts a runner too, where that is needed.
  const chain = root === state ? [state] : [{ ...state, command: null }, root];
  return {
    team: team.name,
    task: null,
    status: team.status === "running" && runners === 0 ? "interrupted" : team.status,
    chain,
    command: root.command,
    roots: ranked.map(([wait, count]) => ({ ...wait, holds: count })),
  };
}

/** How much a root cause needs a person. */
function urgency(wait: Wait, halt: Wait | null): number {
  if (wait === halt) return wait.cause === "ask" ? 4 : 2;
  if (wait.command === null) return 0;
  return wait.cause === "scheduled" ? 1 : 3;
}

/** Follows each task to its root cause, and each only once. */
function tracer(scene: Scene, halt: Wait | null): (task: Task) => Trail {
  const trails = new Map<string, Trail>();
  const byId = (id: string): Trail => trailOf(scene.tasks.get(id) as Task);
  const need = (id: string): number => urgency(byId(id).root, halt);
  const worst = (ids: string[]): string => ids.reduce((most, id) => (need(id) > need(most) ? id : most));
  const outlook: Outlook = { ...scene, halt, shortages: shortagesOf(scene), worst };

  function trailOf(task: Task): Trail {
    const known = trails.get(task.id);
    if (known) return known;
    const { wait, behind } = stepOf(outlook, task);
    const next = typeof behind === "string" ? byId(behind) : behind && { wait: behind, next: null, root: behind };
    const trail = { wait, next, root: next?.root ?? wait };
    trails.set(task.id, trail);
    return trail;
  }

  // Prerequisites go first, so that no chain is walked by recursion, however long it is.
  for (const id of [...chainLengths(scene.after).keys()].reverse()) byId(id);
  return trailOf;
}
