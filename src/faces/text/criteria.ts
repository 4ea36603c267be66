import type { AcceptanceView } from "../../views/criteria.ts";
import { outcomeOf, verdictText } from "../../views/criteria-words.ts";
import { table } from "./layout.ts";
import { oneLine } from "./plain.ts";

export function drawCriteria(view: AcceptanceView): string {
  const verdict = verdictText(view);
  if (verdict === null) return "No criteria were given, so the goal itself is the criterion.";
  const rows = view.criteria.map((one) => [
    one.id,
    outcomeOf(one),
    oneLine(one.text, 100),
    oneLine(one.command ?? "", 60),
  ]);
  return `${oneLine(verdict)}\n${table(["CRITERION", "VERDICT", "TEXT", "COMMAND"], rows)}`;
}
