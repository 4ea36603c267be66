import { posix } from "node:path";
import type { CheckRequest, CheckResult } from "../../model/checks.ts";
import { afterLanding, isRed, type Question, type Trial } from "../../model/next-checks.ts";
import { awakeNow, awakeTimeout } from "../../process/clock.ts";
import type { Runner } from "../context.ts";
import type { Candidate } from "./candidates.ts";
import { runCheck } from "./checks.ts";

/** One run of a check. `line` is its candidates, each merged onto the one before. */
export interface QueueTrial extends Trial {
  line: Candidate[];
  result: CheckResult | null;
  startedAt: number;
  stop: AbortController;
}

/** The checks that the queue has started, for as long as they say something about a submission that still waits. */
export class Trials {
  all: QueueTrial[] = [];
  readonly #runner: Runner;
  readonly #onEnd: () => void;
  readonly #running = new Set<Promise<void>>();
  #ended: { trial: QueueTrial; result?: CheckResult; error?: unknown }[] = [];

  constructor(runner: Runner, onEnd: () => void) {
    this.#runner = runner;
    this.#onEnd = onEnd;
  }

  get areRunning(): boolean {
    return this.#running.size > 0 || this.#ended.length > 0;
  }

  start(question: Question, line: Candidate[], request: CheckRequest): void {
    const trial = this.#add(question, line, "running");
    const { longestPassMs } = this.#runner;
    // This limit is far above the usual time, even on a busy machine, and most often far below the check's own.
    const limitMs = question.brief && longestPassMs > 0 ? 3 * longestPassMs + 2_000 : Number.POSITIVE_INFINITY;
    const cancelLimit = awakeTimeout(limitMs, () => trial.stop.abort());
    // The run that decides about a suspect stays on the machine where the base has passed.
    const running = runCheck(this.#runner, request, trial.stop.signal, { anywhere: !question.repeats })
      .then(
        (result) => void this.#ended.push({ trial, result }),
        (error) => void this.#ended.push({ trial, error }),
      )
      .finally(() => {
        cancelLimit();
        this.#running.delete(running);
        this.#onEnd();
      });
    this.#running.add(running);
  }

  noteUnmergeable(question: Question): void {
    this.#add(question, [], "unmergeable");
  }

  /** Takes in the results that have come, and returns the trials that passed. Throws what kept a check from running. */
  async collect(): Promise<QueueTrial[]> {
    const passed: QueueTrial[] = [];
    for (const { trial, result, error } of this.#ended.splice(0)) {
      if (trial.state === "ending") this.all = this.all.filter((other) => other !== trial);
      else if (!result && trial.stop.signal.aborted) trial.state = "slow";
      else if (!result) throw error;
      else {
        const named =
          result.outcome === "failed" && trial.line.length > 1 ? await this.#namedIn(result, trial.line) : [];
        Object.assign(trial, { state: result.outcome, result, named });
        if (result.outcome === "passed") passed.push(trial);
      }
    }
    return passed;
  }

  passedOwnCheckOf(commit: string): QueueTrial | undefined {
    return this.all.find(
      ({ kind, state, line }) => kind === "own" && state === "passed" && line.at(-1)?.commit === commit,
    );
  }

  /** Forgets these trials. One that is running is told to stop, and keeps its workspace until it has. */
  drop(isDropped: (trial: QueueTrial) => boolean): void {
    this.all = this.all.filter((trial) => {
      if (trial.state === "ending" || !isDropped(trial)) return true;
      if (trial.state !== "running") return false;
      trial.state = "ending";
      trial.stop.abort();
      return true;
    });
  }

  /** Forgets the trials of a candidate whose commit has been replaced. The red ones stay, since it is still a suspect. */
  dropGreenOf({ attempt }: Candidate): void {
    this.drop((trial) => !isRed(trial) && trial.candidates.includes(attempt.id));
  }

  /** Keeps what still holds now that these candidates are part of the tip. */
  moveOnto(landed: number[]): void {
    this.drop((trial) => {
      // The check of a task that changed nothing does not depend on the tip.
      if (trial.line[0]?.attempt.commit === null) return false;
      const after = afterLanding(trial, landed);
      if (after)
        Object.assign(trial, after, { line: trial.line.filter(({ attempt }) => !landed.includes(attempt.id)) });
      return after === null;
    });
  }

  async endAll(): Promise<void> {
    this.drop(() => true);
    await Promise.all(this.#running);
  }

  #add(question: Question, line: Candidate[], state: Trial["state"]): QueueTrial {
    const stop = new AbortController();
    const trial = { ...question, line, state, named: [], result: null, startedAt: awakeNow(), stop };
    this.all.push(trial);
    return trial;
  }

  /** The candidates that changed a file whose name stands in a check's output. */
  async #namedIn({ output }: CheckResult, line: Candidate[]): Promise<number[]> {
    const words = new Set(output.match(/[\p{L}\p{N}_.+@-]*[\p{L}\p{N}]/gu));
    const named: number[] = [];
    for (const { attempt, onto, commit } of line) {
      const files = onto && commit ? await this.#runner.result?.repository.changedFiles(onto, commit) : [];
      if (files?.some(({ path }) => words.has(posix.basename(path)))) named.push(attempt.id);
    }
    return named;
  }
}
