import { expect, test } from "vitest";
import { say, shell, together, withUsage, writeFile } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { standing, submit, tell, turnsOf } from "./support.ts";

test("a member is told of a change in its rights, though every transaction is rolled back once and tried again", async () => {
  const p = await project();
  const { store } = p.app.installation;
  const write = store.write.bind(store);
  const rollBack = new Error("Try again.");
  await standing(p, "ann");
  await tell(p, "ann", "First.");
  await p.call("member.mode", { name: "ann", mode: "read-only" });
  store.write = async (team, work) => {
    await write(team, (tx) => work(tx).then(() => Promise.reject(rollBack))).catch((error) => {
      if (error !== rollBack) throw error;
    });
    return write(team, work);
  };
  await tell(p, "ann", "Second.");
  store.write = write;

  expect(turnsOf(p, "ann").at(-1)?.text).toContain("You can read, and cannot change anything.");
});

test.each([
  ["team", { options: { budget: { usd: 0.1 } }, tasks: [{ id: "a", title: "A" }] }],
  ["task", { tasks: [{ id: "a", title: "A", budget: { usd: 0.1 } }] }],
])("a submission in the reply that uses up the %s's budget lands, and is not asked for again", async (_, team) => {
  // The command outlasts the runner's next booking of time, which finds the budget used up too.
  const reply = together(writeFile("a.txt", "a"), shell("sleep 1.2"), submit());
  const p = await project({
    script: (request) => (about(request).task ? withUsage(reply, { input: 5_000, output: 19_000 }) : say("")),
  });
  expect((await p.runTeam(team)).tasks).toMatchObject([{ status: "done", attempts: 1 }]);
  expect(p.landed("a.txt")).toBe("a");
  expect(p.model.requests.filter((request) => about(request).task)).toHaveLength(1);
});

test("a submission that is refused in the reply that uses up the budget buys no further request", async () => {
  const p = await project({ script: () => withUsage(submit(), { input: 5_000, output: 19_000 }) });
  const tasks = [{ id: "a", title: "A", expects: "change" as const }];
  const status = await p.runTeam({ options: { budget: { usd: 0.1 } }, tasks });
  expect([status.status, p.model.requests.length]).toEqual(["paused", 1]);
});

test("a command that keeps being killed spends its task's attempts only after five deaths", async () => {
  const p = await project();
  await p.runTeam({ tasks: [{ id: "a", title: "A", run: "kill -9 $$", attempts: 1 }] });
  const outcomes = (await p.call("task.show", { id: "a" })).history.map(({ outcome }) => outcome);
  expect(outcomes).toEqual([...Array(5).fill("interrupted"), "failed"]);
});
