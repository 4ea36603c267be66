import { counted } from "../model/text.ts";
import type { AcceptanceView, CriterionView } from "./criteria.ts";

// How every view words a verdict, so that the report, the terminal and the web board agree.

export function outcomeOf({ met, waived }: CriterionView): "met" | "not met" | "waived" | "not judged" {
  if (waived) return "waived";
  return met === null ? "not judged" : met ? "met" : "not met";
}

export function unmetFirst(criteria: CriterionView[]): CriterionView[] {
  return criteria.toSorted((a, b) => Number(outcomeOf(b) === "not met") - Number(outcomeOf(a) === "not met"));
}

/** One sentence on the verdict as a whole. Null if there is nothing to judge. */
export function verdictText({ accepted, criteria, noVerdict, fixRounds }: AcceptanceView): string | null {
  if (criteria.length === 0) return null;
  const count = (outcome: string): number => criteria.filter((criterion) => outcomeOf(criterion) === outcome).length;
  const share = (outcome: string): string => `${count(outcome)} of ${criteria.length} ${outcome}`;
  const fixes = fixRounds > 0 ? `, after ${counted(fixRounds, "round")} of fixes` : "";
  const waived = count("waived") > 0 ? `, and ${count("waived")} waived` : "";
  if (accepted) return `Accepted: ${share("met")}${waived}${fixes}.`;
  if (accepted === false) return `Not accepted: ${share("not met")}${fixes}.`;
  return noVerdict ? `No verdict on the goal: ${noVerdict.replace(/\.$/, "")}.` : "Not judged yet.";
}

/** What a reader should know before trusting the verdict on one criterion. */
export function cautionOf({ met, command, passesOnBase, waived, waiverReason }: CriterionView): string | null {
  if (waived) return `Waived by the user${waiverReason ? `: ${waiverReason}` : "."}`;
  if (met !== null && command === null) return "No command backs this verdict: it rests on the verifier's word.";
  return passesOnBase ? "This command also passes on the base, so it does not show the change." : null;
}

/** Evidence for a view that has one line for it: the verifier's words, without the command's output that follows them. */
export function findingOf(evidence: string): string {
  return evidence.trim().split("\n\n")[0] ?? "";
}
