import * as z from "zod";
import { openAsks } from "../../board/asks/asks.ts";
import { finishMail, takeMail, unreadMail, wakingMail } from "../../board/mail/delivery.ts";
import { getTeam, membersOf } from "../../board/records.ts";
import { waitFor } from "../../board/waiting.ts";
import { isAboutOverage } from "../../model/ask.ts";
import { pickFields } from "../../model/schemas.ts";
import type { Team } from "../../model/team.ts";
import { hasEnded } from "../../model/transitions.ts";
import { prompt, quoteJson } from "../../prompts/prompt.ts";
import type { Reader } from "../../store/store.ts";
import { isServed, runningChildTeams } from "../../views/liveness.ts";
import { mailForModel } from "../../views/mail.ts";
import { AskView, TeamView, teamView } from "../../views/status.ts";
import { leads, pick, type TeamContext, teamAction } from "../action.ts";
import { withHandCommits } from "../results/hand-commits.ts";

/** How long a call waits at most. It is below the shortest timeout that MCP clients put on a tool call. */
export const LONGEST_WAIT_MS = 45_000;

export const News = z.object({
  ...pickFields(TeamView, "team", "status", "reason", "branch", "verified", "usage"),
  /** Why the wait ended. */
  state: z.enum(["news", "quiet", "ended", "no-runner", "pending"]),
  mail: z.string(),
  asks: z.array(AskView),
  /** The id of the newest ask seen. Pass it to the next call, so that only newer asks end that wait. */
  cursor: z.number(),
});
export type News = z.infer<typeof News>;

export const teamWait = teamAction({
  summary: "Wait for mail, results or asks",
  route: "POST /teams/:team/wait",
  who: leads,
  input: {
    cursor: z.number().int().optional().describe("From the last call"),
    seconds: z.number().positive().optional(),
  },
  output: News,
  tool: {
    name: "team_wait",
    fields: ["team", "cursor"],
    say: ({ mail, ...news }: News) =>
      [prompt(`replies#wait-${news.state}`), mail, quoteJson(JSON.stringify(news))].filter(Boolean).join("\n"),
  },
  async handle(context, { cursor, seconds = Number.POSITIVE_INFINITY }): Promise<News> {
    const { store, actor, team, home } = context;
    const { session } = actor;
    const box = { team: session?.team ?? team.name, name: actor.name, task: session?.ticket?.task ?? null };
    // An outside lead has no turn whose end would mark its mail as handled. Its next call does that.
    if (!session) await context.write((tx) => finishMail(tx, team.name, actor.name));
    const signal = AbortSignal.any([
      context.signal,
      AbortSignal.timeout(Math.round(Math.min(seconds * 1_000, session?.waitMs ?? LONGEST_WAIT_MS))),
    ]);
    const look = (): Promise<News["state"] | undefined> =>
      store.read(async (reader) =>
        (await unreadMail(reader, box)).some(({ wakes }) => wakes === "now")
          ? "news"
          : stateOf(context, reader, cursor),
      );
    const watch = (): Promise<News["state"] | undefined> => waitFor(store, null, signal, look);
    const state = (await look()) ?? (await (session ? session.wait("for its team", watch) : watch())) ?? "pending";
    context.signal.throwIfAborted();
    const mail = await store.write(box.team, (tx) => takeMail(tx, box));
    const view = await store.read(async (reader) => teamView(reader, await getTeam(reader, team.name), home));
    return {
      ...pick(await withHandCommits(context, view), "team", "status", "reason", "branch", "verified", "usage", "asks"),
      state,
      mail: session ? session.readMail(mail) : mailForModel(mail),
      cursor: Math.max(cursor ?? 0, ...view.asks.map(({ id }) => Number(id))),
    };
  },
});

/** Why a wait on the team should end now, apart from mail. Undefined if it should go on. */
async function stateOf(
  { team: { name }, actor, home }: TeamContext,
  reader: Reader,
  cursor = 0,
): Promise<News["state"] | undefined> {
  const team = await getTeam(reader, name);
  if (hasEnded(team.status)) return "ended";
  // An ask ends the wait only for an outside lead, which can put it to the user.
  if (!actor.session && (await openAsks(reader, name)).some(({ id }) => id > cursor)) return "news";
  if (!(await isServed(reader, name, home))) return "no-runner";
  if (team.mode === "batch" || team.wish !== null || !(await waitsOnlyForLead(reader, team, actor.name)))
    return undefined;
  return (await runningChildTeams(reader, name, home)).length === 0 ? "quiet" : undefined;
}

/** Whether nothing will happen until the lead acts: all other members are idle, or wait for the lead's approval. */
async function waitsOnlyForLead(reader: Reader, team: Team, lead: string): Promise<boolean> {
  const others = (await membersOf(reader, team.name)).filter(({ name, outside }) => name !== lead && !outside);
  const asks = (await openAsks(reader, team.name)).filter((ask) => !isAboutOverage(ask));
  if (asks.some((ask) => ask.kind === "permission" || ask.kind === "review" || ask.pauses)) return false;
  const proposers = asks.filter(({ kind }) => kind === "proposal").map(({ from }) => from);
  const busy = others.filter(({ status }) => status !== "idle" && status !== "stopped");
  if (busy.some(({ name, status }) => status !== "waiting" || !proposers.includes(name))) return false;
  const tasks = reader.db.selectFrom("tasks").select(["status", "assignee", "owner"]).where("team", "=", team.name);
  const open = tasks.where("status", "in", ["triage", "ready", "running", "review", "landing"]);
  const waiting = [lead, ...proposers];
  for (const { status, assignee, owner } of await open.execute()) {
    if (!waiting.includes((status === "ready" ? assignee : status === "running" ? owner : null) ?? "")) return false;
  }
  return !(await wakingMail(reader, team.name)).some(({ to }) => others.some(({ name }) => name === to));
}
