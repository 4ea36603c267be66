import { setTimeout as delay } from "node:timers/promises";
import {
  passSubmission,
  type Queued,
  type QueueSnapshot,
  readQueue,
  rejectSubmission,
} from "../../board/tasks/landings.ts";
import { gateOf, isOnlyChecked, isWholeCheckDue, sameCommands } from "../../model/gates.ts";
import { nextStep, type Question } from "../../model/next-checks.ts";
import type { Settings } from "../../model/settings.ts";
import type { Team } from "../../model/team.ts";
import { awakeNow } from "../../process/clock.ts";
import type { Runner } from "../context.ts";
import { handleFault } from "../faults.ts";
import { checkBase, prepareBase } from "./base.ts";
import { type Candidate, Candidates, ownFolderOf } from "./candidates.ts";
import { readTeam } from "./checks.ts";
import { adoptLocalCommits, reportIfRed } from "./keep-up.ts";
import { checkBehind } from "./result.ts";
import { finishMove, moveTip, passedOn } from "./tip.ts";
import { type QueueTrial, Trials } from "./trials.ts";

// The way from a submission to a landed commit. Submissions are merged one onto the other into candidates, `nextStep`
// says which of them to check, to land or to send back, and the queue does that, until no submission is left.

/** The most submissions that are checked together. */
const BATCH = 64;
/** How long an idle queue waits for submissions that are on their way. */
const GATHER_MS = 500;

/** Serves the landing queue until it is empty. `submitting` gives the submissions that members are making right now. */
export async function land(runner: Runner, submitting: () => Promise<unknown>[]): Promise<void> {
  try {
    const team = await readTeam(runner);
    if (team.intent) return await finishMove(runner, team.intent);
    if (!team.prepared) return await prepareBase(runner, team);
    await adoptLocalCommits(runner, team);
    await new Queue(runner, team, submitting).serve();
  } catch (error) {
    if (!runner.departure) await handleFault(runner, error);
  }
}

class Queue {
  readonly #runner: Runner;
  readonly #submitting: () => Promise<unknown>[];
  readonly #candidates: Candidates;
  readonly #trials: Trials;
  /** All trials are about this tip and these commands. If either is changed from outside, the queue starts afresh. */
  #tip: string | null;
  readonly #settings: Settings;
  readonly #gate: string | null;
  /** The run of the whole check behind `quickCheck`. */
  #behind: { commit: string | null; stop: AbortController; done: Promise<void>; hasEnded: boolean } | null = null;
  #news = Promise.withResolvers<void>();

  constructor(runner: Runner, team: Team, submitting: () => Promise<unknown>[]) {
    this.#runner = runner;
    this.#submitting = submitting;
    this.#candidates = new Candidates(runner);
    this.#trials = new Trials(runner, () => this.#news.resolve());
    this.#tip = team.tip;
    this.#settings = runner.settings;
    this.#gate = gateOf(team, runner.settings);
  }

  async serve(): Promise<void> {
    const runner = this.#runner;
    const unwatch = runner.installation.store.watch(runner.team.name, () => this.#news.resolve());
    try {
      for (let next = "again"; next !== "done" && !runner.departure; ) {
        if (next === "wait") await this.#news.promise;
        this.#news = Promise.withResolvers();
        next = await this.#step();
      }
    } finally {
      unwatch();
      this.#behind?.stop.abort();
      await Promise.allSettled([this.#trials.endAll(), this.#behind?.done]);
    }
  }

  async #step(): Promise<"again" | "wait" | "done"> {
    const runner = this.#runner;
    const trials = this.#trials;
    await this.#collect();
    if (trials.all.length === 0) await gather(this.#submitting());
    const board = await runner.read((reader) => readQueue(reader, runner.team.name, BATCH));
    const { team, settings, submissions } = board;
    if (!team.prepared || team.intent || team.tip !== this.#tip || board.isHalted) return "done";
    if (!sameCommands(settings, this.#settings) || gateOf(team, settings) !== this.#gate) return "done";
    // A runner that is being drained finishes the checks that it has begun, and leaves the rest to the others.
    const mayStart = !(runner.options.drain?.aborted && board.runners > 1);
    if (mayStart) this.#keepWholeCheckBehind(board);

    // Submissions that go on to a review are not checked together with those that land. The oldest decides whose turn it is.
    const first = submissions.find(({ after }) => after.length === 0);
    const beforeReview = !!first && isOnlyChecked(first.attempt);
    const alike = submissions.filter(({ attempt }) => isOnlyChecked(attempt) === beforeReview);
    // Until the check first passes, each change is tried alone, so that none can slip in behind the one that mends it.
    const tried = team.gated ? alike : alike.filter(({ after }) => after.length === 0).slice(0, 1);
    const line = await this.#candidates.lineUp(team, tried);
    const ids = new Map(line.map(({ task, attempt }) => [task.id, attempt.id]));
    const after = new Map(submissions.map(({ task, after }) => [task.id, after.flatMap((id) => ids.get(id) ?? [])]));
    // An answer that only waits for its prerequisites will not change the result.
    const isCovered = ({ task, attempt }: Queued): boolean => ids.has(task.id) || attempt.commit === null;
    const step = nextStep({
      candidates: line.map(({ task, attempt, commit }) => ({
        id: attempt.id,
        changes: commit !== null,
        hasOwnCheck: task.check !== null,
        after: after.get(task.id) ?? [],
      })),
      trials: trials.all,
      workers: settings.checkWorkers,
      teamCheck: this.#gate === null ? "none" : team.gated ? "required" : "advisory",
      last: !beforeReview && !board.expectsMore && submissions.every(isCovered),
    });
    const pick = (ids: number[]): Candidate[] => ids.flatMap((id) => line.filter(({ attempt }) => attempt.id === id));
    if (step.do === "land" && beforeReview) return this.#passOn(step.candidates);
    if (step.do === "land") return this.#land(team, step.trial?.line ?? pick(step.candidates), step.trial);
    if (step.do === "sendBack") return this.#sendBack(team, step.trial);

    const isQueued = (id: number): boolean => submissions.some(({ attempt }) => attempt.id === id);
    trials.drop((trial) => step.end.includes(trial) || !trial.candidates.every(isQueued));
    const questions = mayStart ? step.start : [];
    for (const question of questions) await this.#start(team, question, pick(question.candidates));
    if (questions.length > 0) return "again";
    return trials.areRunning || this.#behind ? "wait" : "done";
  }

  /** Takes in the checks that have ended. A candidate that its check rewrote is checked again, as rewritten. */
  async #collect(): Promise<void> {
    for (const trial of await this.#trials.collect()) {
      const last = trial.line.at(-1);
      if (!last || !trial.result || !this.#trials.all.includes(trial)) continue;
      if (await this.#candidates.takeRewrites(this.#runner.team, last, trial.result)) this.#trials.dropGreenOf(last);
    }
    if (!this.#behind?.hasEnded) return;
    const { done, stop } = this.#behind;
    this.#behind = null;
    if (!stop.signal.aborted) await done;
  }

  async #start(team: Team, question: Question, chosen: Candidate[]): Promise<void> {
    const line = await this.#candidates.only(team, chosen);
    const last = line?.at(-1);
    if (!line || !last) return this.#trials.noteUnmergeable(question);
    const isOwn = question.kind === "own";
    const folder = isOwn ? ownFolderOf(team, last) : null;
    const isFinal = this.#gate === this.#settings.check && this.#endsWithItsWork(team);
    this.#trials.start(question, line, {
      purpose: isOwn ? "task" : "landing",
      command: isOwn ? last.task.check : this.#gate,
      on: folder ? { folder } : { commit: last.commit ?? team.tip ?? "" },
      tasks: (isOwn ? [last] : line).map(({ task }) => task.id),
      clean: !!question.clean && (isFinal || !!question.repeats),
      hasFailed: question.repeats === "failed",
    });
  }

  /** Sends submissions that have passed their checks on to their reviewers. */
  async #passOn(attempts: number[]): Promise<"again"> {
    const runner = this.#runner;
    for (const id of attempts) await runner.write((tx, team) => passSubmission(tx, team, runner.id, id));
    this.#trials.drop(({ candidates }) => candidates.some((id) => attempts.includes(id)));
    return "again";
  }

  async #land(team: Team, line: Candidate[], trial: QueueTrial | null): Promise<"again" | "done"> {
    const runner = this.#runner;
    const { check } = this.#settings;
    const from = team.tip ?? "";
    const to = line.at(-1)?.commit ?? from;
    // A task that mends the result has the whole check as its own.
    const own = this.#trials.all.find(
      (one) => one.kind === "own" && one.state === "passed" && one.line.at(-1)?.commit === to,
    );
    const whole = this.#gate === check ? trial : line.at(-1)?.task.check === check ? own : null;
    const passed = whole?.result?.outcome === "passed" ? await passedOn(runner, to, whole.result) : undefined;
    const landings = line.map(({ attempt, task, commit }) => ({ attempt: attempt.id, task: task.id, commit }));
    if (!(await moveTip(runner, { from, to, verified: !!passed, passed, landings }, this.#settings))) return "done";

    runner.faultsInRow = 0;
    if (to !== from) {
      runner.landingMs = trial ? awakeNow() - trial.startedAt : 0;
      this.#tip = to;
      this.#trials.moveOnto(landings.map(({ attempt }) => attempt));
    }
    // These refs hold nothing that the result does not have now, and git slows down as refs pile up.
    const spent = line.flatMap(({ task }) => (task.work && task.expects !== "answer" ? task.work.ref : []));
    if (spent.length > 0) runner.background(async () => runner.result?.drop(spent).catch(() => {}));
    return "again";
  }

  async #sendBack(team: Team, { line: [culprit], result }: QueueTrial): Promise<"again"> {
    const runner = this.#runner;
    if (team.assumedBase === "remembered") {
      // The base passed for another team. What has changed on this machine since must not be laid on a task.
      await checkBase(runner, team.base ?? "");
    } else if (culprit && result && !(await reportIfRed(runner, culprit, result))) {
      const { task, attempt } = culprit;
      const reason = `\`${result.command}\` ${result.how} on the merged result`;
      // A command would make the same change again, and a check that is killed may be taking the machine's memory.
      const final = result.outcome === "killed" && task.run !== null && !task.checksParts;
      const setback = { outcome: "failed", reason, evidence: result.output, final } as const;
      await runner.write((tx, team) => rejectSubmission(tx, team, runner.id, attempt.id, setback));
    }
    return "again";
  }

  /** Keeps the whole check running on the latest tip. Once the last task has landed, a check of an older tip is ended. */
  #keepWholeCheckBehind({ team, settings, submissions, expectsMore }: QueueSnapshot): void {
    const isLast = !expectsMore && submissions.length === 0;
    if (this.#behind && this.#behind.commit !== team.tip && isLast) this.#behind.stop.abort();
    if (this.#behind || !isWholeCheckDue(team, settings)) return;
    const stop = new AbortController();
    const done = checkBehind(this.#runner, team, isLast && this.#endsWithItsWork(team), stop.signal);
    const behind = { commit: team.tip, stop, done, hasEnded: false };
    const onEnd = (): void => {
      behind.hasEnded = true;
      this.#news.resolve();
    };
    done.then(onEnd, onEnd);
    this.#behind = behind;
  }

  /** Whether the last task's landing gives the final result. In other teams more work may come at any time. */
  #endsWithItsWork({ mode, wish }: Team): boolean {
    return mode === "batch" || wish === "finish" || (mode === "standing" && !!this.#runner.options.toEnd);
  }
}

/** Of tasks that end together, the first would otherwise have a check to itself, and the rest would wait for that. */
async function gather(submissions: Promise<unknown>[]): Promise<void> {
  if (submissions.length > 0)
    await Promise.race([Promise.allSettled(submissions), delay(GATHER_MS, undefined, { ref: false })]);
}
