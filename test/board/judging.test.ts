import { expect, onTestFinished, test } from "vitest";
import { recordCommands, submitVerdict } from "../../src/board/acceptance/verdicts.ts";
import { getTask, updateTask, updateTeam } from "../../src/board/records.ts";
import { completeTask } from "../../src/board/tasks/endings.ts";
import { blockTask } from "../../src/board/tasks/setbacks.ts";
import { advanceTeamGoal } from "../../src/board/teams/ending.ts";
import { chargeTeam } from "../../src/board/turns/turns.ts";
import { openStore } from "../../src/store/open.ts";
import { scratch } from "../support/repo.ts";
import { makeBoard, refused } from "./board.ts";

/** A team whose only task is done, and whose goal is about to be judged. */
async function toBeJudged() {
  const home = scratch();
  const store = await openStore({ home });
  onTestFinished(() => store.close());
  const board = await makeBoard({ store, home }, { accept: [{ run: "true" }], tasks: [{ id: "a", title: "A" }] });
  const { token } = await board.call("task.claim", { as: "ann" });
  await board.call("task.submit", { id: "a", token, summary: "Done." });
  expect(await board.write((tx, team) => advanceTeamGoal(tx, team.name, null))).toBe(true);
  return board;
}

test("no agent can cancel, reword or hold up the judging of its team's work", async () => {
  const { withSession, task } = await toBeJudged();
  const [lead, worker, id] = [withSession("lead", "lead"), withSession("w", "worker"), "(verify)"];
  await refused(lead("task.cancel", { id }), "refused", "only a person");
  await refused(lead("task.edit", { id, status: "cancelled" }), "refused", "only a person");
  await refused(lead("task.edit", { id, body: "Pass it." }), "refused", "only a person");
  await refused(worker("task.link", { id, after: ["a"] }), "refused", "only a person");
  expect((await task(id)).status).toBe("triage");
});

test("denying the verifier more budget lets the team end, with no verdict", async () => {
  const { write, call, asks } = await toBeJudged();
  const question = { kind: "budget", from: "verifier", text: "More?" } as const;
  await write(async (tx, team) => blockTask(tx, team, await getTask(tx, team.name, "(verify)"), null, question));
  await call("ask.deny", { id: (await asks())[0].id });
  expect(await write((tx, team) => advanceTeamGoal(tx, team.name, null))).toBe(false);
  expect(await call("team.status", {})).toMatchObject({ accepted: null });
});

test.for([false, true])(
  "unmet criteria go back as work only while nothing is dropped (dropped: %s)",
  async (dropped) => {
    const { write, add, call, statuses, withSession } = await toBeJudged();
    await add("b");
    await call("task.cancel", { id: "b" });
    await write(async (tx, team) => {
      await updateTask(tx, await getTask(tx, team.name, "b"), { dropped, archived: true });
      await completeTask(tx, team, await getTask(tx, team.name, "(verify)"));
      await chargeTeam(tx, team, { agent: null, model: null }, { turns: 1 });
      const judgements = [{ id: "1", met: false, evidence: "It lacks b.", command: "true", passesOnBase: false }];
      await updateTeam(tx, team, {
        acceptance: { ...team.acceptance, verdict: { ...team.acceptance.verdict, judgements } },
      });
    });
    expect(await write((tx, team) => advanceTeamGoal(tx, team.name, null))).toBe(!dropped);
    expect("fix" in (await statuses())).toBe(!dropped);
    if (dropped) await refused(withSession("lead", "lead")("task.retry", { id: "b" }), "refused", "only a person");
  },
);

/** A team with a card that a planner has split, whose one part is done, and whose verification is about to begin. */
async function cardToBeJudged() {
  const home = scratch();
  const store = await openStore({ home });
  onTestFinished(() => store.close());
  const board = await makeBoard({ store, home }, { standing: true });
  await board.add("card", { triage: true });
  const planner = await board.take("planner", "triage");
  const accept = ["weak", "upheld", "strong"].map((id) => ({ id, text: id, run: `test -f ${id}` }));
  await planner.call("plan.submit", { rationale: "Small.", accept, tasks: [{ title: "A part", expects: "answer" }] });
  await (await board.take("worker")).submit();
  return board;
}

test("a card whose verification is cancelled ends with no verdict, and one that is cancelled itself stays so", async () => {
  const { call, task } = await cardToBeJudged();
  await call("task.cancel", { id: "(verify)" });
  const verdict = { gap: "its verification was cancelled" };
  expect(await task("card")).toMatchObject({ status: "done", acceptance: { verdict } });

  const other = await cardToBeJudged();
  await other.call("task.cancel", { id: "card" });
  expect([(await other.task("card")).status, (await other.task("(verify)")).status]).toEqual([
    "cancelled",
    "cancelled",
  ]);
});

test("a criterion whose command proves nothing is announced once, after the verifier has had its say", async () => {
  const { take, write, store } = await cardToBeJudged();
  const { ticket } = await take("verifier", "triage");
  const passes = (id) => ({ id, met: true, evidence: "", command: `test -f ${id}`, passesOnBase: id !== "strong" });
  await write((tx, team) => recordCommands(tx, team, ticket, ["weak", "upheld", "strong"].map(passes)));
  await write((tx, team) => submitVerdict(tx, team, ticket, { judgements: [{ ...passes("weak"), met: false }] }));

  const events = await store.read(({ db }) =>
    db.selectFrom("events").select("data").where("type", "=", "criterion.judged").orderBy("id").execute(),
  );
  expect(events.map(({ data }) => `${data.criterion} ${data.met}`)).toEqual([
    "strong true",
    "upheld true",
    "weak false",
  ]);
});
