import * as z from "zod";
import { allTeams, getTeam } from "../../board/records.ts";
import { finishTeam } from "../../board/teams/ending.ts";
import { Problem } from "../../model/errors.ts";
import { text } from "../../model/plan.ts";
import { prompt } from "../../prompts/prompt.ts";
import { runningChildTeams } from "../../views/liveness.ts";
import { Status, statusOf, TeamView, teamView } from "../../views/status.ts";
import { action, everyone, leads, pick, type TeamContext, teamAction } from "../action.ts";
import { withHandCommits } from "../results/hand-commits.ts";
import { teamsHere } from "../team-of.ts";

export const teamList = action({
  summary: "List the teams, newest first",
  route: "GET /teams",
  who: ["person", "assistant"],
  input: z.strictObject({ here: z.boolean().optional().describe("Only the current folder's") }),
  output: z.array(TeamView),
  async handle(context, { here }): Promise<TeamView[]> {
    const { store, home, cwd } = context;
    const views = await store.read(async (reader) => {
      const found: TeamView[] = [];
      for (const team of here ? await teamsHere(reader, cwd) : await allTeams(reader))
        found.push(await teamView(reader, team, home));
      return found;
    });
    return Promise.all(views.map((view) => (view.verified ? withHandCommits(context, view) : view)));
  },
});

export async function currentStatus(context: TeamContext): Promise<Status> {
  const { store, team, home } = context;
  const status = await store.read(async (reader) => statusOf(reader, await getTeam(reader, team.name), home));
  // Asking git is slow, and the status of a team at work is read many times a second. It is not verified then anyway.
  return status.verified || status.runners.length === 0 ? withHandCommits(context, status) : status;
}

export const teamStatus = teamAction({
  summary: "Show a team with its tasks, members, asks and cost",
  route: "GET /teams/:team",
  who: everyone,
  input: {},
  output: Status,
  tool: { name: "team_status", fields: ["team"], shownTo: leads, say: briefStatus },
  handle: currentStatus,
});

/** The part of the status that is worth a lead's tokens. */
function briefStatus(status: Status): string {
  return JSON.stringify({
    ...pick(status, "team", "status", "reason", "branch", "verified", "accepted"),
    criteria: status.criteria.map(({ id, text, met, evidence }) => ({
      id,
      text,
      met,
      ...(met === false && { evidence }),
    })),
    usage: status.usage,
    tasks: status.tasks.slice(-200).map((task) => pick(task, "id", "title", "status", "owner", "reason")),
    members: status.members.map((member) => pick(member, "name", "status", "profile", "task", "activity")),
    asks: status.asks.map((ask) => pick(ask, "id", "kind", "from", "text")),
  });
}

export const teamFinish = teamAction({
  summary: "End a team whose work is done",
  route: "POST /teams/:team/finish",
  who: ["person", ...leads],
  input: { summary: text.describe("The report, for the user"), risks: z.array(text).max(100).default([]) },
  output: z.object({ team: z.string() }),
  tool: {
    name: "team_finish",
    fields: ["summary", "risks", "team"],
    last: true,
    say: () => prompt("replies#finished"),
  },
  async handle({ write, actor, home, team: { name } }, prose) {
    if (actor.session?.team === name && (await actor.session.hasEdits()))
      throw new Problem("refused", prompt("replies#unsubmitted-edits"));
    await write(async (tx) =>
      finishTeam(tx, name, { by: actor.name, prose, runningChildren: await runningChildTeams(tx, name, home) }),
    );
    return { team: name };
  },
});
