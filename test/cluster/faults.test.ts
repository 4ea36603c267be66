import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { writeFile as write } from "node:fs/promises";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { join } from "node:path";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { RENEW_MS } from "../../src/board/teams/runners.ts";
import { submit } from "../runner/support.ts";
import { call, fail, say, shell, steps, writeFile } from "../support/model.ts";
import { skipPostgres } from "../support/postgres.ts";
import { about } from "../support/project.ts";
import { git, scratch } from "../support/repo.ts";
import { gate, sharedProject } from "./machines.ts";

/** Listens on loopback until the test ends, and gives the port. */
async function listen(onConnection: (socket: Socket) => void) {
  const server = createServer((socket) => onConnection(socket.on("error", () => {}).resume())).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return (server.address() as AddressInfo).port;
}

describe.skipIf(skipPostgres)("across machines", { timeout: 600_000 }, () => {
  test("a database that cannot be used is named with the cause, and without its password", async () => {
    const p = await sharedProject();
    await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "a", run: "touch a" }] });
    const client = new pg.Client(p.url);
    await client.connect();
    onTestFinished(() => client.end());
    await client.query("insert into teamwright_migrations values (9999)");
    const port = await listen((socket) => socket.destroy());

    const faults = [
      [p.url.replace("postgres:", "mysql:"), 2, "TEAMWRIGHT_DB is not a PostgreSQL URL"],
      [p.url.replace("s3cret", "s3cret/#"), 2, "percent-encode"],
      [p.url.replace(/:\d+\//, `:${port}/`), 1, "Check that the server is running"],
      [p.url.replace("s3cret", "s3cret-not"), 1, "Check the user, the password"],
      [p.url.replace(":scratch-s3cret", ""), 1, "It wants a password"],
      [p.url, 1, "newer"],
    ] as const;
    for (const [url, code, words] of faults) {
      const ended = await p.start(["worker", "--team", "t", "--json"], { env: { TEAMWRIGHT_DB: url } }).ended;
      expect(ended).toMatchObject({ code, stderr: expect.stringContaining(words) });
      expect(ended.stdout + ended.stderr).not.toMatch(/s3cret|This is a bug/);
    }
    expect(await p.call("team.status", {})).toMatchObject({ tasks: [{ status: "ready", attempts: 0 }] });
  });

  test("the password reaches no command, check, git hook or log", async () => {
    const seen = join(scratch(), "seen");
    const p = await sharedProject({ config: { check: `env >> ${seen}` } });
    writeFileSync(join(p.remote, "hooks/pre-receive"), `#!/bin/sh\nenv >> ${seen}\n`, { mode: 0o755 });
    const urlFile = join(scratch(), "url");
    writeFileSync(urlFile, `${p.url}\n`);
    const tasks = [{ id: "a", title: "a", run: `env >> ${seen}; touch a; cat ${urlFile}` }];
    await p.call("team.create", { name: "t", tasks, standing: true });
    const apart = { TEAMWRIGHT_DB: p.url.replace(/:[^:]*s3cret/, ""), PGPASSWORD: new URL(p.url).password };

    let shown = "";
    for (const [n, machine] of [p.machine(), p.machine(apart)].entries()) {
      if (n > 0) await p.call("task.add", { title: "b", run: `env >> ${seen}; touch b` });
      const { log } = (await machine.cli("worker", "--detach", "--json")).json();
      try {
        await p.until(({ tasks }) => tasks.every(({ status }) => status === "done"));
      } finally {
        await p.call("team.stop", {});
      }
      shown += readFileSync(log, "utf8") + (await machine.cli("logs", "a")).stdout;
    }
    expect(shown).toContain("postgres://teamwright:[redacted]@");
    expect(readFileSync(seen, "utf8")).toMatch(/GIT_DIR=.*TEAMWRIGHT_TASK=a/s);
    expect(shown + readFileSync(seen, "utf8") + (await p.cli("events", "--json")).stdout).not.toContain("s3cret");
  });

  test("work whose push is rejected is kept on its machine, and another machine goes on without it", async () => {
    let rejecting = () => {};
    const p = await sharedProject({
      script(request) {
        if (about(request).task !== "a") return say("Done.");
        rejecting();
        return steps(request, writeFile("a.txt", "work"), call("task_submit", { summary: "Done." }));
      },
    });
    const hook = join(p.remote, "hooks/pre-receive");
    rejecting = () => writeFileSync(hook, "#!/bin/sh\necho over quota; exit 1\n", { mode: 0o755 });
    rejecting();
    const refused = await p.cli("team", "create", "t");
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/over quota.*No team was made/s) });
    rmSync(hook);
    await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "a" }] });
    const unlucky = p.machine();

    const { code, stderr } = await unlucky.cli("worker");
    expect(code).toBe(1);
    const ref = /error: .*over quota.*kept locally, on (\S+)/s.exec(stderr)?.[1];
    expect(git(unlucky.cwd, "show", `${ref}:a.txt`)).toBe("work");

    rejecting = () => {};
    rmSync(hook);
    expect(await p.cli("resume")).toMatchObject({ code: 0 });
    expect(p.landed("a.txt")).toBe("work");
    expect(JSON.stringify((await unlucky.cli("clean", "--json")).json().kept)).toContain("never reached the remote");
  });

  test("a worker's missing folder and refused login cost no task an attempt, and pause no one", async () => {
    let loggedIn = false;
    const p = await sharedProject({
      script(request) {
        if (!loggedIn) return fail(401, "Invalid API key");
        return about(request).task ? steps(request, call("task_submit", { summary: "Done." })) : say("Done.");
      },
    });
    const folder = join(scratch(), "data");
    const tasks = [
      { id: "local", title: "local", run: "touch made", workspace: folder, attempts: 1, priority: 9 },
      { id: "agent", title: "agent", expects: "answer" as const, attempts: 1 },
    ];
    await p.call("team.create", { name: "t", tasks });

    expect(await p.machine().cli("worker")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Mend its login"),
    });
    expect(await p.call("team.status", {})).toMatchObject({ asks: [], outages: [], tasks: [{ attempts: 0 }, {}] });
    loggedIn = true;
    mkdirSync(folder);
    expect(await p.cli("resume")).toMatchObject({ code: 0 });
  });

  test("a clone that lacks the team's base gets the result itself, though the team's own folder is at hand", async () => {
    const p = await sharedProject();
    const other = p.machine();
    git(p.repo, "commit", "--quiet", "--allow-empty", "--message=Not pushed");
    const head = git(p.repo, "rev-parse", "HEAD");
    await p.runTeam({ tasks: [{ id: "a", title: "a", run: "echo work > a.txt" }] });
    expect(await other.cli("merge")).toMatchObject({ code: 0 });
    expect([git(other.cwd, "show", "HEAD:a.txt"), git(p.repo, "rev-parse", "HEAD")]).toEqual(["work", head]);
  });

  test("a runner that comes back gives others, who may have lost the database too, the time to come back", async () => {
    const p = await sharedProject();
    await p.call("team.create", { name: "t", standing: true });
    void p.run("t", { up: true });
    await p.until(({ runners }) => runners.length === 1);
    await p.app.installation.store.write("t", async (tx) => {
      await tx.db.deleteFrom("runners").execute();
      const other = { id: "other", team: "t", machine: "far", host: "far", pid: 1, started: "", expiresAt: tx.now };
      await tx.db.insertInto("runners").values(other).execute();
      tx.emit({ team: "t" }, { type: "team.changed", what: "every lease has run out" });
    });
    const [back, lost] = await p.when(async () => {
      const events = (await p.call("event.list", {})).filter(({ type }) => type.startsWith("runner."));
      return events.length === 3 && events.slice(1);
    });
    expect([back.type, lost.type]).toEqual(["runner.joined", "runner.lost"]);
    expect(lost.at - back.at).toBeGreaterThan(RENEW_MS);
  });

  test("a drained worker leaves a task that waits for a permission, and ends a team whose work it finished", async () => {
    const p = await sharedProject({
      config: { permissions: "ask", verify: "off" },
      script: (request) => (about(request).task ? steps(request, shell("touch a.txt"), submit()) : say("Done.")),
    });
    await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "a" }] });
    const [first, second] = [new AbortController(), new AbortController()];
    const waiting = p.run("t", { joins: true, stay: true, drain: first.signal });
    const ask = await p.until(({ asks }) => asks[0]);
    first.abort();
    expect((await waiting).tasks).toMatchObject([{ status: "blocked" }]);

    await p.cli("approve", ask.id);
    const finishing = p.run("t", { joins: true, stay: true, drain: second.signal });
    await p.until(({ tasks }) => tasks[0]?.status !== "ready");
    second.abort();
    expect((await finishing).status).toBe("done");
  });

  test("a worker whose remote falls silent gives up the push, and goes on when the remote is back", async () => {
    const p = await sharedProject();
    const waits = gate();
    const run = `test -e ~/begun || { touch ~/begun; cat ${waits}; }; echo work > a.txt`;
    await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "a", run }] });
    const machine = p.machine();
    const { child, ended } = machine.start("worker");
    child.stderr.on("data", (said) => {
      if (`${said}`.includes("stopped answering")) git(machine.cwd, "remote", "set-url", "origin", p.remote);
    });
    await p.until(({ tasks }) => tasks[0]?.status === "running");
    git(machine.cwd, "remote", "set-url", "origin", `git://127.0.0.1:${await listen(() => {})}/remote.git`);
    await write(waits, "");

    expect(await ended).toMatchObject({ code: 0, stderr: expect.stringContaining("has joined again") });
    expect(git(machine.cwd, "show", "teamwright/t:a.txt")).toBe("work");
  });
});
