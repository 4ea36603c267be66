import type { TurnEnd } from "../../agents/agent.ts";
import { finishMail, returnMail, unreadMail } from "../../board/mail/delivery.ts";
import { bounce } from "../../board/mail/post.ts";
import { answerErrand, subordinatesOf } from "../../board/members/errands.ts";
import { moveMember } from "../../board/members/members.ts";
import { noticeIdle } from "../../board/members/roster.ts";
import { dismissSubordinates } from "../../board/members/stopping.ts";
import { attemptsOf, getMember } from "../../board/records.ts";
import { blockTask, type Setback, sendBack } from "../../board/tasks/attempts.ts";
import { type Claim, claimOf } from "../../board/tasks/claims.ts";
import { pauseProvider } from "../../board/teams/outages.ts";
import { type Overrun, spendingOf } from "../../board/teams/spending.ts";
import { pauseTeam } from "../../board/teams/teams.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Member, Task, Team } from "../../model/state.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Tx } from "../../store/store.ts";
import { closeExecutor, putTaskDown, saveEdits } from "../attempt/save.ts";
import { pauseIfDiskFull } from "../trouble.ts";
import { hangUp } from "./conversation.ts";
import type { MemberSession } from "./session.ts";

// What follows when a turn or a command does not reach its end.

/** A process that is killed is no fault of its task's, unless the same keeps happening. */
export async function deathOf({ runner }: MemberSession, task: Task | undefined, reason: string): Promise<Setback> {
  const causeIn = (words: string | null): string | undefined => words?.split(":", 1)[0];
  const attempts = task ? await runner.read((reader) => attemptsOf(reader, task)) : [];
  const deaths = attempts.filter((attempt) => causeIn(attempt.reason) === causeIn(reason)).length;
  return { outcome: deaths < limits.setbacks / 4 ? "interrupted" : "failed", reason };
}

/** The member has nothing in hand. A pool worker's subordinates go with its task. */
export async function rest(tx: Tx, team: Team, name: string, reason: string | null = null): Promise<Member> {
  const member = await getMember(tx, team.name, name);
  if (member.role === "worker") await dismissSubordinates(tx, team, member);
  const awaited = (await subordinatesOf(tx, member)).find(({ errand, wish }) => errand && !wish);
  const patch = { wish: member.wish === "cancel" ? null : member.wish };
  return moveMember(tx, member, awaited ? "waiting" : "idle", awaited ? `for ${awaited.name}` : reason, patch);
}

/** Saves the member's work, then lets `settle` say what becomes of its task and its mail. */
async function putDown(
  session: MemberSession,
  settle: (tx: Tx, team: Team, member: Member, claim: Claim | null) => Promise<string | null>,
): Promise<void> {
  if (session.ticket) await putTaskDown(session);
  else await saveEdits(session);
  session.reminder = null;
  await session.write(async (tx, team, member) => {
    await rest(tx, team, session.name, await settle(tx, team, member, await claimOf(tx, member)));
  });
}

/** The task goes back in line and the mail comes again. Once the mail has had its tries, the failure is passed up. */
export async function setBack(session: MemberSession, given: Setback): Promise<void> {
  const excused = given.outcome !== "paused" && (await pauseIfDiskFull(session.runner));
  const setback: Setback = excused ? { outcome: "paused", reason: "a disk was full" } : given;
  const { outcome, reason } = setback;
  return putDown(session, async (tx, team, member, claim) => {
    // A task's own caps bound its interruptions, and it must not go on without its mail.
    await returnMail(tx, team.name, session.name, reason, claim ? outcome === "failed" : outcome !== "paused");
    if (claim) await sendBack(tx, team, claim, setback);
    if (claim || outcome === "paused") return null;
    if ((await unreadMail(tx, session.mailbox)).some(({ wakes }) => wakes === "now")) return reason;
    if (member.errand) await answerErrand(tx, member, { status: "failed", text: reason });
    if (member.role === "teammate") await noticeIdle(tx, team, member, { reason: "error", text: reason, wakes: "now" });
    return reason;
  });
}

/** A task's own budget holds up that task alone. Any other has paused the team. */
export function overBudget(session: MemberSession, { task, question }: Overrun): Promise<void> {
  return putDown(session, async (tx, team, member, claim) => {
    await returnMail(tx, team.name, session.name, "a budget ran out", false);
    if (claim?.task.id === task)
      await blockTask(tx, team, claim.task, claim.attempt, { ...question, from: session.name });
    else if (claim) await sendBack(tx, team, claim, { outcome: "paused", reason: "a budget ran out" });
    else if (task !== null) {
      // The budget is that of its caller's task, and the caller will find so too.
      for (const message of await unreadMail(tx, session.mailbox)) await bounce(tx, message, "a budget ran out");
      await answerErrand(tx, member, { status: "failed", text: question.text });
    }
    return null;
  });
}

/** A person has cancelled the turn. Subordinates in the background go on, and so the member keeps its task for them. */
export async function cancelTurn(session: MemberSession): Promise<void> {
  const waits = await session.write(async (tx, team, member) => {
    await finishMail(tx, team.name, session.name);
    await dismissSubordinates(tx, team, member, ({ errand }) => errand?.background === false);
    const background = (await subordinatesOf(tx, member)).some(({ errand }) => errand?.background);
    if (background) await moveMember(tx, member, "waiting", "for its subordinates", { wish: null });
    return background;
  });
  if (waits) return;
  const text = prompt("notices#cancelled");
  await putDown(session, async (tx, team, member, claim) => {
    if (claim) await blockTask(tx, team, claim.task, claim.attempt, { kind: "question", from: session.name, text });
    if (member.errand) await answerErrand(tx, member, { status: "killed", text });
    return "its turn was cancelled";
  });
}

/** Tries after which a provider that has never answered this team is taken to be wrongly set up. */
const FIRST_TRIES = { login: 1, network: 6, "rate-limit": limits.providerTries };

/** The member keeps its task and its mail, and takes its turn again when the provider's pause is over. */
export async function sitOutOutage(
  session: MemberSession,
  { cause, message, retryAfterMs }: Extract<TurnEnd, { stop: "unavailable" }>,
  again: string,
): Promise<void> {
  const provider = session.agent?.provider ?? "";
  session.reminder = again;
  // A program reads its login as it starts.
  if (cause === "login") await hangUp(session);
  // A login is one machine's own, and the others must not pause for it.
  if (cause === "login" && session.runner.options.joins) {
    const text = `the provider "${provider}" refuses this machine: ${message}\nMend its login, and start the worker again.`;
    return session.runner.depart({ why: "crashed", error: new Problem("unavailable", text) });
  }
  await session.write(async (tx, team, member) => {
    const { tries } = await pauseProvider(tx, team.name, provider, message, retryAfterMs);
    const proven = (await spendingOf(tx, team.name, "team")).tokens > 0;
    if (tries >= (proven ? limits.providerTries : FIRST_TRIES[cause])) {
      const text = `The provider "${provider}" does not answer: ${message}\nMend that, then approve or resume to go on.`;
      await pauseTeam(tx, team.name, { kind: "question", subject: `provider ${provider}`, text });
    }
    await moveMember(tx, member, "waiting", `for the provider "${provider}"`);
  });
}

/** A silent agent is nudged, then restarted, and only then given up on. */
export async function breakSilence(session: MemberSession): Promise<void> {
  const { silence: minutes } = session.runner.settings.timeouts;
  const reason = `its agent gave no sign of life for ${minutes} minutes`;
  if (++session.silences > 1) {
    await hangUp(session);
    await closeExecutor(session);
  }
  if (session.silences > 2) {
    session.silences = 0;
    session.unclean = true;
    return setBack(session, { outcome: "failed", reason });
  }
  session.reminder = prompt("notices#silent", { minutes });
  session.runner.warn(`${session.name}: ${reason}, so it is ${session.silences > 1 ? "restarted" : "nudged"}.`);
}
