import { type Ask, effectsOf, isAboutOverage } from "../../model/ask.ts";
import { Problem } from "../../model/errors.ts";
import { RUNTIME } from "../../model/names.ts";
import type { Team } from "../../model/team.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Tx } from "../../store/store.ts";
import { tellMember } from "../mail/post.ts";
import { changeMember } from "../members/members.ts";
import { findMember, findTask, getTask } from "../records.ts";
import { cancelTask, unblockTask } from "../tasks/edits.ts";
import { failTask } from "../tasks/endings.ts";
import { judge, submissionOf } from "../tasks/submissions.ts";
import { submitWithMessage } from "../tasks/upkeep.ts";
import { cutLongPauses } from "../teams/outages.ts";
import { grantAgain } from "../teams/spending.ts";
import { changeSettings, changeTeam, setupOf, unpauseTeam } from "../teams/teams.ts";
import { closeAsk } from "./asks.ts";

export interface Decision {
  status: "approved" | "denied" | "answered";
  by: string;
  text?: string | undefined;
  /** Also allows the same from now on, in this team. */
  always?: boolean | undefined;
  /** The commit that was reviewed, or the start of its id. */
  commit?: string | undefined;
}

/** The topics of the questions whose task cannot go on after a no. */
const cancelsTask = ["commit-message", "upkeep-message", "held-command"];

/** Closes an ask, and does what follows from the decision. */
export async function decideAsk(tx: Tx, team: Team, ask: Ask, decision: Decision): Promise<Ask> {
  const { status, by, text } = decision;
  if (ask.status !== "open") throw new Problem("refused", `ask ${ask.id} was ${ask.status} already.`);
  const effects = effectsOf(ask);
  if (status === "answered" && effects.answer === null) {
    const ways = `Approve: ${effects.approve}\nDeny: ${effects.deny}`;
    throw new Problem("refused", `words do not decide ask ${ask.id}, so it stays open. Approve or deny it.\n${ways}`);
  }
  if (decision.commit !== undefined) await refuseOtherWork(tx, ask, decision.commit);
  const paysOverage = isAboutOverage(ask) && status === "approved";
  if (decision.always || paysOverage) await allowAlways(tx, team, ask);
  if (paysOverage) await cutLongPauses(tx);
  const closed = await closeAsk(tx, ask, { status, decidedBy: by, response: text ?? null });
  const approved = status !== "denied";
  const task = ask.task === null ? undefined : await findTask(tx, team.name, ask.task);
  const blocked = task?.status === "blocked" ? task : undefined;
  const words = prompt("notices#decision", { verdict: status, asked: ask.text.slice(0, 500), text });
  if (ask.kind === "budget" && approved) await grantAgain(tx, ask);
  if (ask.pauses) {
    await (approved ? unpauseTeam(tx, team.name) : stopRunners(tx, team));
  } else if (ask.kind === "review" && task) {
    await judge(tx, team, task, { by, approved, comments: text, clears: ask.topic?.kind === "protected-files" });
  } else if (ask.kind === "budget" && blocked) {
    await (approved ? unblockTask(tx, team, blocked, by) : failTask(tx, team, blocked, "it used up its budget"));
  } else if (ask.kind === "permission") {
    // If the task is not blocked, its member is still in its turn, and waits there for this decision.
    if (blocked) await unblockTask(tx, team, blocked, RUNTIME, blocked.run ? undefined : words);
  } else if (blocked && approved && ask.topic?.kind === "upkeep-message") {
    await submitWithMessage(tx, team, blocked, status === "answered" ? text : undefined);
  } else if (blocked && !approved && cancelsTask.includes(ask.topic?.kind ?? "")) {
    await cancelTask(tx, team, blocked, text || `${by} no longer wants it`);
  } else if (blocked && ask.kind === "question") {
    await unblockTask(tx, team, blocked, by, status === "answered" ? text : words);
  } else {
    const member = await findMember(tx, team.name, ask.from);
    if (!member || member.status === "stopped") return closed;
    if (ask.kind === "proposal" && approved)
      await changeMember(tx, member, { proposing: false }, "its proposal was approved");
    await tellMember(tx, member, { kind: "decision", from: by, text: words });
  }
  return closed;
}

/** Refuses an approval that was given for other work than the submission which waits now. */
async function refuseOtherWork(tx: Tx, ask: Ask, reviewed: string): Promise<void> {
  if (ask.kind !== "review" || ask.task === null)
    throw new Problem("invalid", `ask ${ask.id} is no review, so its approval cannot name a commit.`);
  const { work } = await submissionOf(tx, await getTask(tx, ask.team, ask.task));
  if (work?.commit.startsWith(reviewed.toLowerCase())) return;
  const now = work ? `is commit ${work.commit.slice(0, 12)}` : "has no commit";
  const cause = `the work on task "${ask.task}" ${now}, not ${reviewed.slice(0, 12)}.`;
  throw new Problem("stale", `${cause} Nothing was approved. Review it as it is now.`);
}

async function allowAlways(tx: Tx, team: Team, ask: Ask): Promise<void> {
  if (ask.rules.length === 0) {
    throw new Problem("refused", `no rule could stand for ask ${ask.id}. Approve it without --always.`);
  }
  const { settings, options } = await setupOf(tx, team);
  const always = [...((options.always as string[] | undefined) ?? []), ...ask.rules];
  const allow = [...new Set([...settings.allow, ...ask.rules])];
  const setup = { settings: { ...settings, allow }, options: { ...options, always } };
  await changeSettings(tx, team, setup, `it allows ${ask.rules.join(", ")}`);
}

/** Asks the team's runners to save their work and leave. */
export function stopRunners(tx: Tx, team: Team): Promise<Team> {
  return changeTeam(tx, team, { wish: "stop" }, "it was asked to stop");
}
