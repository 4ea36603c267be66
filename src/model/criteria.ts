import * as z from "zod";

// What a goal must meet, and what has been found out about that. A team has one `Acceptance`, and so has each triage
// card that was split into parts.

export const Criterion = z.object({
  id: z.string(),
  text: z.string(),
  /** A command whose exit status decides the criterion. Without one, the verifier decides it. */
  run: z.string().nullable(),
  /** `user`, or the agent that wrote it. An agent's command must pass the guard before it runs. */
  createdBy: z.string(),
  /** Set once a person has set it aside. */
  waiver: z.object({ reason: z.string() }).nullable(),
});
export type Criterion = z.infer<typeof Criterion>;

/** The outcome of judging one criterion. */
export const Judgement = z.object({
  id: z.string(),
  met: z.boolean(),
  evidence: z.string(),
  /** The command that shows it. If the criterion is met, the runner has seen this command pass. */
  command: z.string().nullable(),
  /** That command also passes without the team's work, so it may prove nothing. */
  passesOnBase: z.boolean(),
});
export type Judgement = z.infer<typeof Judgement>;

/** One judging of the criteria. It is stored as the judging begins, and gains its judgements as they are made. */
export const Verdict = z.object({
  /** The only commit for which it holds. Null in a team that works in its folder. */
  commit: z.string().nullable(),
  /** Work or an edit since then calls for a new verdict, even on the same commit. */
  outdated: z.boolean(),
  judgements: z.array(Judgement),
  /** The verifier's words for the report. */
  prose: z.object({ summary: z.string(), risks: z.array(z.string()) }).nullable(),
  /** Why some criteria have no judgement, if the judging has ended so. */
  gap: z.string().nullable(),
  /** The files that the verifier added for its commands, kept as a commit on top of `commit`. */
  scratchTests: z.object({ commit: z.string(), ref: z.string(), files: z.array(z.string()) }).nullable(),
});
export type Verdict = z.infer<typeof Verdict>;

export const Acceptance = z.object({
  /** With none, the goal itself is the criterion. */
  criteria: z.array(Criterion),
  verdict: Verdict.nullable(),
  /** How often unmet criteria have gone back as work. */
  fixRounds: z.number(),
  /** The verdict that last went back as work. The next verifier is shown what it found unmet. */
  sentBack: Verdict.optional(),
});
export type Acceptance = z.infer<typeof Acceptance>;

/** A line of a change that lets a suite pass with less. */
export const Weakening = z.object({
  kind: z.enum(["skipped", "focused", "expected to fail", "deleted", "stub"]),
  path: z.string(),
  line: z.number(),
  text: z.string(),
});
export type Weakening = z.infer<typeof Weakening>;
