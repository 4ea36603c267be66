import { expect, test } from "vitest";
import { KILL_RUNNER } from "./arena.ts";
import { audit } from "./audit.ts";
import { steps, strikeAt } from "./steps.ts";
import { arena, notLinux, runThrough } from "./support.ts";

const atWork = "agent * at work";
const untilKilled = "exec sleep 600";

test.skipIf(notLinux)(
  "whenever its runner is killed, a race lands exactly one attempt, with that profile's first work",
  { timeout: 600_000 },
  async () => {
    const a = await arena({ workers: 2 });

    // Both racers have written their marks, and must each find their own again.
    await a.add({ id: "at-work", by: "agent", races: true });
    await runThrough(
      a,
      [
        [atWork, untilKilled],
        [atWork, KILL_RUNNER],
      ],
      "SIGKILL",
    );
    await a.app.run("t");
    expect(a.journal("written")).toHaveLength(2);

    const deaths = [["agent * has submitted"], ["check"], steps.intended, steps["the tip moved"]];
    for (const [n, moments] of deaths.entries()) {
      await a.add({ id: `task-${n}`, by: "agent", races: true, shares: 0 });
      await runThrough(a, strikeAt(moments, KILL_RUNNER), "SIGKILL");
      expect(await a.app.run("t"), moments.join("; ")).toMatchObject({ status: "done" });
    }

    // The check that is cut short is one that only lets a submission be chosen.
    await a.add({ id: "chosen", by: "agent", races: true, review: "person" });
    await runThrough(a, [["check", KILL_RUNNER]], "SIGKILL");
    const { asks } = await a.app.run("t");
    const passed = (await a.app.call("task.show", { id: "chosen" })).history.filter(({ passed }) => passed);
    expect(passed.map(({ profile }) => profile).sort()).toEqual(["hare", "tortoise"]);
    await a.app.call("ask.approve", { id: asks[0].id, attempt: passed[1].number });
    await a.app.run("t");

    await audit(a);
    for (const { id } of a.jobs) {
      const { history } = await a.app.call("task.show", { id });
      expect(
        history.filter(({ outcome }) => outcome === "done"),
        id,
      ).toHaveLength(1);
    }
  },
);
