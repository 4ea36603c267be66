import { Problem } from "./errors.ts";
import { RUNTIME, USER } from "./names.ts";
import type { CriterionSpec } from "./plan.ts";
import type { Weakening } from "./status-schemas.ts";

// What a goal must meet, what has been found out about that, and the rules by which it is accepted. A team has one
// `Acceptance`, and so has each triage card that was split into parts.

export interface Criterion {
  id: string;
  text: string;
  /** A command whose exit status decides the criterion. Without one, the verifier decides it. */
  run: string | null;
  /** `user`, or the agent that wrote it. An agent's command must pass the guard before it runs. */
  createdBy: string;
  /** Set once a person has set it aside. */
  waiver: { reason: string } | null;
}

/** The outcome of judging one criterion. */
export interface Judgement {
  id: string;
  met: boolean;
  evidence: string;
  /** The command that shows it. If the criterion is met, the runner has seen this command pass. */
  command: string | null;
  /** That command also passes without the team's work, so it may prove nothing. */
  passesOnBase: boolean;
}

/** One judging of the criteria. It is stored as the judging begins, and gains its judgements as they are made. */
export interface Verdict {
  /** The only commit for which it holds. Null in a team that works in its folder. */
  commit: string | null;
  /** Work or an edit since then calls for a new verdict, even on the same commit. */
  outdated: boolean;
  judgements: Judgement[];
  /** The verifier's words for the report. */
  prose: { summary: string; risks: string[] } | null;
  /** Why some criteria have no judgement, if the judging has ended so. */
  gap: string | null;
  /** The files that the verifier added for its commands, kept as a commit on top of `commit`. */
  scratchTests: { commit: string; ref: string; files: string[] } | null;
}

export interface Acceptance {
  /** With none, the goal itself is the criterion. */
  criteria: Criterion[];
  verdict: Verdict | null;
  /** How often unmet criteria have gone back as work. */
  fixRounds: number;
  /** The verdict that last went back as work. The next verifier is shown what it found unmet. */
  sentBack?: Verdict | undefined;
}

/** The id of the criterion that stands for the goal when no criteria were given. */
export const GOAL_CRITERION = "goal";

export const unjudged: Acceptance = { criteria: [], verdict: null, fixRounds: 0 };

/** Criteria as they are stored. One that has no id gets its place in the list, or else the next free number. */
export function criteriaFrom(specs: readonly CriterionSpec[], createdBy: string): Criterion[] {
  const written = specs.map((spec) => (typeof spec === "string" ? { text: spec } : spec));
  const ids = written.flatMap(({ id }) => id ?? []);
  const twice = ids.find((id, index) => ids.indexOf(id) !== index);
  if (twice !== undefined) throw new Problem("invalid", `two criteria have the id "${twice}". Rename one.`);
  const taken = new Set(ids);
  return written.map(({ id, text, run }, index) => {
    let number = index + 1;
    while (taken.has(String(number))) number++;
    taken.add(id ?? String(number));
    return { id: id ?? String(number), text: (text ?? run ?? "").trim(), run: run ?? null, createdBy, waiver: null };
  });
}

/** The criteria that were given or, with none, the goal itself. */
export function criteriaOrGoal({ criteria }: Acceptance, goal: string): Criterion[] {
  return criteria.length > 0 ? criteria : [goalCriterion(goal)];
}

export function goalCriterion(goal: string): Criterion {
  const text = goal || "Each task is done as it was written.";
  return { id: GOAL_CRITERION, text, run: null, createdBy: RUNTIME, waiver: null };
}

export function judgementOf(verdict: Verdict | null, id: string): Judgement | undefined {
  return verdict?.judgements.find((judgement) => judgement.id === id);
}

/** The criteria that count and that no command has decided. */
export function criteriaForVerifier(criteria: Criterion[], verdict: Verdict | null): Criterion[] {
  return criteria.filter(({ id, run, waiver }) => !waiver && (run === null || !judgementOf(verdict, id)));
}

/** The criteria whose command an agent wrote, and which passes without the work too. A verifier may judge them anew. */
export function unprovenCriteria(criteria: Criterion[], verdict: Verdict | null): Criterion[] {
  return criteria.filter(
    ({ id, run, createdBy, waiver }) =>
      !waiver && run !== null && createdBy !== USER && judgementOf(verdict, id)?.passesOnBase,
  );
}

export function unmetCriteria(criteria: Criterion[], verdict: Verdict | null): Criterion[] {
  return criteria.filter(({ id, waiver }) => !waiver && judgementOf(verdict, id)?.met === false);
}

/** False if a criterion is unmet, true if each is met or waived, and null otherwise. */
export function isAccepted(criteria: Criterion[], verdict: Verdict | null): boolean | null {
  if (unmetCriteria(criteria, verdict).length > 0) return false;
  return verdict && criteria.every(({ id, waiver }) => waiver || judgementOf(verdict, id)) ? true : null;
}

/** What follows once all the work for a goal has ended. `commit` is the one that a verdict must be about. */
export function nextAcceptanceStep(
  acceptance: Acceptance,
  { commit, maxFixRounds }: { commit: string | null; maxFixRounds: number },
): "judge" | "fix" | "reject" | "finish" {
  const { verdict, fixRounds } = acceptance;
  if (!verdict || isStale(acceptance, commit)) return "judge";
  if (unmetCriteria(criteriaOrGoal(acceptance, ""), verdict).length === 0) return "finish";
  return fixRounds < maxFixRounds ? "fix" : "reject";
}

/** Makes the next look at the goal judge it anew. */
export function outdate(acceptance: Acceptance): Acceptance {
  return { ...acceptance, verdict: acceptance.verdict && { ...acceptance.verdict, outdated: true } };
}

/** Whether there is a verdict, and it no longer holds. */
export function isStale({ verdict }: Acceptance, commit: string | null): boolean {
  return verdict !== null && (verdict.outdated || verdict.commit !== commit);
}

/** Whether a task id is that of a hidden card, on which a goal is planned or verified. */
export function isHiddenCard(id: string | null): boolean {
  return id?.startsWith("(") ?? false;
}

export function showWeakening({ kind, path, line, text }: Weakening): string {
  const what = kind === "stub" ? "New stub or TODO" : `Test ${kind}`;
  return `${what}, at ${path}:${line}: ${text.slice(0, 200).toWellFormed()}`;
}
