import { limits } from "../../model/limits.ts";
import type { Member } from "../../model/member.ts";
import type { Team } from "../../model/team.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Tx } from "../../store/store.ts";
import { finishMail, returnMail, unreadMail } from "../mail/delivery.ts";
import { bounce } from "../mail/post.ts";
import { answerCaller, subordinatesOf } from "../members/delegation.ts";
import { moveMember } from "../members/members.ts";
import { noticeIdle } from "../members/roster.ts";
import { dismissSubordinates } from "../members/stopping.ts";
import { attemptsOf } from "../records.ts";
import { claimOf } from "../tasks/claims.ts";
import { blockTask, type Setback, sendBack } from "../tasks/setbacks.ts";
import { isAnyUsable, LONGEST_WAIT_MS, pauseProvider } from "../teams/outages.ts";
import { type Overrun, spendingOf } from "../teams/spending.ts";
import { pauseTeam } from "../teams/teams.ts";
import { goIdle } from "./completion.ts";

// What follows when a turn or a command does not reach its end.

/** How often a task's agent or command may be killed before that counts as the task's own failure. */
const FREE_DEATHS = 5;

/** Tries after which a provider that has never answered this team is taken to be wrongly set up. */
const FIRST_TRIES = { login: 1, network: 6, "rate-limit": limits.providerTries };

/**
 * Puts a member's task back in line, and its mail back in the queue. If it has no task and its mail has used up its
 * tries, its caller or its lead is told of the failure.
 */
export async function returnTaskAndMail(tx: Tx, team: Team, member: Member, setback: Setback): Promise<void> {
  const { reason } = setback;
  const claim = await claimOf(tx, member);
  if (claim) {
    const deaths = setback.killed ? (await attemptsOf(tx, claim.task)).filter(({ killed }) => killed).length : 0;
    const outcome = deaths < FREE_DEATHS ? setback.outcome : "failed";
    // An interruption spends none of the mail's tries: `limits.setbacks` bounds those, and the task needs its mail.
    await returnMail(tx, team.name, member.name, reason, outcome === "failed");
    await sendBack(tx, team, claim, { ...setback, outcome });
    return goIdle(tx, team, member);
  }
  await returnMail(tx, team.name, member.name, reason, setback.outcome !== "paused");
  if (setback.outcome === "paused") return goIdle(tx, team, member);
  const unread = await unreadMail(tx, { team: team.name, name: member.name, task: null });
  if (!unread.some(({ wakes }) => wakes === "now")) {
    if (member.assignment) await answerCaller(tx, member, { status: "failed", text: reason });
    if (member.role === "teammate") await noticeIdle(tx, team, member, { reason: "error", text: reason, wakes: "now" });
  }
  await goIdle(tx, team, member, reason);
}

/** A task's own budget holds up that task alone. Any other budget has paused the team. */
export async function stopForBudget(tx: Tx, team: Team, member: Member, { task, question }: Overrun): Promise<void> {
  const { name } = member;
  const reason = "a budget ran out";
  const claim = await claimOf(tx, member);
  await returnMail(tx, team.name, name, reason, false);
  if (claim?.task.id === task) await blockTask(tx, team, claim.task, claim.attempt, { ...question, from: name });
  else if (claim) await sendBack(tx, team, claim, { outcome: "paused", reason });
  else if (task !== null && member.caller !== null) {
    // A subordinate spends the budget of its caller's task. The caller blocks that task at its own next request.
    for (const message of await unreadMail(tx, { team: team.name, name, task: null }))
      await bounce(tx, message, reason);
    await answerCaller(tx, member, { status: "failed", text: question.text });
  }
  await goIdle(tx, team, member);
}

/** Ends a turn that a person has cancelled. If subordinates work on in the background, the member waits for them. */
export async function cancelTurn(tx: Tx, team: Team, member: Member): Promise<"waits" | "goes-idle"> {
  await finishMail(tx, team.name, member.name);
  await dismissSubordinates(tx, member, ({ assignment }) => assignment?.background === false);
  if (!(await subordinatesOf(tx, member)).some(({ assignment }) => assignment?.background)) return "goes-idle";
  await moveMember(tx, member, "waiting", "for its subordinates", { wish: null });
  return "waits";
}

/** After a cancelled turn, the member's task waits for a person to say how it should go on. */
export async function cancelWork(tx: Tx, team: Team, member: Member): Promise<void> {
  const claim = await claimOf(tx, member);
  const text = prompt("notices#cancelled");
  if (claim) await blockTask(tx, team, claim.task, claim.attempt, { kind: "question", from: member.name, text });
  if (member.assignment) await answerCaller(tx, member, { status: "killed", text });
  await goIdle(tx, team, member, "its turn was cancelled");
}

/**
 * Pauses the provider and has the member wait, until the scheduler gives it a turn with that provider or a fallback.
 * After too many tries the team pauses for a person, unless one of `spares`, the fallbacks' providers, can take over.
 */
export async function waitForProvider(
  tx: Tx,
  team: Team,
  member: Member,
  outage: { provider: string; cause: keyof typeof FIRST_TRIES; message: string; retryAfterMs?: number },
  spares: readonly string[],
): Promise<void> {
  const { provider, cause, message, retryAfterMs } = outage;
  const isCovered = await isAnyUsable(
    tx,
    spares.filter((spare) => spare !== provider),
  );
  const isLogin = cause === "login";
  // While an expired login is tried again, no work goes to the fallback. So it is tried rarely.
  const waitMs = isLogin && isCovered ? LONGEST_WAIT_MS : retryAfterMs;
  const { tries } = await pauseProvider(tx, team.name, provider, message, waitMs, isLogin);
  const hasAnswered = (await spendingOf(tx, team.name, "team")).tokens > 0;
  // A fallback that fails must not pause the team, which can go on by itself when its first provider is back.
  if (!isCovered && member.fallback === null && tries >= (hasAnswered ? limits.providerTries : FIRST_TRIES[cause])) {
    const text = `The provider "${provider}" does not answer: ${message}\nMend that, then approve or resume to go on.`;
    await pauseTeam(tx, team.name, { kind: "question", subject: `provider ${provider}`, text });
  }
  await moveMember(tx, member, "waiting", `for the provider "${provider}"`);
}
