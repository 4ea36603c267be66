import { expect, test } from "vitest";
import { stopMember } from "../../src/board/members/roster.ts";
import { KILLED } from "../../src/board/members/stopping.ts";
import { getMember } from "../../src/board/records.ts";
import { lastEventOf, readSnapshot } from "../../src/board/snapshot.ts";
import { recordWork } from "../../src/board/tasks/kept-work.ts";
import { beginScheduled } from "../../src/board/tasks/starts.ts";
import { type OpenBoard, RUNNER } from "./board.ts";

export function snapshotRules(open: OpenBoard) {
  const idsOf = ({ tasks }) => tasks.map(({ id }) => id);

  test("a snapshot holds the front of the line, and is no larger on a board with many more tasks", async () => {
    const sizes = [];
    for (const count of [10, 2_000]) {
      const tasks = Array.from({ length: count }, (_, n) => ({ id: `n${n}`, title: "T", after: n % 2 ? ["n0"] : [] }));
      const { store, team, add, take } = await open({ tasks });
      await take("w1");
      await add("urgent", { priority: 1 });
      await add("idea", { triage: true });
      const snapshot = await store.read((reader) => readSnapshot(reader, team, 4));
      expect(snapshot).toMatchObject({ truncated: true, active: [{ id: "n0" }] });
      expect(idsOf(snapshot)).toEqual(["idea", "urgent", "n2", "n4"]);
      sizes.push(Object.values(snapshot).map((part) => (Array.isArray(part) ? part.length : 1)));

      const whole = await store.read((reader) => readSnapshot(reader, team, "all"));
      expect(whole.tasks).toHaveLength(count + 2);
      expect(idsOf(whole).filter((id) => idsOf(snapshot).includes(id))).toEqual(idsOf(snapshot));
    }
    expect(sizes[1]).toEqual(sizes[0]);
  });

  test("a snapshot counts as current until a task is added, claimed, submitted or given late work", async () => {
    const { store, team, write, add, take, task } = await open();
    const isCurrentAfter = async (change) => {
      const { lastEvent } = await store.read((reader) => readSnapshot(reader, team, 4));
      await change();
      return (await store.read((reader) => lastEventOf(reader, team))) === lastEvent;
    };
    const elsewhere = () => store.write("other", async (tx) => tx.emit({ team: "other" }, { type: "team.deleted" }));
    expect(await isCurrentAfter(elsewhere)).toBe(true);
    expect(await isCurrentAfter(() => add("a"))).toBe(false);
    expect(await isCurrentAfter(() => take("w1"))).toBe(false);
    await add("b");
    expect(await isCurrentAfter((await take("w2")).submit)).toBe(false);

    await add("c");
    const ended = await take("w3");
    const kept = { work: { commit: "0".repeat(40), ref: "refs/c" }, member: "w3", attempt: (await task("c")).attempt };
    await ended.sendBack("paused");
    expect(await isCurrentAfter(() => write((tx) => recordWork(tx, team, kept)))).toBe(false);
    expect(await task("c")).toMatchObject({ status: "ready", work: kept.work });
  });

  test("a task is upcoming when all that it waits for is in the landing queue", async () => {
    const { store, team, add, take } = await open();
    await add("a", { check: "true", priority: 1 });
    await add("b");
    await add("next", { after: ["a"], priority: 5 });
    await add("both", { after: ["a", "b"] });
    await add("later", { after: ["a"], at: "1h" });
    await (await take("w1")).submit();
    expect(await store.read((reader) => readSnapshot(reader, team, 4))).toMatchObject({
      submissions: [{ task: "a" }],
      upcoming: [{ priority: 5, after: ["a"] }],
      truncated: false,
    });
  });

  test("a scheduled start adds its worker, and why a member stopped is kept only while it is stopped", async () => {
    const { write, add, task, member } = await open();
    await add("a");
    const begin = async (isNew) => {
      const start = {
        task: await task("a"),
        member: "worker-1",
        isNew,
        profile: "tester",
        agent: { name: "builtin", choice: { profile: "tester" } },
      };
      await write((tx, team) => beginScheduled(tx, team, { id: RUNNER, host: "here" }, [start]));
    };
    await begin(true);
    expect(await member("worker-1")).toMatchObject({ status: "working", task: "a", profile: "tester", host: "here" });
    await write(async (tx, team) => stopMember(tx, team, await getMember(tx, team.name, "worker-1"), KILLED));
    expect(await member("worker-1")).toMatchObject({ status: "stopped", stopCause: "killed" });
    await begin(false);
    expect(await member("worker-1")).toMatchObject({ status: "working", stopCause: null });
  });
}
