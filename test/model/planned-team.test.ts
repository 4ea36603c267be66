import { expect, test } from "vitest";
import { hasEnded } from "../../src/model/transitions.ts";
import { seeded } from "../chaos/random.ts";
import { SimulatedTeam } from "./simulated-team.ts";
import { member, task } from "./snapshots.ts";

/** A simulated team whose tasks come from a planner, have conversations, and may be reviewed by a teammate. */
class PlannedTeam extends SimulatedTeam {
  revisions = 0;

  constructor(random, seen) {
    super(random, seen);
    this.movable = random() < 0.5;
    for (const planned of this.tasks) if (!planned.rough) planned.plan = "(goal)";
    if (random() < 0.5) this.members.push(member("rita", { role: "teammate", profile: "reviewer", runner: null }));
  }

  get revision() {
    return this.tasks.find(({ kind, status }) => kind === "goal" && !hasEnded(status));
  }

  start(runner, start) {
    const { task: started, member: name } = start;
    const isWork = !started.rough && started.status !== "review";
    if (started.status === "review") {
      expect(name, "a change is reviewed by its author").not.toBe(started.owner);
      if (name === "rita") this.seen.add("a teammate reviews");
    }
    if (isWork && started.plan && this.revision)
      expect(started.attempts, "a task starts while it may be replaced").toBeGreaterThan(0);
    if (isWork && started.conversation)
      this.seen.add(started.conversation.member === name ? "the author reworks" : "a conversation moves");
    super.start(runner, start);
    if (!isWork) return;
    const who = this.members.find((one) => one.name === name);
    const conversation = started.run ? null : { member: name, role: who.role, movable: this.movable };
    Object.assign(who, { task: started.id, conversation });
    Object.assign(started, { conversation, owner: name, attempts: Math.max(started.attempts, 1) });
  }

  /** The reviewer's profile has a provider of its own, for mail as for reviews. */
  occupy(runner, who, work) {
    super.occupy(runner, who, who.name === "rita" ? { ...work, provider: "other" } : work);
  }

  sendBack(sent, failed) {
    super.sendBack(sent, failed);
    if (sent.status !== "failed" || sent.kind !== "task" || !sent.plan || this.revision || ++this.revisions > 2) return;
    const card = { kind: "goal", status: "triage", rough: true, plan: sent.plan, after: [], failures: 0 };
    this.tasks.push(task(`(revision-${this.revisions})`, card));
  }

  /** A revision that has been planned gives the failed tasks their attempts again. */
  release(released) {
    if (released.kind !== "goal" || released.rough) return super.release(released);
    this.move(released, "done");
    for (const failed of this.tasks.filter(({ kind, status }) => kind === "task" && status === "failed")) {
      failed.failures = 0;
      this.move(failed, failed.rough ? "triage" : "ready");
    }
  }
}

test("in 1,000 planned teams, kept folders, reviews by teammates and revisions strand no task", () => {
  const seen = new Set();
  for (let seed = 1; seed <= 1_000; seed++) {
    const draw = seeded(seed);
    const team = new PlannedTeam(() => draw(1_000) / 1_000, seen);
    team.userAnswers = true;
    try {
      expect(team.run().kind).toBe("over");
      expect(team.tasks.filter(({ status }) => !hasEnded(status) && status !== "todo")).toEqual([]);
    } catch (cause) {
      throw new Error(`the team with seed ${seed}: ${cause.message}`, { cause });
    }
  }
  const wanted = ["revision", "a teammate reviews", "the author reworks", "a conversation moves"];
  expect([...seen]).toEqual(expect.arrayContaining(wanted));
});
