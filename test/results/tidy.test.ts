import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { assistant } from "../../src/actions/context.ts";
import { workspaceFolder } from "../../src/actions/places.ts";
import { git, scratch, write } from "../support/repo.ts";
import { setUp } from "./support.ts";

const lands = { id: "lands", title: "Lands", run: "echo one > one.txt" };

test("clean and delete keep all that has not landed, until a person discards it", async () => {
  const p = await setUp();
  const held = { id: "held", title: "Held", run: "echo two > two.txt", review: "person" };
  const notes = { id: "notes", title: "Notes", run: "echo three > notes.txt", workspace: "scratch" };
  await p.runTeam({ tasks: [lands, held, notes], options: { workers: 1 } });
  const folder = join(p.home, "teams", "t");
  const workspace = workspaceFolder(p.app.installation, { name: "t", folder: p.repo }, "worker-1");
  write(workspace, { "unsaved.txt": "Typed by hand.\n" });
  write(folder, { "cache/go/mod/file": "" });
  chmodSync(join(folder, "cache/go/mod"), 0o555);
  const refs = () => git(p.repo, "for-each-ref", "--format=%(refname)", "refs/teamwright");

  const refused = refs().replace(/.*^(\S+)\/tip$.*/ms, "$1/work/task/lands/99");
  git(p.repo, "update-ref", refused, "HEAD");
  await p.edit(async (tx) => tx.emit({ team: "t" }, { type: "work.kept", where: refused, reason: "it came too late" }));
  expect((await p.call("team.report", {})).kept).toEqual([{ where: refused, reason: "it came too late" }]);

  const { kept } = await p.call("team.clean", {});
  expect(kept.map(({ where }) => where)).toEqual([
    expect.stringContaining("/work/task/held/"),
    refused,
    workspace,
    join(folder, "outputs", "notes"),
  ]);
  expect(readdirSync(join(folder, "work"))).toEqual(["worker-1"]);
  expect(existsSync(join(folder, "cache"))).toBe(false);
  expect(refs().match(/\S+\/task\/lands\/\S+/g)).toEqual([refused]);
  expect(await p.call("team.diff", { task: "held" })).toMatchObject({
    landed: false,
    diff: expect.stringContaining("+two"),
  });
  await expect(p.call("team.delete", {})).rejects.toThrow(/would be lost.*task "held".*scratch task.*--discard/s);
  await expect(p.app.as(assistant)("team.delete", { discard: true })).rejects.toThrow("only a person");
  expect(existsSync(join(workspace, "unsaved.txt"))).toBe(true);

  expect((await p.call("team.clean", { discard: true })).kept).toEqual([]);
  expect(refs()).not.toContain("/work/");
  expect((await p.call("team.report", {})).kept).toEqual([]);
  expect(existsSync(workspace)).toBe(false);
  expect(await p.call("task.show", { id: "held" })).toMatchObject({ status: "ready", branch: null });

  await p.call("task.edit", { id: "held", run: "echo again > two.txt" });
  await p.run("t");
  await p.call("ask.approve", { id: (await p.call("ask.list", {}))[0]?.id ?? "" });
  await p.call("team.clean", {});
  expect((await p.run("t")).status).toBe("done");
  expect(await p.call("team.delete", {})).toEqual({ team: "t", branch: "teamwright/t" });
  expect([refs(), existsSync(folder), await p.call("team.list", {})]).toEqual(["", false, []]);
  expect([p.landed("one.txt"), p.landed("two.txt")]).toEqual(["one", "again"]);
});

test("nothing is removed under a runner, a claim or an active member", async () => {
  const p = await setUp();
  await p.call("team.create", { name: "t", tasks: [lands] });
  await p.call("member.spawn", { name: "bob", prompt: "Help." });
  await expect(p.call("team.delete", {})).rejects.toThrow("active members: bob");
  const claimed = await p.call("task.claim", { as: "ann" });
  expect((await p.call("team.clean", {})).kept).toMatchObject([{ where: claimed.task && claimed.workspace }]);
  await expect(p.call("team.clean", { discard: true })).rejects.toThrow("ann is at work");
  await expect(p.call("team.delete", { discard: true })).rejects.toThrow("ann is at work");
  await p.call("task.cancel", { id: "lands" });
  await p.lease();
  await expect(p.call("team.clean", {})).rejects.toThrow("teamwright stop --team t");
  await expect(p.call("team.delete", { discard: true })).rejects.toThrow("is running");

  await p.edit((tx) => tx.db.deleteFrom("runners").execute());
  rmSync(p.repo, { recursive: true });
  await p.call("team.delete", { team: "t", discard: true });
  expect(await p.call("team.list", {})).toEqual([]);
});

test("no runner starts under a clean, and one that is killed holds up no one", async () => {
  const p = await setUp();
  await p.runTeam({ tasks: [lands] });
  await p.call("task.add", { title: "More", run: "echo two > two.txt" });
  // A git that waits on a pipe holds the clean in the middle of its work.
  const bin = scratch();
  execFileSync("mkfifo", [join(bin, "gate")]);
  writeFileSync(join(bin, "git"), `#!/bin/sh\nread _ < ${bin}/gate\n`, { mode: 0o755 });
  const { child, ended } = p.start(["clean"], { env: { PATH: `${bin}:${p.env.PATH}` } });
  const gate = await open(join(bin, "gate"), "w");
  await expect(p.run("t")).rejects.toThrow(`is being cleaned or deleted, by process ${child.pid}`);
  await expect(p.call("team.delete", {})).rejects.toThrow("is being cleaned or deleted");
  child.kill("SIGKILL");
  await Promise.all([gate.close(), ended]);
  expect((await p.run("t")).status).toBe("done");
});

test("prune deletes ended teams, but not landed work that no branch has", async () => {
  const p = await setUp();
  await p.runTeam({ tasks: [lands] });
  await p.runTeam({ name: "moved", tasks: [{ ...lands, run: "echo other > one.txt" }] });
  await p.call("team.create", { name: "open", tasks: [lands] });
  git(p.repo, "branch", "--force", "teamwright/moved", p.commit({ "mine.txt": "" }));

  await expect(p.call("team.prune", { olderThan: "soon" })).rejects.toThrow("not a length of time");
  expect(await p.call("team.prune", { olderThan: "1d" })).toEqual({ deleted: [], kept: [] });
  expect(await p.call("team.prune", { olderThan: "0s" })).toEqual({
    deleted: ["t"],
    kept: [{ team: "moved", reason: expect.stringContaining("landed work that no branch has") }],
  });
  expect(p.landed("one.txt")).toBe("one");
});

test.each([
  ["removes a workspace whose work is saved", {}, false],
  ["keeps a workspace that holds unsaved work", { "unsaved.txt": "Typed by hand.\n" }, true],
])("the merge of a finished team %s", async (_name, files, stays) => {
  const p = await setUp();
  await p.runTeam({ tasks: [{ id: "lands", title: "Lands", run: "pwd > folder.txt" }] });
  const workspace = p.landed("folder.txt").trim();
  write(workspace, files);
  expect(existsSync(workspace)).toBe(true);
  expect(await p.call("team.merge", {})).toMatchObject({ how: "fast-forward" });
  expect(existsSync(workspace)).toBe(stays);
});
