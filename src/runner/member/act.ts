import type { Agent } from "../../agents/agent.ts";
import { takeMail } from "../../board/mail/delivery.ts";
import { stopMember } from "../../board/members/roster.ts";
import { KILLED } from "../../board/members/stopping.ts";
import { getMember, updateMember } from "../../board/records.ts";
import { type Claim, claimOf } from "../../board/tasks/claims.ts";
import { isProblem, Problem } from "../../model/errors.ts";
import type { Member } from "../../model/state.ts";
import { awakeNow } from "../../process/clock.ts";
import { prompt } from "../../prompts/prompt.ts";
import { runCommandTask, vet } from "../attempt/command.ts";
import { assume, readyTask, readyTurn } from "../attempt/prepare.ts";
import { putTaskDown, vacate } from "../attempt/save.ts";
import type { Runner } from "../context.ts";
import { meetTrouble } from "../trouble.ts";
import { Activity, type Halt } from "./activity.ts";
import { followTurn } from "./after-turn.ts";
import { hangUp } from "./conversation.ts";
import { type MemberTurn, memberTurn } from "./member-turn.ts";
import type { MemberSession } from "./session.ts";
import { breakSilence, cancelTurn, deathOf, overBudget, rest, setBack, sitOutOutage } from "./setbacks.ts";

// What a member does between two looks at the board, from its start to what follows from its end.

/** A task that has just been given to a member, which starts from `tip`. */
export interface Assignment {
  member: Member;
  claim: Claim;
  agent: Agent | null;
  tip: string | null;
}

export function startTask(runner: Runner, { member, claim, agent, tip }: Assignment): void {
  const session = runner.session(member);
  session.takeUp(claim, agent);
  work(session, async (activity) => {
    assume(session, member, claim);
    const readied = await readyTask(session, activity, claim, tip);
    const refusal = claim.attempt.job === "work" ? await vet(session, activity, claim.task) : null;
    if (refusal) return setBack(session, refusal);
    if (agent && session.executor) {
      const turn = await memberTurn(session, activity, { member, executor: session.executor, agent, claim, readied });
      return conclude(session, activity, turn, claim);
    }
    const setback = await runCommandTask(session, activity, claim, readied);
    if (setback) return setBack(session, setback);
    await putTaskDown(session);
    await session.write((tx, team) => rest(tx, team, session.name));
    runner.troubles = 0;
  });
}

/** A turn on mail, or on what the runtime has to say. */
export function startTurn(runner: Runner, known: Member, agent: Agent): void {
  const session = runner.session(known);
  session.agent = agent;
  work(session, async (activity) => {
    const member = known.runner === runner.id ? known : await hold(session);
    const claim = session.ticket && (await runner.read((reader) => claimOf(reader, member)));
    if (!claim) await putTaskDown(session);
    assume(session, member, claim);
    await readyTurn(session, activity, member, claim);
    if (!session.executor) return;
    const turn = await memberTurn(session, activity, {
      member,
      executor: session.executor,
      agent,
      claim,
      readied: null,
    });
    await conclude(session, activity, turn, claim);
  });
}

/** Takes a member out of the team, once its work is saved. */
export function startStopping(runner: Runner, known: Member): void {
  const session = runner.session(known);
  occupy(session, async () => {
    await hold(session);
    await vacate(session);
    await session.write((tx, team, member) => {
      const asked = `${member.shutdownBy ?? member.caller} shut it down`;
      return stopMember(tx, team, member, member.wish === "kill" ? KILLED : member.wish ? asked : "it had no work");
    });
  });
}

/** Closes an idle member's agent. Any runner may wake it again. */
export function startResting(session: MemberSession): void {
  occupy(session, async () => {
    await vacate(session);
    await session.write((tx, _, member) => updateMember(tx, member, { runner: null }));
  });
}

/** Clears up after an attempt that someone else ended between two of the member's turns. */
export function startWithdrawing(session: MemberSession): void {
  occupy(session, () => onHalt(session, { why: "withdrawn" }));
}

/** Cancels a member that waits between two turns. */
export function startCancelling(session: MemberSession): void {
  occupy(session, () => cancelTurn(session));
}

/** Takes the member's lease, if no runner has it. */
function hold({ runner, team, name }: MemberSession): Promise<Member> {
  return runner.write(async (tx) => {
    const member = await getMember(tx, team, name);
    if (member.status === "stopped" || (member.runner ?? runner.id) !== runner.id) {
      throw new Problem("stale", `member "${name}" is not this runner's to run.`);
    }
    return updateMember(tx, member, { runner: runner.id });
  });
}

/** Work that takes a slot, and of which every failure has a consequence on the board. */
function work(session: MemberSession, job: (activity: Activity) => Promise<void>): void {
  const { slots } = session.runner;
  const activity = occupy(session, (activity) => job(activity).catch((error) => onError(session, activity, error)));
  if (session.needsSlot) slots.take(activity);
  activity.signal.addEventListener("abort", () => activity.returning && slots.release(activity));
}

function occupy(session: MemberSession, job: (activity: Activity) => Promise<void>): Activity {
  const { runner } = session;
  const activity = new Activity();
  session.activity = activity;
  runner.background(async () => {
    try {
      await job(activity);
    } catch (error) {
      // A member that has gone to another runner, or been stopped, is no longer this one's concern.
      if (!isProblem(error, "stale")) throw error;
      await vacate(session);
    } finally {
      activity.halt(null);
      session.activity = null;
      session.idleSince = awakeNow();
      runner.slots.release(activity);
    }
  });
  return activity;
}

async function conclude(
  session: MemberSession,
  activity: Activity,
  turn: MemberTurn,
  claim: Claim | null,
): Promise<void> {
  if (turn.stop !== "silent") session.silences = 0;
  if (turn.stop === "died") await hangUp(session);
  if (activity.halted?.why === "trouble" && !session.handingIn) return onHalt(session, activity.halted);
  // Once the task is handed in, nothing that befalls the rest of the turn can undo that.
  if (turn.stop === "finished" || session.handingIn) {
    session.runner.troubles = 0;
    return followTurn(session, activity, turn.stop === "finished" ? turn.text : "");
  }
  if (activity.halted) return onHalt(session, activity.halted);
  switch (turn.stop) {
    case "overrun":
      return overBudget(session, turn.overrun);
    case "unavailable":
      return sitOutOutage(session, turn, turn.tokens > 0 ? prompt("notices#go-on") : turn.prompt);
    case "silent":
      return breakSilence(session);
    case "died":
      session.unclean = true;
      return setBack(session, await deathOf(session, claim?.task, `its agent died: ${turn.message}`));
    case "error":
      return setBack(session, { outcome: "failed", reason: `its agent failed: ${turn.message}` });
    case "cancelled":
      // Some agents end their turn like this when they are refused something.
      return followTurn(session, activity, "");
  }
}

async function onHalt(session: MemberSession, halt: Halt): Promise<void> {
  switch (halt.why) {
    case "leaving":
    case "killed":
      // Leaving, or the next look at the board, saves its work and gives back what it holds.
      return;
    case "cancelled":
      return cancelTurn(session);
    case "withdrawn":
      return setBack(session, { outcome: "paused", reason: "its attempt was ended" });
    case "overrun":
      return overBudget(session, halt.overrun);
    case "trouble": {
      const again = await meetTrouble(session.runner, halt.error);
      session.unclean = true;
      return setBack(session, { outcome: again ? "interrupted" : "paused", reason: "git or the machine failed" });
    }
  }
}

async function onError(session: MemberSession, activity: Activity, error: unknown): Promise<void> {
  activity.halt(null);
  if (session.runner.departure) return;
  if (activity.halted) return onHalt(session, activity.halted);
  if (isProblem(error, "stale")) return onHalt(session, { why: "withdrawn" });
  if (!isProblem(error) || error.code === "unavailable") return onHalt(session, { why: "trouble", error });
  // The member or its task is wrongly set up. Its mail must count that as a try, or it would come for ever.
  await session.write((tx) => takeMail(tx, session.mailbox));
  return setBack(session, { outcome: "failed", reason: session.runner.redact(error.message) });
}
