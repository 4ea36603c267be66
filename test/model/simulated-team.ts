import { nextAcceptanceStep, outdate, unjudged } from "../../src/model/acceptance.ts";
import { mayGuess } from "../../src/model/gates.ts";
import { schedule } from "../../src/model/scheduler/schedule.ts";
import { touchesOverlap } from "../../src/model/touches.ts";
import { assertMove, hasEnded } from "../../src/model/transitions.ts";
import { ask, member, NOW, session, snapshotOf, task } from "./snapshots.ts";

export function ensure(holds, promise) {
  if (!holds) throw new Error(promise);
}

const providerOf = ({ profile }) => (profile === "reviewer" ? "other" : "main");

/** The prerequisites that have not landed, however far back. */
const guessedBy = ({ after }) => after.flatMap((one) => (one.status === "done" ? [] : [one, ...guessedBy(one)]));

/**
 * A random team in memory, with its runners, agents, landing queue and user. Only the scheduler is real. Each step lets
 * a runner schedule or lets one pending thing happen, in random order, and throws if a promise is broken.
 */
export class SimulatedTeam {
  now = NOW;
  members = [];
  attempts = [];
  submissions = [];
  asks = [];
  mail = [];
  outages = [];
  /** What will happen without the scheduler, some time: an agent's turn ends, a check ends, a user answers. */
  pending = [];
  /** Bad luck is limited, so that a team which never ends is the scheduler's fault. */
  mishaps = 14;
  serial = 0;
  /** The result's commit, which changes with each landing. */
  tip = "base";
  acceptance = unjudged;

  /** `random` gives a number from 0 up to 1, and `seen` collects the kinds of all that the scheduler says. */
  constructor(random, seen) {
    this.random = random;
    this.seen = seen;
    const chance = (share) => random() < share;
    this.userAnswers = chance(0.7);
    this.turnsLeft = chance(0.3) ? 1 + this.below(8) : Infinity;
    this.settings = { speculate: chance(0.8) };
    this.team = { tip: "tip", status: "running", prepared: false, lander: null, reason: null };
    this.runners = Array.from({ length: 1 + this.below(2) }, () => this.newRunner());
    this.tasks = [];
    for (let n = this.below(10); n >= 0; n--) {
      const after = this.tasks.filter(() => chance(0.2));
      const notBefore = chance(0.1) ? NOW + 5_000 : null;
      const rough = notBefore === null && after.length === 0 && chance(0.1);
      for (const prerequisite of after) prerequisite.rank++;
      this.tasks.push(
        task(`t${n}`, {
          after,
          notBefore,
          rough,
          status: rough ? "triage" : notBefore || after.length > 0 ? "todo" : "ready",
          unmet: after.length,
          priority: this.below(2),
          touches: chance(0.3) ? [`file${this.below(2)}.ts`] : [],
          run: chance(0.2) ? "true" : null,
          profile: chance(0.2) ? "solo" : null,
          assignee: chance(0.1) ? "ann" : null,
          review: chance(0.2) ? "reviewer" : null,
          setbacks: chance(0.1) ? 5 : 0,
          failures: 0,
        }),
      );
    }
    if (chance(0.3)) this.members.push(member("ann", { role: "teammate", runner: null }));
  }

  below(count) {
    return Math.floor(this.random() * count);
  }

  newRunner() {
    const id = `r${++this.serial}`;
    return {
      id,
      machine: id,
      workers: 1 + this.below(3),
      sessions: new Map(),
      agents: new Map(),
      landing: false,
    };
  }

  /** Runs until the team is over or needs a person who does not come, and returns that outlook. */
  run() {
    for (let steps = 0; steps < 2_000; steps++) {
      const alive = this.runners.filter(({ dead }) => !dead);
      if (this.pending.length > 0 && this.random() < 0.6) {
        this.now += this.below(300);
        this.pending.splice(this.below(this.pending.length), 1)[0].happen();
      } else if (this.pending.length > 0) {
        this.scheduleFor(alive[this.below(alive.length)]);
      } else {
        const results = alive.map((runner) => this.scheduleFor(runner));
        const ending = results.find(({ outlook }) => outlook.kind === "over");
        if (ending && this.advanceGoal()) continue;
        if (ending) return ending.outlook;
        const acts = ({ decisions, starts }) =>
          starts.length > 0 || decisions.some(({ kind }) => kind !== "recheck-budget" && kind !== "steer");
        if (results.some(acts)) continue;
        const wakeAt = Math.min(...results.map(({ wakeAt }) => wakeAt ?? Infinity));
        const { outlook } = results[alive.findIndex(({ id }) => id === this.team.lander)];
        if (outlook.kind === "needs-person") return outlook;
        ensure(wakeAt < Infinity, "the team waits for something that will never come");
        this.now = wakeAt;
      }
    }
    throw new Error("the team never ends");
  }

  /** Adds the task that the goal's verdict calls for, if any. The rule that decides this is the real one too. */
  advanceGoal() {
    if (this.tasks.some(({ status }) => status !== "done")) return false;
    const step = nextAcceptanceStep(this.acceptance, { commit: this.tip, maxFixRounds: 2 });
    this.seen.add(step);
    const id = `${step}${++this.serial}`;
    if (step === "judge") {
      this.acceptance = { ...this.acceptance, verdict: { commit: this.tip, outdated: false, judgements: [] } };
      const profile = this.random() < 0.8 ? "verifier" : null;
      this.tasks.push(task(id, { kind: "verify", rough: true, status: "triage", profile, after: [], failures: 0 }));
    } else if (step === "fix") {
      this.acceptance = { ...outdate(this.acceptance), fixRounds: this.acceptance.fixRounds + 1 };
      this.tasks.push(task(id, { after: [], failures: 0 }));
    }
    return step === "judge" || step === "fix";
  }

  snapshot(runner, depth) {
    const { members, attempts, asks, mail, tasks, team, runners, settings } = this;
    const isLanding = ({ status }) => status === "landing";
    const landingIds = ({ after }) => after.filter(isLanding).map(({ id }) => id);
    const submissions = this.submissions.map((one) => ({ ...one, after: landingIds(this.taskOf(one)) }));
    const upcoming = tasks
      .filter(({ status, unmet, after }) => status === "todo" && unmet > 0 && after.filter(isLanding).length === unmet)
      .filter(({ notBefore }) => notBefore === null)
      .map((one) => ({ ...one, after: landingIds(one), guesses: mayGuess(team, settings, one) }));
    const { id, machine, workers, sessions, agents, landing } = runner;
    return snapshotOf({
      ...{ team, settings, tasks, depth, runners, members, attempts, submissions, upcoming, asks, mail },
      outages: this.outages.filter(({ until }) => until > this.now),
      runner: {
        ...{ id, machine, workers, sessions, agents, landing },
        freeWorkers: workers - this.working(runner),
        deadRunners: runners.filter(({ dead }) => dead),
      },
    });
  }

  taskOf({ task }) {
    return this.tasks.find(({ id }) => id === task);
  }

  working({ sessions }) {
    return [...sessions.values()].filter(({ busy, blockedOn }) => busy && !blockedOn).length;
  }

  scheduleFor(runner, depth = 2) {
    const snapshot = this.snapshot(runner, depth);
    const result = schedule(snapshot, this.now);
    const { decisions, starts, waits, outlook, readFurther } = result;
    const isDecided = ({ id }) => waits.has(id) || starts.some(({ task }) => task.id === id);
    ensure(snapshot.tasks.every(isDecided), "a task neither starts nor has a reason");
    if (snapshot.truncated && !readFurther) {
      const { starts: all } = schedule(this.snapshot(runner, Infinity), this.now);
      ensure(all.length === starts.length, "a task that could start was never read");
    }
    for (const { kind } of [...decisions, ...waits.values(), outlook]) this.seen.add(kind);
    for (const decision of decisions) this.carryOut(runner, decision);
    for (const start of starts) this.start(runner, start);
    return readFurther && starts.length + decisions.length === 0 ? this.scheduleFor(runner, depth * 2) : result;
  }

  later(runner, happen) {
    this.pending.push({ runner, happen });
  }

  carryOut(runner, { kind, choice, lease, member }) {
    if (kind === "take-queue") this.team.lander = runner.id;
    else if (kind === "land") this.land(runner);
    else if (kind === "recover") this.recover(lease);
    else if (kind === "halt") this.halt(runner, member);
    else if (kind === "turn") this.readMail(runner, member, choice);
    else if (kind === "find-agent") {
      const { profile } = choice;
      const agent = { name: "scripted", provider: providerOf(choice) };
      runner.agents.set(profile, { state: "looking" });
      this.later(runner, () => runner.agents.set(profile, { state: "found", agent }));
    } else if (kind === "release-due") {
      for (const due of this.tasks.filter(({ notBefore }) => notBefore && notBefore <= this.now)) {
        due.notBefore = null;
        this.release(due);
      }
    } else ensure(kind === "recheck-budget" || kind === "steer", `nothing here calls for ${kind}`);
  }

  /** Checks what must hold whenever a member is set to work. */
  occupy(runner, who, { provider, token = null }) {
    ensure(this.team.status === "running", "work starts in a paused team");
    ensure(!this.runners.some(({ sessions }) => sessions.get(who.name)?.busy), "a member does two things at once");
    ensure(who.runner === null || who.runner === runner.id, "a member is run by two runners");
    ensure(this.working(runner) < runner.workers, "more members work than there are workers");
    ensure(
      !this.outages.some((one) => one.provider === provider && one.until > this.now),
      "a paused provider is called",
    );
    runner.sessions.set(who.name, session(who.name, { busy: true, token }));
    Object.assign(who, { status: "working", stopCause: null, runner: runner.id });
  }

  free(runner, who) {
    runner.sessions.set(who.name, session(who.name));
    who.status = "idle";
  }

  readMail(runner, who, choice) {
    this.occupy(runner, who, { provider: providerOf(choice) });
    this.mail = this.mail.filter(({ to }) => to !== who.name);
    this.later(runner, () => this.free(runner, who));
  }

  start(runner, { task: { id }, member: name, isNew, profile, agent }) {
    const started = this.taskOf({ task: id });
    const job =
      started.kind === "verify" ? "verify" : started.rough ? "plan" : started.status === "review" ? "review" : "work";
    const isSame = (other) => other.task === id && (!started.race || other.profile === profile);
    ensure(!this.attempts.some(isSame), "a task starts twice");
    ensure(started.notBefore === null, "a task starts too early");
    ensure(this.team.prepared || (agent !== null && this.team.assumedBase), "a task starts before the base allows it");
    if (!this.team.prepared) this.seen.add("start on a guess");
    const guessed = guessedBy(started);
    ensure(
      guessed.every(({ status }) => status === "landing"),
      "a task starts before its prerequisites are submitted",
    );
    ensure(guessed.length === 0 || (this.settings.speculate && started.run === null), "a task guesses that may not");
    if (guessed.length > 0) this.seen.add("guess");
    ensure(isNew !== this.members.some((one) => one.name === name), "a member is made twice, or not at all");
    if (isNew) this.members.push(member(name, { runner: null }));
    const who = this.members.find((one) => one.name === name);
    ensure(who.stopCause !== "killed", "a killed member comes back");
    if (job === "verify") {
      ensure(!this.attempts.length && !this.submissions.length, "the result is judged while it may still change");
      ensure(name.startsWith("verifier"), "a member that may have done the work judges it");
      ensure((agent === null) === (started.profile === null), "criteria that are all commands call a model");
    }
    const solos = this.members.filter((one) => one.profile === "solo" && ["working", "waiting"].includes(one.status));
    ensure(
      profile !== "solo" || who.role !== "worker" || solos.length === 0,
      "a profile has more members than it allows",
    );
    if (job === "work") {
      const active = this.tasks.filter(({ status }) => status === "running" || status === "landing");
      const rivals = active.filter((other) => other !== started && !guessed.includes(other));
      ensure(!rivals.some(({ touches }) => touchesOverlap(touches, started.touches)), "two tasks touch one file");
      const assignee = this.members.find((one) => one.name === started.assignee);
      ensure(!assignee || assignee === who, "a task goes to another than its assignee");
      if (started.status === "todo") this.move(started, "ready");
      this.move(started, "running");
    }
    const attempt = {
      task: started.id,
      member: name,
      job,
      profile,
      token: `a${++this.serial}`,
      runner: runner.id,
      startedAt: this.now,
    };
    this.occupy(runner, who, { provider: agent && providerOf(agent.choice), token: attempt.token });
    if (who.role === "worker") who.profile = profile;
    this.attempts.push(attempt);
    this.later(runner, () => this.endTurn(runner, who, started, attempt));
  }

  /** The runner ends an attempt that has been withdrawn, unless its turn ends first. */
  halt(runner, who) {
    const { token } = runner.sessions.get(who.name);
    const attempt = this.attempts.find((one) => one.token === token);
    ensure(!attempt || attempt.withdrawn, "an attempt is halted for no reason");
    this.later(runner, () => this.dropWithdrawn(runner, who, attempt ?? { token }));
  }

  dropWithdrawn(runner, who, attempt) {
    if (runner.sessions.get(who.name)?.token !== attempt.token) return;
    this.asks = this.asks.filter(({ kind, from }) => kind !== "permission" || from !== who.name);
    this.attempts = this.attempts.filter((other) => other !== attempt);
    this.free(runner, who);
    if (attempt.job === "work") this.release(this.taskOf(attempt));
  }

  /** Takes back the tasks that have started from a submission which has left the queue. */
  withdrawDependants(prerequisite) {
    for (const dependant of this.tasks.filter(({ after }) => after.includes(prerequisite))) {
      if (!["running", "review", "landing"].includes(dependant.status)) continue;
      this.seen.add("wrong-guess");
      const attempt = this.attempts.find(({ task }) => task === dependant.id);
      if (attempt) attempt.withdrawn = "its prerequisite went back";
      if (dependant.status === "running") continue;
      this.attempts = this.attempts.filter((other) => other !== attempt);
      this.asks = this.asks.filter(({ task }) => task !== dependant.id);
      this.submissions = this.submissions.filter(({ task }) => task !== dependant.id);
      this.withdrawDependants(dependant);
      dependant.reviewer = null;
      this.release(dependant);
    }
  }

  endTurn(runner, who, worked, attempt) {
    if (attempt.withdrawn) return this.dropWithdrawn(runner, who, attempt);
    const kinds = ["fail", "question", "budget", "outage", "permission", "kill", "crash", "mail"];
    const mishap = this.random() < 0.35 && this.mishaps-- > 0 ? kinds[this.below(kinds.length)] : null;
    if (mishap === "crash") return this.crash(runner);
    if (mishap === "permission") return this.awaitPermission(runner, who, worked, attempt);
    this.attempts = this.attempts.filter((other) => other !== attempt);
    this.free(runner, who);
    if (mishap === "outage")
      this.outages.push({ provider: "main", until: this.now + 2_000, lasting: this.random() < 0.5 });
    if (mishap === "mail")
      this.mail.push(
        ...this.members
          .filter(({ role }) => role === "teammate")
          .map(({ name }) => ({ to: name, task: null, kind: "text", wakes: "now" })),
      );
    if (mishap === "kill" && who.role === "worker") {
      Object.assign(who, { status: "stopped", stopCause: "killed", runner: null });
      runner.sessions.delete(who.name);
    }
    if (--this.turnsLeft === 0) this.pause();
    this.conclude(worked, attempt, mishap);
  }

  /** What becomes of a task whose attempt has ended. */
  conclude(worked, attempt, mishap) {
    if (attempt.job === "work" && (mishap === "question" || mishap === "budget")) {
      this.move(worked, "blocked");
      this.ask({ kind: mishap, task: worked.id }, () => this.release(worked));
    } else if (mishap) this.sendBack(worked, mishap === "fail");
    else if (attempt.job === "verify") {
      this.acceptance.verdict.judgements = [{ id: "goal", met: this.random() < 0.5 }];
      this.move(worked, "done");
    } else if (attempt.job === "plan") {
      worked.rough = false;
      this.release(worked);
    } else if (attempt.job === "work" && worked.review) {
      worked.reviewer = worked.review;
      this.move(worked, "review");
    } else {
      worked.reviewer = null;
      this.move(worked, "landing");
      this.submissions.push({ task: worked.id, startedAt: attempt.startedAt, submittedAt: this.now });
    }
  }

  /** The member gives up its worker while it waits, and needs one again to go on. */
  awaitPermission(runner, who, worked, attempt) {
    const state = runner.sessions.get(who.name);
    const goOn = () => {
      if (runner.dead || attempt.withdrawn) return;
      if (this.working(runner) >= runner.workers) return this.later(runner, goOn);
      [who.status, state.blockedOn] = ["working", null];
      this.later(runner, () => this.endTurn(runner, who, worked, attempt));
    };
    who.status = "waiting";
    state.blockedOn = { asks: [this.ask({ kind: "permission", from: who.name, task: worked.id }, goOn)] };
  }

  ask(fields, answered) {
    const opened = ask(++this.serial, fields);
    this.asks.push(opened);
    if (this.userAnswers)
      this.later(null, () => {
        this.asks = this.asks.filter((other) => other !== opened);
        answered();
      });
    return opened.id;
  }

  pause() {
    Object.assign(this.team, { status: "paused", reason: "it has used its budget" });
    this.ask({ kind: "budget", pauses: true }, () => {
      Object.assign(this.team, { status: "running", reason: null });
      this.turnsLeft = 5;
    });
  }

  land(runner) {
    ensure(this.team.lander === runner.id && !runner.landing, "two landings run at once");
    runner.landing = true;
    if (!this.team.prepared && this.random() < 0.5) this.team.assumedBase = "surviving";
    this.later(runner, () => {
      runner.landing = false;
      if (!this.team.prepared) return Object.assign(this.team, { prepared: true });
      const { task: id } = this.submissions.shift();
      const landed = this.tasks.find((one) => one.id === id);
      ensure(landed.unmet === 0, "a task is judged or landed on a guess");
      // A conflict, or a red check.
      if (this.random() < 0.25 && this.mishaps-- > 0) return this.sendBack(landed, this.random() < 0.5);
      this.move(landed, "done");
      this.tip = id;
      for (const dependant of this.tasks.filter(({ after }) => after.includes(landed))) {
        dependant.unmet--;
        if (dependant.status === "todo") this.release(dependant);
      }
    });
  }

  /** A runner dies with all that it was doing, and the user starts another. */
  crash(runner) {
    runner.dead = true;
    this.pending = this.pending.filter((event) => event.runner !== runner);
    this.runners.push(this.newRunner());
  }

  recover(dead) {
    for (const lost of this.attempts.filter(({ runner }) => runner === dead.id)) {
      this.attempts = this.attempts.filter((attempt) => attempt !== lost);
      this.asks = this.asks.filter(({ from }) => from !== lost.member);
      this.conclude(this.taskOf(lost), lost, "crash");
    }
    for (const who of this.members.filter(({ runner }) => runner === dead.id))
      Object.assign(who, { runner: null, status: who.role === "worker" ? "stopped" : "idle" });
    this.runners = this.runners.filter((runner) => runner !== dead);
    if (this.team.lander === dead.id) this.team.lander = null;
  }

  sendBack(sent, failed) {
    if (sent.status === "review") return;
    if (sent.kind === "verify" && failed) return this.move(sent, "done");
    if (sent.status === "landing") this.withdrawDependants(sent);
    if (failed && sent.unmet > 0) sent.guessFailed = true;
    else sent[failed ? "failures" : "setbacks"]++;
    if (sent.failures >= 2) this.move(sent, "failed");
    else this.release(sent);
  }

  release(released) {
    const waits = released.unmet > 0 || released.notBefore !== null;
    if (!hasEnded(released.status)) this.move(released, released.rough ? "triage" : waits ? "todo" : "ready");
  }

  move(moved, status) {
    assertMove("task", moved.id, moved.status, status);
    moved.status = status;
  }
}
