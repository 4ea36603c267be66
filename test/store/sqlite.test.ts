import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { promisify } from "node:util";
import { type Compilable, CompiledQuery, sql } from "kysely";
import { expect, onTestFinished, test, vi } from "vitest";
import { readSnapshot } from "../../src/board/snapshot.ts";
import { openStore } from "../../src/store/open.ts";
import { comment, comments, notice, row } from "./rows.ts";

function newHome() {
  const folder = mkdtempSync(join(tmpdir(), "teamwright-home-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, "home");
}

async function open(home = newHome()) {
  const store = await openStore({ home });
  onTestFinished(() => store.close());
  return store;
}

const problem = (text: string) => ({ name: "Problem", code: "unavailable", message: expect.stringContaining(text) });

test("the board is private and every commit is flushed", async () => {
  const home = newHome();
  const store = await open(home);
  const modes = [home, store.location, `${store.location}-wal`].map((path) => statSync(path).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600]);
  const { rows } = await store.write("a", ({ db }) =>
    sql`select * from pragma_journal_mode, pragma_synchronous`.execute(db),
  );
  expect(rows).toEqual([{ journal_mode: "wal", synchronous: 2 }]);
});

test("many processes may open a new board at once", async () => {
  const home = newHome();
  const start = () => promisify(execFile)(process.execPath, [join(import.meta.dirname, "claimer.ts"), home]);
  expect(await Promise.all(Array.from({ length: 8 }, start))).toEqual(Array(8).fill({ stdout: "", stderr: "" }));
});

test("a writer that waits for the lock leaves the event loop free, and gets a turn beside one that never rests", async () => {
  const home = newHome();
  const [busy, other] = [await open(home), await open(home)];
  let served = false;
  const flatOut = (async () => {
    // The lock is held whenever a timer can fire, so polling alone would never find it free.
    while (!served) await busy.write("a", () => new Promise((resolve) => setTimeout(resolve, 1)));
  })();
  await busy.write("a", (tx) => comment(tx, "busy"));
  await other.write("a", (tx) => comment(tx, "other"));
  served = true;
  await flatOut;
  expect(await comments(busy)).toEqual(["busy", "other"]);
});

test("a writer waits for a suspended runner however long it takes, names it, and goes on", async () => {
  const home = newHome();
  const said = Promise.withResolvers<string>();
  const store = await openStore({ home, say: said.resolve });
  onTestFinished(() => store.close());
  const holder = spawn(process.execPath, [join(import.meta.dirname, "holder.ts"), home]);
  onTestFinished(() => void holder.kill("SIGKILL"));
  await once(holder.stdout, "data");

  vi.useFakeTimers({ toFake: ["hrtime"] });
  const hurry = setInterval(() => vi.advanceTimersByTime(3_600_000), 1);
  onTestFinished(() => {
    clearInterval(hurry);
    vi.useRealTimers();
  });
  const written = store.write("a", (tx) => comment(tx, "waiter"));
  expect(await said.promise).toContain(`the runner of team "slow" (process ${holder.pid})`);
  // The signal is sent until it is heeded, since the holder may not have stopped yet.
  const wake = setInterval(() => holder.kill("SIGCONT"), 50);
  await written.finally(() => clearInterval(wake));
  expect(await comments(store)).toEqual(["holder", "waiter"]);
});

test("another program's lock is not blamed on the last writer", async () => {
  const said = Promise.withResolvers<string>();
  const store = await openStore({ home: newHome(), say: said.resolve });
  onTestFinished(() => store.close());
  const other = new DatabaseSync(store.location);
  other.exec("begin immediate");
  const written = store.write("a", (tx) => comment(tx, "waiter"));
  expect(await said.promise).toContain("another program");
  other.close();
  await written;
});

test.each([
  ["a page of zeros", "", "damaged"],
  ["a missing table", "drop table notes", "the table notes is missing"],
  ["broken JSON", "update events set data = '{'", "events.data cannot be read in row 1"],
])("a board with %s opens, and is found to be damaged", async (_what, harm, words) => {
  const home = newHome();
  const store = await open(home);
  await store.write("a", async (tx) => {
    notice(tx, "a");
    await tx.db
      .insertInto("logs")
      .values(row("logs", { text: "MARK" }))
      .execute();
  });
  await store.verify();
  await store.write("a", async ({ db }) => void (harm && (await sql.raw(harm).execute(db))));
  await store.close();
  const bytes = readFileSync(store.location);
  const page = Math.floor(bytes.indexOf("MARK") / 4096) * 4096;
  if (!harm) writeFileSync(store.location, bytes.fill(0, page, page + 4096));
  await expect((await open(home)).verify()).rejects.toMatchObject(problem(words));
});

test("a damaged file is named, and left as it is", async () => {
  const home = newHome();
  const store = await open(home);
  await store.close();
  const junk = "not a database\n".repeat(1_000);
  writeFileSync(store.location, junk);
  await expect(openStore({ home })).rejects.toMatchObject(problem(`${store.location} is damaged`));
  expect(readFileSync(store.location, "utf8")).toBe(junk);
});

test("a home that cannot be made is named", async () => {
  const home = newHome();
  writeFileSync(home, "");
  await expect(openStore({ home })).rejects.toMatchObject(problem("Set TEAMWRIGHT_HOME"));
});

test("a full disk fails the whole write, and the store goes on", async () => {
  const store = await open();
  await store.write("a", ({ db }) => sql`pragma max_page_count = 100`.execute(db));
  const tooMuch = store.write("a", async (tx) => {
    await comment(tx, "undone");
    await comment(tx, "x".repeat(1_000_000));
  });
  await expect(tooMuch).rejects.toMatchObject(problem("the disk is full"));
  await store.write("a", (tx) => comment(tx, "kept"));
  expect(await comments(store)).toEqual(["kept"]);
});

test("no query on the way from claim to finish scans a team's rows", async () => {
  const store = await open();
  await store.read(async ({ db }) => {
    const plan = async (query: Compilable) => {
      const { sql, parameters } = query.compile();
      const { rows } = await db
        .getExecutor()
        .executeQuery<{ detail: string }>(CompiledQuery.raw(`explain query plan ${sql}`, [...parameters]));
      return rows.map(({ detail }) => detail).join("\n");
    };
    const tasks = db.selectFrom("tasks").selectAll().where("team", "=", "a");
    const todo = tasks.where("status", "=", "todo");
    const dependants = db.selectFrom("links").select("task").where("team", "=", "a").where("after", "=", "x");
    const attempts = db.selectFrom("attempts").selectAll().where("team", "=", "a");
    const ids = Array.from({ length: 50 }, (_, n) => `t${n}`);

    expect(await plan(todo.orderBy("priority", "desc").orderBy("rank", "desc").orderBy("seq").limit(1))).toBe(
      "SEARCH tasks USING INDEX tasks_team_status (team=? AND status=?)",
    );
    expect(await plan(todo.where("id", "in", ids))).toContain("(team=? AND id=?)");
    expect(await plan(todo.where("id", "in", dependants))).toMatch(/team=\? AND id=\?.*team=\? AND after=\?/s);
    expect(await plan(tasks.where("key", "=", "k"))).toContain("(team=? AND key=?)");
    expect(await plan(tasks.where("partOf", "=", "x").orderBy("seq"))).toContain("(team=? AND partOf=?)");
    expect(await plan(tasks.where("notBefore", "<=", 1))).toContain("(team=? AND notBefore<?)");
    expect(await plan(tasks.where("status", "in", ["running", "landing"]).orderBy("seq"))).toContain("status=?");
    expect(await plan(attempts.where("status", "=", "submitted").orderBy("id"))).toContain("status=?");
    expect(await plan(attempts.where("status", "in", ["running", "submitted"]).orderBy("id"))).toContain("status=?");
    expect(await plan(attempts.where("task", "=", "x").orderBy("id", "desc").limit(1))).toContain("task=?");
  });
});

test("no query of a snapshot reads all of a team's tasks, attempts, links or mail", async () => {
  const store = await open();
  const tasks = [row("tasks", { team: "a", id: "first", status: "landing" }), row("tasks", { team: "a", id: "next" })];
  const submitted = row("attempts", { team: "a", task: "first", status: "submitted" });
  const standby = row("attempts", { team: "a", task: "next", status: "standby", passed: true });
  const rows = {
    teams: [row("teams", { name: "a", settingsId: 1 })],
    settings: [row("settings", {})],
    tasks,
    attempts: [submitted, standby],
  };
  await store.write("a", async ({ db }) => {
    for (const [table, values] of Object.entries(rows)) await db.insertInto(table).values(values).execute();
  });
  const steps = await store.read(async ({ db, now }) => {
    const queries: CompiledQuery[] = [];
    const watched = db.withPlugin({
      transformQuery({ node, queryId }) {
        queries.push(db.getExecutor().compileQuery(node, queryId));
        return node;
      },
      transformResult: async ({ result }) => result,
    });
    await readSnapshot({ db: watched, now }, "a", 2);
    const plans = queries.map(({ sql, parameters }) =>
      db
        .getExecutor()
        .executeQuery<{ detail: string }>(CompiledQuery.raw(`explain query plan ${sql}`, [...parameters])),
    );
    return (await Promise.all(plans)).flatMap((plan) => plan.rows.map(({ detail }) => detail));
  });
  const large = steps.filter((step) => /^(SCAN|SEARCH) (tasks|attempts|links|messages) /.test(`${step} `));
  expect(new Set(large.map((step) => step.split(" ")[1])).size).toBe(4);
  expect(large.filter((step) => !step.includes("(team=? AND "))).toEqual([]);
});
