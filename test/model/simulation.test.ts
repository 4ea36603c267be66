import { expect, test } from "vitest";
import { seeded } from "../chaos/random.ts";
import { RacingTeam } from "./racing-team.ts";
import { SimulatedTeam } from "./simulated-team.ts";

const isStranded = ({ after }) => after.some((task) => task.status === "failed" || isStranded(task));

test("in 3,000 random teams nothing starts twice, no limit is passed, and each ends or names a person's decision", () => {
  const seen = new Set();
  for (let seed = 1; seed <= 3_000; seed++) {
    const draw = seeded(seed);
    const team = new (seed % 3 === 0 ? RacingTeam : SimulatedTeam)(() => draw(1_000) / 1_000, seen);
    try {
      const outlook = team.run();
      const left = team.tasks.filter((task) => !["done", "failed"].includes(task.status) && !isStranded(task));
      if (outlook.kind === "over") expect(left).toEqual([]);
      else {
        expect([team.userAnswers, team.asks.length > 0]).toEqual([false, true]);
        expect(outlook.need).toEqual(
          team.team.status === "paused"
            ? { kind: "paused", reason: team.team.reason }
            : { kind: "asks", ids: team.asks.map(({ id }) => id) },
        );
      }
      expect(team.acceptance.fixRounds).toBeLessThanOrEqual(2);
      if (outlook.kind === "over" && team.tasks.every(({ status }) => status === "done"))
        expect(team.acceptance.verdict).toMatchObject({ commit: team.tip, outdated: false });
    } catch (cause) {
      throw new Error(`the team with seed ${seed}: ${cause.message}`, { cause });
    }
  }
  const reasons = [
    "workers",
    "touches",
    "runs-alone",
    "worker-kept",
    "max-members",
    "outage",
    "paused",
    "assignee",
    "base",
    "guess",
    "wrong-guess",
    "halt",
    "rival",
    "lost",
    "fallback",
  ];
  expect([...seen]).toEqual(
    expect.arrayContaining([
      ...reasons,
      "start on a guess",
      "recover",
      "turn",
      "release-due",
      "judge",
      "fix",
      "reject",
      "over",
      "needs-person",
    ]),
  );
});
