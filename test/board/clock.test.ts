import { expect, onTestFinished, test } from "vitest";
import { isDue } from "../../src/board/mail/bridge.ts";
import { attemptsIn } from "../../src/board/records.ts";
import { OUTSIDE_LEASE_MS } from "../../src/board/tasks/claims.ts";
import { currentOutages, pauseProvider } from "../../src/board/teams/outages.ts";
import { LEASE_MS, renewLease, runnersOf } from "../../src/board/teams/runners.ts";
import { openStore } from "../../src/store/open.ts";
import { scratch } from "../support/repo.ts";
import { makeBoard, RUNNER } from "./board.ts";

const MINUTE = 60_000;

async function runningBoard() {
  const home = scratch();
  const store = await openStore({ home });
  onTestFinished(() => store.close());
  const board = await makeBoard({ store, home });
  await board.start();
  await board.start("runner-2");
  return { ...board, renew: (id = RUNNER) => board.write((tx) => renewLease(tx, id)) };
}

test.each([10, 600])("a provider's pause keeps its length when the clock is set back by %d minutes", async (back) => {
  const board = await runningBoard();
  await board.write((tx) => pauseProvider(tx, "t", "local", "rate limit", 60 * MINUTE));
  board.pass(30 * MINUTE);
  await board.renew();
  board.pass(-back * MINUTE);
  await board.renew();
  await board.renew("runner-2");
  board.pass(25 * MINUTE);
  expect(await board.store.read(currentOutages)).toHaveLength(1);
  board.pass(5 * MINUTE);
  expect(await board.store.read(currentOutages)).toEqual([]);
});

test("a delay keeps its length when the clock is set back, and a time of day stays", async () => {
  const board = await runningBoard();
  await board.add("delayed", { at: "30m" });
  await board.add("timed", { at: "2999-01-01T09:00Z" });
  const starts = async () => [Number((await board.task("delayed")).notBefore), (await board.task("timed")).notBefore];
  const [delayed, timed] = await starts();
  board.pass(-600 * MINUTE);
  await board.renew("runner-2");
  await board.renew();
  const [shifted, kept] = await starts();
  expect((Number(delayed) - Number(shifted)) / (600 * MINUTE)).toBeCloseTo(1, 1);
  expect(kept).toBe(timed);
});

test("no lease or retry outlasts its full length when the clock is set back", async () => {
  const board = await runningBoard();
  await board.add("a");
  await board.call("task.claim", { as: "eve" });
  board.pass(-600 * MINUTE);
  await board.renew();
  await board.store.read(async (reader) => {
    const [claim] = await attemptsIn(reader, "t", "running");
    expect(claim?.expiresAt).toBeLessThanOrEqual(reader.now + OUTSIDE_LEASE_MS);
    const ends = (await runnersOf(reader, "t")).map(({ expiresAt }) => expiresAt);
    expect(Math.max(...ends)).toBeLessThanOrEqual(reader.now + LEASE_MS);
  });
  expect([0, MINUTE, 600 * MINUTE].map((due) => isDue(due, 0))).toEqual([true, false, true]);
});
