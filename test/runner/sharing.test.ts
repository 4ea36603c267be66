import { expect, test } from "vitest";
import { call, callUnlisted, type ModelRequest, say, shell, steps, writeFile } from "../support/model.ts";
import { about, type Project, project } from "../support/project.ts";
import { scratch, write } from "../support/repo.ts";
import { by, finish, gate, standing, submit } from "./support.ts";

const plan = (tasks: object[], more = {}) => call("plan_submit", { rationale: "Split by file.", tasks, ...more });
const firstOf = (p: Project, id: string) => p.model.requests.filter((one) => about(one).task === id && !one.step);
const isWork = ({ tools }: ModelRequest) => tools.includes("task_submit");
const work = (request: ModelRequest) => steps(request, writeFile(`${about(request).task}.txt`, "1"), submit());

test("every worker gets the notes, the rationale and its siblings, in a prefix of the same bytes", async () => {
  const tasks = ["a", "b"].map((id) => ({ id, title: `Write ${id}`, touches: [`${id}.txt`] }));
  const p = await project({
    config: { check: "printf '\\033[32m12 passing\\033[0m'" },
    script(request) {
      if (about(request).role === "planner") return plan(tasks, { notes: "Use Map<string, Row>." });
      return isWork(request) ? work(request) : say("No.");
    },
  });
  expect((await p.runTeam({ goal: "Two files" })).status).toBe("done");
  const [a, b] = ["a", "b"].map((id) => firstOf(p, id)[0]);
  expect(a.system).toMatch(/Use Map<string, Row>\..*Split by file\..*- a: Write a \(a.txt\)\n- b: Write b \(b.txt\)/s);
  expect(b.system).toBe(a.system);
  expect(firstOf(p, "(goal)")[0].prompt).toContain("<base-check>\n12 passing\n</base-check>");
});

test("the planner experiments, asks the user, and does the one task in the same conversation", async () => {
  const p = await project({
    script(request) {
      if (isWork(request)) return steps(request, shell("ls > listing.txt"), submit());
      if (!request.tools.includes("plan_submit")) return say("No.");
      if (request.prompt.includes("Call it listing")) return plan([{ id: "list", title: "List the files" }]);
      const ask = call("ask_user", { question: "Which name?" });
      return steps(request, writeFile("try.sh", "echo $((6 * 7))"), shell("sh try.sh | tee tried"), ask);
    },
  });
  await p.call("team.create", { name: "t", goal: "List the files" });
  const running = p.run("t", { stay: true });
  const ask = await p.until(({ asks }) => asks[0]);
  expect(ask).toMatchObject({ kind: "question", from: "planner", text: "Which name?" });
  await p.call("ask.answer", { id: ask.id, text: "Call it listing" });

  expect(await running).toMatchObject({ status: "done", tasks: [{ owner: "planner" }] });
  expect(JSON.stringify(firstOf(p, "list")[0].messages)).toMatch(
    /42.*Which name.*Your role has changed.*maintainers would merge/s,
  );
  expect(p.landed("listing.txt")).toBe("README.md\nlisting.txt\nteamwright.yaml");
  expect((await p.call("team.report", {})).kept).toEqual([]);
});

test("a red check goes back to its author's conversation, although that member has taken another task", async () => {
  const [second, reworked] = [gate(), gate()];
  const signals = scratch();
  const p = await project({
    config: { workers: 1, readable: [signals] },
    async script(request) {
      const { task } = about(request);
      if (task === "b") {
        await second.pass();
        return work(request);
      }
      if (task !== "a") return say("No.");
      if (!request.prompt.includes("<earlier-attempt"))
        return steps(request, writeFile("a.txt", "first draft"), submit("Wrote the parser."));
      reworked.open();
      return steps(request, writeFile("mended", "1"), submit("Mended the check."));
    },
  });
  const tasks = [
    { id: "a", title: "A", priority: 1, check: `until test -e ${signals}/go; do sleep 0.1; done; test -e mended` },
    { id: "b", title: "B" },
  ];
  await p.call("team.create", { name: "t", tasks });
  const running = p.run("t", { stay: true });
  await second.reached;
  await p.call("team.configure", { options: { workers: 2 } });
  write(signals, { go: "" });
  await reworked.pass();
  second.open();

  const [a, b] = (await running).tasks;
  expect([a.owner, b.owner]).toEqual(["worker-2", "worker-1"]);
  expect(JSON.stringify(firstOf(p, "a")[1].messages)).toMatch(/first draft.*another folder/s);
  expect(a.summary).toBe("Wrote the parser.\n\nAfter rework: Mended the check.");
});

test("a failed task goes to the planner, who rewrites, drops and adds what has not started", async () => {
  const first = [
    { id: "ok", title: "Fine" },
    { id: "bad", title: "Bad", run: "echo no such API; false", attempts: 1, after: ["ok"] },
    { id: "next", title: "Next", after: ["bad"] },
  ];
  const p = await project({
    script(request) {
      if (isWork(request)) return work(request);
      if (!request.tools.includes("plan_submit")) return say("No.");
      if (about(request).task === "(goal)") return plan(first);
      const second = [first[0], { id: "other", title: "Other" }, { id: "next", title: "Next, anew", after: ["other"] }];
      return steps(request, plan([first[2]]), plan(second, { rationale: "Another way." }));
    },
  });
  const status = await p.runTeam({ goal: "Three files" });

  expect(status.status).toBe("done");
  const revising = p.model.requests.filter((request) => about(request).task === "(revision)");
  expect(revising[0].text).toMatch(/id="\(goal\)".*has failed for good.*no such API/s);
  expect(revising[1].results[0].text).toContain('after "bad", which your plan drops');
  expect(await p.call("task.list", { status: "done" })).toMatchObject([
    { id: "ok", attempts: 1 },
    { id: "next", title: "Next, anew", after: ["other"] },
    { id: "other" },
  ]);
  expect((await p.call("team.report", {})).risks).toEqual([expect.stringMatching(/Another way.*Dropped: "bad"/)]);
});

test("a worker that finds the plan wrong gets two revisions, and then a person is asked", async () => {
  const p = await project({
    script: (request) =>
      isWork(request)
        ? call("task_block", { reason: "There is no such table.", planIsWrong: true })
        : plan([{ id: "a", title: "Fill the table" }]),
  });
  expect(await p.runTeam({ goal: "Fill it" })).toMatchObject({
    status: "paused",
    asks: [{ kind: "question", task: "a", text: "There is no such table." }],
  });
  const order = p.model.requests.map((request) => about(request).task);
  expect(order).toEqual(["(goal)", "a", "(revision)", "a", "(revision-2)", "a"]);
});

test("an objection goes to a person if the planner gives no revision", async () => {
  const p = await project({
    script(request) {
      if (isWork(request)) return call("task_block", { reason: "Wrong.", planIsWrong: true });
      return about(request).task === "(goal)" ? plan([{ id: "a", title: "A" }]) : say("I cannot.");
    },
  });
  expect((await p.runTeam({ goal: "Do it" })).asks).toMatchObject([{ task: "a", text: "Wrong." }]);
});

test("a lead asks the user, cannot answer for them, and reaches its unlisted tools through one", async () => {
  const p = await project({
    script(request) {
      if (!request.prompt.includes("In red")) return call("ask_user", { question: "Which colour?" });
      return steps(request, call("more_tools", { tool: "task_update" }), callUnlisted("team_status"), finish());
    },
  });
  const { status, asks } = await p.runTeam({ goal: "Paint it", lead: true });
  expect({ status, asks }).toMatchObject({ status: "paused", asks: [{ from: "lead", text: "Which colour?" }] });
  await p.call("ask.answer", { id: asks[0].id, text: "In red" });

  expect((await p.run("t")).status).toBe("done");
  const last = by(p.model.requests, "lead").at(-1);
  expect(last.results.map(({ text }) => text).join()).toMatch(/Change a task.*"assignee".*"members"/s);
  expect(last.tools).toHaveLength(13);
});

test("a comment reaches the worker, the review goes to an idle teammate, and its caveat reaches the report", async () => {
  const started = gate();
  const p = await project({
    async script(request) {
      const verdict = call("task_review", { approve: true, comments: "Slow on large input." });
      if (about(request).role === "reviewer") return steps(request, shell("cat a.txt > tried"), verdict);
      if (request.text.includes("Use tabs")) return work(request);
      await started.pass();
      return say("Thinking.");
    },
  });
  await standing(p);
  await p.call("member.spawn", { name: "rita", profile: "reviewer" });
  await p.call("task.add", { id: "a", title: "A", review: "reviewer" });
  await started.reached;
  await p.call("task.comment", { id: "a", text: "Use tabs" });
  started.open();

  await p.until(({ tasks }) => tasks[0].status === "done");
  expect((await p.call("team.report", {})).risks).toEqual(['rita approved "a", and noted: Slow on large input.']);
  expect(() => p.landed("tried")).toThrow();
});

test("a triage card whose failed part is replaced is done when its new parts are", async () => {
  const parts = [
    { id: "ok", title: "Fine" },
    { id: "bad", title: "Bad", run: "false", attempts: 1, after: ["ok"] },
  ];
  const p = await project({
    config: { verify: "off" },
    script(request) {
      if (isWork(request)) return work(request);
      return plan(about(request).task === "card" ? parts : [{ id: "other", title: "Other" }]);
    },
  });
  await standing(p);
  await p.call("task.add", { id: "card", title: "An idea", triage: true });
  const card = await p.until(({ tasks }) => tasks.find(({ id, status }) => id === "card" && status === "done"));
  expect(card.after).toEqual(["ok", "other"]);
  expect(p.landed("other.txt")).toBe("1");
});

test("a check that a person has set survives a revision of the plan", async () => {
  const planning = gate();
  const first = [
    { id: "bad", title: "Bad", run: "false", attempts: 1 },
    { id: "next", title: "Next", after: ["bad"] },
  ];
  const p = await project({
    config: { verify: "off" },
    async script(request) {
      if (isWork(request)) return work(request);
      if (about(request).task === "(goal)") return plan(first);
      await planning.pass();
      return steps(request, plan([{ id: "bad", title: "Mended" }, first[1]]));
    },
  });
  await p.call("team.create", { name: "t", goal: "Two files" });
  const running = p.run("t");
  await planning.reached;
  await p.call("task.edit", { id: "next", check: "test -f next.txt" });
  planning.open();

  const { status, tasks } = await running;
  expect(status).toBe("done");
  expect(tasks.map(({ id }) => id)).toEqual(["bad", "next"]);
  expect((await p.call("team.report", {})).verification.taskChecks).toMatchObject([{ task: "next" }]);
});
