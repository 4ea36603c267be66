import { copyFileSync, existsSync, globSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { open } from "../../src/app.ts";
import { call, say, shell, steps } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { git, scratch } from "../support/repo.ts";

test("a copy of the board from mid-run catches up with the repository, and nothing lands twice", async () => {
  const copy = join(scratch(), "copy.db");
  const p = await project({
    // Each task then starts only when the one before it has landed, which fixes what the copy holds.
    config: { check: "test -f README.md", speculate: false },
    async script(request) {
      const { task } = about(request);
      if (!task) return say("Done.");
      if (task === "b" && !existsSync(copy)) await p.call("board.backup", { file: copy });
      if (task === "d" && original.exitCode === null && original.signalCode === null) {
        original.kill("SIGKILL");
        return say("Nobody hears this.");
      }
      return steps(request, shell(`echo ${task} >> log.txt`), call("task_submit", { summary: `Wrote ${task}.` }));
    },
  });
  const tasks = ["a", "b", "c", "d"].map((id, n, ids) => ({ id, title: id, after: ids.slice(0, n) }));
  await p.call("team.create", { name: "t", tasks });
  const { child: original, ended } = p.start(["resume"]);
  await ended;
  expect(statSync(copy).mode & 0o777).toBe(0o600);
  await expect(p.call("board.backup", { file: copy })).rejects.toThrow("exists already");
  await expect(p.call("board.backup", { file: "no/such/folder" })).rejects.toThrow("its folder does not exist");

  /** Follows the steps in the docs, and resumes. */
  async function restoreAndRun() {
    const board = p.app.installation.store.location;
    for (const file of globSync(`${board}{,-wal,-shm}`)) rmSync(file);
    copyFileSync(copy, board);
    const app = await open({ cwd: p.repo, env: p.env });
    onTestFinished(() => app.close());
    expect((await app.call("task.list", {})).map(({ status }) => status)).toEqual(["done", "running", "todo", "todo"]);
    expect(await app.run("t")).toMatchObject({ status: "done", verified: true });
    return app;
  }
  await p.app.close();
  const asked = p.model.requests.length;
  const first = await restoreAndRun();
  expect(p.landed("log.txt")).toBe("a\nb\nc\nd");
  expect(new Set(p.model.requests.slice(asked).flatMap((request) => about(request).task ?? []))).toEqual(new Set("d"));
  expect(await first.call("task.show", { id: "c" })).toMatchObject({
    summary: "Wrote c.",
    commit: git(p.repo, "rev-parse", "teamwright/t~"),
  });

  // The work of a task that the copy lacks stays too.
  await first.call("task.add", { id: "e", title: "e" });
  await first.run("t");
  await first.close();
  const second = await restoreAndRun();
  expect(p.landed("log.txt")).toBe("a\nb\nc\nd\ne");
  expect(JSON.stringify(await second.call("event.list", {}))).toContain("does not know e,");
});
