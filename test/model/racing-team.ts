import { entrantsOf } from "../../src/model/races.ts";
import { ensure, SimulatedTeam } from "./simulated-team.ts";

/** A simulated team with a fallback, in which many tasks are races. It keeps their rounds as the board does. */
export class RacingTeam extends SimulatedTeam {
  constructor(random, seen) {
    super(random, seen);
    this.settings.fallback = ["reviewer"];
    const race = ["implementer", "solo", "reviewer"].slice(this.below(2));
    for (const task of this.tasks.filter(({ run, rough }) => !run && !rough && random() < 0.6))
      Object.assign(task, { race, profile: null, assignee: null, review: null, standby: [] });
  }

  start(runner, start) {
    const { profile, agent } = start;
    const task = this.taskOf({ task: start.task.id });
    if (agent?.choice.isFallback) {
      const isOut = ({ lasting, until }) => lasting && until > this.now;
      ensure(this.outages.some(isOut), "a fallback works although no provider is out for long");
      this.seen.add("fallback");
    }
    if (task.race) {
      const entrants = entrantsOf(task);
      ensure(entrants.includes(profile), "a profile has two goes in one round, or starts beside a submission");
      if (task.status === "running") this.seen.add("rival");
      task.entrants = entrants.length > 1 ? entrants.filter((other) => other !== profile) : null;
    }
    super.start(runner, start);
  }

  conclude(task, attempt, mishap) {
    if (!task.race) return super.conclude(task, attempt, mishap);
    if (!mishap) {
      if (task.status === "landing") task.standby.push(attempt);
      else super.conclude(task, attempt, null);
      return;
    }
    const resumes = ["outage", "kill", "crash", "mail"].includes(mishap);
    if (resumes) task.entrants = [...(task.entrants ?? []), attempt.profile];
    if (task.status === "landing" || this.racersOf(task).length > 0) return;
    if (task.entrants && !resumes) this.release(task);
    else super.conclude(task, attempt, mishap);
  }

  /** A submission that fails its check leaves the task to the next one, or else to the profiles that are left. */
  sendBack(task, failed) {
    const goesOn =
      task.race && task.status === "landing" && (task.standby[0] || this.racersOf(task)[0] || task.entrants);
    if (!goesOn) return super.sendBack(task, failed);
    this.withdrawDependants(task);
    if (task.standby[0]) super.conclude(task, task.standby.shift(), null);
    else if (this.racersOf(task)[0]) this.move(task, "running");
    else this.release(task);
  }

  move(task, status) {
    ensure(status !== "done" || task.status !== "done", "a task lands twice");
    super.move(task, status);
    if (status !== "done" && status !== "failed") return;
    for (const loser of this.racersOf(task)) {
      this.seen.add("lost");
      loser.withdrawn = "a rival has landed";
    }
    task.entrants = null;
    this.attempts = this.attempts.filter((attempt) => attempt.task !== task.id);
    this.asks = this.asks.filter((ask) => ask.task !== task.id);
  }

  racersOf({ id }) {
    return this.attempts.filter(({ task }) => task === id);
  }
}
