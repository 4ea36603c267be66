import { execFileSync } from "node:child_process";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { openAsk } from "../../src/board/asks/asks.ts";
import { addMember } from "../../src/board/members/members.ts";
import { getTask, updateTask, updateTeam } from "../../src/board/records.ts";
import { blockTask, sendBack } from "../../src/board/tasks/attempts.ts";
import { submitPlan } from "../../src/board/tasks/planning.ts";
import { submit } from "../../src/board/tasks/submissions.ts";
import { pauseProvider } from "../../src/board/teams/outages.ts";
import { moveTeam, pauseTeam } from "../../src/board/teams/teams.ts";
import { drawWhy } from "../../src/faces/text/why.ts";
import { isProblem } from "../../src/model/errors.ts";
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
    submitPlan(tx, team, planning, "Two parts.", tasksOf({ one: {}, two: { after: ["one"] } })),
  );
  expect(await p.causes("card")).toMatch(/^parts .*ready$/);

  expect((await p.cli(...words.trim().split("\n"))).code).toBe(0);
  expect(await p.causes("top")).toMatch(/^prerequisite prerequisite (running|ready)$/);
  await expect(p.why("topp")).rejects.toThrow('Did you mean "top"?');
});

test("why names each thing that keeps a task from starting or landing", async () => {
  const p = await board(
    {
      claimed: { priority: 9 },
      ...{ src: { touches: ["src/**"] }, rival: { touches: ["src/a.ts"] }, later: { at: "2h" } },
      ...{ solo: { profile: "solo" }, second: { profile: "solo" }, mine: {}, theirs: {}, orphan: {}, free: {} },
      ...{ asks: {}, permit: {}, costly: {}, judged: { review: "person" }, read: { review: "reviewer" } },
      ...{ first: {}, next: {}, cut: {}, command: { run: "true" } },
    },
    {},
    { ".teamwright/profiles/solo.md": "---\nmaxMembers: 1\n---\n" },
  );
  await p.call("task.claim", { as: "ann" });
  await p.lease();
  await p.hand("src", "w1");
  await p.hand("solo", "w2", { profile: "solo" });
  const claims = {};
  for (const id of ["asks", "permit", "costly", "judged", "read", "first", "next", "cut"])
    claims[id] = await p.hand(id, id);
  await p.edit(async (tx, team) => {
    for (const [id, kind] of [
      ["asks", "question"],
      ["costly", "budget"],
    ] as const)
      await blockTask(tx, team, claims[id].task, claims[id].attempt, { kind, from: id, text: "Which?" });
    await openAsk(tx, team, { kind: "permission", from: "permit", task: "permit", text: "rm -r build" });
    await openAsk(tx, team, { kind: "proposal", from: "w1", text: "My plan" });
    for (const id of ["judged", "read", "first", "next"])
      await submit(tx, team, claims[id], { summary: "Done.", work });
    await sendBack(tx, team, claims.cut, { outcome: "interrupted", reason: "Ctrl+C", hold: true });
    await addMember(tx, team, { name: "gone", role: "teammate", status: "stopped", createdBy: "user" });
    for (const [id, assignee] of Object.entries({ mine: "w1", theirs: "ann", orphan: "gone" }))
      await updateTask(tx, await getTask(tx, "t", id), { assignee });
  });

  const expected = {
    claimed: ["claimed", /claimed by ann.*ends at 2/, null],
    rival: ["touches running", /"src" is running with w1/, null],
    later: ["scheduled", /scheduled for 2.*Z, in/, "task edit --at 0s later"],
    second: ["ready max-members", /"solo" allows 1 at once/, null],
    mine: ["assignee running", /running with w1/, null],
    theirs: ["assignee", /ann, who is outside/, "task claim --as ann"],
    orphan: ["assignee", /gone, who has stopped/, "task edit --assignee '' orphan"],
    free: ["ready", /is ready/, null],
    asks: ["ask", /an answer \(ask 1\): Which\?$/, "answer 1 'YOUR ANSWER'"],
    costly: ["ask", /more budget/, "approve 2"],
    permit: ["ask", /a permission.*rm -r build/, "approve 3"],
    judged: ["ask", /your review/, "approve 5"],
    read: ["review", /a review by reviewer/, null],
    first: ["landing", /first in the landing queue/, null],
    next: ["landing", /behind 1 more/, null],
    cut: ["interrupted", /interrupted: Ctrl\+C/, "task retry cut"],
  };
  for (const [id, [causes, text, command]] of Object.entries(expected)) {
    const why = await p.why(id);
    expect([id, await p.causes(id), why.command]).toEqual([id, causes, command && `teamwright ${command} --team t`]);
    expect(why.chain.at(-1)?.text).toMatch(text as RegExp);
  }
  expect((await p.why()).roots).toContainEqual(expect.objectContaining({ command: "teamwright approve 4 --team t" }));
  await p.cli("task", "edit", "--at", "0s", "later", "--team", "t");
  await p.cli("task", "edit", "--assignee", "", "orphan", "--team", "t");
  expect([await p.causes("later"), await p.causes("orphan")]).toEqual(["ready", "ready"]);

  await p.edit((tx) => pauseProvider(tx, "t", "another", "overloaded", 600_000));
  expect(await p.causes("free")).toBe("ready");
  await p.edit((tx) => pauseProvider(tx, "t", `local at ${new URL(p.model.url).host}`, "rate limit", 600_000));
  expect((await p.why("free")).chain.at(-1)?.text).toMatch(/"local at .*" is paused until 2.*Z, in .*: rate limit/);
  expect([await p.causes("src"), await p.causes("command")]).toEqual(["running outage", "ready"]);
  await p.call("team.configure", { options: { workers: 2 } });
  expect(await p.causes("command")).toBe("ready workers");
});

test("why says what a team in each state waits for", async () => {
  const p = await board({ a: {} });
  const said = async () => (await p.why()).chain.map(({ text }) => text).join(" ");
  expect(await p.why("a")).toMatchObject({
    command: "teamwright resume --team t",
    chain: [{}, { cause: "no-runner" }],
  });
  await p.lease();
  expect(await said()).toBe(
    'Team "t" is running, with 1 unfinished task. Task "a" is ready. It goes to the next member that is free and fits it.',
  );
  await p.edit(async (tx, team) => {
    await addMember(tx, team, { name: "boss", role: "lead", createdBy: "user" });
    await updateTeam(tx, team, { lead: "boss" });
  });
  expect(await p.causes("a")).toBe("ready lead");

  await p.edit((tx) => pauseTeam(tx, "t", { kind: "budget", text: "It has used its budget." }));
  expect(await p.why()).toMatchObject({ status: "paused", command: "teamwright approve 1 --team t" });
  await p.edit((tx) => tx.db.deleteFrom("runners").execute());
  expect((await p.why("a")).command).toBe("teamwright approve 1 --team t && teamwright resume --team t");
  await p.edit((tx) => tx.db.deleteFrom("asks").execute());

  for (const [status, text] of [
    ["paused", /is paused, and has no runner: why/],
    ["interrupted", /was interrupted/],
    ["running", /lost its runner/],
    ["failed", /has failed: why/],
    ["created", /no runner has taken up/],
    ["cancelled", /was cancelled: why/],
  ] as const) {
    await p.edit((tx, team) => moveTeam(tx, team, status, "why"));
    expect(await said()).toMatch(text);
    expect((await p.why()).command).toBe("teamwright resume --team t");
  }
  await p.edit(async (tx, team) => moveTeam(tx, await moveTeam(tx, team, "running"), "done"));
  expect(await p.why()).toMatchObject({ command: null, chain: [{ cause: "done" }] });

  await p.call("team.create", { name: "board", standing: true });
  expect((await p.call("team.why", { team: "board" })).command).toBe("teamwright up --team board");
  await p.lease("board");
  expect((await p.call("team.why", { team: "board" })).chain).toMatchObject([{ cause: "idle" }]);
});

test("a chain of 20,000 prerequisites is followed to its end", async () => {
  const chain = Array.from({ length: 20_000 }, (_, n) => [`n${n}`, { after: n > 0 ? [`n${n - 1}`] : [] }]);
  const p = await board(Object.fromEntries(chain));
  await p.call("task.cancel", { id: "n0" });
  const why = await p.why("n19999");
  expect(why.chain).toHaveLength(20_000);
  expect(drawWhy(why)).toContain("… through 19,980 more tasks …");
  expect((await p.why()).roots).toMatchObject([{ task: "n0", holds: 19_999 }]);
});

test("whatever is done to a board, every unfinished task has a reason, and with no runner a way on", async () => {
  const p = await setUp();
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
      const { tasks } = await p.call("team.status", { team });
      const takes = ["claim", "run", "fail", "block", "hold", "submit"].includes(kind);
      if (takes && tasks.find((task) => task.id === id)?.status !== "ready") continue;
      await act(kind, id, other).catch((error) => isProblem(error) || Promise.reject(error));
    }
    const open = (await p.call("team.status", { team })).tasks.filter(({ status }) => status !== "done");
    for (const task of open) {
      const { chain, command } = await p.call("team.why", { team, task: task.id });
      expect(chain[0]?.text).toContain(`"${task.id}"`);
      for (const { cause, text } of chain) {
        expect(text).not.toMatch(/undefined|null|waits for nothing/);
        seen.add(cause);
      }
      if (!live) expect(command).toMatch(/^teamwright /);
    }
    const { roots } = await p.call("team.why", { team });
    expect(roots.reduce((sum, { holds }) => sum + holds, 0)).toBe(
      open.filter(({ status }) => status !== "cancelled").length,
    );
  });
  await fc.assert(property, { seed: 4, numRuns: 40 });
  expect(seen.size).toBeGreaterThan(10);
});
