import { expect, test } from "vitest";
import { KILL_RUNNER, type Trap } from "./arena.ts";
import { audit } from "./audit.ts";
import { steps, strikeAt } from "./steps.ts";
import { arena, notLinux, runThrough } from "./support.ts";

const DIE = "kill -KILL $$";
/** An agent's traps spring in a shell of its own. */
const KILL_AGENT = "kill -KILL $PPID";

test.skipIf(notLinux)("git that is killed at any step costs no attempt, and the team goes on unaided", async () => {
  // A task that started on a guess could be past its step before the trap for that step is set.
  const a = await arena({ workers: 1, speculate: false });
  await a.add({ id: "task-0", by: "command" });
  // One task lands between two strikes.
  const traps = Object.values(steps).flatMap((moments) => strikeAt([...steps["the tip moved"], ...moments], DIE));
  for (let n = 1; n <= Object.keys(steps).length; n++) {
    await a.add({ id: `task-${n}`, by: n % 2 ? "agent" : "command", after: [`task-${n - 1}`] });
  }
  await runThrough(a, traps, 0);
  await audit(a);
});

test.skipIf(notLinux)("a killed agent, command or check costs no attempt, and is not called flaky", async () => {
  const a = await arena({ workers: 1 });
  await a.add({ id: "a", by: "agent" }, { id: "b", by: "command", after: ["a"] });
  const traps: Trap[] = [
    // On the base.
    ["check", DIE],
    ["agent a at work", KILL_AGENT],
    // As its work is being saved.
    ["before git * update-ref */work/task/*", DIE],
    // Setbacks of another kind must not make a death look like the task's fault, nor may these use up its letter.
    ...Array(2).fill(["after git * read-tree --reset * in worker-*", DIE]),
    ...Array(4).fill(["agent a at work", KILL_AGENT]),
    ["agent a has submitted", KILL_AGENT],
    ["command b at work", DIE],
    // This is how a shell, and so the sandbox, reports a child that was killed.
    ["command b at work", "exit 137"],
    ["check", DIE],
    ["check", "exit 137"],
  ];
  await runThrough(a, traps, 0);

  await audit(a);
  expect(await a.app.call("event.list", {})).not.toContainEqual(expect.objectContaining({ flaky: true }));
});

test.skipIf(notLinux).each([
  ["agent", "agent", KILL_AGENT],
  ["command", "command", DIE],
  ["runner", "agent", KILL_RUNNER],
] as const)(
  "what a killed %s left running can neither write into the next attempt nor submit it",
  async (who, by, die) => {
    const a = await arena({ workers: 1 });
    await a.add({ id: "a", by });
    const stale = `touch "$CHAOS/ready"; until [ -e "$CHAOS/go" ]; do sleep 0.05; done; echo stale > "$0/stale.txt"; teamwright task submit --summary Stale`;
    const detach = `setsid flock "$CHAOS/lock" sh -c '${stale}' "$PWD" >/dev/null 2>&1 </dev/null &`;
    const first: Trap = ["* at work", `${detach} until [ -e "$CHAOS/ready" ]; do sleep 0.05; done; ${die}`];
    // If it still runs, the second attempt lets it loose, and waits for it.
    const second: Trap = ["* at work", 'touch "$CHAOS/go"; flock "$CHAOS/lock" true'];
    if (who === "runner") await runThrough(a, [first], "SIGKILL");
    await runThrough(a, who === "runner" ? [second] : [first, second], 0);

    await audit(a);
    expect((await a.app.call("task.show", { id: "a" })).summary).not.toBe("Stale");
  },
);
