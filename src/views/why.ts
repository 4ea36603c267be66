import * as z from "zod";
import { readSnapshot } from "../board/snapshot.ts";
import { chainLengths } from "../model/graph.ts";
import { schedule } from "../model/scheduler/schedule.ts";
import { allRunners, type BoardSnapshot } from "../model/snapshot.ts";
import type { Link, Task } from "../model/task.ts";
import { taskStatuses, teamStatuses } from "../model/transitions.ts";
import type { Reader } from "../store/store.ts";
import { isWatched, liveRunners } from "./liveness.ts";
import { shownStatus } from "./tasks.ts";
import { stepOf } from "./why-task.ts";
import { holdWait, stateOf } from "./why-team.ts";
import { askWait, type Situation, Wait } from "./why-wait.ts";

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

/** A wait, with the chain of waits behind it, down to the `root` cause. */
interface Trail {
  wait: Wait;
  next: Trail | null;
  root: Wait;
}

/** `providers` gives the provider of a profile, where that is known. */
export async function readSituation(
  reader: Reader,
  team: string,
  home: string,
  providers: ReadonlyMap<string, string>,
): Promise<Situation> {
  const board = { ...(await readSnapshot(reader, team, "all")), runners: await liveRunners(reader, team, home) };
  // A watcher that was killed has left its name on the board.
  const { forge } = board.team;
  if (forge && !isWatched(board.team, home, reader.now))
    board.team = { ...board.team, forge: { ...forge, watcher: null } };
  const links = await reader.db.selectFrom("links").select(["task", "after"]).where("team", "=", team).execute();
  return situationOf(board, links, providers);
}

/** Asks the scheduler about every task of a snapshot, as if all the team's runners were one. */
export function situationOf(
  board: BoardSnapshot,
  links: Pick<Link, "task" | "after">[],
  providers: ReadonlyMap<string, string>,
): Situation {
  const now = board.readAt;
  const unfinished = new Map(board.tasks.toSorted((a, b) => a.seq - b.seq).map((task) => [task.id, task]));
  const after = new Map(board.tasks.map(({ id }): [string, string[]] => [id, []]));
  for (const link of links) if (after.has(link.after)) after.get(link.task)?.push(link.after);
  const scheduled = schedule({ ...board, runner: allRunners(board, providers) }, now);
  return { ...board, now, unfinished, after, schedule: scheduled };
}

/** Says what a task waits for or, without one, the team. */
export function explain(situation: Situation, task: Task | null): Why {
  const { team, unfinished, asks, now, runners, schedule } = situation;
  const shared = deduplicator();
  const hold = schedule.hold && shared(holdWait(situation, schedule.hold));
  const trailOf = tracer(situation, hold, shared);
  if (task) {
    const chain: Wait[] = [];
    for (let trail: Trail | null = trailOf(task); trail; trail = trail.next) chain.push(trail.wait);
    const { root } = trailOf(task);
    const status = shownStatus(task, now);
    const roots = task.status === "done" ? [] : [{ ...root, holds: 1 }];
    return { team: team.name, task: task.id, status, chain, command: root.command, roots };
  }

  const counts = new Map<Wait, number>();
  for (const other of unfinished.values()) {
    if (other.archived || (other.status === "cancelled" && team.status !== "cancelled")) continue;
    const { root } = trailOf(other);
    counts.set(root, (counts.get(root) ?? 0) + 1);
  }
  for (const ask of asks) if (ask.task === null && !ask.pauses) counts.set(askWait(situation, ask, ask.from), 0);
  const pause = hold?.cause === "ask" ? hold : null;
  if (pause && !counts.has(pause)) counts.set(pause, 0);
  const ranked = [...counts].sort(([a, few], [b, many]) => urgency(b, hold) - urgency(a, hold) || many - few);
  const state = stateOf(situation, hold);
  const [root = state] = (team.status !== "done" && ranked[0]) || [];
  // The root's command starts a runner too, where that is needed.
  const chain = root === state ? [state] : [{ ...state, command: null }, root];
  return {
    team: team.name,
    task: null,
    status: team.status === "running" && runners.length === 0 ? "interrupted" : team.status,
    chain,
    command: root.command,
    roots: ranked.map(([wait, count]) => ({ ...wait, holds: count })),
  };
}

/** Returns a function that gives one object for all waits with the same text, so that their tasks count together. */
function deduplicator(): (wait: Wait) => Wait {
  const known = new Map<string, Wait>();
  return (wait) => {
    if (!known.has(wait.text)) known.set(wait.text, wait);
    return known.get(wait.text) ?? wait;
  };
}

/** How much a root cause needs a person. */
function urgency(wait: Wait, hold: Wait | null): number {
  if (wait === hold) return wait.cause === "ask" ? 4 : 2;
  if (wait.command === null) return 0;
  return wait.cause === "scheduled" ? 1 : 3;
}

/** Follows each task to its root cause, and each only once. */
function tracer(situation: Situation, hold: Wait | null, shared: (wait: Wait) => Wait): (task: Task) => Trail {
  const trails = new Map<string, Trail>();
  const byId = (id: string): Trail => trailOf(situation.unfinished.get(id) as Task);
  const need = (id: string): number => urgency(byId(id).root, hold);
  const worst = (ids: string[]): string => ids.reduce((most, id) => (need(id) > need(most) ? id : most));

  function trailOf(task: Task): Trail {
    const known = trails.get(task.id);
    if (known) return known;
    const { wait, behind } = stepOf(situation, task, worst);
    const next =
      typeof behind === "string" ? byId(behind) : behind && { wait: behind, next: null, root: shared(behind) };
    const trail = { wait, next, root: next?.root ?? wait };
    trails.set(task.id, trail);
    return trail;
  }

  // Prerequisites go first, so that no chain is walked by recursion, however long it is.
  for (const id of [...chainLengths(situation.after).keys()].reverse()) byId(id);
  return trailOf;
}
