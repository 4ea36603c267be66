import { visibleWidth } from "@earendil-works/pi-tui";
import { formatGauge, WARNING_SHARE } from "../../model/budget.ts";
import { pullInWords } from "../../model/forge.ts";
import type { Gauge } from "../../model/status-schemas.ts";
import { formatDuration } from "../../model/time.ts";
import { findingOf, outcomeOf, unmetFirst } from "../../views/criteria-words.ts";
import type { Dashboard } from "../../views/dashboard.ts";
import { dollars, oneLine } from "../text/layout.ts";
import { bold, dim, paint, spread } from "./style.ts";

const statusColors: Record<string, string> = {
  running: "cyan",
  working: "cyan",
  review: "purple",
  landing: "purple",
  done: "green",
  failed: "red",
  blocked: "yellow",
  paused: "yellow",
  waiting: "yellow",
  interrupted: "yellow",
};

/** Text in the colour of a team's, member's or task's status. */
export function inStatus(status: string, text = status): string {
  return statusColors[status] ? paint(statusColors[status], text) : dim(text);
}

/** The team, its cost against its budget, and whatever keeps the whole team from working. */
export function drawHeader(dashboard: Dashboard, width: number): string[] {
  const { team, status, reason, goal, runners, outages, now, createdAt, endedAt, pr } = dashboard;
  const age = status === "running" || endedAt ? dim(` ${formatDuration((endedAt ?? now) - createdAt)}`) : "";
  const title = ` ${bold(team)}  ${inStatus(status)}${age}`;
  const [cost = "", ...others] = drawSpending(dashboard);
  const all = [cost, ...others].join(dim(" · "));
  const fits = visibleWidth(title + all) + 3 <= width;
  const held = [
    reason && status !== "done" && status !== "running" && oneLine(reason),
    runners.length === 0 && !endedAt && "Nothing runs this team now. `teamwright resume` does.",
    pr?.watched && pr.trouble && oneLine(pr.trouble),
    ...outages.map(({ provider, until, reason }) =>
      oneLine(`${provider} is paused for ${formatDuration(until - now)}: ${reason}`),
    ),
  ];
  return [
    spread(title, `${fits ? all : cost} `, width),
    ...(goal ? [` ${dim(oneLine(goal, width))}`] : []),
    ...(pr ? [` ${oneLine(`Pull request #${pr.number}: ${pullInWords(pr)}`, width)}`] : []),
    ...drawCriteria(dashboard, width),
    ...held.flatMap((text) => (text ? [paint("yellow", ` ! ${text}`)] : [])),
  ];
}

/** The header never scrolls, so it shows few criteria, and the unmet ones first. */
const SHOWN_CRITERIA = 4;
const criterionMarks = {
  met: ["green", "✓"],
  "not met": ["red", "✗"],
  waived: ["yellow", "–"],
  "not judged": ["cyan", "○"],
} as const;

function drawCriteria({ criteria }: Dashboard, width: number): string[] {
  const lines = unmetFirst(criteria)
    .slice(0, SHOWN_CRITERIA)
    .map((criterion) => {
      const [color, mark] = criterionMarks[outcomeOf(criterion)];
      const evidence = outcomeOf(criterion) === "not met" ? `: ${findingOf(criterion.evidence ?? "")}` : "";
      return ` ${paint(color, mark)} ${oneLine(criterion.text + evidence, width - 4)}`;
    });
  const rest = criteria.length - lines.length;
  return rest > 0 ? [...lines, dim(`   and ${rest} more, which \`teamwright criterion\` lists`)] : lines;
}

function shareOf({ used, limit }: Gauge): number {
  return limit > 0 ? Math.min(1, used / limit) : 1;
}

/** The cost, and the other measure that is nearest to its limit. A cost that is not known is never drawn as 0. */
function drawSpending({ budget, usage, mode }: Dashboard): string[] {
  const usd = usage.costUsd === null ? undefined : budget.find(({ measure }) => measure === "usd");
  const [nearest] = budget.filter(({ measure }) => measure !== "usd").sort((a, b) => shareOf(b) - shareOf(a));
  const cost = usd ? `${drawBar(usd)} ${formatGauge(usd)}${mode === "standing" ? " today" : ""}` : dollars(usage);
  if (!nearest) return [cost];
  const other = formatGauge({ ...nearest, used: Math.floor(nearest.used) });
  return [cost, shareOf(nearest) >= WARNING_SHARE ? paint("yellow", other) : dim(other)];
}

const BAR_CELLS = 8;

function drawBar(gauge: Gauge): string {
  const share = shareOf(gauge);
  const filled = Math.ceil(share * BAR_CELLS);
  const color = share >= 1 ? "red" : share >= WARNING_SHARE ? "yellow" : "green";
  return paint(color, "━".repeat(filled)) + dim("─".repeat(BAR_CELLS - filled));
}
