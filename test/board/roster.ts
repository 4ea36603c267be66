import { expect, test } from "vitest";
import { assistant, person } from "../../src/actions/context.ts";
import { wakeDeferredMail } from "../../src/board/mail/delivery.ts";
import { answerCaller } from "../../src/board/members/delegation.ts";
import { noticeIdle, stopMember } from "../../src/board/members/roster.ts";
import { KILLED } from "../../src/board/members/stopping.ts";
import { getMember, updateMember } from "../../src/board/records.ts";
import { waitFor } from "../../src/board/waiting.ts";
import { limits } from "../../src/model/limits.ts";
import { type OpenBoard, RUNNER, refused } from "./board.ts";

export function rosterRules(open: OpenBoard) {
  async function openLed() {
    const board = await open({ goal: "Ship it", lead: true });
    const onMember = (name, change) =>
      board.write(async (tx, team) => change(tx, team, await getMember(tx, team.name, name)));
    return { ...board, onMember, lead: board.withSession("lead", "lead") };
  }

  test("the roster is flat and bounded, and no name is used twice or passes for the user", async () => {
    const { lead, withSession, call, mail } = await openLed();
    const names = [];
    for (const name of ["审查员", "Ann", "ANN", "user"])
      names.push((await lead("member.spawn", { name, prompt: "Go." })).name);
    expect(names).toEqual(["审查员", "Ann", "ANN-2", "user-2"]);
    expect((await mail()).map(({ from, to }) => `${from}>${to}`)).toEqual([
      "user>lead",
      ...names.map((name) => `lead>${name}`),
    ]);
    await refused(withSession("Ann", "teammate")("member.spawn", { name: "x" }), "refused", "a teammate may not");
    await refused(lead("member.mode", { name: "Ann", mode: "bypass" }), "refused", "only a person");
    await refused(lead("member.spawn", { name: "x", profile: "revewer" }), "unknown", 'Did you mean "reviewer"?');
    await refused(call("member.spawn", { name: "boss", lead: true }), "refused", "has a lead already");
    expect(await call("member.mode", { name: "ann", mode: "Read-Only" })).toMatchObject({ permissions: "read-only" });
    const bound = await withSession("lead", "lead", { rights: "read-only" })("member.spawn", { name: "x" });
    expect(bound.permissions).toBe("read-only");
    for (let n = 5; n < limits.spawnedMembers; n++) await lead("member.spawn", { name: `m${n}` });
    await refused(lead("member.spawn", { name: "last" }), "refused", `limit of ${limits.spawnedMembers}`);
  });

  test("a teammate may refuse to shut down, and one that stops gives back its tasks and its mail", async () => {
    const { lead, add, take, call, member, task, onMember, mail } = await openLed();
    await lead("member.spawn", { name: "ann" });
    for (const id of ["a", "b"]) await add(id, { assignee: "ann" });
    const ann = await take("ann");
    await refused(ann.call("member.respond", { approve: true }), "refused", "no one has asked");
    await lead("member.shutdown", { name: "ann" });
    await refused(ann.call("member.respond", { approve: false }), "invalid", "say why");
    await ann.call("member.respond", { approve: false, reason: "Half way." });
    expect((await mail()).at(-1)).toMatchObject({ to: "lead", text: expect.stringContaining("Half way.") });
    await refused(lead("team.finish", { summary: "Done." }), "refused", 'task "a" is running');
    await lead("mail.send", { to: "ann", text: "Never read." });
    await call("member.kill", { name: "ann" });
    expect(await member("ann")).toMatchObject({ status: "working", wish: "kill" });

    await onMember("ann", (tx, team, ann) => stopMember(tx, team, ann, KILLED));
    expect(await task("a")).toMatchObject({ status: "ready", assignee: null });
    expect((await task("b")).assignee).toBeNull();
    expect((await mail()).find(({ text }) => text === "Never read.").status).toBe("undeliverable");
    await refused(add("c", { assignee: "ann" }), "refused", "has shut down");
  });

  test("a proposer only reads until the lead approves, and a rejection returns with feedback", async () => {
    const { lead, withSession, call, mail } = await openLed();
    const modeOfAnn = async () => (await call("member.list", {})).find(({ name }) => name === "ann").permissions;
    await lead("member.spawn", { name: "ann", proposeFirst: true });
    const propose = async () =>
      (await withSession("ann", "teammate")("member.propose", { proposal: "Rewrite it." })).ask;
    await lead("ask.respond", { id: await propose(), approve: false, text: "Smaller, please." });
    expect((await mail()).slice(1)).toMatchObject([
      { kind: "ask", to: "lead" },
      { to: "ann", text: expect.stringContaining("Smaller") },
    ]);
    expect(await modeOfAnn()).toBe("read-only");
    await lead("ask.respond", { id: await propose(), approve: true });
    expect(await modeOfAnn()).toBe("ask");
    await refused(propose(), "refused", "need no approval");
  });

  test("notices fold into one, and wake the lead only for a failure or once the team is quiet", async () => {
    const { lead, withSession, add, take, onMember, write, start } = await openLed();
    const wait = () => lead("team.wait", { seconds: 0.001 });
    await start();
    for (const name of ["ann", "bob"]) await lead("member.spawn", { name });
    expect((await wait()).mail).toContain("Ship it");
    await withSession("ann", "teammate")("mail.send", { to: "bob", text: "Long text", summary: "the API" });
    for (const text of ["First.", "Second."]) {
      await onMember("ann", (tx, team, ann) =>
        noticeIdle(tx, team, ann, { reason: "available", text, wakes: "when-idle" }),
      );
    }
    for (const id of ["a", "b", "c"]) await add(id, { attempts: 1 });
    await (await take("w")).submit("<b>Made it.</b>");
    const quiet = await wait();
    expect(quiet.state).toBe("pending");
    expect(quiet.mail.match(/kind="idle"/g)).toHaveLength(1);
    expect(quiet.mail).toMatch(
      /First\.\s+Second\..*to bob: the API.*<status>completed<.*<result><verbatim-\w+>\n<b>Made it/s,
    );
    await (await take("w")).sendBack("failed");
    expect(await wait()).toMatchObject({ state: "news", mail: expect.stringContaining("<status>failed<") });
    await (await take("w")).submit();
    expect(await write((tx, team) => wakeDeferredMail(tx, team.name))).toBe(true);
    expect((await wait()).state).toBe("news");
  });

  test("a subordinate answers its caller, is kept until reset, and cannot pass the whole job on or go too deep", async () => {
    const { lead, withSession, member, onMember, store, team, call, mail } = await openLed();
    const job = "Find out why the parser is slow";
    const asked = lead("member.delegate", { message: job, profile: "researcher" });
    const spawned = async () => (await call("member.list", {})).length > 1;
    await waitFor(store, team, new AbortController().signal, spawned);
    const delegate = (name, more) =>
      withSession(name, "subordinate")("member.delegate", { message: "A part", background: true, ...more });
    await refused(delegate("researcher", { message: `${job}, please`, profile: "researcher" }), "refused", "whole job");
    const second = (await delegate("researcher")).subordinate;
    const third = (await delegate(second, { message: "Less still" })).subordinate;
    await refused(delegate(third), "refused", "at most 3 deep");
    await onMember("researcher", (tx, _, one) => answerCaller(tx, one, { status: "completed", text: "Regexes." }));
    expect(await asked).toMatchObject({
      status: "answered",
      answer: expect.stringMatching(/from="researcher".*Regexes/s),
    });

    const hasty = withSession("lead", "lead", { waitMs: 1 });
    expect(await hasty("member.delegate", { message: "And then?" })).toMatchObject({
      subordinate: "researcher",
      status: "pending",
    });
    await onMember("researcher", (tx, _, one) => answerCaller(tx, one, { status: "completed", text: "Nothing." }));
    const fresh = await hasty("member.delegate", { message: "Anew", profile: "researcher", reset: true });
    expect([fresh.subordinate, (await member("researcher")).wish]).toEqual(["researcher-2", "leave"]);

    await onMember(second, (tx, _, one) => updateMember(tx, one, { runner: RUNNER }));
    await call("member.kill", { name: "researcher" });
    await onMember(second, (tx, team, one) => stopMember(tx, team, one, KILLED));
    expect((await member(third)).status).toBe("stopped");
    const waiting = (await mail()).filter(({ status }) => status === "queued").map(({ to }) => to);
    // Nothing waits for a member that has gone, and the user hears of the errands that were never read.
    expect(new Set(waiting)).toEqual(new Set(["lead", "researcher-2", "user"]));
  });

  test("the user's own agent leads a team that has no lead, and only looks at one that has", async () => {
    const { as, add, take, asks, call } = await openLed();
    const outside = as(assistant);
    await add("a");
    await (await take("w")).call("task.block", { reason: "Which?" });
    expect(await outside("task.list", { team: "t" })).toHaveLength(1);
    await refused(outside("task.add", { team: "t", title: "x" }), "refused", "may only look");
    await refused(outside("ask.respond", { id: (await asks())[0].id, text: "That." }), "refused", "may only look");
    await refused(outside("team.create", { options: { permissions: "bypass" } }), "refused", "only a person");
    await as(person)("team.create", { name: "free", worktree: "off", options: { permissions: "ask" } });
    await outside("member.spawn", { team: "free", name: "ann" });
    expect(await call("team.status", { team: "free" })).toMatchObject({ lead: "lead", mode: "led" });
  });

  test("memory loses nothing to writers at once, and a profile's is its own in every team", async () => {
    const { call, withSession, as } = await open();
    const lines = Array.from({ length: 12 }, (_, n) => `line ${n}`);
    await Promise.all(
      lines.map((text, n) => call("memory.write", { path: n % 2 ? "Log.md" : "log", text, append: true })),
    );
    expect((await call("memory.read", { path: "LOG" })).text.split("\n").sort()).toEqual(lines.sort());
    await refused(call("memory.write", { path: "../x", text: "x" }), "invalid", "cannot name a note");
    await refused(
      call("memory.write", { path: "log", text: "x".repeat(limits.textLength), append: true }),
      "refused",
      "at most",
    );

    await as(person)("team.create", { name: "next", worktree: "off", options: { permissions: "ask" } });
    const having = (name, team) => withSession("w", "worker", { team, profile: { name } });
    await having("reviewer", "t")("memory.write", { scope: "profile", path: "habits", text: "Read the tests." });
    expect((await having("reviewer", "next")("memory.read", { scope: "profile" })).text).toContain("Read the tests.");
    expect((await having("reviewer", "next")("memory.read", {})).notes).toEqual([]);
    expect((await having("planner", "t")("memory.read", { scope: "profile" })).notes).toEqual([]);
    await refused(having("planner", "t")("memory.read", { profile: "reviewer" }), "refused", "only your own");

    for (let n = 1; n < limits.notes; n++) await call("memory.write", { path: `n${n}`, text: "x" });
    await refused(call("memory.write", { path: "more", text: "x" }), "refused", `at most ${limits.notes} notes`);
    await call("memory.write", { path: "log", text: "" });
    await call("memory.write", { path: "more", text: "x" });
  });
}
