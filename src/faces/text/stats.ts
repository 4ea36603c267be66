import { formatDuration } from "../../model/time.ts";
import type { Stats, Totals } from "../../views/stats.ts";
import { dateAndTime, dollars, paragraphs, table } from "./layout.ts";

export function drawStats({ since, total, days, teams, profiles, models }: Stats): string {
  const period = since === null ? "so far" : `since ${dateAndTime(since).slice(0, 16)}`;
  if (days.length === 0) return `No work has been done ${period}.`;
  const draw = (heading: string, groups: Stats["days"]): string =>
    table(
      [heading, "COST", "TOKENS", "LANDED", "FIRST TRY", "TIME"],
      groups.map((group) => [group.name ?? "(other)", ...cellsOf(group)]),
    );
  return paragraphs(
    draw("TOTAL", [{ name: period, ...total }]),
    draw("DAY", days),
    draw("TEAM", teams),
    draw("PROFILE", profiles),
    draw("MODEL", models),
  );
}

function cellsOf(totals: Totals): (string | number)[] {
  const { tokens, landed, firstTryShare, activeMs } = totals;
  const share = firstTryShare === null ? "-" : `${Math.round(firstTryShare * 100)}%`;
  return [dollars(totals), Math.round(tokens).toLocaleString("en"), landed, share, formatDuration(activeMs)];
}
