import type { Created } from "../../actions/teams/create.ts";
import type { Gauge } from "../../model/status-schemas.ts";
import { counted } from "../../model/text.ts";
import type { Status } from "../../views/status.ts";
import { fields, indent, paragraphs, table } from "./layout.ts";

const SHOWN_TASKS = 40;

/** What a team will work with, and within which limits. */
export function drawTerms(made: Created): string {
  const { team, agents, base, baseRef, branch, folder, check, setup, permissions, workers, budget, mode } = made;
  const place =
    made.label === null
      ? {
          Base: base && `${baseRef} at ${base.slice(0, 8)}`,
          Result: branch ? `the branch ${branch}` : `none to land: members work in ${folder}`,
        }
      : { Result: "a branch and a pull request for each issue" };
  const terms = fields({
    Team: team,
    Agent: agents.join("\n"),
    ...place,
    Check: check ?? "none, so nothing will be verified",
    "Quick check": made.quickCheck,
    Setup: setup,
    Permissions: permissions,
    Workers: workers,
    Budget: budget.length > 0 ? budget.map(limitOf).join(", ") + (mode === "standing" ? ", each day" : "") : "none",
  });
  return paragraphs(terms, made.notes.join("\n"));
}

function limitOf({ measure, limit }: Gauge): string {
  return measure === "usd" ? `$${limit}` : counted(limit, measure.slice(0, -1));
}

export function drawPlan({ tasks, criteria }: Pick<Status, "tasks" | "criteria">): string {
  if (tasks.length === 0) return "";
  const rows = tasks
    .slice(0, SHOWN_TASKS)
    .map(({ id, after, profile, race, title }) => [id, someOf(after), race?.join(" vs ") ?? profile, title]);
  const rest = tasks.length - rows.length;
  const more = rest > 0 ? `\n… and ${rest} more, which \`teamwright task list\` shows` : "";
  const terms = table(
    ["ID", "CRITERION", "COMMAND"],
    criteria.map(({ id, text, run }) => [id, text, run]),
  );
  const accept = criteria.length > 0 ? `\nThe result must meet these criteria:\n${indent(terms)}\n` : "";
  return `${accept}\nThe plan has ${counted(tasks.length, "task")}:\n${indent(table(["ID", "AFTER", "PROFILE", "TITLE"], rows) + more)}\n`;
}

/** A list short enough for a column. */
export function someOf(ids: readonly string[]): string {
  return ids.length > 4 ? `${ids.slice(0, 3).join(", ")} and ${ids.length - 3} more` : ids.join(", ");
}
