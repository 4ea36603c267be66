import type { Agent } from "../../agents/agent.ts";
import { returnMail, takeMail } from "../../board/mail/delivery.ts";
import { subordinatesOf } from "../../board/members/errands.ts";
import { moveMember } from "../../board/members/members.ts";
import { updateTask } from "../../board/records.ts";
import type { Claim } from "../../board/tasks/claims.ts";
import { resumeProvider } from "../../board/teams/outages.ts";
import { type Cost, charge, memberAccounts, type Overrun, payingAccounts } from "../../board/teams/spending.ts";
import { changeTeam } from "../../board/teams/teams.ts";
import { limits } from "../../model/limits.ts";
import { USER } from "../../model/names.ts";
import type { Member, Message, Team } from "../../model/state.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Tx } from "../../store/store.ts";
import { brief, introduction, type Readied, rightsNotice } from "../attempt/brief.ts";
import type { Executor } from "../commands/executor.ts";
import type { Activity } from "./activity.ts";
import { converse, type Opened } from "./conversation.ts";
import type { MemberSession } from "./session.ts";
import { runTurn, type TurnOutcome } from "./turn.ts";

export interface Occasion {
  member: Member;
  executor: Executor;
  agent: Agent;
  claim: Claim | null;
  /** Set if the turn starts the claim. */
  readied: Readied | null;
}

/** `prompt` is what the model was sent. */
export type MemberTurn = TurnOutcome & { prompt: string };

const untouched: Readied = { conflicts: [], setupFailure: null, diff: null };

/** One turn of a member, on its task and its mail. */
export async function memberTurn(session: MemberSession, activity: Activity, occasion: Occasion): Promise<MemberTurn> {
  const { runner } = session;
  const { member, agent, claim, readied } = occasion;
  const ofTask = claim?.attempt.job === "work" ? claim.task.conversation : null;
  const opened = await converse(
    session,
    occasion,
    session.pooled && readied ? ofTask : member.conversation,
    activity.signal,
  );
  activity.signal.throwIfAborted();
  const text = await session.write((tx, team, member) => beginTurn(tx, team, session, { ...occasion, member }, opened));
  if (typeof text !== "string") return { stop: "overrun", overrun: text, tokens: 0, costUsd: 0, prompt: "" };
  session.clearReminders();
  const transcript = runner.transcript(session.name, occasion.executor.task);
  activity.transcript = transcript;
  activity.inTurn = true;
  runner.wake();
  let outcome: TurnOutcome = { stop: "cancelled", tokens: 0, costUsd: 0 };
  let calls = 0;
  function mayCall(): boolean {
    calls++;
    // A pool worker that has handed in its task can do nothing more that would land.
    return (
      !(session.pooled && session.handingIn && activity.calls.size === 0) || ++session.lateCalls <= limits.lateCalls
    );
  }
  try {
    outcome = await runTurn({
      conversation: opened.talk.conversation,
      text,
      transcript,
      signal: activity.signal,
      charge: (cost) => runner.write((tx, team) => book(tx, team, session, cost)),
      silenceMs: runner.settings.timeouts.silence * 60_000,
      isWaiting: () => activity.waits > 0 || activity.calls.size > 0,
      mayCall,
    });
    if ("message" in outcome) outcome.message = runner.redact(outcome.message);
    if ("message" in outcome) transcript.add("note", outcome.message);
    if (outcome.stop === "finished") outcome.text = runner.redact(outcome.text);
    return { ...outcome, prompt: text };
  } finally {
    activity.inTurn = false;
    activity.halt(null);
    await Promise.allSettled([...activity.calls, activity.steering, transcript.close()]);
    const { stop, tokens, costUsd } = outcome;
    const activeMs = activity.takeTime();
    await runner.write(async (tx, team) => {
      await charge(tx, team, await memberAccounts(tx, team, session.name), { activeMs });
      // The turn will be taken again, and counts once.
      if (stop === "unavailable") await book(tx, team, session, { turns: -1 });
      // Half a reply is counted in tokens too, and only a whole one makes a call.
      if (stop === "unavailable" ? calls > 0 : tokens > 0) await resumeProvider(tx, team.name, agent.provider);
      tx.emit(
        { team: team.name, member: session.name, task: claim?.task.id },
        { type: "turn.ended", stop, tokens, costUsd },
      );
    });
  }
}

async function book(tx: Tx, team: Team, session: MemberSession, cost: Cost): Promise<Overrun | null> {
  return charge(tx, team, await payingAccounts(tx, team, session.name), cost);
}

/** Pays for a turn, takes its mail and writes its prompt. */
async function beginTurn(
  tx: Tx,
  team: Team,
  session: MemberSession,
  { member, agent, claim, readied }: Occasion,
  { talk, fresh, ref }: Opened,
): Promise<string | Overrun> {
  const overrun = await book(tx, team, session, { turns: 1 });
  if (overrun) return overrun;
  if (fresh) await returnMail(tx, team.name, session.name, "its conversation was lost", false);
  const mail = await takeMail(tx, session.mailbox);
  // The call that asked may have been cut short, and its agent then takes it for lost.
  const helpers = (await subordinatesOf(tx, member)).filter(({ errand }) => errand !== null);
  const parts = [
    fresh && (await introduction(tx, session, member, mail)),
    await rightsNotice(tx, session, member, talk, fresh),
    claim && (fresh || readied) && (await brief(tx, session, claim, readied ?? untouched)),
    !fresh && session.reminder,
    !claim &&
      session.behindFor.length > 0 &&
      prompt("notices#behind", { work: quote(session.behindFor.slice(0, 20).join("; ")) }),
    helpers.length > 0 && prompt("notices#delegated", { names: helpers.map(({ name }) => name).join(", ") }),
    session.readOut(mail),
    member.role === "lead" && (await withdrawFinish(tx, team, mail)),
  ];
  await moveMember(tx, member, "working", null, { conversation: ref, agent: agent.name, host: session.runner.host });
  if (claim?.attempt.job === "work") await updateTask(tx, claim.task, { conversation: ref });
  tx.emit({ team: team.name, member: session.name, task: claim?.task.id }, { type: "turn.started", agent: agent.name });
  return parts.filter(Boolean).join("\n\n");
}

/** Work may still be landing when a lead finishes. If that fails, or the user wants more, its report is out of date. */
async function withdrawFinish(tx: Tx, team: Team, mail: readonly Message[]): Promise<string | null> {
  if (team.wish !== "finish") return null;
  if (!mail.some(({ from, data }) => from === USER || data?.status === "failed"))
    return prompt("notices#finished-already");
  await changeTeam(tx, team, { wish: null, prose: null }, "its report is out of date");
  return prompt("notices#unfinished");
}
