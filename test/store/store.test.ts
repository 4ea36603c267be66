import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import * as fc from "fast-check";
import { sql } from "kysely";
import { expect, onTestFinished, test, vi } from "vitest";
import { schemaVersion } from "../../src/store/migrations.ts";
import { openStore } from "../../src/store/open.ts";
import { eachStore } from "../support/postgres.ts";
import { addTasks, comment, comments, notice, row } from "./rows.ts";

const claimer = (home: string, url = "") =>
  promisify(execFile)(process.execPath, [join(import.meta.dirname, "claimer.ts"), home, url]);

eachStore("a store", (open) => {
  test("rows come back as they went in, through RETURNING, aliases, joins and subqueries", async () => {
    const { store } = await open();
    const fields = {
      team: "a",
      id: "x",
      touches: ["src/**"],
      metadata: { z: 1, a: [null] },
      split: true,
      check: "[1]",
    };
    const task = row("tasks", { ...fields, createdAt: 1_800_000_000_000.5 });
    await store.write("a", async ({ db }) => {
      expect(await db.insertInto("tasks").values(task).returningAll().execute()).toStrictEqual([{ ...task, seq: 1 }]);
      await db.insertInto("links").values({ team: "a", task: "y", after: "x" }).execute();
      const update = db.updateTable("tasks").set({ touches: [], commandsAllowed: true }).where("split", "=", true);
      expect(await update.returning(["touches as t", "commandsAllowed"]).execute()).toEqual([
        { t: [], commandsAllowed: true },
      ]);
      expect((await update.executeTakeFirst()).numUpdatedRows).toBe(1n);
    });
    const joined = await store.read(({ db }) =>
      db
        .selectFrom("links")
        .innerJoin(db.selectFrom("tasks").selectAll().as("t"), "t.id", "links.after")
        .select(["t.metadata as title", "t.check as metadata", "t.archived as a", "t.work"])
        .where("t.archived", "=", false)
        .execute(),
    );
    expect(joined).toEqual([{ title: fields.metadata, metadata: "[1]", a: false, work: null }]);
  });

  test("counts and sums are numbers, and text sorts by its bytes", async () => {
    const { store } = await open();
    const rows = ["b", "B", "a"].map((scope) => row("spending", { scope, turns: 2 ** 32, usd: 0.25 }));
    await store.write("a", ({ db }) => db.insertInto("spending").values(rows).execute());
    await store.read(async ({ db }) => {
      const totals = db
        .selectFrom("spending")
        .select(({ fn }) => [fn.countAll().as("n"), fn.sum("turns").as("turns"), fn.sum("usd").as("usd")]);
      expect(await totals.execute()).toEqual([{ n: 3, turns: 3 * 2 ** 32, usd: 0.75 }]);
      const sorted = await db.selectFrom("spending").select("scope").orderBy("scope").execute();
      expect(sorted.map(({ scope }) => scope)).toEqual(["B", "a", "b"]);
    });
  });

  test("any text can be stored: JSON keeps all of it, and a text column marks NUL and lone surrogates", async () => {
    const { store } = await open();
    const unit = fc.constantFrom("\0", "\ud800", "\udc00", "😀", "\\", '"', "'", "{", ",", "$1", "NULL", "\\u0000");
    const property = fc.asyncProperty(fc.string({ unit }), async (text) => {
      await store.write(text, async (tx) => {
        await tx.lock(`(${text})`);
        tx.emit({ team: "a", task: text }, { type: "notice", level: "info", text });
        await comment(tx, text);
      });
      const marked = text.toWellFormed().replaceAll("\0", "\uFFFD");
      const last = await store.read(({ db }) =>
        db.selectFrom("events").selectAll().orderBy("id", "desc").limit(1).execute(),
      );
      expect(last).toMatchObject([{ task: marked, member: null, data: { text } }]);
      expect((await comments(store)).at(-1)).toBe(marked);
    });
    await fc.assert(property, { seed: 1, numRuns: 50 });
  });

  test("an id is never used again", async () => {
    const { store } = await open();
    const first = await store.write("a", (tx) => comment(tx, "one"));
    await store.write("a", ({ db }) => db.deleteFrom("comments").execute());
    expect(await store.write("a", (tx) => comment(tx, "two"))).toBeGreaterThan(first);
  });

  test("a write that fails leaves no row and no event, and its late queries are refused", async () => {
    const { store } = await open();
    const late = Promise.withResolvers<() => Promise<number>>();
    const failing = store.write("a", async (tx) => {
      await comment(tx, "undone");
      notice(tx, "a");
      late.resolve(() => comment(tx, "late"));
      throw new Error("no");
    });
    await expect(failing).rejects.toThrow("no");
    await expect((await late.promise)()).rejects.toThrow("after its transaction had ended");
    expect(await comments(store)).toEqual([]);
    expect(await store.horizon()).toBe(0);
  });

  test("a statement that failed works the next time", async () => {
    const { store } = await open();
    const add = (id: string) =>
      store.write("a", ({ db }) =>
        db
          .insertInto("tasks")
          .values(row("tasks", { id, key: "once" }))
          .execute(),
      );
    await add("x");
    await expect(add("y")).rejects.toThrow(/unique/i);
    await store.write("a", ({ db }) => db.deleteFrom("tasks").execute());
    await expect(add("y")).resolves.toHaveLength(1);
  });

  test("a read sees one view, and nothing that is not committed", async () => {
    const { store } = await open();
    await store.write("a", async (tx) => {
      await comment(tx, "one");
      expect(await comments(store)).toEqual([]);
    });
    await store.read(async ({ db }) => {
      const all = db.selectFrom("comments").select("text");
      expect(await all.execute()).toHaveLength(1);
      await store.write("a", (tx) => comment(tx, "two"));
      expect(await all.execute()).toHaveLength(1);
    });
  });

  test("a team's writers take turns, and their clock never runs back", async () => {
    const { store } = await open();
    const times: number[] = [];
    const count = () =>
      store.write("a", async (tx) => {
        times.push(tx.now);
        await comment(tx, `${(await tx.db.selectFrom("comments").select("id").execute()).length}`);
      });
    await Promise.all(Array.from({ length: 30 }, count));
    expect(await comments(store)).toEqual(Array.from({ length: 30 }, (_, n) => `${n}`));
    expect(times).toEqual(times.toSorted());
  });

  test("a cursor that stays within the horizon skips no event", async () => {
    const { store } = await open();
    const writer = async (team: string) => {
      for (let n = 0; n < 100; n++) await store.write(team, async (tx) => notice(tx, team));
    };
    let writing = true;
    const written = Promise.all(["a", "b", "c", "d", "e"].map(writer)).finally(() => {
      writing = false;
    });
    let seen = 0;
    for (let cursor = 0, last = false; !last; ) {
      last = !writing;
      const horizon = await store.horizon();
      const events = await store.read(({ db }) =>
        db.selectFrom("events").select("id").where("id", ">", cursor).where("id", "<=", horizon).execute(),
      );
      seen += events.length;
      cursor = horizon;
      await new Promise(setImmediate);
    }
    await written;
    expect(seen).toBe(500);
  });

  test("a commit wakes listeners here and elsewhere, without the poll", async () => {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    onTestFinished(() => void vi.useRealTimers());
    const { store, home, url } = await open();
    const other = await openStore({ home, url });
    onTestFinished(() => other.close());
    const ended = vi.fn();
    store.watch("a", ended)();
    for (const watched of [store, other]) {
      let woken = Promise.withResolvers<void>();
      watched.watch("a", () => woken.resolve());
      // The first call may only mean that listening has begun.
      for (let round = 0; round < 3; round++) {
        woken = Promise.withResolvers();
        await store.write("a", async (tx) => notice(tx, "a"));
        await woken.promise;
      }
    }
    expect(ended).not.toHaveBeenCalled();
  });

  test("8 processes claim 1,000 tasks, none twice, with no error or warning", async () => {
    const { store, home, url } = await open();
    await addTasks(store, 1_000);
    const outputs = await Promise.all(Array.from({ length: 8 }, () => claimer(home, url)));
    const ids = outputs.flatMap(({ stdout }) => stdout.split("\n").filter(Boolean));
    expect([ids.length, new Set(ids).size]).toEqual([1_000, 1_000]);
    expect(outputs.map(({ stderr }) => stderr).join("")).toBe("");
  });

  test("closing lets the writes that have begun finish", async () => {
    const { store, home, url } = await open();
    const writes = Array.from({ length: 12 }, () => store.write("a", (tx) => comment(tx, "kept")));
    await Promise.all([store.close(), ...writes]);
    const again = await openStore({ home, url });
    onTestFinished(() => again.close());
    expect(await comments(again)).toHaveLength(12);
  });

  test("a board from a newer version is refused", async () => {
    const { store, home, url } = await open();
    const newer = sql.lit(schemaVersion + 1);
    const upgrade = url
      ? sql`insert into teamwright_migrations values (${newer})`
      : sql`pragma user_version = ${newer}`;
    await store.write("a", ({ db }) => upgrade.execute(db));
    await expect(openStore({ home, url })).rejects.toMatchObject({
      code: "refused",
      message: expect.stringContaining("newer Teamwright"),
    });
  });
});
