import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { open } from "../../src/app.ts";
import { readSnapshot } from "../../src/board/snapshot.ts";
import { unsubmittedEdits } from "../../src/board/tasks/kept-work.ts";
import { machineId, thisProcess } from "../../src/process/identity.ts";
import { call, say, startModel, steps, writeFile } from "../support/model.ts";
import { skipPostgres, startPostgres } from "../support/postgres.ts";
import { about } from "../support/project.ts";
import { git, scratch } from "../support/repo.ts";
import { replaceBelow, unpack } from "./format-1/archive.ts";

/** A board that 0.1.0 left, with its folders and its repository. `format-1/make.ts` says what is on it. */
async function oldBoard(kind: string) {
  const model = await startModel((request) =>
    request.tools.includes("verdict_submit")
      ? say("Done.")
      : steps(
          request,
          writeFile(`${about(request).task}.later.txt`, "later\n"),
          call("task_submit", { summary: "Done." }),
        ),
  );
  const server = kind === "postgres" ? await startPostgres() : undefined;
  onTestFinished(async () => void (await Promise.all([model.close(), server?.stop()])));
  const root = scratch();
  const [repo, home] = [join(root, "repo"), join(root, "home", ".teamwright")];
  unpack(kind, root);
  replaceBelow(root, { "@ROOT@": root, "@MODEL@": model.url, "@MACHINE@": machineId(home) });

  async function runSql(script: string) {
    if (server) {
      const client = await new pg.Client(server.url).connect();
      await client.query(script).finally(() => client.end());
    } else {
      const db = new DatabaseSync(join(home, "board.db"));
      db.exec(`begin; ${script}; commit`);
      db.close();
    }
  }
  await runSql(readFileSync(join(root, "board.sql"), "utf8"));
  const path = `${dirname(process.execPath)}:/usr/bin:/bin`;
  const env = { PATH: path, HOME: dirname(home), LOCAL_KEY: "dummy-key-for-tests", TEAMWRIGHT_DB: server?.url };
  return { repo, model, runSql, open: () => open({ cwd: repo, env }) };
}

for (const kind of ["sqlite", "postgres"]) {
  describe.skipIf(kind === "postgres" && skipPostgres)(`a board of format 1, on ${kind}`, () => {
    test("has as data what it kept only as words", async () => {
      const board = await oldBoard(kind);
      const kept = (reason: string) => JSON.stringify({ type: "work.kept", where: "refs/kept", reason });
      await board.runSql(`
        update attempts set reason = 'its agent died: signal 9' where team = 'done' and task = 'first';
        update tasks set run = 'echo ''Its parts are done.''' where team = 'done' and id = 'first';
        insert into events (team, at, type, member, data) values
          ('done', 9e12, 'work.kept', 'ann', '${kept("ann did not submit these edits")}'),
          ('done', 9e12, 'work.kept', 'bob', '${kept("bob left changes that it had not submitted")}')`);
      const app = await board.open();
      onTestFinished(() => app.close());
      await app.installation.store.read(async (reader) => {
        const killed = reader.db.selectFrom("attempts").select(["team", "task"]).where("killed", "=", true);
        const cards = reader.db.selectFrom("tasks").select(["team", "id"]).where("checksParts", "=", true);
        expect(await killed.execute()).toEqual([{ team: "done", task: "first" }]);
        expect(await cards.execute()).toEqual([{ team: "done", id: "first" }]);
        expect(await unsubmittedEdits(reader, "done", "ann")).toBe("refs/kept");
        expect(await unsubmittedEdits(reader, "done", "bob")).toBeNull();
      });
    });

    test("shows its teams, and each goes on with none of its work lost or done again", async () => {
      const board = await oldBoard(kind);
      const app = await board.open();
      onTestFinished(() => app.close());
      const statuses = async (team: string) => (await app.call("task.list", { team })).map(({ status }) => status);
      const branchOf = (team: string) => `teamwright/${team}`;
      const landed = (team: string) =>
        git(board.repo, "log", "--reverse", "--format=%(trailers:key=Teamwright-Task,valueonly)", branchOf(team)).split(
          /\s+/,
        );

      expect(await statuses("done")).toEqual(["done", "done", "done"]);
      expect(await statuses("paused")).toEqual(["done", "blocked", "todo"]);
      expect(await statuses("killed")).toEqual(["done", "running", "todo"]);
      expect(await app.call("team.status", { team: "done" })).toMatchObject({ status: "done", verified: true });
      for (const team of ["done", "paused", "killed"]) {
        for (const look of ["team.why", "team.report", "team.timeline", "team.diff", "log.list"] as const)
          await app.call(look, { team });
        expect(await app.call("event.list", { team })).toContainEqual(
          expect.objectContaining({ type: "task.landed", task: "first" }),
        );
      }

      const stats = await app.call("board.stats", {});
      for (const { team, usage } of await app.call("team.list", {})) {
        const landed = team === "done" ? 3 : 1;
        const counted = { landed, firstTry: landed, tokens: usage.tokens, costUsd: expect.closeTo(usage.costUsd, 5) };
        expect(
          stats.teams.find(({ name }) => name === team),
          team,
        ).toMatchObject(counted);
      }
      expect(stats.profiles[0]).toMatchObject({ name: "implementer" });

      const [question] = await app.call("ask.list", { team: "paused" });
      await app.call("ask.answer", { id: Number(question?.id), text: "Yes." });
      await app.call("task.add", { team: "done", id: "fourth", title: "Write the fourth file" });
      for (const team of ["done", "paused", "killed"]) {
        const before = git(board.repo, "rev-parse", branchOf(team));
        expect(await app.run(team), team).toMatchObject({ status: "done", verified: true });
        expect(landed(team)).toEqual(["first", "second", "third", ...(team === "done" ? ["fourth"] : [])]);
        expect(git(board.repo, "merge-base", before, branchOf(team))).toBe(before);
        expect(git(board.repo, "show", `${branchOf(team)}:second.txt`)).toBe("written by 0.1.0");
      }
      expect(new Set(board.model.requests.flatMap((request) => about(request).task ?? []))).toEqual(
        new Set(["fourth", "second"]),
      );

      await app.call("team.merge", { team: "killed" });
      expect(readFileSync(join(board.repo, "third.txt"), "utf8")).toBe("third\n");
    });

    test("keeps, as data, why each member stopped and what each ask is about", async () => {
      const board = await oldBoard(kind);
      await board.runSql(`
        update members set status = 'stopped', reason = 'ann shut it down' where team = 'paused';
        update members set status = 'stopped', reason = 'it was killed' where team = 'killed';
        update asks set kind = 'budget', subject = '["paused","task:second"]' where team = 'paused'`);
      const app = await board.open();
      onTestFinished(() => app.close());
      const read = (team: string) => app.installation.store.read((reader) => readSnapshot(reader, team, 0));
      for (const [team, cause] of Object.entries({ done: "team-ended", paused: "shutdown", killed: "killed" }))
        expect(new Set((await read(team)).members.map(({ stopCause }) => stopCause))).toEqual(new Set([cause]));
      expect((await read("paused")).asks[0]?.topic).toEqual({ kind: "account", team: "paused", scope: "task:second" });
    });

    test("keeps what its renamed columns and values held", async () => {
      const board = await oldBoard(kind);
      const assignment = { message: 1, background: true, startedAt: 2 };
      await board.runSql(`
        update members set errand = '${JSON.stringify(assignment)}' where team = 'paused';
        update tasks set vetted = (id = 'first');
        insert into messages (team, kind, "from", "to", text, wakes, status, tries, hops, "createdAt", "updatedAt")
          values ('paused', 'text', 'user', 'ann', 'News', 'quiet', 'queued', 0, 0, 1, 1)`);
      const app = await board.open();
      onTestFinished(() => app.close());
      const { members, tasks, mail } = await app.installation.store.read((reader) =>
        readSnapshot(reader, "paused", "all"),
      );
      expect(members[0]).toMatchObject({ assignment });
      expect(tasks.map(({ commandsAllowed }) => commandsAllowed)).toEqual([false, false]);
      expect(mail).toContainEqual(expect.objectContaining({ to: "ann", wakes: "when-idle" }));
    });

    test("is not migrated under a runner that is still alive", async () => {
      const board = await oldBoard(kind);
      const { pid, started } = thisProcess();
      await board.runSql(`update runners set pid = ${pid}, started = '${started}'`);
      await expect(board.open()).rejects.toMatchObject({
        code: "refused",
        message: expect.stringContaining(`team "killed" (process ${pid} on old-host)`),
      });
      await board.runSql("update runners set started = 'dead'");
      await (await board.open()).close();
    });
  });
}
