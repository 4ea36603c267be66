import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Member } from "../../model/member.ts";
import type { Message } from "../../model/message.ts";
import type { PermissionMode, Profile } from "../../model/settings.ts";
import type { Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { post, tellMember } from "../mail/post.ts";
import { getMember, rowsOf, updateMember } from "../records.ts";
import { spendingOf } from "../teams/spending.ts";
import { addMember, changeMember, refuseIfProfileFull } from "./members.ts";

// A subordinate is a member that has a caller. It gets a job as one message, and gives one message back as its answer.
// While it owes that answer, its `assignment` is set.

interface Delegation {
  message: string;
  /** Left out, it goes to the last subordinate, or to one of the default profile. */
  profile: Profile | undefined;
  reset: boolean;
  background: boolean;
  isolated: boolean;
  ceiling: PermissionMode | null;
}

/** A member's subordinates that have not stopped, oldest first. */
export function subordinatesOf(reader: Reader, { team, name }: Member): Promise<Member[]> {
  const called = rowsOf(reader, "members", team).where("caller", "=", name).where("status", "!=", "stopped");
  return called.orderBy("createdAt").orderBy("key").execute();
}

/** Gives a job to the caller's subordinate, or to a new one. Returns that subordinate. */
export async function delegateJob(tx: Tx, team: Team, caller: Member, delegation: Delegation): Promise<Member> {
  const { message, profile, reset, background, isolated, ceiling } = delegation;
  if (caller.depth >= limits.delegationDepth) {
    throw new Problem("refused", `delegation goes at most ${limits.delegationDepth} deep. Do this yourself.`);
  }
  const isOwnProfile = caller.role === "subordinate" && (profile?.name ?? null) === caller.profile;
  if (isOwnProfile && isSameJob(caller.prompt ?? "", message)) {
    const way = "Do it yourself, or delegate a part of it.";
    throw new Problem("refused", `that would pass your whole job on to your own profile. ${way}`);
  }
  const earlier = (await subordinatesOf(tx, caller)).findLast(
    (member) =>
      !member.assignment &&
      !member.wish &&
      member.isolated === isolated &&
      (!profile || member.profile === profile.name),
  );
  if (earlier && reset) await changeMember(tx, earlier, { wish: "leave" }, "its caller reset it");
  await refuseIfProfileFull(tx, team.name, profile, ({ assignment }) => assignment !== null, "Wait for an answer");
  const member =
    (reset ? undefined : earlier) ??
    (await addMember(tx, team, {
      name: profile?.name ?? "subordinate",
      role: "subordinate",
      profile: profile?.name ?? null,
      isolated,
      createdBy: caller.name,
      caller: caller.name,
      depth: caller.depth + 1,
      color: profile?.color,
      // It shares its caller's folder, and so its machine.
      runner: isolated ? null : caller.runner,
    }));
  const { id } = await post(tx, team.name, { kind: "errand", from: caller.name, to: member.name, text: message });
  const given = { message: id, background, startedAt: tx.now };
  return updateMember(tx, member, { assignment: given, prompt: message, ceiling });
}

/** Whether one message holds nearly all the words of the other, and little else. */
function isSameJob(job: string, message: string): boolean {
  const wordsOf = (text: string): Set<string> => new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu));
  const [own, passed] = [wordsOf(job), wordsOf(message)];
  const shared = [...own].filter((word) => passed.has(word)).length;
  return shared >= own.size * 0.9 && shared >= passed.size * 0.5;
}

export interface Answer {
  status: "completed" | "failed" | "killed";
  text: string;
  /** Where an isolated subordinate's changes are. */
  branch?: string | undefined;
  folder?: string | undefined;
}

/** Sends a subordinate's answer to its caller. It may have had no job, if its turn was for a person's mail. */
export async function answerCaller(tx: Tx, member: Member, { status, text, branch, folder }: Answer): Promise<Message> {
  const { assignment } = member;
  const caller = await getMember(tx, member.team, member.caller ?? "");
  const spent = await spendingOf(tx, member.team, `member:${member.name}`);
  await updateMember(tx, member, { assignment: null });
  return tellMember(tx, caller, {
    kind: assignment?.background ? "notification" : "answer",
    from: member.name,
    text,
    summary: member.prompt?.slice(0, 120) ?? null,
    wakes: status === "killed" && !assignment?.background && caller.status !== "waiting" ? "never" : "now",
    data: {
      id: member.name,
      errand: assignment?.message ?? 0,
      status,
      ...(branch && folder && { branch, folder }),
      tokens: spent.tokens,
      toolUses: spent.toolUses,
      durationMs: tx.now - (assignment?.startedAt ?? tx.now),
    },
  });
}
