import { expect, test } from "vitest";
import { askAboutOverage, openAsk, openAsks, takeDecision, takeUnnotified } from "../../src/board/asks/asks.ts";
import { decideAsk } from "../../src/board/asks/decisions.ts";
import { getMember, getTeam, settingsOf } from "../../src/board/records.ts";
import { heldClaim } from "../../src/board/tasks/claims.ts";
import { blockTask } from "../../src/board/tasks/setbacks.ts";
import { pauseProvider, resumeProvider } from "../../src/board/teams/outages.ts";
import { charge, liftBudgetPause, payingAccounts } from "../../src/board/teams/spending.ts";
import { stopForBudget } from "../../src/board/turns/unfinished.ts";
import { effectsOf } from "../../src/model/ask.ts";
import { type Board, type OpenBoard, refused } from "./board.ts";

function spend({ store, team: own }: Board, member: string | null, cost: object, name = own) {
  return store.write(name, async (tx) => {
    const team = await getTeam(tx, name);
    return charge(tx, team, await payingAccounts(tx, team, member), cost);
  });
}

export function askRules(open: OpenBoard) {
  test("only a person grants a permission, and one approval allows one call", async () => {
    const { add, take, write, call, withSession, task, team } = await open({ goal: "Ship it", lead: true });
    await add("a");
    const worker = await take("w");
    const question = {
      kind: "permission",
      from: "w",
      task: "a",
      text: "Run curl?",
      subject: "curl",
      rules: ["Bash(curl *)"],
    };
    const ask = () => write((tx, team) => openAsk(tx, team, question));
    const { id } = await ask();
    expect((await ask()).id).toBe(id);
    for (const count of [1, 0]) expect(await write((tx) => takeUnnotified(tx, team))).toHaveLength(count);
    await refused(
      withSession("lead", "lead")("ask.respond", { id, approve: true }),
      "refused",
      "only the user can decide",
    );
    await refused(worker.call("ask.approve", { id }), "refused", "only a person");
    await refused(call("ask.answer", { id, text: "Sure." }), "refused", "Approve or deny it");
    await refused(call("ask.approve", { id: id + 1 }), "unknown", "there is no ask");

    await worker.sendBack("paused");
    expect(await task("a")).toMatchObject({ status: "blocked", reason: "Run curl?", attempts: 0 });
    await call("ask.approve", { id, always: true });
    await refused(call("ask.deny", { id }), "refused", "approved already");
    expect((await task("a")).status).toBe("ready");
    expect((await write(settingsOf)).allow).toEqual(["Bash(curl *)"]);
    expect((await write((tx) => takeDecision(tx, team, "curl"))).status).toBe("approved");
    expect(await write((tx) => takeDecision(tx, team, "curl"))).toBeUndefined();

    await ask();
    await call("task.cancel", { id: "a" });
    expect(await call("ask.list", {})).toEqual([]);
  });

  test("a team's budget warns, pauses in the middle of a turn, and binds at what a person last set", async () => {
    const board = await open({ options: { budget: { usd: 10 } } });
    const { call, asks, start, write } = board;
    const status = () => call("team.status", {});
    await start();
    for (const usd of [8, 1]) expect(await spend(board, null, { usd, turns: 1 })).toBeNull();
    expect((await call("event.list", {})).filter(({ type }) => type === "notice")).toHaveLength(1);
    expect((await spend(board, null, { usd: 2 })).question.text).toContain("$11.00 of $10.00");
    expect(await spend(board, null, { turns: 1 })).not.toBeNull();
    expect(await status()).toMatchObject({
      status: "paused",
      usage: { turns: 2, costUsd: 11 },
      asks: [{ kind: "budget" }],
    });
    await call("ask.approve", { id: (await asks())[0].id });
    expect(await spend(board, null, { usd: 8 })).toBeNull();
    expect(await spend(board, null, { usd: 2 })).not.toBeNull();

    await call("team.configure", { options: { budget: { usd: 30 } } });
    await write(liftBudgetPause);
    expect(await status()).toMatchObject({ status: "running", asks: [] });
    expect((await status()).budget[0]).toEqual({ measure: "usd", used: 21, limit: 30 });
    await spend(board, null, { tokens: 5, unpriced: 5 });
    expect((await status()).usage.costUsd).toBeNull();
  });

  test("a standing team's budget begins anew each day", async () => {
    const board = await open({ standing: true, options: { budget: { turns: 1 } } });
    await board.start();
    expect(await spend(board, null, { turns: 1 })).toBeNull();
    expect(await spend(board, null, { tokens: 10 })).toBeNull();
    expect((await spend(board, null, { turns: 1 })).question.text).toContain("for today");
    board.pass(25 * 3_600_000);
    await board.write(liftBudgetPause);
    expect(await spend(board, null, { turns: 1 })).toBeNull();
    expect(await board.call("team.status", {})).toMatchObject({ asks: [], usage: { turns: 2 } });
  });

  test("a task's budget holds up that task alone, and pays for its subordinates; a member pays for its team", async () => {
    const board = await open({ goal: "Ship it", lead: true });
    const { add, take, call, write, asks, task, withSession } = board;
    await board.start();
    await add("a", { budget: { tokens: 100 } });
    for (const [decide, status] of [
      ["ask.approve", "ready"],
      ["ask.deny", "failed"],
    ]) {
      const worker = await take("w");
      const { subordinate } = await worker.call("member.delegate", { message: "Help", background: true });
      const { question } = await spend(board, subordinate, { tokens: 100 });
      await write(async (tx, team) => {
        const { task, attempt } = await heldClaim(tx, worker.ticket);
        await blockTask(tx, team, task, attempt, { ...question, from: "w" });
      });
      expect((await call("team.status", {})).status).toBe("running");
      await call(decide, { id: (await asks())[0].id });
      expect((await task("a")).status).toBe(status);
    }
    await withSession("lead", "lead")("team.create", { name: "child" });
    await spend(board, null, { tokens: 7 }, "child");
    expect((await call("team.status", {})).usage.tokens).toBe(207);
  });

  test("a worker whose last request crosses its task's budget, after it has submitted, just goes idle", async () => {
    const board = await open();
    const { add, take, write, asks, member, task } = board;
    await add("a", { budget: { tokens: 100 } });
    await (await take("w")).submit();
    const overrun = await spend(board, "w", { tokens: 100 });
    await write(async (tx, team) => stopForBudget(tx, team, await getMember(tx, team.name, "w"), overrun));
    expect([(await task("a")).status, (await member("w")).status, await asks()]).toEqual(["done", "idle", []]);
  });

  test("overage is asked about once, and approving it ends the wait for the limit's reset", async () => {
    const { write, call, team } = await open();
    const ask = async () => {
      await write(async (tx, current) => {
        await askAboutOverage(tx, current, "Used up.");
        await pauseProvider(tx, team, "acme", "Used up.", 5 * 3_600_000);
      });
      return write((tx) => openAsks(tx, team));
    };
    const decide = (asked, status) => write((tx, current) => decideAsk(tx, current, asked, { status, by: "person" }));
    await ask();
    const [first, ...others] = await ask();
    expect(others).toEqual([]);
    expect(effectsOf(first).approve).toMatch(/pays for extra usage from now on/);

    await decide(first, "approved");

    expect((await call("team.status", {})).outages).toEqual([]);
    expect((await write((tx, current) => settingsOf(tx, current))).allow).toContain("Overage");

    await decide((await ask())[0], "denied");
    expect(await ask()).toEqual([]);
  });

  test("a provider that is down is paused for every team, for twice as long each time", async () => {
    const { write, pass, call, team } = await open();
    const pause = (asked?) => write(async (tx) => (await pauseProvider(tx, team, "acme", "429", asked)).until - tx.now);
    const waits = [];
    for (const asked of [0, 0, 0, 600_000]) {
      pass(waits.at(-1) ?? 0);
      waits.push(await pause(asked));
    }
    expect(waits).toEqual([1_000, 2_000, 4_000, 600_000]);
    await pause();
    await write((tx) => resumeProvider(tx, team, "acme"));
    expect((await call("team.status", {})).outages).toMatchObject([{ provider: "acme", tries: 4 }]);
    pass(600_000);
    await write((tx) => resumeProvider(tx, team, "acme"));
    expect(await pause()).toBe(1_000);
  });
}
