import * as z from "zod";
import { type Ask, leadMayDecide } from "../../model/ask.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Member } from "../../model/member.ts";
import { asked, nameKey, RUNTIME, suggest, USER } from "../../model/names.ts";
import type { PermissionMode } from "../../model/settings.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { hasEnded, messageStatuses } from "../../model/transitions.ts";
import type { Tx } from "../../store/store.ts";
import { openAsk, openAsks, withdrawQuestionsOf } from "../asks/asks.ts";
import { decideAsk } from "../asks/decisions.ts";
import { moveMember } from "../members/members.ts";
import { findMember, findTask, getTask, getTeam, membersOf, recentTaskIds, updateMember } from "../records.ts";
import { claimOf } from "../tasks/claims.ts";
import { retryTask } from "../tasks/edits.ts";
import { addFollowUp, latestOf } from "../tasks/follow-ups.ts";
import { refuseIfSplit } from "../tasks/tasks.ts";
import { reopenTeam } from "../teams/teams.ts";
import { isRemote } from "./bridge-address.ts";
import { addressOf, isPooled, type Letter, moveMessage, post } from "./post.ts";

export interface Mail {
  from: string;
  to: string;
  text: string;
  summary?: string | undefined;
  hops?: number;
  /** The sender's rights, which bind a follow-up task that its mail makes. */
  ceiling?: PermissionMode | null;
  key?: string;
}

export const Receipt = z.object({
  id: z.string(),
  to: z.string(),
  team: z.string(),
  status: z.enum(messageStatuses),
  /** For mail to a task that had ended: the follow-up that will read it, or the task itself if the mail retried it. */
  followUp: z.string().nullable(),
});
export type Receipt = z.infer<typeof Receipt>;

/** Queues mail for each of its recipients, or says at once why it cannot arrive. */
export async function sendMail(tx: Tx, team: Team, mail: Mail): Promise<Receipt[]> {
  const { from, to, text, summary, hops = 0, key, ceiling } = mail;
  const letter: Letter = { kind: "text", from, text, summary, hops, key, data: ceiling ? { ceiling } : null };
  if (isRemote(to)) return [await queue(tx, team, { ...letter, to })];
  const [name = "", teamName] = to.split(/@(.*)/s);
  if (teamName !== undefined && nameKey(teamName) !== nameKey(team.name)) {
    const other = await getTeam(tx, teamName);
    await tx.lock(other.name);
    const sender = from === USER || isRemote(from) ? from : `${from}@${team.name}`;
    return sendMail(tx, await getTeam(tx, other.name), { ...mail, from: sender, to: `${name}@${other.name}` });
  }
  if (name === "*") return broadcast(tx, team, { ...letter, data: { broadcast: 1 } });
  if (nameKey(name) === USER) return [await queue(tx, team, { ...letter, to: USER })];
  const recipient = await findRecipient(tx, team, name, teamName !== undefined);
  if ("seq" in recipient) {
    await refuseIfSplit(tx, recipient, "Comment on it, which each part reads as it starts, or write to one of");
    return [await toTask(tx, team, recipient, letter, ceiling)];
  }
  if (recipient.name === from) throw new Problem("invalid", `"${name}" is you. Name someone else.`);
  const { task } = await addressNow(tx, recipient);
  if (!task) return [await toMember(tx, team, recipient, letter)];
  return [{ ...(await toTask(tx, team, await getTask(tx, team.name, task), letter, ceiling)), to: recipient.name }];
}

/** Mail to a task is for its worker, so a member that reviews one is written to by name. */
async function addressNow(tx: Tx, member: Member): Promise<Pick<Letter, "to" | "task">> {
  return (await claimOf(tx, member))?.attempt.job === "review" ? { to: member.name } : addressOf(member);
}

async function findRecipient(tx: Tx, team: Team, name: string, memberOnly: boolean): Promise<Member | Task> {
  if (name.startsWith("task:")) return getTask(tx, team.name, name.slice(5));
  const member = await findMember(tx, team.name, name);
  const task = memberOnly ? undefined : await findTask(tx, team.name, name);
  if (member && task) {
    throw new Problem(
      "invalid",
      `"${name}" is both a member and a task. Write "${member.name}@${team.name}" or "task:${name}".`,
    );
  }
  const found =
    member ?? task ?? (nameKey(name) === "lead" && team.lead ? await findMember(tx, team.name, team.lead) : undefined);
  if (found) return found;
  const names = [
    ...(await membersOf(tx, team.name)).map((other) => other.name),
    ...(await recentTaskIds(tx, team.name)),
  ];
  throw new Problem("unknown", `team "${team.name}" has no member or task ${asked(name)}.${suggest(name, names)}`);
}

async function broadcast(tx: Tx, team: Team, letter: Letter): Promise<Receipt[]> {
  const receipts: Receipt[] = [];
  for (const member of await membersOf(tx, team.name)) {
    if (member.name === letter.from || member.status === "stopped" || member.role === "subordinate") continue;
    if (isPooled(member) && !(await claimOf(tx, member))) continue;
    receipts.push({ ...(await queue(tx, team, { ...letter, ...(await addressNow(tx, member)) })), to: member.name });
  }
  if (receipts.length > 0) return receipts;
  throw new Problem("refused", `no one else is in team "${team.name}" to read it. Name a task to follow it up.`);
}

async function toMember(tx: Tx, team: Team, member: Member, letter: Letter): Promise<Receipt> {
  if (member.status === "stopped") {
    if (member.stopCause !== "team-ended" || member.role === "subordinate" || letter.from !== USER) {
      throw new Problem("refused", `member "${member.name}" has shut down (${member.reason}), and reads no mail.`);
    }
    await moveMember(tx, member, "idle");
  } else if (letter.from === USER && member.nudges > 0) {
    await updateMember(tx, member, { nudges: 0 });
  }
  // Mail from the user counts as the answer to the member's open questions, or it would wait for one for ever.
  if (letter.from === USER) await withdrawQuestionsOf(tx, team.name, member.name);
  if (!member.outside) await reopenTeam(tx, team.name);
  return queue(tx, team, { ...letter, to: member.name });
}

/** Mail to a task that has ended retries it or follows it up, and mail to a blocked one may answer its question. */
async function toTask(tx: Tx, team: Team, named: Task, letter: Letter, ceiling: Mail["ceiling"]): Promise<Receipt> {
  const task = hasEnded(named.status) ? await latestOf(tx, named) : named;
  let target = task;
  if (task.status === "failed" && letter.from === USER && !task.run) await retryTask(tx, team, task);
  else if (hasEnded(task.status)) target = await addFollowUp(tx, task, letter.from, letter.text, ceiling);
  const receipt = await queue(tx, team, { ...letter, task: target.id });
  const asks = task.status === "blocked" ? await openAsks(tx, team.name) : [];
  const isAnswered = (ask: Ask): boolean =>
    leadMayDecide(ask) || (task.rough && ask.from !== USER && letter.from === USER);
  const question = asks.find((ask) => ask.task === task.id && ask.kind === "question" && isAnswered(ask));
  if (question && (letter.from === USER || letter.from === team.lead)) {
    await decideAsk(tx, team, question, { status: "answered", by: letter.from });
  }
  return { ...receipt, to: named.id, followUp: hasEnded(named.status) ? target.id : null };
}

async function queue(tx: Tx, team: Team, letter: Letter): Promise<Receipt> {
  const to = letter.to ?? letter.task ?? "";
  const unread = tx.db.selectFrom("messages").select("id").where("team", "=", team.name).where("status", "=", "queued");
  const box = letter.to ? unread.where("to", "=", to) : unread.where("to", "is", null).where("task", "=", to);
  const lastAllowed = box.offset(limits.queuedMail - 1).limit(1);
  if (await lastAllowed.executeTakeFirst()) {
    const way = "Wait until it has read them.";
    throw new Problem("refused", `"${to}" has ${limits.queuedMail} unread messages, which is the limit. ${way}`);
  }
  let message = await post(tx, team.name, letter);
  if (message.hops >= limits.replyChain && to !== USER) {
    const reason = `${letter.from} and ${to} have answered each other ${limits.replyChain} times with no work in between`;
    message = await moveMessage(tx, message, "undeliverable", { reason });
    const text = `${reason}, so their mail was stopped. Answer to tell ${letter.from} how to go on.`;
    const from = letter.from.includes("@") ? RUNTIME : letter.from;
    await openAsk(tx, team, { kind: "question", from, text, subject: `replies of ${letter.from}` });
  }
  return { id: String(message.id), to, team: team.name, status: message.status, followUp: null };
}
