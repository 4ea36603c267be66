import { fireHooks, taskInput } from "../../actions/hooks.ts";
import { notifyAgain, openAsks } from "../../board/asks/asks.ts";
import { finishMail, mailInHand, unreadMail } from "../../board/mail/delivery.ts";
import { post } from "../../board/mail/post.ts";
import { answerErrand, subordinatesOf } from "../../board/members/errands.ts";
import { moveMember } from "../../board/members/members.ts";
import { noticeIdle } from "../../board/members/roster.ts";
import { getMember, updateMember } from "../../board/records.ts";
import { type Claim, claimOf } from "../../board/tasks/claims.ts";
import { limits } from "../../model/limits.ts";
import { USER } from "../../model/names.ts";
import { afterTurn, type Sequel } from "../../model/next-step.ts";
import type { Member, Message, Team } from "../../model/state.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { closeExecutor, putTaskDown, record, saveEdits } from "../attempt/save.ts";
import type { Activity } from "./activity.ts";
import { hangUp } from "./conversation.ts";
import type { MemberSession } from "./session.ts";
import { rest, setBack } from "./setbacks.ts";

interface Aftermath {
  member: Member;
  claim: Claim | null;
  /** The mail that the turn read. */
  read: Message[];
  /** Who or what it waits for. */
  awaited: string | null;
  sequel: Sequel;
}

const submitTools = { work: "task_submit", plan: "plan_submit", review: "task_review" };

/** What follows a turn that has ended by itself, with `text` as its last words. */
export async function followTurn(session: MemberSession, activity: Activity, text: string): Promise<void> {
  const aftermath = await session.runner.read((reader) => aftermathOf(reader, session));
  const { member, claim, sequel } = aftermath;
  // Hooks run where the member works, so they come before its task is put down.
  const reminder = await reminderFor(session, aftermath);
  const finishedTask = !claim && session.ticket !== null;
  if (finishedTask) await putTaskDown(session);
  else if (!claim) await saveEdits(session);
  if (claim && sequel === "give-up") {
    await session.write((tx, team) => finishMail(tx, team.name, session.name));
    const reason = `its agent ended ${limits.reminders + 1} turns without calling ${submitTools[claim.attempt.job]}`;
    return setBack(session, { outcome: "failed", reason, evidence: text });
  }
  // One that has written to someone may be waiting for the reply, and a reminder now would waste a turn.
  session[claim && activity.recipients.size > 0 ? "laterReminder" : "reminder"] = reminder;
  const answer = sequel === "answer" ? await answerOf(session, member, text) : null;

  await session.write(async (tx, team, current) => {
    const read = await finishMail(tx, team.name, session.name);
    await notifyAgain(
      tx,
      read.flatMap(({ kind, data }) => (kind === "ask" ? Number(data?.ask) : [])),
    );
    // To pass over a request to shut down, with nothing in hand, is to agree to it.
    const agrees = !claim && current.shutdownBy !== null && read.some(({ kind }) => kind === "shutdown");
    const wish = current.wish === "cancel" ? null : current.wish;
    const nudges = member.nudges + Number(sequel === "remind");
    const now = await updateMember(tx, current, { nudges, wish: wish ?? (agrees ? "leave" : null) });
    if (session.reminder !== null || (claim && sequel === "go-on")) return;
    if (claim || (aftermath.awaited && !session.pooled)) {
      await moveMember(tx, now, "waiting", `for ${aftermath.awaited ?? "a reply"}`);
      return;
    }
    if (answer) await answerErrand(tx, now, answer);
    if (!session.pooled && now.role !== "subordinate" && !finishedTask) await answerUser(tx, now, activity, read, text);
    if (now.role === "teammate" && !now.wish)
      await tellIdle(tx, team, session, activity, { ...aftermath, text, finishedTask });
    await rest(tx, team, session.name);
  });
}

async function aftermathOf(reader: Reader, session: MemberSession): Promise<Aftermath> {
  const stored = await getMember(reader, session.team, session.name);
  const claim = await claimOf(reader, stored);
  const read = await mailInHand(reader, session.team, session.name);
  const member = read.some(({ kind }) => kind !== "reminder") ? { ...stored, nudges: 0 } : stored;
  const unread = await unreadMail(reader, { ...session.mailbox, ...(!claim && { task: null }) });
  const helper = (await subordinatesOf(reader, member)).find(({ errand }) => errand !== null);
  const ask = (await openAsks(reader, session.team)).find(({ from, task }) => from === session.name && task === null);
  const awaited = helper?.name ?? (ask ? `ask ${ask.id}` : null);
  const hasMail = unread.some(({ wakes }) => wakes === "now");
  const sequel = afterTurn(member, { holdsTask: claim !== null, hasMail, awaitsAnswer: awaited !== null });
  return { member, claim, read, awaited, sequel };
}

/** A reminder to submit or to answer, or what a hook has against the member going idle. */
async function reminderFor(session: MemberSession, { member, claim, sequel }: Aftermath): Promise<string | null> {
  const { team, settings, signal } = session.runner;
  const fire = (input: Parameters<typeof fireHooks>[1]["input"]): ReturnType<typeof fireHooks> =>
    fireHooks(session.context(signal), { team, settings, input });
  if (claim && sequel === "remind") {
    const { task, attempt } = claim;
    const refusal = attempt.job === "work" ? await fire(taskInput("TaskCompleted", task)) : null;
    const values = { id: quote(task.id), tool: submitTools[attempt.job], refusal: quote(refusal?.message ?? "") };
    return prompt("notices#unsubmitted", values);
  }
  if (sequel === "go-on" && member.errand) return prompt("notices#unanswered");
  if (sequel !== "idle" || member.role !== "teammate") return null;
  const refusal = await fire({ hook_event_name: "TeammateIdle" });
  if (refusal?.final) session.runner.warn(`${session.name} goes idle, though a hook refuses that: ${refusal.message}`);
  return refusal && !refusal.final ? quote(refusal.message) : null;
}

/** An isolated subordinate's changes go up as a branch. A copy in which nothing changed is removed. */
async function answerOf(
  session: MemberSession,
  member: Member,
  said: string,
): Promise<Parameters<typeof answerErrand>[2]> {
  const { edits, workspace } = session;
  const text = said.slice(0, limits.textLength).toWellFormed();
  if (!member.isolated || !workspace) return { status: "completed", text };
  if (!edits) {
    // An agent's program would go on standing in the folder that has been removed.
    await hangUp(session);
    await closeExecutor(session);
    await workspace.remove({ discard: false });
    session.clearAt = null;
    return { status: "completed", text };
  }
  const where = { branch: edits.ref, folder: workspace.folder };
  await record(session.runner, { work: edits, member: session.name, attempt: null });
  const how = prompt("briefs#isolated", { commit: edits.commit, earlier: session.handedUp });
  session.handedUp = edits.commit;
  return { status: "completed", text: `${text}\n\n${how}`, ...where };
}

/** A member that answers the user in prose would else be heard only by its transcript. */
async function answerUser(tx: Tx, member: Member, activity: Activity, read: Message[], said: string): Promise<void> {
  // A lead answers its goal with its report.
  const isQuestion = ({ from, kind, text }: Message): boolean =>
    from === USER && kind === "text" && (member.role !== "lead" || text !== member.prompt);
  if (!read.some(isQuestion) || activity.recipients.has(USER) || !said.trim()) return;
  const text = said.slice(0, limits.textLength).toWellFormed();
  await post(tx, member.team, { kind: "text", from: member.name, to: USER, text });
}

/** The notice is worth a turn of the lead's only if the lead asked for something and has not been answered. */
async function tellIdle(
  tx: Tx,
  team: Team,
  session: MemberSession,
  { recipients }: Activity,
  { member, read, text, finishedTask }: Aftermath & { text: string; finishedTask: boolean },
): Promise<void> {
  const owed = read.some(({ from }) => from === team.lead) && !recipients.has(team.lead ?? "");
  const edits = session.edits && prompt("notices#unsubmitted-edits", { ref: session.edits.ref });
  await noticeIdle(tx, team, member, {
    reason: finishedTask ? "completed" : "available",
    text: [text, edits].filter(Boolean).join("\n\n"),
    wakes: owed ? "quiet" : "never",
    hops: session.hops,
  });
}
