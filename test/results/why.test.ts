import { execFileSync } from "node:child_process";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { getTask } from "../../src/board/records.ts";
import { submitPlan } from "../../src/board/tasks/planning.ts";
import { blockTask, sendBack } from "../../src/board/tasks/setbacks.ts";
import { submit } from "../../src/board/tasks/submissions.ts";
import { pauseProvider } from "../../src/board/teams/outages.ts";
import { pauseTeam } from "../../src/board/teams/teams.ts";
import { isProblem } from "../../src/model/errors.ts";
import { explain, readSituation } from "../../src/views/why.ts";
import { setUp } from "./support.ts";

const work = { commit: "0".repeat(40), ref: "refs/none" };
const tasksOf = (specs) => Object.entries(specs).map(([id, more]) => ({ id, title: id, ...(more as object) }));

async function board(specs, options = {}, files = {}) {
  const p = await setUp({ files });
  await p.call("team.create", { name: "t", tasks: tasksOf(specs), options: { workers: 20, ...options } });
  const why = (task?: string) => p.call("team.why", { task });
  const causes = async (task?: string) => (await why(task)).chain.map(({ cause }) => cause).join(" ");
  return { ...p, why, causes };
}

test("why follows prerequisites and parts to the root that needs a person, and its command frees it", async () => {
  const odd = "it's;$(x)";
  const p = await board({
    busy: {},
    [odd]: {},
    mid: { after: ["busy", odd] },
    top: { after: ["mid"] },
    no: {},
    yes: { after: ["no"] },
  });
  await p.lease();
  await p.hand("busy", "w1");
  const claim = await p.hand(odd, "w2");
  await p.edit((tx, team) => sendBack(tx, team, claim, { outcome: "failed", reason: "the check failed", final: true }));
  await p.call("task.cancel", { id: "no" });
  await p.call("task.add", { id: "card", title: "An idea", triage: true });

  const top = await p.why("top");
  expect(top.chain.map(({ task }) => task)).toEqual(["top", "mid", odd]);
  expect(top.chain.at(-1)?.text).toBe(`Task "${odd}" has failed: the check failed.`);
  const words = execFileSync("sh", ["-c", `teamwright() { printf '%s\\n' "$@"; }; ${top.command}`], {
    encoding: "utf8",
  });
  expect(words.trim().split("\n")).toEqual(["task", "retry", odd, "--team", "t"]);
  expect(await p.causes("yes")).toBe("prerequisite cancelled");
  expect((await p.why()).roots.slice(0, 2)).toMatchObject([
    { task: odd, holds: 3 },
    { task: "no", holds: 1 },
  ]);

  expect(await p.causes("card")).toBe("triage");
  const planning = await p.hand("card", "w3");
  expect((await p.why("card")).chain[0]?.text).toContain("being planned by w3");
  await p.edit((tx, team) =>
    submitPlan(tx, team, planning, { rationale: "Two parts.", specs: tasksOf({ one: {}, two: { after: ["one"] } }) }),
  );
  expect(await p.causes("card")).toMatch(/^parts .*ready$/);

  expect((await p.cli(...words.trim().split("\n"))).code).toBe(0);
  expect(await p.causes("top")).toMatch(/^prerequisite prerequisite (running|ready)$/);
  await expect(p.why("topp")).rejects.toThrow('Did you mean "top"?');
});

test("the commands that why gives free a task, and a paused provider is traced to the tasks that need it", async () => {
  const p = await board({ later: { at: "2h" }, theirs: {}, command: { run: "true" }, claimed: { priority: 1 } });
  await p.call("task.claim", { as: "ann" });
  await p.call("task.edit", { id: "theirs", assignee: "ann" });
  await p.lease();
  const causes = () => Promise.all(["later", "theirs", "command", "claimed"].map((id) => p.causes(id)));
  expect(await causes()).toEqual(["scheduled", "assignee", "ready", "claimed"]);

  await p.cli("task", "edit", "--at", "0s", "later", "--team", "t");
  await p.cli("task", "edit", "--assignee", "", "theirs", "--team", "t");
  await p.edit((tx) => pauseProvider(tx, "t", "another", "overloaded", 600_000));
  expect(await causes()).toEqual(["ready", "ready", "ready", "claimed"]);
  await p.edit((tx) => pauseProvider(tx, "t", `local at ${new URL(p.model.url).host}`, "rate limit", 600_000));
  expect(await causes()).toEqual(["ready outage", "ready outage", "ready", "claimed"]);
});

test("whatever is done to a board, every unfinished task has a reason, and with no runner a way on", async () => {
  const p = await setUp();
  const { store } = p.app.installation;
  const id = fc.integer({ min: 0, max: 5 }).map((n) => `n${n}`);
  const kinds = [
    "link",
    "cancel",
    "retry",
    "assign",
    "schedule",
    "claim",
    "run",
    "fail",
    "block",
    "hold",
    "submit",
    "answer",
    "pause",
  ];
  const moves = fc.array(fc.tuple(fc.constantFrom(...kinds), id, id), { minLength: 10, maxLength: 25 });
  const seen = new Set<string>();
  let teams = 0;
  const property = fc.asyncProperty(moves, fc.boolean(), async (moves, live) => {
    const team = `t${teams++}`;
    const specs = {
      n0: {},
      n1: { touches: ["a"] },
      n2: { touches: ["a"] },
      n3: { review: "person" },
      n4: { review: "reviewer" },
    };
    await p.call("team.create", { name: team, tasks: tasksOf(specs), options: { workers: 2 } });
    await p.call("task.add", { team, id: "n5", title: "An idea", triage: true });
    if (live) await p.lease(team);
    async function act(kind: string, id: string, other: string) {
      if (kind === "link") return p.call("task.link", { team, id, after: [other] });
      if (kind === "cancel" || kind === "retry") return p.call(`task.${kind}`, { team, id });
      if (kind === "assign") return p.call("task.edit", { team, id, assignee: other === "n0" ? "ann" : other });
      if (kind === "schedule") return p.call("task.edit", { team, id, at: "1h" });
      if (kind === "claim") return p.hand(id, "ann", { outside: true }, team);
      if (kind === "pause")
        return other === "n0" && p.edit((tx) => pauseTeam(tx, team, { kind: "question", text: "Go on?" }), team);
      if (kind === "answer") {
        const [ask] = await p.call("ask.list", { team });
        return ask && p.call("ask.approve", { id: ask.id });
      }
      const claim = await p.hand(id, other, {}, team);
      return p.edit(async (tx, team) => {
        const { task, attempt } = claim;
        if (kind === "block")
          await blockTask(tx, team, task, attempt, { kind: "question", from: other, text: "Which?" });
        if (kind === "fail") await sendBack(tx, team, claim, { outcome: "failed", reason: "red", final: other < "n3" });
        if (kind === "hold") await sendBack(tx, team, claim, { outcome: "interrupted", reason: "cut", hold: true });
        if (kind === "submit") await submit(tx, team, claim, { summary: "Done.", work: other < "n3" ? work : null });
      }, team);
    }
    for (const [kind, id, other] of moves) {
      const { status } = await store.read((reader) => getTask(reader, team, id));
      const takes = ["claim", "run", "fail", "block", "hold", "submit"].includes(kind);
      if (takes && status !== "ready") continue;
      await act(kind, id, other).catch((error) => isProblem(error) || Promise.reject(error));
    }
    const situation = await store.read((reader) => readSituation(reader, team, p.home, new Map()));
    const open = situation.tasks;
    for (const task of open) {
      const { chain, command } = explain(situation, task);
      expect(chain[0]?.text).toContain(`"${task.id}"`);
      for (const { cause, text } of chain) {
        expect(text).not.toMatch(/undefined|null|waits for nothing/);
        seen.add(cause);
      }
      if (!live) expect(command).toMatch(/^teamwright /);
    }
    const { roots } = explain(situation, null);
    expect(roots.reduce((sum, { holds }) => sum + holds, 0)).toBe(
      open.filter(({ status }) => status !== "cancelled").length,
    );
  });
  await fc.assert(property, { seed: 4, numRuns: 40 });
  expect(seen.size).toBeGreaterThan(10);
});
