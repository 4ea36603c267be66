import { Problem } from "../../model/errors.ts";
import type { ConversationRef, Member } from "../../model/member.ts";
import type { Message } from "../../model/message.ts";
import { USER } from "../../model/names.ts";
import { isRacer } from "../../model/races.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { type Mailbox, returnMail, takeMail } from "../mail/delivery.ts";
import { subordinatesOf } from "../members/delegation.ts";
import { moveMember } from "../members/members.ts";
import { getMember, updateAttempt, updateMember, updateTask } from "../records.ts";
import { claimOf } from "../tasks/claims.ts";
import { resumeProvider } from "../teams/outages.ts";
import { type Cost, charge, memberAccounts, type Overrun, payingAccounts } from "../teams/spending.ts";
import { type Doer, tally } from "../teams/tallies.ts";
import { changeTeam } from "../teams/teams.ts";

// Beginning a member's turn, and paying for it.

/** Takes a member's lease for a runner, unless another runner has it. */
export async function leaseMember(tx: Tx, team: string, name: string, runner: string): Promise<Member> {
  const member = await getMember(tx, team, name);
  if (member.status === "stopped" || (member.runner ?? runner) !== runner)
    throw new Problem("stale", `member "${name}" is not this runner's to run.`);
  return updateMember(tx, member, { runner });
}

/** Gives up a member's lease, so that any runner may wake it. */
export function releaseMember(tx: Tx, _: Team, member: Member): Promise<Member> {
  return updateMember(tx, member, { runner: null });
}

/** Shows that a member waits for something in the middle of its turn or, with no `reason`, that it works again. */
export function showWaiting(tx: Tx, member: Member, reason: string | null): Promise<Member> {
  return moveMember(tx, member, reason === null ? "working" : "waiting", reason);
}

/** Books a cost to every account that pays for a member. */
export async function chargeMember(tx: Tx, team: Team, member: string, cost: Cost): Promise<Overrun | null> {
  await tally(tx, await getMember(tx, team.name, member), cost);
  return charge(tx, team, await payingAccounts(tx, team, member), cost);
}

/** Books the cost of a model that the team itself has consulted, outside any member's turn. */
export async function chargeTeam(
  tx: Tx,
  team: Team,
  by: Pick<Doer, "agent" | "model">,
  cost: Cost,
): Promise<Overrun | null> {
  await tally(tx, { team: team.name, profile: null, ...by }, cost);
  return charge(tx, team, await payingAccounts(tx, team, null), cost);
}

interface TurnStart {
  mailbox: Mailbox;
  task: string | null;
  conversation: ConversationRef;
  /** The conversation is new, so the model has not seen the mail that an earlier one was reading. */
  fresh: boolean;
  host: string;
  model: string | null;
  /** The profile whose agent stands in for the member's own. */
  fallback: string | null;
}

export interface BegunTurn {
  member: Member;
  mail: Message[];
  /** The subordinates that still owe the member an answer. */
  delegates: string[];
  /** Set for a lead that has finished its team: whether its report still stands after this mail. */
  report: "stands" | "withdrawn" | null;
}

/** Pays for a turn and hands it its mail, unless a budget forbids another turn. */
export async function beginTurn(
  tx: Tx,
  team: Team,
  member: Member,
  { mailbox, task, conversation, fresh, host, model, fallback }: TurnStart,
): Promise<BegunTurn | { overrun: Overrun }> {
  const overrun = await charge(tx, team, await payingAccounts(tx, team, member.name), { turns: 1 });
  if (overrun) return { overrun };
  if (fresh) await returnMail(tx, team.name, member.name, "its conversation was lost", false);
  const mail = await takeMail(tx, mailbox);
  const delegates = (await subordinatesOf(tx, member)).flatMap(({ assignment, name }) => (assignment ? name : []));
  const report = member.role === "lead" && team.wish === "finish" ? await reviseFinish(tx, team, mail) : null;
  const { agent } = conversation;
  await moveMember(tx, member, "working", null, { conversation, agent, model, fallback, host });
  if (fallback && fallback !== member.fallback) {
    const text = `${member.name} works with the fallback "${fallback}" (${model ?? agent}), since its own provider is out.`;
    tx.emit({ team: team.name, member: member.name, task }, { type: "notice", level: "warning", text });
  }
  const claim = await claimOf(tx, member);
  const races = claim && isRacer(claim.task, claim.attempt);
  if (claim) await updateAttempt(tx, claim.attempt, { agent, model, ...(races && { conversation }) });
  if (!races && (claim?.attempt.job === "work" || claim?.attempt.job === "plan"))
    await updateTask(tx, claim.task, { conversation });
  tx.emit({ team: team.name, member: member.name, task }, { type: "turn.started", agent });
  return { member, mail, delegates, report };
}

/** Work may still be landing when a lead finishes. If that fails, or the user wants more, its report is out of date. */
async function reviseFinish(tx: Tx, team: Team, mail: readonly Message[]): Promise<BegunTurn["report"]> {
  if (!mail.some(({ from, data }) => from === USER || data?.status === "failed")) return "stands";
  await changeTeam(tx, team, { wish: null, prose: null }, "its report is out of date");
  return "withdrawn";
}

interface TurnRecord {
  task: string | null;
  provider: string;
  stop: string;
  tokens: number;
  costUsd: number | null;
  toolCalls: number;
  activeMs: number;
}

/** Books the time of a turn that has ended in any way, and notes whether its provider answered. */
export async function recordTurn(tx: Tx, team: Team, member: string, record: TurnRecord): Promise<void> {
  const { task, provider, stop, tokens, costUsd, toolCalls, activeMs } = record;
  await charge(tx, team, await memberAccounts(tx, team, member), { activeMs });
  await tally(tx, await getMember(tx, team.name, member), { activeMs });
  // A turn that met an outage will be taken again, and counts once.
  if (stop === "unavailable") await chargeMember(tx, team, member, { turns: -1 });
  // A reply that an outage cut off has tokens too, so then only a tool call shows that the provider has answered.
  if (stop === "unavailable" ? toolCalls > 0 : tokens > 0) await resumeProvider(tx, team.name, provider);
  tx.emit({ team: team.name, member, task }, { type: "turn.ended", stop, tokens, costUsd });
}
