import { execFile } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { layeredTasks } from "../../bench/graphs.ts";
import { followEvents, readEvents } from "../../src/views/events.ts";
import type { OpenedStore } from "../support/postgres.ts";
import { makeBoard, type OpenBoard } from "./board.ts";

const range = (length: number) => Array.from({ length }, (_, n) => n);

export function concurrencyRules(open: OpenBoard, openStore: () => Promise<OpenedStore>) {
  test("two links at once make no cycle", async () => {
    const { call } = await open({ tasks: range(20).map((n) => ({ id: `t${n}`, title: "t" })) });
    const links = await Promise.allSettled(
      range(20).map((n) => call("task.link", { id: `t${n}`, after: [`t${n ^ 1}`] })),
    );
    const refusals = links.flatMap(({ reason }) => reason?.message ?? []);
    expect(refusals).toEqual(Array(10).fill(expect.stringContaining("cycle")));
    expect(await call("task.list", { status: "ready" })).toHaveLength(10);
  });

  test("no task stays in todo when its prerequisites finish at once, while it is linked and while it is added", async () => {
    const parts = range(16).map((n) => ({ id: `p${n}`, title: "p", priority: 1 }));
    const joins = range(8).map((n) => ({ id: `j${n}`, title: "j", after: [`p${2 * n}`, `p${2 * n + 1}`] }));
    const { call, add } = await open({ tasks: [...parts, ...joins] });
    const claims = await Promise.all(parts.map(({ id }) => call("task.claim", { as: `for-${id}` })));
    await Promise.all(
      claims.flatMap(({ task: { id }, token }, n) => [
        call("task.submit", { id, token, summary: "Done." }),
        call("task.link", { id: `j${n % 8}`, after: [id] }),
        add(`late${n}`, { after: [id] }),
      ]),
    );
    expect(await call("task.list", { status: "ready" })).toHaveLength(8 + 16);
  });

  test("submissions at once finish their card once, and each makes its own follow-up", async () => {
    const { add, take, call, task } = await open();
    await add("card", { triage: true });
    await (await take("p", "triage")).call("plan.submit", {
      rationale: "So.",
      tasks: range(8).map((n) => ({ id: `p${n}`, title: "p" })),
    });
    const claims = await Promise.all(range(8).map((n) => call("task.claim", { as: `c${n % 2}` })));
    for (const n of range(8)) await call("mail.send", { to: `p${n}`, text: "Unread." });
    await Promise.all(claims.map(({ task: { id }, token }) => call("task.submit", { id, token, summary: "Done." })));
    expect((await task("card")).summary).toBe(
      range(8)
        .map((n) => `p${n}: Done.`)
        .join("\n"),
    );
    const { taskCount, tasks, members } = await call("team.status", {});
    expect([taskCount, tasks.filter(({ status }) => status === "ready").length]).toEqual([17, 8]);
    expect(members.filter(({ outside }) => outside).map(({ status }) => status)).toEqual(["idle", "idle"]);
  });

  test("claims at once share no touches, and one token submits once", async () => {
    const { call } = await open({ tasks: range(8).map((n) => ({ title: "t", touches: [`src/${n % 2}/**`] })) });
    const claims = (await Promise.all(range(8).map((n) => call("task.claim", { as: `c${n % 4}` })))).filter(
      ({ task }) => task,
    );
    expect(claims.map(({ task }) => task.touches[0]).sort()).toEqual(["src/0/**", "src/1/**"]);
    const { task, token } = claims[0];
    const submits = await Promise.allSettled(
      range(4).map(() => call("task.submit", { id: task.id, token, summary: "x" })),
    );
    expect(submits.map(({ reason }) => reason?.code ?? "done").sort()).toEqual(["done", "stale", "stale", "stale"]);
  });

  test("20 adds with one key make one task, and 20 with no id get 20 ids", async () => {
    const { call } = await open();
    const keyed = await Promise.all(range(20).map(() => call("task.add", { title: "Once", key: "k" })));
    expect(keyed.filter(({ created }) => created)).toHaveLength(1);
    await Promise.all(range(20).map(() => call("task.add", { title: "Each" })));
    expect((await call("task.list", {})).map(({ id }) => id)).toEqual(range(21).map((n) => `${n + 1}`));
  });

  test("a cursor skips no event of teams that write at once", async () => {
    const opened = await openStore();
    const boards = await Promise.all(range(4).map((n) => makeBoard(opened, { name: `t${n}` })));
    const seen = [];
    const following = (async () => {
      for await (const event of followEvents(opened.store, { team: null, limit: 7 }, new AbortController().signal)) {
        seen.push(event);
        if (event.task === "last") return;
      }
    })();
    await Promise.all(
      boards.flatMap(({ add, call }) =>
        range(15).map((n) => add(`t${n}`).then(() => call("task.claim", { as: `c${n}` }))),
      ),
    );
    await boards[0].add("last");
    await following;
    expect(seen).toEqual(await readEvents(opened.store, { team: null }));
  });

  test("8 processes claim 200 tasks, none twice, and see no lock error", async () => {
    const opened = await openStore();
    const tasks = layeredTasks(200);
    await makeBoard(opened, { tasks });
    const args = [join(import.meta.dirname, "claimant.ts"), opened.home, opened.url ?? []].flat();
    const claimants = range(8).map(() => promisify(execFile)(process.execPath, args, { env: { HOME: opened.home } }));
    // They all begin at the same moment, so that they compete from the first claim on.
    await Promise.all(claimants.map((run) => Promise.race([run, once(run.child.stdout, "data")])));
    for (const { child } of claimants) child.stdin.end();
    const claimed = (await Promise.all(claimants)).flatMap(({ stdout }) => stdout.trim().split("\n").slice(1));
    expect(claimed.sort()).toEqual(tasks.map(({ id }) => id).sort());
  });
}
