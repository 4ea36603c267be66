import * as z from "zod";
import { type Acceptance, criteriaOrGoal, isAccepted, judgementOf } from "../model/acceptance.ts";

export const CriterionView = z.object({
  id: z.string(),
  text: z.string(),
  /** The command that decides it, if it has one. */
  run: z.string().nullable(),
  /** Null until it has been judged on the result as it is now. */
  met: z.boolean().nullable(),
  evidence: z.string().nullable(),
  /** The command that shows the verdict: its own `run`, or the verifier's. */
  command: z.string().nullable(),
  /** That command also passes without the team's work. */
  passesOnBase: z.boolean(),
  waived: z.boolean(),
  waiverReason: z.string().nullable(),
});
export type CriterionView = z.infer<typeof CriterionView>;

export const AcceptanceView = z.object({
  /** True if every criterion is met or waived, false if one is not met, and null if that has not been judged. */
  accepted: z.boolean().nullable(),
  criteria: z.array(CriterionView),
  /** Why a judging left criteria without a verdict. */
  noVerdict: z.string().nullable(),
  scratchTests: z.object({ commit: z.string(), ref: z.string(), files: z.array(z.string()) }).nullable(),
  /** How often unmet criteria have gone back as work. */
  fixRounds: z.number(),
});
export type AcceptanceView = z.infer<typeof AcceptanceView>;

const CHANGED = "the result has changed since it was judged";

/** A verdict on another commit than `commit` is not shown. The goal shows as a criterion once it has been judged. */
export function acceptanceView(acceptance: Acceptance, goal: string, commit: string | null): AcceptanceView {
  const verdict = acceptance.verdict?.commit === commit ? acceptance.verdict : null;
  const criteria = acceptance.verdict ? criteriaOrGoal(acceptance, goal) : acceptance.criteria;
  const accepted = isAccepted(criteria, verdict);
  return {
    accepted: accepted && verdict?.outdated ? null : accepted,
    criteria: criteria.map(({ id, text, run, waiver }) => {
      const { met = null, evidence = null, command = run, passesOnBase = false } = judgementOf(verdict, id) ?? {};
      const waived = { waived: waiver !== null, waiverReason: waiver?.reason || null };
      return { id, text, run, met, evidence, command, passesOnBase, ...waived };
    }),
    noVerdict: accepted ? null : (verdict?.gap ?? (acceptance.verdict && !verdict ? CHANGED : null)),
    scratchTests: verdict?.scratchTests ?? null,
    fixRounds: acceptance.fixRounds,
  };
}
