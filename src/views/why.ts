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
  const hold = schedule.hold && holdWait(situation, schedule.hold);
  const trailOf = tracer(situation, hold);
  if (task) {
    const chain: Wait[] = [];
    for (let trail: Trail | null = trailOf(task); trail; trail = trail.next) chain.push(trail.wait);
    const { root } = trailOf(task);
    const roots = task.status === "done" ? [] : [{ ...root, holds: 1 }];
    return { team: team.name, task: task.id, status: shownStatus(task, now), chain, command: root.command, roots };
  }

  const counted = new Map<string, { wait: Wait; holds: number }>();
  const count = (wait: Wait, tasks: number): void =>
    void counted.set(keyOf(wait), { wait, holds: tasks + (counted.get(keyOf(wait))?.holds ?? 0) });
  for (const other of unfinished.values())
    if (!other.archived && (other.status !== "cancelled" || team.status === "cancelled")) count(trailOf(other).root, 1);
  for (const ask of asks) if (ask.task === null && !ask.pauses) count(askWait(situation, ask, ask.from), 0);
  if (hold?.cause === "ask") count(hold, 0);
  const ranked = [...counted.values()].sort(
    (a, b) => urgency(b.wait, hold) - urgency(a.wait, hold) || b.holds - a.holds,
  );
  const state = stateOf(situation, hold);
  const root = (team.status !== "done" && ranked[0]?.wait) || state;
  return {
    team: team.name,
    task: null,
    status: team.status === "running" && runners.length === 0 ? "interrupted" : team.status,
    // The root's command starts a runner too, where that is needed.
    chain: keyOf(root) === keyOf(state) ? [state] : [{ ...state, command: null }, root],
    command: root.command,
    roots: ranked.map(({ wait, holds }) => ({ ...wait, holds })),
  };
}

/** Two waits with the same key are one cause, such as the busy workers that many tasks wait for. */
function keyOf({ task, text }: Wait): string {
  return `${task} ${text}`;
}

/** How much a root cause needs a person. */
function urgency(wait: Wait, hold: Wait | null): number {
  if (wait.text === hold?.text) return wait.cause === "ask" ? 4 : 2;
  if (wait.command === null) return 0;
  return wait.cause === "scheduled" ? 1 : 3;
}

/** A wait, with the chain of waits behind it, down to the `root` cause. */
interface Trail {
  wait: Wait;
  next: Trail | null;
  root: Wait;
}

/** Follows each task to its root cause, and each only once. */
function tracer(situation: Situation, hold: Wait | null): (task: Task) => Trail {
  const trails = new Map<string, Trail>();
  const byId = (id: string): Trail => trailOf(situation.unfinished.get(id) as Task);
  const need = (id: string): number => urgency(byId(id).root, hold);
  const worst = (ids: string[]): string => ids.reduce((most, id) => (need(id) > need(most) ? id : most));

  function trailOf(task: Task): Trail {
    const known = trails.get(task.id);
    if (known) return known;
    const { wait, behind } = stepOf(situation, task, worst);
    const next = typeof behind === "string" ? byId(behind) : behind && { wait: behind, next: null, root: behind };
    const trail = { wait, next, root: next?.root ?? wait };
    trails.set(task.id, trail);
    return trail;
  }

  // Prerequisites go first, so that no chain is walked by recursion, however long it is.
  for (const id of [...chainLengths(situation.after).keys()].reverse()) byId(id);
  return trailOf;
}
