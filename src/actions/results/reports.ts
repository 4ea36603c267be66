import * as z from "zod";
import { getTask, getTeam, readSettings, settingsOf, tasksIn } from "../../board/records.ts";
import { currentOutages } from "../../board/teams/outages.ts";
import { entryAt } from "../../git/files.ts";
import type { Result } from "../../git/result/result.ts";
import { isProblem, orProblem } from "../../model/errors.ts";
import type { Settings } from "../../model/settings.ts";
import { choicesOf, keyOf } from "../../model/snapshot.ts";
import { commandLine } from "../../views/command-line.ts";
import { eventsOf } from "../../views/events.ts";
import { Report, readReport, withChanges } from "../../views/report.ts";
import { readTimeline, Timeline } from "../../views/timeline.ts";
import { explain, readSituation, Why } from "../../views/why.ts";
import { everyone, type TeamContext, teamAction } from "../action.ts";
import { agentOfChoice } from "../members/agents.ts";
import { maskProse, teamSecrets } from "../secrets.ts";
import { mentionedWithheld } from "../withheld.ts";
import { resultOf } from "../work.ts";
import { handCommitOf } from "./hand-commits.ts";

export const teamWhy = teamAction({
  summary: "Say what a team or a task waits for, and what frees it",
  route: "GET /teams/:team/why",
  who: everyone,
  input: { task: z.string().optional() },
  output: Why,
  async handle(context, input): Promise<Why> {
    const providers = await providersInOutage(context);
    return context.store.read(async (reader) => {
      const { name } = context.team;
      const task = input.task === undefined ? null : await getTask(reader, name, input.task);
      return explain(await readSituation(reader, name, context.home, providers), task);
    });
  },
});

/** The provider of each profile. Only its agent knows that, so it is looked up only while some provider is paused. */
async function providersInOutage(context: TeamContext): Promise<Map<string, string>> {
  const choices = await context.store.read(async (reader) => {
    if ((await currentOutages(reader)).length === 0) return [];
    const open = await tasksIn(reader, context.team.name, ["ready", "running"]);
    return choicesOf(await settingsOf(reader, context.team), open);
  });
  const settings = await readSettings(context.store, context.team);
  const providers = new Map<string, string>();
  for (const choice of choices) {
    const agent = await orProblem(agentOfChoice(context, settings, choice));
    if (!isProblem(agent)) providers.set(keyOf(choice), agent.provider);
  }
  return providers;
}

export const teamReport = teamAction({
  summary: "Report what a team did, what was verified and what is missing",
  route: "GET /teams/:team/report",
  who: everyone,
  input: {},
  output: Report,
  handle: reportOf,
});

export async function reportOf(context: TeamContext): Promise<Report> {
  const { store, team, home } = context;
  const settings = await readSettings(store, team);
  const secrets = await teamSecrets(context, team, settings).findFiles();
  // The board may hold a secret that was not known when it was written there.
  const report = maskProse(
    await store.read(async (reader) => readReport(reader, await getTeam(reader, team.name), home)),
    secrets,
  );
  // A test that lacks a withheld variable may have skipped itself, and so have passed without running.
  const withheld = settings.check === null ? [] : await withheldInRuns(context, settings);
  const names = await mentionedWithheld(context, team, settings, withheld);
  if (names.length > 0) report.verification.withheld = { names, env: [...settings.env, ...names] };
  const { base, tip } = report;
  const byHand = report.passing ? await handCommitOf(context, { ...team, tip }) : null;
  if (byHand) {
    report.passing = report.verified = false;
    report.verification.text =
      `The result is not verified: ${team.branch} is at ${byHand.slice(0, 12)}, which was committed by hand and has ` +
      `not passed the check \`${settings.check}\`. To check it: ${commandLine(team.name, "resume")}`;
  }
  if (base === null || tip === null || (tip === base && report.kept.length === 0)) return report;
  try {
    const result = await resultOf(context, team);
    await result.fetch([base, tip]);
    const kept = await stillKept(report, result);
    return await withChanges({ ...report, kept }, result.repository, secrets.spellings());
  } catch (error) {
    if (!isProblem(error, "unavailable")) throw error;
    return { ...report, risks: [...report.risks, `It is not known which tests were changed: ${error.message}`] };
  }
}

/** The variables that the team's runners have withheld. The shell that asks for the report may have other ones. */
async function withheldInRuns({ store, team }: TeamContext, { env }: Settings): Promise<string[]> {
  const events = await store.read((reader) => eventsOf(reader, team.name, ["runner.joined"]));
  const names = events.flatMap((event) => (event.type === "runner.joined" ? (event.withheld ?? []) : []));
  return [...new Set(names)].filter((name) => !env.includes(name));
}

/** The kept work whose ref or folder still exists. `clean --discard` may have removed some. */
async function stillKept({ kept }: Report, result: Result): Promise<Report["kept"]> {
  const refs = new Set(kept.length > 0 ? (await result.keptRefs()).map(({ ref }) => ref) : []);
  const there = await Promise.all(kept.map(({ where }) => refs.has(where) || entryAt(where)));
  return kept.filter((_, index) => there[index]);
}

export const teamTimeline = teamAction({
  summary: "List a team's turns, commands, checks and landings in time",
  route: "GET /teams/:team/timeline",
  who: everyone,
  input: {},
  output: Timeline,
  handle: ({ store, team, home }): Promise<Timeline> => store.read((reader) => readTimeline(reader, team, home)),
});
