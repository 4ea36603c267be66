// What the landing queue does next, as a pure function of its candidates and of the checks that have been run on them.
// All waiting changes are checked together as one batch. If that fails, smaller batches are checked until the failure is
// traced to one candidate, which is sent back. The others land as soon as a batch that holds them has passed.

/** A submission that merges cleanly onto those before it in the queue. */
export interface Candidate {
  id: number;
  /** False if it changes no file, and has at most its own check to pass. */
  changes: boolean;
  hasOwnCheck: boolean;
  /** The candidates before it from which it was made. It is neither checked nor landed without them. */
  after: number[];
}

/** A check to run on the tip, with some candidates merged onto it. */
export interface Question {
  /** `team` is the check that gates every landing, and `own` is the own check of the last of the candidates. */
  kind: "team" | "own";
  candidates: number[];
  /** Set if the same has been run before: how that run ended. */
  repeats?: "failed" | "killed";
  /** It must not rest on anything that was made from other code. */
  clean?: boolean;
  /** It only looks for the candidate that made a check hang, so it is stopped once it has run far longer than usual. */
  brief?: boolean;
}

/** One run of such a check, under way or ended. */
export interface Trial extends Question {
  /**
   * `ending` has been told to stop. `slow` was brief, and was stopped for that. `unmergeable` never ran, since these
   * candidates do not merge without the others.
   */
  state: "running" | "ending" | "passed" | "failed" | "timeout" | "killed" | "slow" | "unmergeable";
  /** The candidates that changed a file which the output of a red check names. */
  named: number[];
  /** It is red, and other candidates have landed ahead of its own since. */
  overtaken?: boolean;
}

interface QueueState<T extends Trial = Trial> {
  /** In the order of the queue. */
  candidates: Candidate[];
  trials: T[];
  /** How many checks may run at once. */
  workers: number;
  /** `advisory` is a team's check that has never passed: it is run, and a change lands whatever it says. */
  teamCheck: "required" | "advisory" | "none";
  /** No further submission is to be expected. */
  last: boolean;
}

export type Step<T extends Trial = Trial> =
  /** `trial` is the run of the team's check on exactly these candidates, if they need one. */
  | { do: "land"; candidates: number[]; trial: T | null }
  | { do: "sendBack"; candidate: number; trial: T }
  | { do: "check"; start: Question[]; end: T[] };

/** A check that is killed has said nothing of the code, until that has happened this many times. */
export const KILLS = 3;

export function nextStep<T extends Trial>(whole: QueueState<T>): Step<T> {
  const queued = whole.candidates.map(({ id }) => id);
  const counts = ({ candidates, state }: T): boolean =>
    isSubset(candidates, queued) && !(state === "unmergeable" && startsWith(changing(whole), candidates));
  const state = { ...whole, trials: whole.trials.filter(counts) };
  const decided = toSendBack(state) ?? toLand(state);
  if (decided) return decided;

  const batch = landable(state);
  const wanted = distinct(
    wantedChecks(state, batch).filter((one) => needsRun(state, one) && !includesKnownFailure(state, one)),
  );
  const busy = whole.trials.filter((trial) => trial.state === "running" || trial.state === "ending");
  // The last candidate's check gives the result, so nothing that is under way may keep it waiting.
  const isFinal = state.last && !smallestRed(state, batch) && wanted.some((one) => isSame(one, teamCheckOf(batch)));
  const useful = [batch, ...evenPrefixes(batch, state.workers)].map(teamCheckOf);
  const isNeedless = (trial: T): boolean =>
    !state.trials.includes(trial) ||
    includesKnownFailure(state, trial) ||
    (isFinal && trial.kind === "team" && !trial.repeats && !useful.some((one) => isSame(one, trial)));
  const end = busy.filter((trial) => trial.state === "running" && isNeedless(trial));
  if (end.length > 0 || busy.some((trial) => trial.state === "ending")) return { do: "check", start: [], end };
  if (wanted.length > 0 || busy.length > 0)
    return { do: "check", start: wanted.slice(0, Math.max(0, state.workers - busy.length)), end };
  // All that was worth trying has failed to merge. The first candidate always merges.
  const first = batch.slice(0, 1);
  const alone = [...ownChecksOf(state, first), ...(first.length > 0 ? [teamCheckOf(first)] : [])];
  return { do: "check", start: alone.filter((question) => needsRun(state, question)).slice(0, 1), end };
}

/**
 * What a trial still says once `landed` are part of the tip, or null if nothing. A green or running one holds only if
 * it was built on exactly those commits. A red one goes on pointing at those of its candidates that are left.
 */
export function afterLanding(trial: Trial, landed: number[]): Pick<Trial, "candidates" | "overtaken"> | null {
  const left = trial.candidates.filter((id) => !landed.includes(id));
  const isBuiltOn = startsWith(trial.candidates, landed);
  const hasSubject = left.length > 0 && (trial.kind === "team" || left.at(-1) === trial.candidates.at(-1));
  if (!hasSubject || !(isBuiltOn || isRed(trial))) return null;
  return { candidates: left, overtaken: trial.overtaken || !isBuiltOn };
}

/** A candidate is blamed only for what it does by itself on the tip: two failures, one timeout, or the last kill. */
function toSendBack<T extends Trial>(state: QueueState<T>): Step<T> | null {
  for (const trial of state.trials) {
    const [candidate, ...others] = trial.candidates;
    if (candidate === undefined || others.length > 0 || !isStillRed(state, trial)) continue;
    const kills = state.trials.filter(
      ({ kind, state, candidates }) =>
        state === "killed" &&
        kind === trial.kind &&
        (kind === "team" ? candidates.includes(candidate) : candidates.at(-1) === candidate),
    );
    const isProven =
      trial.state === "timeout" ||
      (trial.state === "failed" && trial.repeats === "failed") ||
      (trial.state === "killed" && kills.length >= KILLS);
    if (isProven) return { do: "sendBack", candidate, trial };
  }
  return null;
}

function toLand<T extends Trial>(state: QueueState<T>): Step<T> | null {
  const passOwnChecks = (ids: number[]): boolean => ownChecksOf(state, ids).every((own) => hasPassed(state, own));
  const unchanging = state.candidates.find(({ id, changes }) => !changes && passOwnChecks([id]));
  if (unchanging) return { do: "land", candidates: [unchanging.id], trial: null };
  if (state.teamCheck === "none") {
    const queue = changing(state);
    const stop = queue.findIndex((_, place) => !passOwnChecks(queue.slice(0, place + 1)));
    const candidates = stop < 0 ? queue : queue.slice(0, stop);
    return candidates.length > 0 ? { do: "land", candidates, trial: null } : null;
  }
  // A landing would end the run that decides whether a suspect is to blame. Once that has happened, landings wait for it.
  const deciding = state.trials.filter((trial) => trial.state === "running" && trial.repeats);
  if (deciding.some((trial) => runsOf(state, trial).some(({ overtaken }) => overtaken))) return null;
  const trial = accepted(state).find(({ candidates }) => passOwnChecks(candidates));
  return trial ? { do: "land", candidates: trial.candidates, trial } : null;
}

/** All that is worth running, the most useful first. */
function wantedChecks(state: QueueState, batch: number[]): Question[] {
  const ownReds = state.trials.filter((trial) => trial.kind === "own" && isStillRed(state, trial));
  const unchanging = state.candidates.filter(({ changes }) => !changes);
  const greens = accepted(state).filter(({ candidates }) => isSubset(candidates, batch));
  return [
    ...ownReds.filter(({ candidates }) => candidates.length === 1).map((red) => repeatOf(state, red)),
    ...unchanging.flatMap(({ id }) => ownChecksOf(state, [id])),
    ...greens.flatMap(({ candidates }) => ownChecksOf(state, candidates)),
    ...search(state, batch),
  ];
}

/** The checks that land `batch` if it is good, and otherwise narrow down which of its candidates is bad. */
function search(state: QueueState, batch: number[]): Question[] {
  const own = ownChecksOf(state, batch);
  if (batch.length === 0 || state.teamCheck === "none") return own;
  const red = smallestRed(state, batch);
  if (!red) {
    const all = { ...teamCheckOf(batch), clean: state.last && batch.length === changing(state).length };
    const isAlone = !state.trials.some((trial) => trial.kind === "team" && trial.state === "running");
    // Workers that would stand idle search for a culprit before it is known that there is one.
    const ahead = needsRun(state, all) && (state.last || isAlone) ? evenPrefixes(batch, state.workers) : [];
    return state.workers > 1 ? [all, ...own, ...ahead.map(teamCheckOf)] : [...own, all];
  }
  const suspects = red.candidates;
  const without = (ids: number[]): number[] => leaveOut(state, batch, ids);
  if (suspects.length === 1) return [repeatOf(state, red), ...search(state, without(suspects))];
  if (red.state === "killed" && runsOf(state, red).filter(isRed).length === 1) return [repeatOf(state, red)];
  // Each further check that holds the culprit would be killed again, so the suspects are tried one at a time.
  if (red.state === "killed") return [teamCheckOf(suspects.slice(0, 1))];
  if (red.state === "timeout") return [searchHang(state, suspects)];
  const likely = likeliest(state, suspects);
  const each = suspects.length <= state.workers ? suspects.map((id) => [id]) : [];
  const guesses = [...(likely.length > 0 ? [likely] : []), ...each].map(without).filter(({ length }) => length > 0);
  return [...own, ...[...guesses, ...evenPrefixes(suspects, state.workers + 1)].map(teamCheckOf)];
}

/**
 * The next check among suspects that hang together. If the first is slow alone and the others pass, the one timeout is
 * enough to blame it. Only if both are slow is it waited out again.
 */
function searchHang(state: QueueState, suspects: number[]): Question {
  const first = suspects.slice(0, 1);
  const isUntried = (ids: number[]): boolean =>
    ids.length > 0 &&
    !runsOf(state, teamCheckOf(ids)).some((run) => run.state === "slow" || run.state === "unmergeable");
  const next = [first, leaveOut(state, suspects, first)].find(isUntried);
  return next ? { ...teamCheckOf(next), brief: true } : teamCheckOf(first);
}

/** The suspects whose files a failure names or else, where most have passed a check of their own, the rest. */
function likeliest({ trials, candidates }: QueueState, suspects: number[]): number[] {
  const named = suspects.filter((id) => trials.some((trial) => trial.named.includes(id)));
  const unchecked = suspects.filter((id) => candidates.some((one) => one.id === id && !one.hasOwnCheck));
  return [named, unchecked].find(({ length }) => length > 0 && length <= suspects.length / 2) ?? [];
}

/** The beginnings of `ids` that cut it into this many even parts. */
function evenPrefixes(ids: number[], parts: number): number[][] {
  const lengths = Array.from({ length: parts - 1 }, (_, cut) => Math.floor(((cut + 1) * ids.length) / parts));
  return [...new Set(lengths)].filter((length) => length > 0).map((length) => ids.slice(0, length));
}

function changing({ candidates }: QueueState): number[] {
  return candidates.filter(({ changes }) => changes).map(({ id }) => id);
}

/** The changes that may land together. One whose own check is red stands aside until it has been judged on the tip. */
function landable(state: QueueState): number[] {
  const ownReds = state.trials.filter((trial) => trial.kind === "own" && isStillRed(state, trial));
  return leaveOut(
    state,
    changing(state),
    ownReds.flatMap(({ candidates }) => candidates.slice(-1)),
  );
}

/** `batch` without these candidates, and without those that were made from them. */
function leaveOut({ candidates }: QueueState, batch: number[], ids: number[]): number[] {
  const out = new Set(ids);
  for (const { id, after } of candidates) if (after.some((earlier) => out.has(earlier))) out.add(id);
  return batch.filter((id) => !out.has(id));
}

/** The runs of the team's check that let their candidates land, the largest first. */
function accepted<T extends Trial>({ trials, teamCheck }: QueueState<T>): T[] {
  return trials
    .filter(
      (trial) => trial.kind === "team" && (trial.state === "passed" || (teamCheck === "advisory" && isRed(trial))),
    )
    .sort((a, b) => b.candidates.length - a.candidates.length);
}

function smallestRed(state: QueueState, batch: number[]): Trial | undefined {
  return state.trials
    .filter((trial) => trial.kind === "team" && isStillRed(state, trial) && isSubset(trial.candidates, batch))
    .sort((a, b) => a.candidates.length - b.candidates.length)[0];
}

/** Whether a run of the team's check is pointless, as it holds all the candidates of a red run, and more. */
function includesKnownFailure(state: QueueState, { kind, candidates, repeats }: Question): boolean {
  const red = kind === "team" && !repeats ? smallestRed(state, candidates) : undefined;
  return red !== undefined && red.candidates.length < candidates.length;
}

/** Each candidate's own check must pass on the very commit that lands it. */
function ownChecksOf({ candidates }: QueueState, ids: number[]): Question[] {
  return ids.flatMap((id, place) =>
    candidates.some((one) => one.id === id && one.hasOwnCheck)
      ? [{ kind: "own" as const, candidates: ids.slice(0, place + 1) }]
      : [],
  );
}

function teamCheckOf(candidates: number[]): Question {
  return { kind: "team", candidates };
}

function repeatOf(state: QueueState, red: Trial): Question {
  const hasFailed = runsOf(state, red).some((run) => run.state === "failed");
  return { kind: red.kind, candidates: red.candidates, repeats: hasFailed ? "failed" : "killed", clean: true };
}

/** Whether a question is neither being answered nor, unless it is meant as a repeat, answered already. */
function needsRun(state: QueueState, question: Question): boolean {
  return runsOf(state, question).every((run) => run.state === "slow" || (question.repeats && isRed(run)));
}

function hasPassed(state: QueueState, question: Question): boolean {
  return runsOf(state, question).some((run) => run.state === "passed");
}

/** Whether a trial is red, counts, and has not passed when it was run again. */
function isStillRed(state: QueueState, trial: Trial): boolean {
  return isRed(trial) && (trial.kind === "own" || state.teamCheck === "required") && !hasPassed(state, trial);
}

export function isRed({ state }: Trial): boolean {
  return state === "failed" || state === "timeout" || state === "killed";
}

function runsOf({ trials }: QueueState, question: Question): Trial[] {
  return trials.filter((trial) => isSame(trial, question));
}

function distinct(questions: Question[]): Question[] {
  return questions.filter((question, place) => questions.findIndex((one) => isSame(one, question)) === place);
}

function isSame(a: Question, b: Question): boolean {
  return a.kind === b.kind && a.candidates.length === b.candidates.length && startsWith(a.candidates, b.candidates);
}

function startsWith(all: number[], front: number[]): boolean {
  return front.every((id, place) => all[place] === id);
}

function isSubset(part: number[], all: number[]): boolean {
  return part.every((id) => all.includes(id));
}
