import type { Ask } from "../../model/ask.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Member } from "../../model/member.ts";
import { RUNTIME, USER } from "../../model/names.ts";
import { findProfile } from "../../model/rights.ts";
import type { PermissionMode } from "../../model/settings.ts";
import type { Team } from "../../model/team.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Tx } from "../../store/store.ts";
import { withdrawAsks } from "../asks/asks.ts";
import { isPooled, moveMessage, post, tellLead } from "../mail/post.ts";
import { findMember, getMember, rowsOf, settingsOf, updateMember, updateTeam } from "../records.ts";
import { claimOf } from "../tasks/claims.ts";
import { unsubmittedEdits } from "../tasks/kept-work.ts";
import { sendBack } from "../tasks/setbacks.ts";
import { changeTeam, pauseTeam, reopenTeam } from "../teams/teams.ts";
import { addMember, changeMember, type NewMember, refuseIfProfileFull } from "./members.ts";
import { KILLED, markStopped, type Stop } from "./stopping.ts";

// Named members coming and going.

/** Adds a lead or a teammate, with its prompt as its first mail. */
export async function spawnMember(tx: Tx, name: string, made: NewMember): Promise<Member> {
  const team = await reopenTeam(tx, name);
  const profile = made.profile ? findProfile(await settingsOf(tx, team), made.profile) : undefined;
  await refuseIfProfileFull(
    tx,
    name,
    profile,
    (other) => other.role !== "worker" && other.status !== "stopped",
    "Shut one down",
  );
  const status = made.prompt && !made.outside ? "starting" : "idle";
  const member = await addMember(tx, team, { ...made, status, profile: profile?.name ?? null, color: profile?.color });
  if (member.role === "lead") await updateTeam(tx, team, { lead: member.name });
  if (status === "starting")
    await post(tx, name, { kind: "text", from: made.createdBy, to: member.name, text: made.prompt ?? "" });
  return member;
}

/** Asks a teammate to shut down, which it may refuse. A pool worker just leaves after its task. */
export async function requestShutdown(tx: Tx, team: Team, member: Member, by: string, reason = ""): Promise<Member> {
  if (member.status === "stopped") throw new Problem("refused", `member "${member.name}" has shut down already.`);
  if (member.outside || (member.runner === null && member.conversation === null && member.status === "idle")) {
    return stopMember(tx, team, member, shutDown(by));
  }
  if (member.role === "worker")
    return changeMember(tx, member, { wish: "leave", shutdownBy: by }, "it leaves after its task");
  const text = prompt("notices#shutdown", { reason });
  await post(tx, team.name, { kind: "shutdown", from: by, to: member.name, text });
  return changeMember(tx, member, { shutdownBy: by }, `${by} asked it to shut down`);
}

export async function respondToShutdown(tx: Tx, member: Member, approve: boolean, reason = ""): Promise<Member> {
  const by = member.shutdownBy;
  if (by === null) throw new Problem("refused", "no one has asked you to shut down.");
  if (approve) return changeMember(tx, member, { wish: "leave" }, "it agreed to shut down");
  const text = prompt("notices#staying", { reason });
  await post(tx, member.team, { kind: "decision", from: member.name, to: by, text });
  return changeMember(tx, member, { shutdownBy: null }, `it refused to shut down: ${reason}`);
}

/** Stops a member now. One that a runner holds is stopped by that runner, which saves its work first. */
export function killMember(tx: Tx, team: Team, member: Member): Promise<Member> {
  if (member.status === "stopped") throw new Problem("refused", `member "${member.name}" has stopped already.`);
  return member.runner
    ? changeMember(tx, member, { wish: "kill" }, "it is being killed")
    : stopMember(tx, team, member, KILLED);
}

/** Stops a member that was asked to stop, or else that has had no work for too long. */
export function stopAsRequested(tx: Tx, team: Team, member: Member): Promise<Member> {
  if (member.wish === "kill") return stopMember(tx, team, member, KILLED);
  const idle: Stop = { cause: "idle", reason: "it had no work" };
  return stopMember(tx, team, member, member.wish ? shutDown(member.shutdownBy ?? member.caller ?? RUNTIME) : idle);
}

function shutDown(by: string): Stop {
  return { cause: "shutdown", reason: `${by} shut it down` };
}

/** Takes a member out of the team. Its task goes back in line, and its unread mail back to the senders. */
export async function stopMember(tx: Tx, team: Team, member: Member, stop: Stop): Promise<Member> {
  const { cause, reason } = stop;
  const claim = await claimOf(tx, member);
  // An ask on which a task is blocked stays open, since the task outlasts the member that asked.
  const isObsolete = (ask: Ask): boolean =>
    ask.kind === "proposal" || (ask.kind === "permission" && ask.task === (claim?.task.id ?? null));
  await withdrawAsks(tx, team.name, (ask) => ask.from === member.name && isObsolete(ask));
  if (claim) await sendBack(tx, team, claim, { outcome: "interrupted", reason: `${member.name} stopped: ${reason}` });
  const stopped = await markStopped(tx, member, stop);
  if (isPooled(member)) return stopped;
  const assigned = tx.db.updateTable("tasks").set({ assignee: null }).where("team", "=", team.name);
  await assigned.where("assignee", "=", member.name).where("status", "!=", "done").execute();
  if (member.role === "lead" && cause !== "team-ended") {
    await updateTeam(tx, team, { lead: null, mode: team.mode === "led" ? "batch" : team.mode });
  } else if (member.role === "teammate" && cause !== "team-ended") {
    const ref = await unsubmittedEdits(tx, team.name, member.name);
    const text = ref ? `${reason}\n\n${prompt("notices#unsubmitted-edits", { ref })}` : reason;
    await noticeIdle(tx, team, stopped, { reason: "shutdown", text, wakes: "when-idle" });
  }
  return stopped;
}

interface IdleNotice {
  reason: "available" | "completed" | "error" | "shutdown";
  text: string;
  wakes: "now" | "when-idle" | "never";
  /** The notice's `Message.hops`. A lead may answer it, so it counts towards the limit on chains of replies. */
  hops?: number;
}

/** Tells the lead that a teammate has gone idle, and what it has written to its peers since the lead last heard. */
export async function noticeIdle(
  tx: Tx,
  team: Team,
  member: Member,
  { reason, text, wakes, hops = 0 }: IdleNotice,
): Promise<void> {
  if (!team.lead) return;
  const sent = rowsOf(tx, "messages", team.name).where("from", "=", member.name);
  const recent = (await sent.orderBy("id", "desc").limit(50).execute()).reverse();
  const heard = recent.findLastIndex(({ kind, status }) => kind === "idle" && status !== "queued");
  const news = recent.slice(heard + 1);
  const digest = news
    .filter(({ kind, to }) => kind === "text" && ![team.lead, USER, RUNTIME].includes(to))
    .map(
      (message) => `to ${message.to ?? message.task}: ${message.summary ?? message.text.slice(0, 120).toWellFormed()}`,
    );
  const outdated = news.filter(({ kind, wakes }) => kind === "idle" && wakes !== "now");
  // What an earlier notice said may be the teammate's whole answer, so the new one keeps it.
  const said = [...outdated.map((notice) => notice.text), text].filter(Boolean).join("\n\n").slice(-20_000);
  for (const notice of outdated) await moveMessage(tx, notice, "handled", { reason: "a later notice took its place" });
  await tellLead(tx, team, {
    kind: "idle",
    from: member.name,
    text: said,
    hops,
    data: { reason, digest: digest.join("\n") },
    wakes: wakes === "never" && outdated.some((notice) => notice.wakes === "when-idle") ? "when-idle" : wakes,
  });
}

/** Reminds a lead that neither gives out work nor finishes the team. When the reminders are used up, pauses the team. */
export async function remindLead(tx: Tx, team: Team, name: string): Promise<void> {
  const lead = await getMember(tx, team.name, name);
  await updateMember(tx, lead, { nudges: lead.nudges < limits.reminders ? lead.nudges + 1 : 0 });
  if (lead.nudges < limits.reminders) {
    await post(tx, team.name, { kind: "reminder", from: RUNTIME, to: name, text: prompt("notices#stalled") });
    return;
  }
  const text = `The lead neither gives out work nor finishes the team${lead.reason ? `: ${lead.reason}` : ""}. Write to it with \`teamwright send ${name} TEXT\`, then approve or resume.`;
  await pauseTeam(tx, team.name, { kind: "question", subject: "idle lead", text });
}

/** Adds a lead or a teammate to a team that exists already. */
export async function admitMember(tx: Tx, team: Team, made: NewMember): Promise<Member> {
  const isLead = made.role === "lead";
  if (isLead && team.lead) throw new Problem("refused", `team "${team.name}" has a lead already: ${team.lead}.`);
  const member = await spawnMember(tx, team.name, made);
  // A batch ends with its last task, but teammates may need their lead after that. A led team ends when its lead says so.
  if (team.mode === "batch" && (isLead || made.createdBy === team.lead))
    await changeTeam(tx, team, { mode: "led" }, "it is a led team now");
  return member;
}

/** Asks the member's runner to end its turn. */
export function requestCancel(tx: Tx, member: Member): Promise<Member> {
  if (!member.runner || (member.status !== "working" && member.status !== "waiting"))
    throw new Problem("refused", `member "${member.name}" is not in a turn.`);
  return changeMember(tx, member, { wish: member.wish ?? "cancel" }, "its turn is being cancelled");
}

export function setPermissions(tx: Tx, member: Member, mode: PermissionMode): Promise<Member> {
  return changeMember(tx, member, { permissions: mode }, `its mode is ${mode}`);
}

/** Counts a run of hooks that `name` set off. Returns how many runs in a row have now refused that member. */
export async function countRefusals(tx: Tx, team: string, name: string, refused: boolean): Promise<number> {
  const member = await findMember(tx, team, name);
  return member ? (await updateMember(tx, member, { refusals: refused ? member.refusals + 1 : 0 })).refusals : 0;
}
