import assert from "node:assert/strict";
import { open, type Teamwright } from "../src/app.ts";
import { heldMember } from "../src/board/members/members.ts";
import { batches, getTeam } from "../src/board/records.ts";
import { lastEventOf, readSnapshot } from "../src/board/snapshot.ts";
import { heldClaim, ticketOf } from "../src/board/tasks/claims.ts";
import { addTasks } from "../src/board/tasks/new-tasks.ts";
import { beginScheduled } from "../src/board/tasks/starts.ts";
import { submit } from "../src/board/tasks/submissions.ts";
import { addRunner, leasedTeam } from "../src/board/teams/runners.ts";
import { changeTeam, moveTeam } from "../src/board/teams/teams.ts";
import { goIdle } from "../src/board/turns/completion.ts";
import type { Agent } from "../src/index.ts";
import { limits } from "../src/model/limits.ts";
import { USER } from "../src/model/names.ts";
import { schedule } from "../src/model/scheduler/schedule.ts";
import { allRunners } from "../src/model/snapshot.ts";
import type { Team } from "../src/model/team.ts";
import type { Tx } from "../src/store/store.ts";
import { startPostgres } from "../test/support/postgres.ts";
import { clock, median, type Row, shown } from "./figures.ts";
import { layeredTasks } from "./graphs.ts";
import { scratch } from "./project.ts";

const [SMALL, LARGE] = [1_000, 100_000];
const TARGET = 100;
/** Tasks that are finished before the timing starts, so that it times compiled code. */
const WARM_UP = 200;
const TIMED = 600;

/** Finishes the tasks of team "t" until `finished`, which it calls after each, returns true. */
type Way = (app: Teamwright, finished: () => boolean) => Promise<void>;

export function claims(): Promise<Row[]> {
  return compareSizes("SQLite", async () => undefined);
}

export async function postgres(): Promise<Row[]> {
  await using stack = new AsyncDisposableStack();
  const server = stack.adopt(await startPostgres(), (server) => server.stop());
  return await compareSizes("PostgreSQL", server.newDatabase);
}

/** A machine's speed drifts, so the two sizes take turns three times, and each is given as its median. */
async function compareSizes(database: string, newUrl: () => Promise<string | undefined>): Promise<Row[]> {
  const [smalls, larges]: [number[], number[]] = [[], []];
  while (larges.length < 3) {
    smalls.push(await tasksPerSecond(claimsAlone, SMALL, await newUrl()));
    larges.push(await tasksPerSecond(claimsAlone, LARGE, await newUrl()));
  }
  const [small, large] = [median(smalls), median(larges)];
  const whole = await tasksPerSecond(wholeRunner, SMALL, await newUrl());
  return [
    {
      measure: `Schedule, claim and finish among ${shown(LARGE)} tasks, on ${database}`,
      target: `≥ ${TARGET}/s, and ≥ 0.7 of the rate among ${shown(SMALL)}`,
      figure: `${shown(large)}/s: ${shown(large / small, 2)}`,
      beside: `among ${shown(SMALL)}: ${shown(small)}/s; there with a turn for each task: ${shown(whole)}/s`,
      met: Math.min(small, large) >= TARGET && large >= 0.7 * small,
    },
  ];
}

export async function tasksPerSecond(way: Way, tasks: number, url: string | undefined): Promise<number> {
  using folder = scratch();
  await using stack = new AsyncDisposableStack();
  const app = await open({ cwd: folder.path, env: { ...folder.env, TEAMWRIGHT_DB: url }, agents: [instantAgent] });
  stack.defer(app.close);
  const options = { permissions: "bypass", workers: 8, budget: { turns: tasks } } as const;
  await app.call("team.create", { name: "t", worktree: "off", options });
  for (const specs of batches(layeredTasks(tasks), limits.planTasks))
    await app.installation.store.write("t", (tx) => addTasks(tx, "t", specs, { createdBy: USER }));

  const times: number[] = [];
  await way(app, () => times.push(clock()) > WARM_UP + TIMED);
  const done = (await app.call("team.status", {})).tasks.filter(({ status }) => status === "done");
  assert(done.length > WARM_UP + TIMED, `Only ${done.length} tasks were finished.`);
  assert.deepEqual(new Set(done.map(({ attempts }) => attempts)), new Set([1]), "Some task was claimed twice.");
  return (1_000 * TIMED) / (Number(times[WARM_UP + TIMED]) - Number(times[WARM_UP]));
}

/**
 * The steps of `runner/loop.ts` and of a submission, with no turn between them. One worker is free at a time, so that
 * each claim pays for a snapshot of its own.
 */
export const claimsAlone: Way = async ({ installation: { store } }, finished) => {
  const lease = { id: "runner", team: "t", machine: "", host: "", pid: 0, started: "", workers: 1 };
  await store.write("t", async (tx) => {
    await addRunner(tx, lease);
    await moveTeam(tx, await changeTeam(tx, await getTeam(tx, "t"), { prepared: true }, "ready"), "running");
  });
  const write = <T>(work: (tx: Tx, team: Team) => Promise<T>): Promise<T> =>
    store.write("t", async (tx) => work(tx, await leasedTeam(tx, lease.id)));
  do {
    const board = await store.read((reader) => readSnapshot(reader, "t", 2));
    const { starts } = schedule({ ...board, runner: { ...allRunners(board, new Map()), id: lease.id } }, board.readAt);
    const [begun] = await write(async (tx, team) => {
      assert.equal(await lastEventOf(tx, team.name), board.lastEvent);
      return beginScheduled(tx, team, lease, starts);
    });
    assert(begun);
    const ticket = ticketOf(begun.claim.attempt);
    await write(async (tx, team) => submit(tx, team, await heldClaim(tx, ticket), { summary: "Done.", work: null }));
    await write(async (tx, team) => goIdle(tx, team, await heldMember(tx, team.name, begun.member.name, lease.id)));
  } while (!finished());
};

/** A real runner, which also opens a conversation for each task, briefs it, and looks for processes that it has left. */
export const wholeRunner: Way = async (app, finished) => {
  const enough = new AbortController();
  const running = app.run("t", { signal: enough.signal }).finally(() => enough.abort());
  for await (const event of app.events({ team: "t" }, enough.signal))
    if (event.type === "task.moved" && event.to === "done" && finished()) enough.abort();
  await running;
};

const instantAgent: Agent = {
  name: "instant",
  description: "an agent that submits at once",
  provider: "none",
  keys: [],
  toolWaitMs: 60_000,
  open: async ({ tools }) => ({
    id: crypto.randomUUID(),
    resumed: false,
    async prompt(_text, _onEvent, signal) {
      await tools.find(({ name }) => name === "task_submit")?.call({ summary: "Done." }, signal);
      return { stop: "finished", text: "Done." };
    },
    close: async () => {},
  }),
};
