import { expect, test } from "vitest";
import { updateTeam } from "../../src/board/records.ts";
import { readSnapshot } from "../../src/board/snapshot.ts";
import { deleteTeam } from "../../src/board/teams/teams.ts";
import { limits } from "../../src/model/limits.ts";
import { type OpenBoard, refused } from "./board.ts";

const plan = (...tasks) => ({ rationale: "Because.", tasks });

export function taskRules(open: OpenBoard) {
  test("a link holds a task back, and one that makes a cycle or comes too late is refused", async () => {
    const { add, call, take, statuses } = await open();
    await add("a");
    await add("b", { after: ["a", "a"] });
    await add("c");
    expect(await call("task.link", { id: "c", after: ["b", "b"] })).toMatchObject({ status: "todo", after: ["b"] });
    await refused(call("task.link", { id: "a", after: ["c"] }), "refused", "a → c → b → a");
    await refused(call("task.link", { id: "a", after: ["a"] }), "refused", "a → a");
    await refused(add("d", { after: ["d"] }), "invalid", "cycle");
    await refused(add("d", { after: ["bb"] }), "invalid", 'Did you mean "b"?');
    await refused(add("a"), "invalid", "used twice");
    const held = await take("w");
    await add("e");
    await refused(call("task.link", { id: "a", after: ["e"] }), "refused", "takes no new prerequisite");
    await refused(held.call("task.link", { id: "c", after: ["b"], remove: true }), "refused", "you may not");
    await held.submit();
    await call("task.link", { id: "e", after: ["a"] });
    await call("task.link", { id: "c", after: ["b"], remove: true });
    expect(await statuses()).toEqual({ a: "done", b: "ready", c: "ready", e: "ready" });
  });

  test("a triage card becomes parts, and is done when they are", async () => {
    const { add, take, call, statuses, task } = await open();
    await add("card", { triage: true, priority: 2 });
    await add("later", { after: ["card"] });
    expect(await take("w")).toBeNull();
    const planner = await take("p", "triage");
    expect(await take("p2", "triage")).toBeNull();
    const submit = (...tasks) => planner.call("plan.submit", plan(...tasks));
    await refused(submit({ title: "x", profile: "reviwer" }), "invalid", 'Did you mean "reviewer"?');
    await refused(submit({ title: "x", after: ["card"] }), "invalid", "done when its parts are");
    await refused(submit({ id: "x", title: "x", after: ["later"] }), "refused", "card → x → later → card");
    await refused(submit({ title: "x", workspace: "/etc" }), "refused", "only a person");
    await submit(
      { id: "later", title: "One" },
      { id: "two", title: "Two", after: ["later"] },
      { id: "odd", title: "Odd" },
    );
    expect(await statuses()).toEqual({ card: "todo", later: "todo", "later-2": "ready", two: "todo", odd: "ready" });
    expect(await task("two")).toMatchObject({ partOf: "card", priority: 2 });
    await call("task.cancel", { id: "odd" });
    for (const summary of ["First.", "Second."]) await (await take("w")).submit(summary);
    expect((await task("card")).status).toBe("todo");
    await call("task.link", { id: "card", after: ["odd"], remove: true });
    expect(await task("card")).toMatchObject({ status: "done", summary: "later-2: First.\ntwo: Second." });
    expect((await task("later")).status).toBe("ready");
  });

  test("a card's parts are cancelled and retried with it, and its check runs after them", async () => {
    const { add, take, call, statuses } = await open();
    await add("card", { triage: true, check: "make test" });
    await (await take("p", "triage")).call("plan.submit", plan({ title: "x" }, { title: "y" }));
    await call("task.cancel", { id: "card" });
    expect(await statuses()).toEqual({ card: "cancelled", 2: "cancelled", 3: "cancelled" });
    await call("task.retry", { id: "card" });
    for (const _ of [2, 3, "card"]) await (await take("w")).submit();
    expect(await statuses()).toEqual({ card: "landing", 2: "done", 3: "done" });
  });

  test("a goal becomes the team's tasks, and a sharpened card keeps what its writer laid down", async () => {
    const { add, take, call, task, statuses } = await open({ goal: "Ship it" });
    expect(await statuses()).toEqual({});
    await (await take("p", "triage")).call("plan.submit", plan({ id: "a", title: "A", run: "make" }));
    expect(await task("a")).toMatchObject({ status: "ready", partOf: null, commandsAllowed: false });
    const laidDown = { check: "make test", review: "person", workspace: "scratch" };
    await add("idea", { triage: true, body: "Rough words", expects: "answer", ...laidDown });
    const looser = { title: "Sharp", body: "Exact", check: "true", review: "reviewer", workspace: "repository" };
    await (await take("p", "triage")).call("plan.submit", plan(looser));
    const idea = await call("task.show", { id: "idea" });
    expect(idea).toMatchObject({ status: "ready", title: "Sharp", body: "Exact", expects: "answer", ...laidDown });
    expect(idea.comments).toMatchObject([{ author: "user", text: "idea\n\nRough words" }]);
    await refused(add("bad", { triage: true, run: "true" }), "invalid", "cannot have a command");
  });

  test("a reviewer sends work back with its comments, and leaves it to a person if it gives no verdict", async () => {
    const { add, take, call, task, asks } = await open();
    await add("a", { review: "Reviewer" });
    await (await take("w")).call("task.review", { summary: "Easy.", reviewer: "researcher" });
    expect(await task("a")).toMatchObject({ status: "review", reviewer: "reviewer" });
    const reviewer = await take("r", "review");
    await refused(reviewer.call("task.judge", { approve: false }), "invalid", "say what has to change");
    await reviewer.call("task.judge", { approve: false, comments: "No tests." });
    expect(await task("a")).toMatchObject({ status: "ready", failures: 0, setbacks: 1 });
    expect((await call("task.show", { id: "a" })).history[0]).toMatchObject({
      outcome: "rejected",
      evidence: "No tests.",
    });

    await (await take("w")).submit();
    for (let tries = 0; tries < 3; tries++) await (await take("r", "review")).sendBack("failed");
    expect(await take("r", "review")).toBeNull();
    await call("ask.deny", { id: (await asks())[0].id, text: "Still none." });
    await (await take("w")).submit();
    await (await take("r", "review")).call("task.judge", { approve: true });
    expect(await task("a")).toMatchObject({ status: "done", owner: "w", attempts: 3 });

    await add("b");
    await (await take("w")).call("task.review", { summary: "Risky." });
    await call("ask.approve", { id: (await asks())[0].id });
    expect((await task("b")).status).toBe("done");
  });

  test("a blocked task goes on with its answer, however that is given", async () => {
    const { add, take, call, task, asks, mail } = await open();
    await add("a");
    const ways = [
      (id) => call("ask.answer", { id, text: "Blue." }),
      () => call("task.unblock", { id: "a", text: "Green." }),
      () => call("mail.send", { to: "a", text: "Red." }),
    ];
    for (const answer of ways) {
      await (await take("w")).call("task.block", { reason: "Which colour?" });
      expect(await task("a")).toMatchObject({ status: "blocked", reason: "Which colour?" });
      expect(await take("w")).toBeNull();
      await answer((await asks())[0].id);
      expect(await asks()).toEqual([]);
    }
    expect((await mail()).map(({ to, text }) => [to, text])).toEqual([
      ["a", "Blue."],
      ["a", "Green."],
      ["a", "Red."],
    ]);
    expect(await task("a")).toMatchObject({ status: "ready", failures: 0, setbacks: 0 });
    await refused(call("task.unblock", { id: "a" }), "refused", "not blocked");

    const held = await take("w");
    await call("task.block", { id: "a", reason: "Not today." });
    await refused(held.submit(), "stale", "blocked");
  });

  test("a task waits for its time, a key makes one task, and only what has ended is archived", async () => {
    const { add, call, pass, statuses, write } = await open();
    await refused(add("a", { at: "2027-02-30" }), "invalid", "is not a time");
    await refused(add("a", { profile: "nobody" }), "invalid", "does not exist");
    await refused(add("a,b"), "invalid", "must be one word");
    const { notBefore } = await add("a", { at: "30m", key: "nightly" });
    expect(await add("b", { key: "nightly" })).toMatchObject({ id: "a", status: "scheduled", created: false });
    expect((await write((tx, team) => readSnapshot(tx, team.name, 0))).due).toBe(notBefore);
    expect(await call("task.claim", { as: "ann" })).toEqual({ task: null });
    pass(30 * 60_000);
    expect((await call("task.claim", { as: "ann" })).task.id).toBe("a");
    await refused(call("task.archive", { id: "a" }), "refused", "Cancel it before");
    await refused(call("task.retry", { id: "a" }), "refused", "is running");
    await call("task.cancel", { id: "a" });
    await call("task.archive", { id: "a" });
    expect(await statuses()).toEqual({});
    expect(await call("task.list", { archived: true })).toHaveLength(1);
    await call("task.retry", { id: "a" });
    await call("task.edit", { id: "a", at: "1h" });
    expect(await statuses()).toEqual({ a: "scheduled" });
    await call("task.edit", { id: "a", at: "2020-01-01" });
    expect(await statuses()).toEqual({ a: "ready" });
  });

  test("an agent cannot change how a task is judged, nor give one more rights than it has", async () => {
    const { add, take, call, task, withSession, mail } = await open();
    await add("a", { run: "make", expects: "change" });
    expect(await call("task.edit", { id: "a", run: "make all" })).toMatchObject({ expects: "change" });
    const worker = await take("w");
    await refused(worker.call("task.edit", { check: "true" }), "refused", "may not change the check");
    await refused(worker.call("task.edit", { title: "Easier" }), "refused", "may not change the title");
    await refused(worker.call("task.add", { title: "x", budget: { usd: 99 } }), "refused", "only a person");
    await refused(worker.call("task.cancel", { id: "a" }), "refused", "a worker may not");
    await refused(call("task.edit", { id: "a", check: "true" }), "refused", "is running");
    await call("task.edit", { id: "a", body: "Also the docs." });
    expect(await mail()).toMatchObject([{ kind: "assignment", to: "a", text: "Also the docs." }]);
    const { id } = await withSession("w", "worker", { rights: "read-only" })("task.add", { title: "x", check: "ls" });
    expect(await task(id)).toMatchObject({ ceiling: "read-only", commandsAllowed: false, createdBy: "w" });
  });

  test("input past a limit is refused, and text stays as it was written", async () => {
    const { add, call, write } = await open();
    await refused(add("x".repeat(limits.idLength + 1)), "invalid", "id");
    await refused(add("a", { title: "x".repeat(limits.titleLength + 1) }), "invalid", "title");
    await refused(add("a", { body: "x".repeat(limits.textLength + 1) }), "invalid", "body");
    const odd = { title: "'; drop table tasks; -- $1 ?", body: "日本語\r\n\\u0000 🙂".padEnd(limits.textLength) };
    await add("é'\"%", odd);
    expect(await call("task.show", { id: "é'\"%" })).toMatchObject(odd);
    await write((tx, team) => updateTeam(tx, team, { taskCount: limits.teamTasks }));
    await refused(add("a"), "refused", `at most ${limits.teamTasks} tasks`);
  });

  test("a team that takes a deleted one's name starts with nothing of it", async () => {
    const { add, call, write, as } = await open();
    await add("a");
    await call("memory.write", { path: "note", text: "Old." });
    const create = (name) =>
      as({ role: "person", name: "user" })("team.create", { name, worktree: "off", options: { permissions: "ask" } });
    await refused(create("T"), "refused", "already");
    await write(deleteTeam);
    expect((await create("t")).tasks).toEqual([]);
    expect((await call("event.list", {})).map(({ type }) => type)).toEqual(["team.created"]);
    expect((await call("memory.read", {})).notes).toEqual([]);
  });

  test("a revised plan cannot make a race of a task where none can run", async () => {
    const { add, take, task } = await open();
    await add("card", { triage: true });
    const tasks = ["a", "b"].map((id) => ({ id, title: id, attempts: 1 }));
    await (await take("p", "triage")).call("plan.submit", { rationale: "So.", tasks });
    await (await take("w")).sendBack("failed");
    const revised = [{ ...tasks[0], race: ["implementer", "lead"] }, tasks[1]];
    const planner = await take("p", "triage");
    await refused(planner.call("plan.submit", { rationale: "Anew.", tasks: revised }), "invalid", "cannot be a race");
    expect(await task("a")).toMatchObject({ status: "failed", race: null });
  });
}
