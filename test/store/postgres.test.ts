import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inspect } from "node:util";
import { sql } from "kysely";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { openStore } from "../../src/store/open.ts";
import type { Store, Tx } from "../../src/store/store.ts";
import { followEvents } from "../../src/views/events.ts";
import { type Postgres, skipPostgres, startPostgres } from "../support/postgres.ts";
import { addTasks, comment, comments, notice } from "./rows.ts";

const home = mkdtempSync(join(tmpdir(), "teamwright-home-"));
afterAll(() => rmSync(home, { recursive: true }));

async function open(url: string) {
  const store = await openStore({ home, url });
  onTestFinished(() => store.close());
  return store;
}

async function expectRefusal(url: string, code: string, text: string) {
  const error = await open(url).catch((error) => error);
  expect(error).toMatchObject({ name: "Problem", code, message: expect.stringContaining(text) });
  expect(inspect(error, { depth: null })).not.toContain("s3cret");
}

type Fault = (chunk: Buffer, client: Socket, server: Socket) => void;

/** A relay to the server, which hands the next commit to a fault instead of passing it on. */
async function relay(url: string) {
  const target = new URL(url);
  const port = Number(target.port);
  const sockets: Socket[] = [];
  const faults: Fault[] = [];
  const sent: Buffer[] = [];
  const listener = createServer((client) => {
    const server = connect(port, "127.0.0.1");
    sockets.push(client, server);
    for (const socket of [client, server]) socket.on("error", () => {});
    server.pipe(client);
    client.on("data", (chunk: Buffer) => {
      sent.push(chunk);
      const fault = chunk.includes("commit\0") && faults.shift();
      if (fault) fault(chunk, client, server);
      else server.write(chunk);
    });
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  const close = () => {
    listener.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(close);
  target.port = `${(listener.address() as AddressInfo).port}`;
  return { url: target.href, faults, sent, close };
}

test.each([
  ["mysql://u:s3cret@127.0.0.1/db", "not a PostgreSQL URL"],
  ["u:s3cret@127.0.0.1/db", "not a PostgreSQL URL"],
  ["postgres://u:s3cret@127.0.0.1:port/db", "not a PostgreSQL URL"],
  ["postgres://localhost:12/s3cret@127.0.0.1/db", "percent-encode"],
  ["postgres://u:s3cret@127.0.0.1/db?sslmode=yes", "sslmode must be one of"],
  ["postgres://u:s3cret@127.0.0.1/db?channel_binding=yes", "channel_binding must be one of"],
  ["postgres://u:s3cret@127.0.0.1/db?sslmode=verify-ca", "needs sslrootcert"],
])("the bad URL %s is refused, and its password is not shown", (url, text) => expectRefusal(url, "invalid", text));

test.each([
  ["in the clear", [3]],
  ["as MD5", [5, 0]],
])("with channel binding required, a server that asks for the password %s does not get it", async (_how, request) => {
  const heard = Promise.withResolvers<string>();
  const listener = createServer((client) => {
    client.once("data", () => {
      const body = Buffer.from(request.flatMap((number) => [0, 0, 0, number]));
      client.write(Buffer.concat([Buffer.from("R\0\0\0"), Buffer.of(4 + body.length), body]));
      client.on("data", () => heard.resolve("a password")).on("close", () => heard.resolve("nothing"));
    });
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  onTestFinished(() => void listener.close());
  const { port } = listener.address() as AddressInfo;
  const url = `postgres://u:s3cret@127.0.0.1:${port}/db?sslmode=disable&channel_binding=require`;
  await expectRefusal(url, "unavailable", "channel_binding is required");
  expect(await heard.promise).toBe("nothing");
});

describe.skipIf(skipPostgres)("PostgreSQL", () => {
  let server: Postgres;
  beforeAll(async () => {
    server = await startPostgres();
  });
  afterAll(() => server.stop());

  test("a database that cannot be used says why, and the password is not shown", async () => {
    const gone = await relay(server.url);
    gone.close();
    await expectRefusal(gone.url, "unavailable", "ECONNREFUSED");
    await expectRefusal(server.url.replace("s3cret", "s3cret2"), "unavailable", "Check the user, the password");
    await expectRefusal(`${server.url}_missing`, "unavailable", "createdb");
    await expectRefusal(`${server.url}?sslmode=require`, "unavailable", "does not support SSL");
    expect((await open(await server.newDatabase())).location).toMatch(
      /^postgres:\/\/teamwright@127.0.0.1:\d+\/board\d+$/,
    );
  });

  test("a backup loads into a new database, and a board that lacks a table is found to be damaged", async () => {
    const store = await open(await server.newDatabase());
    await store.write("a", (tx) => comment(tx, "kept"));
    const [file, url] = [join(home, "board.sql"), await server.newDatabase()];
    await store.copyTo(file);
    execFileSync("psql", [url, "--single-transaction", "--file", file]);
    const restored = await open(url);
    await restored.verify();
    await restored.write("a", (tx) => comment(tx, "later"));
    expect(await comments(restored)).toEqual(["kept", "later"]);
    execFileSync("psql", [url, "--command", "drop table notes"]);
    await expect(restored.verify()).rejects.toThrow('is damaged (notes: relation "notes" does not exist)');
  });

  test("a socket can be named in each of libpq's ways", async () => {
    const { port, pathname } = new URL(await server.newDatabase());
    const folder = encodeURIComponent(server.sockets);
    for (const url of [
      `postgresql://teamwright@${pathname}?host=${server.sockets}&port=${port}`,
      `postgresql://teamwright:s3cret@:${port}${pathname}?host=${folder}&sslmode=require`,
      `postgresql://${pathname}?host=${server.sockets}&port=${port}&user=teamwright`,
      `postgresql://teamwright@${folder}:${port}${pathname}`,
    ]) {
      const store = await open(url);
      expect(store.location).toContain(folder);
      const { rows } = await store.read(({ db }) => sql`select inet_client_addr() as address`.execute(db));
      expect(rows).toEqual([{ address: null }]);
      await store.copyTo(join(home, "by-socket.sql"));
    }
  });

  test("a pooler is refused in transaction mode, and works in session mode", async () => {
    const url = await server.newDatabase();
    for (const settings of ["transaction", "transaction\nserver_round_robin = 1\nmin_pool_size = 2", "statement"])
      await expectRefusal(await server.behindPooler(url, `pool_mode = ${settings}`), "refused", "pool_mode=session");
    const store = await open(await server.behindPooler(url, "pool_mode = session"));
    await store.write("a", (tx) => comment(tx, "pooled"));
    expect(await comments(store)).toEqual(["pooled"]);
  });

  test("the database's own lock_timeout fails no writer that waits its turn", async () => {
    const url = await server.newDatabase();
    execFileSync("psql", [url, "--command", `alter database ${new URL(url).pathname.slice(1)} set lock_timeout = 1`]);
    const store = await open(url);
    const slow = () =>
      store.write("a", async (tx) => {
        await sql`select count(*) from generate_series(1, 100000)`.execute(tx.db);
        await comment(tx, "waited");
      });
    await Promise.all(Array.from({ length: 8 }, slow));
    expect(await comments(store)).toHaveLength(8);
  });

  test("channel_binding=require refuses a login without TLS, or without a password", async () => {
    const url = `${server.url}?channel_binding=require`;
    await expectRefusal(url, "unavailable", "channel_binding is required");
    await expectRefusal(`${url}&host=${server.sockets}`, "unavailable", "channel_binding is required");
  });

  test("many may open a new board at once", async () => {
    const url = await server.newDatabase();
    const stores = await Promise.all(Array.from({ length: 8 }, () => open(url)));
    expect(await Promise.all(stores.map(comments))).toEqual(Array(8).fill([]));
  });

  test("the planner knows of a large new team at once", async () => {
    const store = await open(await server.newDatabase());
    await addTasks(store, 1_000);
    const explain = sql`explain select from tasks where team = 'a' and status = 'ready' and id in ('t1', 't2')`;
    const { rows } = await store.read(({ db }) => explain.execute(db));
    expect(JSON.stringify(rows)).toContain("tasks_team_id");
  });

  test("both sides of a deadlock commit, once each", async () => {
    const store = await open(await server.newDatabase());
    const began = { a: Promise.withResolvers<void>(), b: Promise.withResolvers<void>() };
    const cross = (own: "a" | "b", other: "a" | "b") =>
      store.write(own, async (tx) => {
        await comment(tx, own);
        began[own].resolve();
        await began[other].promise;
        await tx.lock(other);
      });
    await Promise.all([cross("a", "b"), cross("b", "a")]);
    expect((await comments(store)).sort()).toEqual(["a", "b"]);
  });

  test.each(["fast", "immediate"] as const)("a write and a listener outlive a restart (%s)", async (mode) => {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    onTestFinished(() => void vi.useRealTimers());
    const store = await open(await server.newDatabase());
    let woken = Promise.withResolvers<void>();
    store.watch("a", () => woken.resolve());
    await woken.promise;
    woken = Promise.withResolvers();
    let restarted: Promise<void> | undefined;
    await store.write("a", async (tx) => {
      await comment(tx, "once");
      restarted ??= server.restart(mode);
      await restarted;
    });
    await woken.promise;
    expect(await comments(store)).toEqual(["once"]);
  });

  const loseAnswer: Fault = (chunk, client, upstream) => {
    client.destroy();
    upstream.unpipe(client).resume().write(chunk);
  };
  const loseCommit: Fault = (_chunk, client, upstream) => {
    client.destroy();
    upstream.destroy();
  };
  /** The server is told nothing, and must end the transaction by itself. */
  const cutOff: Fault = (_chunk, client) => client.destroy();

  test.each([
    ["its answer is lost", loseAnswer, 1],
    ["it is lost on the way", loseCommit, 2],
    ["the client is cut off with the lock held", cutOff, 2],
  ])("a commit happens exactly once when %s", async (_what, fault, runs) => {
    const { url, faults } = await relay(await server.newDatabase());
    const store = await open(url);
    await store.write("a", (tx) => comment(tx, "before"));
    faults.push(fault);
    const work = vi.fn((tx: Tx) => comment(tx, "once"));
    await store.write("a", work);
    expect(faults).toEqual([]);
    expect(work).toHaveBeenCalledTimes(runs);
    expect(await comments(store)).toEqual(["before", "once"]);
  });

  test("one connection listens for as long as events are followed", async () => {
    const { url, sent } = await relay(await server.newDatabase());
    const store = await open(url);
    const events = followEvents(store, { team: "a" }, new AbortController().signal);
    for (let n = 0; n < 30; n++) {
      const next = events.next();
      await expect.poll(() => sent.some((chunk) => chunk.includes("listen ")), { timeout: 60_000 }).toBe(true);
      await store.write("a", async (tx) => notice(tx, "a"));
      await next;
    }
    await events.return(undefined);
    expect(sent.filter((chunk) => chunk.includes("listen "))).toHaveLength(1);
  });

  test("a database that stays away is a Problem, which says when a commit is in doubt", async () => {
    const { url, faults, close } = await relay(await server.newDatabase());
    const store = await open(url);
    vi.useFakeTimers({ toFake: ["performance"] });
    const hurry = setInterval(() => vi.advanceTimersByTime(5_000), 10);
    onTestFinished(() => {
      clearInterval(hurry);
      vi.useRealTimers();
    });
    faults.push(close);
    const write = () => store.write("a", async (tx) => notice(tx, "a"));
    await expect(write()).rejects.toMatchObject({
      code: "unavailable",
      message: expect.stringContaining("may or may not"),
    });
    await expect(write()).rejects.toMatchObject({ code: "unavailable", message: expect.stringMatching(/is right\.$/) });
  });

  test("sslmode means what it means to libpq", async () => {
    const secure = await startPostgres({ tls: true });
    onTestFinished(() => secure.stop());
    const byName = secure.url.replace("127.0.0.1", "localhost");
    const root = `sslrootcert=${secure.certificate}`;
    const usesTls = (store: Store) =>
      store.read(
        async ({ db }) => (await sql`select ssl from pg_stat_ssl where pid = pg_backend_pid()`.execute(db)).rows,
      );

    for (const query of [
      "",
      "sslmode=allow",
      "sslmode=require",
      "channel_binding=require",
      `sslmode=verify-ca&${root}`,
    ]) {
      expect(await usesTls(await open(`${secure.url}?${query}`))).toEqual([{ ssl: true }]);
    }
    expect(await usesTls(await open(`${byName}?sslmode=verify-full&${root}`))).toEqual([{ ssl: true }]);
    await expectRefusal(`${secure.url}?sslmode=disable`, "unavailable", "no encryption");
    await expectRefusal(`${byName}?sslmode=verify-full`, "unavailable", "self-signed");
    await expectRefusal(`${secure.url}?sslmode=verify-full&${root}`, "unavailable", "does not match");
  });
});
