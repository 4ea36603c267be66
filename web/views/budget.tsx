import type { VNode } from "preact";
import type { Status } from "../../src/views/status.ts";
import { call } from "../data/api.ts";
import type { Fields } from "../parts/acts.tsx";
import { Field, SheetButton } from "../parts/sheet.tsx";

const labels = { usd: "Dollars", tokens: "Tokens", turns: "Turns", minutes: "Minutes" };

export function Budget({ status: { team, budget, mode } }: { status: Status }): VNode {
  const limits = new Map<string, number>(budget.flatMap((one) => (one.unpriced ? [] : [[one.measure, one.limit]])));
  function save(fields: Fields): Promise<unknown> {
    const typed = Object.entries(fields).map(([measure, text]) => [measure, Number(text)] as const);
    if (typed.some(([, limit]) => !(limit > 0))) throw new Error("A limit must be a number above 0, such as 2.5.");
    return call("team.configure", { team, options: { budget: Object.fromEntries(typed) } });
  }
  const note = mode === "standing" ? "For each day." : "For the team's whole life.";
  return (
    <SheetButton label="Budget" title="Budget" verb="Save" draft={`budget ${team}`} note={note} submit={save}>
      <div class="pair">
        {Object.entries(labels).map(([measure, label]) => (
          <Field key={measure} label={label} name={measure} initial={limits.get(measure)} placeholder="As it is" />
        ))}
      </div>
    </SheetButton>
  );
}
