import { formatDuration } from "../../model/time.ts";
import type { Stats, Totals } from "../../views/stats.ts";
import { dateAndTime, dollars, paragraphs, table } from "./layout.ts";

/** The figures of a row, by their headings. The web board shows the same. */
export const statsColumns: Record<string, (totals: Totals) => string> = {
  Cost: dollars,
  Tokens: ({ tokens }) => Math.round(tokens).toLocaleString("en"),
  Landed: ({ landed }) => landed.toLocaleString("en"),
  "First try": ({ firstTryShare: share }) => (share === null ? "-" : `${Math.round(share * 100)}%`),
  Time: ({ activeMs }) => formatDuration(activeMs),
};

export function drawStats({ since, total, days, teams, profiles, models }: Stats): string {
  const period = since === null ? "so far" : `since ${dateAndTime(since).slice(0, 16)}`;
  if (days.length === 0) return `No work has been done ${period}.`;
  const draw = (heading: string, groups: Stats["days"]): string =>
    table(
      [heading, ...Object.keys(statsColumns).map((name) => name.toUpperCase())],
      groups.map((group) => [group.name ?? "(other)", ...Object.values(statsColumns).map((cell) => cell(group))]),
    );
  return paragraphs(
    draw("TOTAL", [{ name: period, ...total }]),
    draw("DAY", days),
    draw("TEAM", teams),
    draw("PROFILE", profiles),
    draw("MODEL", models),
  );
}
