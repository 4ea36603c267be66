import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { getTeam, readSettings, updateTeam } from "../../src/board/records.ts";
import { confirmPlan } from "../../src/board/teams/teams.ts";
import { taskProfile } from "../../src/model/rights.ts";
import { project } from "../support/project.ts";
import { refused } from "./board.ts";

const config = { permissions: "ask" };

test("changes to a team's settings at once are all kept", async () => {
  const { call } = await project({ config });
  await call("team.create", { name: "t" });
  const changes = [{ workers: 7 }, { check: "make test" }, { setup: "make" }];
  await Promise.all(changes.map((options) => call("team.configure", { options })));
  expect(await call("team.status", {})).toMatchObject(Object.assign({}, ...changes));
  // The options are kept too, so taking the files again does not undo them.
  await call("team.configure", { adopt: true });
  expect(await call("team.status", {})).toMatchObject(Object.assign({}, ...changes));
});

test("two teams that are made at once cannot share a branch", async () => {
  const { call } = await project({ config });
  const made = await Promise.allSettled(["a", "b"].map((name) => call("team.create", { name, branch: "same" })));
  expect(made.flatMap(({ reason }) => reason?.message ?? [])).toEqual([expect.stringContaining("another team lands")]);
});

test("a deleted profile stays with the task that has it, and nothing new can be given it", async () => {
  const file = ".teamwright/profiles/tester.md";
  const { call, repo, app } = await project({ config, files: { [file]: "---\ndescription: Tests.\n---\nTest it.\n" } });
  await call("team.create", { name: "t", tasks: [{ id: "old", title: "Old", profile: "tester" }] });
  await call("member.spawn", { name: "ann", profile: "tester" });
  rmSync(join(repo, file));
  expect((await call("team.configure", {})).changes).toEqual(["profile tester: removed"]);
  await call("team.configure", { adopt: true });
  expect((await call("team.configure", {})).changes).toEqual([]);

  await refused(call("task.add", { title: "New", profile: "tester" }), "invalid", "tester");
  await refused(call("task.edit", { id: "old", review: "tester" }), "unknown", "no profile");
  await refused(call("member.spawn", { name: "bob", profile: "tester" }), "unknown", "no profile");
  expect(await call("member.list", {})).toMatchObject([{ name: "ann", profile: "tester" }]);
  const { store } = app.installation;
  const settings = await readSettings(store, await store.read((reader) => getTeam(reader, "t")));
  expect(taskProfile(settings, await call("task.show", { id: "old" })).prompt).toContain("Test it.");
});

test("no task can be claimed until the plan is confirmed", async () => {
  const { call, app } = await project({ config });
  await call("team.create", { name: "t", worktree: "off", tasks: [{ id: "a", title: "A" }] });
  const write = (change) => app.installation.store.write("t", async (tx) => change(tx, await getTeam(tx, "t")));
  await write((tx, team) => updateTeam(tx, team, { wish: "confirm" }));
  expect(await call("task.claim", { as: "ann" })).toEqual({ task: null });
  await write(confirmPlan);
  expect(await call("task.claim", { as: "ann" })).toMatchObject({ task: { id: "a" } });
});
