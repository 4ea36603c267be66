import * as z from "zod";
import { recordProse } from "../board/teams/ending.ts";
import { payingAccounts, spendingOf } from "../board/teams/spending.ts";
import { spentGauge } from "../model/budget.ts";
import { prompt, quote } from "../prompts/prompt.ts";
import { tag } from "../views/mail.ts";
import { taskViews } from "../views/tasks.ts";
import type { Runner } from "./context.ts";
import { checkFinalResult } from "./landing/result.ts";

/** The last check, and the report's prose. Then the runner leaves. */
export async function wrapUp(runner: Runner): Promise<void> {
  await checkFinalResult(runner);
  if (runner.team.prose === null && !runner.options.only) await writeProse(runner);
  runner.depart({ why: "finished" });
}

const PROSE_MS = 3 * 60_000;
const PROSE_LENGTH = 80_000;
const prose = z.object({
  summary: z.string().min(1).max(20_000),
  risks: z.array(z.string().max(2_000)).max(20).default([]),
});

/** The report stands without prose, so nothing here may fail the team or use up its budget. */
async function writeProse(runner: Runner): Promise<void> {
  const { team, settings, installation } = runner;
  const tasks = await runner.read(async (reader) => {
    if ((await spendingOf(reader, team.name, "team")).turns === 0) return [];
    for (const { team: payer, scope, budget } of await payingAccounts(reader, team, null)) {
      if (spentGauge(await spendingOf(reader, payer, scope), budget, true)) return [];
    }
    return (await taskViews(reader, team.name)).filter(({ archived }) => !archived).slice(-400);
  });
  if (!tasks.some(({ status }) => status === "done")) return;
  const room = Math.floor(PROSE_LENGTH / tasks.length);
  const told = tasks.map(({ id, title, status, summary, reason }) =>
    tag("outcome", { id, title, status }, quote((reason ?? summary ?? "").slice(0, room).toWellFormed())),
  );
  const written = await installation
    .consult({
      settings,
      team: team.name,
      name: "_report",
      folder: null,
      tool: "report_submit",
      answer: prose,
      text: prompt("briefs#report", { goal: quote(team.goal), tasks: told.join("\n") }),
      signal: AbortSignal.any([runner.signal, AbortSignal.timeout(PROSE_MS)]),
    })
    .catch(() => null);
  if (written) await runner.write((tx, current) => recordProse(tx, current, written));
}
