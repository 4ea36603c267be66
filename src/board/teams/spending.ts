import type { Ask } from "../../model/ask.ts";
import { dayScope, formatGauge, gauges, type Spending, spentGauge, WARNING_SHARE } from "../../model/budget.ts";
import { memberProfile } from "../../model/rights.ts";
import type { Budget } from "../../model/schemas.ts";
import type { Gauge } from "../../model/status-schemas.ts";
import type { Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { openAsks, type Question, withdrawAsks } from "../asks/asks.ts";
import { attemptsOf, findMember, findTask, findTeam, getMember, settingsOf } from "../records.ts";
import { tally } from "./tallies.ts";
import { pauseTeam, unpauseTeam, warn } from "./teams.ts";

export type Cost = Partial<Pick<Spending, "turns" | "tokens" | "usd" | "unpriced" | "activeMs" | "toolUses">>;

/** One running total, and the budget that binds it. */
export interface Account {
  team: string;
  scope: string;
  budget: Budget;
}

/** An account, with what has been charged to it. */
interface Balance extends Account {
  spent: Spending;
}

/** A budget that has run out. A task's budget holds up that task alone, and any other pauses the team. */
export interface Overrun {
  task: string | null;
  question: Omit<Question, "from">;
}

const unspent = { turns: 0, tokens: 0, usd: 0, unpriced: 0, activeMs: 0, toolUses: 0, grants: 0, warned: false };

export async function spendingOf({ db }: Reader, team: string, scope: string): Promise<Spending> {
  const row = db.selectFrom("spending").selectAll().where("team", "=", team).where("scope", "=", scope);
  return (await row.executeTakeFirst()) ?? { team, scope, ...unspent };
}

export function balancesOf(reader: Reader, accounts: Account[]): Promise<Balance[]> {
  return Promise.all(accounts.map(async (one) => ({ ...one, spent: await spendingOf(reader, one.team, one.scope) })));
}

async function save({ db }: Tx, spending: Spending): Promise<void> {
  await db
    .insertInto("spending")
    .values(spending)
    .onConflict((conflict) => conflict.columns(["team", "scope"]).doUpdateSet(spending))
    .execute();
}

/** The team's own accounts. A standing team's budget is for each day, and is the last of them. */
export async function teamAccounts(reader: Reader, team: Team): Promise<Account[]> {
  const { budget } = await settingsOf(reader, team);
  const whole = { team: team.name, scope: "team", budget };
  if (team.mode !== "standing") return [whole];
  return [
    { ...whole, budget: {} },
    { ...whole, scope: dayScope(reader.now) },
  ];
}

/** The accounts of a member and of its task. A subordinate is also paid for by its caller's accounts. */
export async function memberAccounts(reader: Reader, team: Team, name: string): Promise<Account[]> {
  const settings = await settingsOf(reader, team);
  const member = await findMember(reader, team.name, name);
  if (!member) return [];
  const budget = { ...settings.memberBudget, ...memberProfile(settings, member).budget };
  const accounts: Account[] = [{ team: team.name, scope: `member:${member.name}`, budget }];
  const task = member.task ? await findTask(reader, team.name, member.task) : undefined;
  const attempt = task && (await attemptsOf(reader, task)).findLast((attempt) => attempt.member === member.name);
  // A pool worker's last request may come after it has submitted.
  if (task && attempt && (member.role === "worker" || attempt.status === "running")) {
    accounts.push(
      { team: team.name, scope: `task:${task.id}`, budget: { ...settings.taskBudget, ...task.budget } },
      { team: team.name, scope: `attempt:${attempt.id}`, budget: {} },
    );
  }
  return member.caller ? [...accounts, ...(await memberAccounts(reader, team, member.caller))] : accounts;
}

/** Every account that pays for what a member does. A team that an agent made is also paid for by that agent's. */
export async function payingAccounts(reader: Reader, team: Team, member: string | null): Promise<Account[]> {
  const own = [...(await teamAccounts(reader, team)), ...(member ? await memberAccounts(reader, team, member) : [])];
  const parent = team.creator && (await findTeam(reader, team.creator.team));
  return parent ? [...own, ...(await payingAccounts(reader, parent, team.creator?.member ?? null))] : own;
}

/** Adds a cost to each account, unless it is a new turn that one of them cannot afford. */
export async function charge(tx: Tx, team: Team, accounts: Account[], cost: Cost): Promise<Overrun | null> {
  for (const other of new Set(accounts.map((account) => account.team))) if (other !== team.name) await tx.lock(other);
  const newTurn = (cost.turns ?? 0) > 0;
  const balances = await balancesOf(tx, accounts);
  const refusal = newTurn ? await findOverrun(tx, team, balances, true) : null;
  if (refusal) return refusal;
  for (const balance of balances) {
    const { spent, budget } = balance;
    for (const [measure, amount] of Object.entries(cost)) spent[measure as keyof Cost] += amount ?? 0;
    const high = gauges(spent, budget).find(({ used, limit }) => used >= limit * WARNING_SHARE);
    if (high && !spent.warned)
      warn(tx, balance.team, `${ownerOf(balance)} has used 80% or more of its budget: ${formatGauge(high)}.`);
    spent.warned = high !== undefined;
  }
  await Promise.all(balances.map(({ spent }) => save(tx, spent)));
  return newTurn ? null : findOverrun(tx, team, balances, false);
}

/**
 * Charges working time to the team and to some members, and returns by name the members whose budget has run out. A
 * team's minute counts once however many runners work in it, so only the runner with the landing queue charges it.
 */
export async function chargeTime(
  tx: Tx,
  team: Team,
  runner: string,
  elapsedMs: number,
  members: { name: string; activeMs: number }[],
): Promise<Map<string, Overrun>> {
  const share = { activeMs: team.lander === runner ? elapsedMs : 0 };
  const ofTeam = await charge(tx, team, await payingAccounts(tx, team, null), share);
  const overruns = new Map<string, Overrun>();
  for (const { name, activeMs } of members) {
    const overrun = (await charge(tx, team, await memberAccounts(tx, team, name), { activeMs })) ?? ofTeam;
    if (overrun) overruns.set(name, overrun);
    await tally(tx, await getMember(tx, team.name, name), { activeMs });
  }
  return overruns;
}

/** Finds the first budget that has run out, and pauses the team unless that budget is a task's. */
async function findOverrun(tx: Tx, team: Team, balances: Balance[], newTurn: boolean): Promise<Overrun | null> {
  for (const account of balances) {
    const gauge = spentGauge(account.spent, account.budget, newTurn);
    if (!gauge) continue;
    const task = account.team === team.name && account.scope.startsWith("task:") ? account.scope.slice(5) : null;
    const question = budgetQuestion(account, gauge);
    if (task === null) await pauseTeam(tx, team.name, question);
    return { task, question };
  }
  return null;
}

function ownerOf({ team, scope }: Account): string {
  const [, kind, name] = /^(member|task):(.*)$/s.exec(scope) ?? [];
  return kind ? `The ${kind} "${name}"` : `The team "${team}"`;
}

function budgetQuestion(account: Account, gauge: Gauge): Overrun["question"] {
  const daily = account.scope.startsWith("day:");
  const raise = daily || account.scope === "team" ? `, or \`resume --budget-${gauge.measure} N\`` : "";
  const spent = `${ownerOf(account)} has used its budget${daily ? " for today" : ""}: ${formatGauge(gauge)}.`;
  return {
    kind: "budget",
    subject: JSON.stringify([account.team, account.scope]),
    topic: { kind: "account", team: account.team, scope: account.scope },
    text: `${spent} Approve to grant as much again${raise}.`,
  };
}

/** Grants the budget that an ask is about once more. */
export async function grantAgain(tx: Tx, { topic }: Ask): Promise<void> {
  if (topic?.kind !== "account") return;
  const { team, scope } = topic;
  await tx.lock(team);
  const spent = await spendingOf(tx, team, scope);
  await save(tx, { ...spent, grants: spent.grants + 1, warned: false });
}

/** Unpauses a team whose budget has been raised, or whose daily budget has started again. */
export async function liftBudgetPause(tx: Tx, team: Team): Promise<void> {
  const lifted = new Set<number>();
  for (const ask of await openAsks(tx, team.name)) {
    if (ask.topic?.kind !== "account" || !ask.pauses) continue;
    const { team: owner, scope } = ask.topic;
    const member = owner === team.name && scope.startsWith("member:") ? scope.slice(7) : null;
    const account = (await payingAccounts(tx, team, member)).find((one) => one.team === owner && one.scope === scope);
    if (!account || !spentGauge(await spendingOf(tx, owner, scope), account.budget, true)) lifted.add(ask.id);
  }
  if (lifted.size === 0) return;
  await withdrawAsks(tx, team.name, (ask) => lifted.has(ask.id));
  await unpauseTeam(tx, team.name);
}
