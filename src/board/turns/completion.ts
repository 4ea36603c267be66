import { type AfterTurn, afterTurn, type Member } from "../../model/member.ts";
import type { Message } from "../../model/message.ts";
import { USER } from "../../model/names.ts";
import type { Work } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { notifyAgain, openAsks } from "../asks/asks.ts";
import { finishMail, type Mailbox, mailInHand, unreadMail } from "../mail/delivery.ts";
import { post } from "../mail/post.ts";
import { type Answer, answerCaller, subordinatesOf } from "../members/delegation.ts";
import { moveMember } from "../members/members.ts";
import { noticeIdle } from "../members/roster.ts";
import { dismissSubordinates } from "../members/stopping.ts";
import { getMember, updateMember } from "../records.ts";
import { type Claim, claimOf } from "../tasks/claims.ts";

// What follows a turn that has ended by itself.

/** A member's state after such a turn, and what it does next. */
export interface TurnResult {
  member: Member;
  /** The task that it still holds. */
  claim: Claim | null;
  /** The subordinate or the ask that it waits for. */
  awaited: string | null;
  next: AfterTurn;
}

export async function turnResultOf(reader: Reader, mailbox: Mailbox): Promise<TurnResult> {
  const { team, name } = mailbox;
  const stored = await getMember(reader, team, name);
  const claim = await claimOf(reader, stored);
  const read = await mailInHand(reader, team, name);
  const member = read.some(({ kind }) => kind !== "reminder") ? { ...stored, nudges: 0 } : stored;
  const unread = await unreadMail(reader, claim ? mailbox : { ...mailbox, task: null });
  const delegate = (await subordinatesOf(reader, member)).find(({ assignment }) => assignment !== null);
  const ask = (await openAsks(reader, team)).find(({ from, task }) => from === name && task === null);
  const awaited = delegate?.name ?? (ask ? `ask ${ask.id}` : null);
  const hasMail = unread.some(({ wakes }) => wakes === "now");
  const next = afterTurn(member, { holdsTask: claim !== null, hasMail, awaitsAnswer: awaited !== null });
  return { member, claim, awaited, next };
}

interface Completion extends TurnResult {
  /** The model's last words. */
  said: string;
  /** Whom the member wrote to in the turn. */
  recipients: ReadonlySet<string>;
  /** The runner has a reminder for the member, so another turn follows at once. */
  reminded: boolean;
  finishedTask: boolean;
  /** A subordinate's answer to its caller. */
  answer: Answer | null;
  /** Edits that the member has not submitted. */
  edits: Work | null;
  hops: number;
}

/** Marks the turn's mail as handled. The member then works on, waits or goes idle, and whoever must know is told. */
export async function completeTurn(tx: Tx, team: Team, current: Member, completion: Completion): Promise<void> {
  const { claim, awaited, next, said, recipients, finishedTask, answer, edits, hops } = completion;
  const read = await finishMail(tx, team.name, current.name);
  const asks = read.flatMap(({ kind, data }) => (kind === "ask" ? Number(data?.ask) : []));
  await notifyAgain(tx, asks);
  // A member that holds no task, and does not answer a request to shut down, has agreed to it.
  const agrees = !claim && current.shutdownBy !== null && read.some(({ kind }) => kind === "shutdown");
  const wish = (current.wish === "cancel" ? null : current.wish) ?? (agrees ? "leave" : null);
  const nudges = completion.member.nudges + Number(next === "remind");
  const member =
    wish === current.wish && nudges === current.nudges ? current : await updateMember(tx, current, { wish, nudges });
  if (completion.reminded || (claim && next === "go-on")) return;
  if (claim || (awaited && member.role !== "worker")) {
    await moveMember(tx, member, "waiting", `for ${awaited ?? "a reply"}`);
    return;
  }
  if (answer) await answerCaller(tx, member, answer);
  // If the member answered the user without sending mail, its last words are sent, or only its transcript would have them.
  const owesUser = read.some((message) => isQuestion(message, member)) && !recipients.has(USER);
  if (owesUser && !finishedTask && said.trim())
    await post(tx, team.name, { kind: "text", from: member.name, to: USER, text: said });
  if (member.role === "teammate" && !member.wish) {
    // The notice is worth a turn of the lead's only if the lead asked for something and has not been answered.
    const owesLead = read.some(({ from }) => from === team.lead) && !recipients.has(team.lead ?? "");
    await noticeIdle(tx, team, member, {
      reason: finishedTask ? "completed" : "available",
      text: [said, edits && prompt("notices#unsubmitted-edits", { ref: edits.ref })].filter(Boolean).join("\n\n"),
      wakes: owesLead ? "when-idle" : "never",
      hops,
    });
  }
  await goIdle(tx, team, member);
}

/** Whether the user awaits a named member's reply to a message. A lead answers its goal with its report. */
function isQuestion({ from, kind, text }: Message, { role, prompt: goal }: Member): boolean {
  return from === USER && kind === "text" && (role === "teammate" || (role === "lead" && text !== goal));
}

/** Makes a member idle, or has it wait for a subordinate that owes it an answer. */
export async function goIdle(tx: Tx, _: Team, member: Member, reason: string | null = null): Promise<void> {
  // A pool worker's subordinates go with its task.
  if (member.role === "worker") await dismissSubordinates(tx, member);
  const subordinates = member.role === "worker" ? [] : await subordinatesOf(tx, member);
  const awaited = subordinates.find(({ assignment, wish }) => assignment && !wish);
  const patch = { wish: member.wish === "cancel" ? null : member.wish };
  await moveMember(tx, member, awaited ? "waiting" : "idle", awaited ? `for ${awaited.name}` : reason, patch);
}
