import type { TeamContext } from "../../actions/action.ts";
import { outcomeKey, publish } from "../../actions/forge/publish.ts";
import { type Connection, choicesOf } from "../../actions/forge/site.ts";
import { teamClean } from "../../actions/results/clean.ts";
import { teamStop } from "../../actions/teams/run.ts";
import { currentStatus } from "../../actions/teams/teams.ts";
import { openAsks, takeUnnotified } from "../../board/asks/asks.ts";
import { getTask, readSettings } from "../../board/records.ts";
import * as board from "../../board/teams/forge.ts";
import { warn } from "../../board/teams/teams.ts";
import { hasLabel } from "../../forge/forge.ts";
import { commentKey } from "../../forge/issue.ts";
import { visibleText } from "../../forge/visible.ts";
import { orProblem } from "../../model/errors.ts";
import { forgeOf } from "../../model/forge.ts";
import { ciStateOf, nextPullStep } from "../../model/pull-steps.ts";
import type { Awaited } from "../../model/status-schemas.ts";
import { clip, counted } from "../../model/text.ts";
import { commandLine } from "../../views/command-line.ts";
import * as texts from "../../views/forge-texts.ts";
import { isServed } from "../../views/liveness.ts";
import { notifyOf } from "../notify.ts";
import { type Facts, gatherFacts } from "./facts.ts";
import { maskerOf, type Page, type Poll, post, readPage } from "./page.ts";
import { bringIn, startRound } from "./rounds.ts";
import type { Watcher } from "./watcher.ts";

/**
 * Reads a team's issue and pull request, and takes at most one step. A step first checks whether the forge already has
 * what it would write, and is recorded on the board only afterwards. So a poll may be cut short anywhere, and repeated.
 */
export async function pollForge(
  watcher: Watcher,
  site: Connection,
  stopWork: () => Promise<void>,
): Promise<"acted" | "waiting" | "over"> {
  const before = await watcher.current();
  const page = await readPage(before, site);
  /** The team changes between the parts of a poll, so each part reads it again. */
  const now = async (): Promise<Poll> => ({ ...(await watcher.current()), site, page });
  const end = endOf(before, page);
  if (end) {
    await stopWork();
    await endTeam(await now(), end);
    return "over";
  }
  if (await relayQuestion({ ...before, site, page })) return "acted";

  await before.write(board.takeGrantedRounds);
  const poll = await now();
  if (await takeStep(poll, await gatherFacts(poll, watcher.settings.rounds))) return "acted";
  await showProgress(await now(), false);
  return "waiting";
}

function endOf({ team }: TeamContext, { issue, issueDeleted, pull }: Page): "merged" | "closed" | "withdrawn" | null {
  if (pull && pull.found.state !== "open") return pull.found.state;
  if (issueDeleted) return "withdrawn";
  return issue && !(issue.found.open && hasLabel(issue.found, forgeOf(team).label ?? "")) ? "withdrawn" : null;
}

async function endTeam(poll: Poll, end: "merged" | "closed" | "withdrawn"): Promise<void> {
  const { store, team, home } = poll;
  const input = { team: team.name };
  if (await store.read((reader) => isServed(reader, team.name, home))) await teamStop.handle(poll, input);
  await poll.write((tx, team) => board.endWithForge(tx, team, end));
  // The team has ended, whether or not these two succeed. `clean` keeps all work that has not landed.
  await orProblem(showProgress(poll, end === "withdrawn"));
  await orProblem(teamClean.handle(poll, input));
}

async function showProgress(poll: Poll, withdrawn: boolean): Promise<void> {
  const { issue } = poll.page;
  if (!issue) return;
  const status = await currentStatus(poll);
  const asks = await poll.store.read((reader) => openAsks(reader, status.team));
  await post(poll, issue.thread, "progress", texts.progressText(status, asks, withdrawn));
}

/** Posts the oldest open question, on the issue or else on the pull request. Returns true if it has been answered. */
async function relayQuestion(poll: Poll): Promise<boolean> {
  const { store, team, page } = poll;
  const thread = (page.issue ?? page.pull)?.thread;
  const ask = (await store.read((reader) => openAsks(reader, team.name))).find(texts.isForMaintainers);
  if (!thread || !ask) return false;
  const question = await post(poll, thread, `question-${ask.id}`, texts.questionText(ask));
  const answer = thread.orders.find(
    (comment) =>
      comment.id > question.id && !forgeOf(team).handled.includes(commentKey(comment)) && visibleText(comment.body),
  );
  if (!answer) return false;
  const text = (await maskerOf(poll, poll.site))(visibleText(answer.body));
  await poll.write((tx, team) => board.answerWithComment(tx, team, ask.id, text, commentKey(answer)));
  return true;
}

/** Returns false if there was nothing to do but wait. */
async function takeStep(poll: Poll, facts: Facts): Promise<boolean> {
  const { team, store, write, site, page } = poll;
  const { pushed, unreported } = forgeOf(team);
  const thread = (page.pull ?? page.issue)?.thread;
  const push = (): Promise<unknown> => publish(poll, site, { choices: choicesOf(poll), only: team.tip ?? "" });
  const step = nextPullStep(facts);
  switch (step.kind) {
    case "push":
      await push();
      return true;
    case "reply": {
      const task = await store.read((reader) => getTask(reader, team.name, step.task));
      const cause = unreported.find((round) => round.task === task.id)?.cause ?? "review";
      const text = texts.replyText(task, cause, pushed?.commit ?? null);
      if (text && thread) await post(poll, thread, `reply-${task.id}`, text);
      await write((tx, team) => board.closeRound(tx, team, task.id));
      return true;
    }
    case "report-base-ci": {
      const names = step.jobs.map(({ name }) => name);
      if (thread) await post(poll, thread, "base-ci", texts.baseCiText(names, page.pull?.found.base ?? ""));
      await write((tx, team) => board.markHandled(tx, team, step.keys));
      return true;
    }
    case "adopt":
    case "sync":
      await bringIn(poll, step);
      return true;
    case "review":
    case "fix-ci":
    case "undo-ci-change":
      await startRound(poll, step, facts);
      return true;
    case "wait": {
      await wait(poll, facts, step.awaited);
      // The verdict on the same commit can change, as when a person waives a criterion.
      const isCurrent = !facts.busy && facts.unpushed === "none" && facts.head === pushed?.commit && team.verified;
      if (!isCurrent || pushed.outcome === outcomeKey(team)) return false;
      await push();
      return true;
    }
  }
}

/** Records what the pull request waits for and, if that is a person, asks them. */
async function wait(poll: Poll, facts: Facts, waitsFor: Awaited): Promise<void> {
  const { team, write } = poll;
  const { pull, issue } = poll.page;
  const { rounds, grants } = forgeOf(team);
  const { ciChange, jobs, head } = facts;
  if (pull) {
    const { draft, base } = pull.found;
    await write((tx, team) => board.recordPull(tx, team, { draft, base, waitsFor, ci: ciStateOf(jobs, head) }));
  }
  if (waitsFor.kind === "unverified") await warnIfNoCheck(poll);
  if (waitsFor.kind === "ci-approval" && ciChange) {
    const files = clip(ciChange.files.join(", "), 500);
    const text = `The result changes CI's own definition, and CI holds secrets: ${files}. To see it: ${commandLine(team.name, "diff")}`;
    await askPerson(poll, { kind: "review", topic: { kind: "ci-change" }, subject: ciChange.key, text });
  }
  if (waitsFor.kind === "more-rounds") {
    const text = `The pull request has caused ${counted(rounds, "round")} of work, and needs another.`;
    await askPerson(poll, { kind: "budget", topic: { kind: "more-rounds" }, subject: board.roundsSubject(team), text });
    const thread = (pull ?? issue)?.thread;
    if (thread) await post(poll, thread, `rounds-${grants}`, texts.roundsText(rounds));
  }
}

/** The work of a team that has no check can never pass one, so the user is told, once for each tip, how to push it. */
async function warnIfNoCheck({ store, team, write }: TeamContext): Promise<void> {
  const key = `no-check:${team.tip}`;
  if (forgeOf(team).handled.includes(key) || (await readSettings(store, team)).check !== null) return;
  const text = `The team has no check, so its work is pushed only when you say so: ${commandLine(team.name, "pr")}`;
  await write((tx, team) => {
    warn(tx, team.name, text);
    return board.markHandled(tx, team, [key]);
  });
}

/** The team has no runner now, so the watcher runs the user's `notify` command in its place. */
async function askPerson(poll: Poll, question: board.KeyedQuestion): Promise<void> {
  const { store, team, write } = poll;
  await write((tx, team) => board.askOnce(tx, team, question));
  const settings = await readSettings(store, team);
  if (settings.notify === null) return;
  for (const ask of await write((tx) => takeUnnotified(tx, team.name))) {
    const failure = await notifyOf(ask, settings.notify, poll, settings);
    const warning = failure && (await maskerOf(poll, poll.site))(failure);
    if (warning) await write(async (tx) => warn(tx, team.name, warning));
  }
}
