import { setTimeout as delay } from "node:timers/promises";
import { passSubmission, type QueueSnapshot, readQueue, rejectSubmission } from "../../board/tasks/landings.ts";
import { gateOf, isOnlyChecked, sameCommands } from "../../model/gates.ts";
import { nextStep, type Question, type Step } from "../../model/next-checks.ts";
import type { Settings } from "../../model/settings.ts";
import type { Team } from "../../model/team.ts";
import { awakeNow } from "../../process/clock.ts";
import type { Runner } from "../context.ts";
import { handleFault } from "../faults.ts";
import { checkBase, prepareBase } from "./base.ts";
import { type Candidate, Candidates, ownFolderOf } from "./candidates.ts";
import { readTeam } from "./checks.ts";
import { adoptLocalCommits, setAsideIfRed } from "./outside-commits.ts";
import { finishMove, moveTip, passedOn } from "./tip.ts";
import { type QueueTrial, Trials } from "./trials.ts";
import { BackgroundCheck, endsWithItsTasks } from "./whole-check.ts";

// The way from a submission to a landed commit. Each waiting submission is merged onto the one before it, and is then a
// "candidate". A "trial" is one run of a check on some candidates. Given both, the pure `nextStep` says what to check, to
// land or to send back, and the queue does that until no submission is left.

/** The most submissions that are checked together. */
const BATCH = 64;
/** How long an idle queue waits for submissions that are on their way. */
const GATHER_MS = 500;

/** Serves the landing queue until it is empty. `submitting` gives the submissions that members are making right now. */
export async function land(runner: Runner, submitting: () => Promise<unknown>[]): Promise<void> {
  try {
    const team = await readTeam(runner);
    // After either of these the scheduler calls again, if there is anything to land.
    if (team.intent) return await finishMove(runner, team.intent);
    if (!team.prepared) return await prepareBase(runner, team);
    await adoptLocalCommits(runner, team);
    await new Queue(runner, team).serve(submitting);
  } catch (error) {
    if (!runner.departure) await handleFault(runner, error);
  }
}

class Queue {
  readonly #runner: Runner;
  readonly #candidates: Candidates;
  readonly #trials: Trials;
  readonly #backgroundCheck: BackgroundCheck;
  /** All trials are about this tip and these commands. If either is changed from outside, a new queue takes over. */
  #tip: string | null;
  readonly #settings: Settings;
  /** The team's check that every change must pass: `quickCheck` if there is one, and otherwise `check`. */
  readonly #gate: string | null;
  /** Resolved when the board has changed or a check has ended. */
  #news = Promise.withResolvers<void>();

  constructor(runner: Runner, team: Team) {
    this.#runner = runner;
    this.#candidates = new Candidates(runner);
    this.#trials = new Trials(runner, () => this.#news.resolve());
    this.#backgroundCheck = new BackgroundCheck(runner, () => this.#news.resolve());
    this.#tip = team.tip;
    this.#settings = runner.settings;
    this.#gate = gateOf(team, runner.settings);
  }

  async serve(submitting: () => Promise<unknown>[]): Promise<void> {
    const runner = this.#runner;
    const unwatch = runner.installation.store.watch(runner.team.name, () => this.#news.resolve());
    try {
      for (let next = "again"; next !== "done" && !runner.departure; ) {
        if (next === "wait") await this.#news.promise;
        this.#news = Promise.withResolvers();
        await this.#collectResults();
        // Of tasks that end together, the first would otherwise have a check to itself, and the rest would wait for it.
        const onTheirWay = this.#trials.all.length === 0 ? submitting() : [];
        if (onTheirWay.length > 0)
          await Promise.race([Promise.allSettled(onTheirWay), delay(GATHER_MS, undefined, { ref: false })]);
        next = await this.#step();
      }
    } finally {
      unwatch();
      await Promise.all([this.#trials.endAll(), this.#backgroundCheck.end()]);
    }
  }

  /** Takes in the checks that have ended. If a check rewrote files, its candidate gets them and is checked again. */
  async #collectResults(): Promise<void> {
    for (const trial of await this.#trials.collect()) {
      const last = trial.line.at(-1);
      if (!last || !trial.result || !this.#trials.all.includes(trial)) continue;
      if (await this.#candidates.takeRewrites(last, trial.result)) this.#trials.dropGreenOf(last);
    }
    await this.#backgroundCheck.collect();
  }

  async #step(): Promise<"again" | "wait" | "done"> {
    const runner = this.#runner;
    const board = await runner.read((reader) => readQueue(reader, runner.team.name, BATCH));
    const { team, settings, submissions } = board;
    if (!team.prepared || team.intent || team.tip !== this.#tip || board.isHalted) return "done";
    if (!sameCommands(settings, this.#settings) || gateOf(team, settings) !== this.#gate) return "done";
    // A runner that is being drained finishes the checks that it has begun, and leaves the rest to the others.
    const mayStart = !(runner.options.drain?.aborted && board.runners > 1);
    if (mayStart) this.#backgroundCheck.followTip(board);

    // Submissions that go on to a review are not checked together with those that land. The oldest decides which go first.
    const first = submissions.find(({ after }) => after.length === 0);
    const beforeReview = !!first && isOnlyChecked(first.attempt);
    const alike = submissions.filter(({ attempt }) => isOnlyChecked(attempt) === beforeReview);
    // Until the check first passes, each change is tried alone, so that none can slip in behind the one that mends it.
    const line = await this.#candidates.lineUp(team, team.gated ? alike : first ? [first] : []);

    const step = this.#decide(board, line, beforeReview);
    const suspectsTask = step.do === "sendBack" || (step.do === "check" && step.start.some(({ brief }) => brief));
    if (suspectsTask && team.assumedBase === "remembered") {
      // The base passed only for an earlier team. If this machine has changed since, no task is to blame.
      await checkBase(runner, team.base ?? "");
      return "again";
    }
    const pick = (ids: number[]): Candidate[] => ids.flatMap((id) => line.filter(({ attempt }) => attempt.id === id));
    if (step.do === "land" && beforeReview) return this.#sendToReview(step.candidates);
    if (step.do === "land") return this.#land(team, step.trial?.line ?? pick(step.candidates), step.trial);
    if (step.do === "sendBack") return this.#sendBack(step.trial);

    const isQueued = (id: number): boolean => submissions.some(({ attempt }) => attempt.id === id);
    this.#trials.drop((trial) => step.end.includes(trial) || !trial.candidates.every(isQueued));
    const questions = mayStart ? step.start : [];
    for (const question of questions) await this.#startTrial(team, question, pick(question.candidates));
    if (questions.length > 0) return "again";
    return this.#trials.areRunning || this.#backgroundCheck.isRunning ? "wait" : "done";
  }

  /** Puts the queue to `nextStep`, which knows a candidate by its attempt's id. */
  #decide(board: QueueSnapshot, line: Candidate[], beforeReview: boolean): Step<QueueTrial> {
    const { team, settings, submissions, expectsMore } = board;
    const ids = new Map(line.map(({ task, attempt }) => [task.id, attempt.id]));
    const after = new Map(submissions.map(({ task, after }) => [task.id, after.flatMap((id) => ids.get(id) ?? [])]));
    // An answer that is not in the line only waits for its prerequisites, and will not change the result.
    const hasAllChanges = submissions.every(({ task, attempt }) => ids.has(task.id) || attempt.commit === null);
    return nextStep({
      candidates: line.map(({ task, attempt, commit }) => ({
        id: attempt.id,
        changes: commit !== null,
        hasOwnCheck: task.check !== null,
        after: after.get(task.id) ?? [],
      })),
      trials: this.#trials.all,
      workers: settings.checkWorkers,
      teamCheck: this.#gate === null ? "none" : team.gated ? "required" : "advisory",
      last: !beforeReview && !expectsMore && hasAllChanges,
    });
  }

  /** Starts the team's check on the chosen candidates, or the last one's own check. */
  async #startTrial(team: Team, question: Question, chosen: Candidate[]): Promise<void> {
    const line = await this.#candidates.mergeOnly(team, chosen);
    const last = line?.at(-1);
    if (!line || !last) return this.#trials.noteUnmergeable(question);
    const isOwn = question.kind === "own";
    const folder = isOwn ? ownFolderOf(team, last) : null;
    const mayBeFinal = this.#gate === this.#settings.check && endsWithItsTasks(this.#runner, team);
    this.#trials.start(question, line, {
      purpose: isOwn ? "task" : "landing",
      command: isOwn ? last.task.check : this.#gate,
      on: folder ? { folder } : { commit: last.commit ?? team.tip ?? "" },
      tasks: (isOwn ? [last] : line).map(({ task }) => task.id),
      clean: !!question.clean && (mayBeFinal || !!question.repeats),
      hasFailed: question.repeats === "failed",
    });
  }

  /** Sends submissions that have passed their checks on to their reviewers. Once approved, they come here again. */
  async #sendToReview(attempts: number[]): Promise<"again"> {
    const runner = this.#runner;
    for (const id of attempts) await runner.write((tx, team) => passSubmission(tx, team, runner.id, id));
    this.#trials.drop(({ candidates }) => candidates.some((id) => attempts.includes(id)));
    return "again";
  }

  /** Gives the candidate that failed `trial` back to its task, with the check's output. */
  async #sendBack({ line: [culprit], result }: QueueTrial): Promise<"again"> {
    const runner = this.#runner;
    if (!culprit || !result || (await setAsideIfRed(runner, culprit, result))) return "again";
    const { task, attempt } = culprit;
    const reason = `\`${result.command}\` ${result.how} on the merged result`;
    // A command would make the same change again, and a check that is killed may be taking the machine's memory.
    const final = result.outcome === "killed" && task.run !== null && !task.checksParts;
    const setback = { outcome: "failed", reason, evidence: result.output, final } as const;
    await runner.write((tx, team) => rejectSubmission(tx, team, runner.id, attempt.id, setback));
    return "again";
  }

  /** Moves the tip to the last candidate of `line`. `trial` is the run of the gate on it, if it needed one. */
  async #land(team: Team, line: Candidate[], trial: QueueTrial | null): Promise<"again" | "done"> {
    const runner = this.#runner;
    const { check } = this.#settings;
    const last = line.at(-1);
    const from = team.tip ?? "";
    const to = last?.commit ?? from;
    // The new tip is verified if the whole check has passed on it: as the gate, or as the own check of a task that mends it.
    const own = last?.task.check === check ? this.#trials.passedOwnCheckOf(to) : undefined;
    const whole = (this.#gate === check ? trial : own)?.result;
    const passed = whole?.outcome === "passed" ? await passedOn(runner, to, whole) : undefined;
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
    if (runner.result && spent.length > 0) runner.background(runner.result.drop(spent).catch(() => {}));
    return "again";
  }
}
