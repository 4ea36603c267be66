import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Member } from "../../model/member.ts";
import type { Message } from "../../model/message.ts";
import type { PermissionMode, Profile } from "../../model/settings.ts";
import type { Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { post, tellMember } from "../mail/post.ts";
import { getMember, membersOf, updateMember } from "../records.ts";
import { spendingOf } from "../teams/spending.ts";
import { addMember, changeMember } from "./members.ts";

// Delegation: a member with a caller, and one message each way.

export interface Errand {
  message: string;
  /** Left out, it goes to the last subordinate, or to one of the default profile. */
  profile: Profile | undefined;
  reset: boolean;
  background: boolean;
  isolated: boolean;
  ceiling: PermissionMode | null;
}

/** Those that have not stopped, oldest first. */
export async function subordinatesOf(reader: Reader, caller: Member): Promise<Member[]> {
  return (await membersOf(reader, caller.team)).filter(
    (member) => member.caller === caller.name && member.status !== "stopped",
  );
}

/** Gives a job to the caller's subordinate, or to a new one. Returns it with its errand. */
export async function delegateJob(tx: Tx, team: Team, caller: Member, errand: Errand): Promise<Member> {
  const { message, profile, background, isolated } = errand;
  if (caller.depth >= limits.delegationDepth) {
    throw new Problem("refused", `delegation goes at most ${limits.delegationDepth} deep. Do this yourself.`);
  }
  if (
    caller.role === "subordinate" &&
    (profile?.name ?? null) === caller.profile &&
    isSameJob(caller.prompt ?? "", message)
  ) {
    throw new Problem(
      "refused",
      "that would pass your whole job on to your own profile. Do it yourself, or delegate a part of it.",
    );
  }
  const earlier = (await subordinatesOf(tx, caller)).findLast(
    (member) =>
      !member.errand && !member.wish && member.isolated === isolated && (!profile || member.profile === profile.name),
  );
  if (earlier && errand.reset) await changeMember(tx, earlier, { wish: "leave" }, "its caller reset it");
  const busy = (await membersOf(tx, team.name)).filter((member) => member.errand && member.profile === profile?.name);
  if (busy.length >= (profile?.maxMembers ?? Number.POSITIVE_INFINITY)) {
    throw new Problem(
      "refused",
      `profile "${profile?.name}" allows ${profile?.maxMembers} at once. Wait for an answer first.`,
    );
  }
  const member =
    (errand.reset ? undefined : earlier) ??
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
  return updateMember(tx, member, { errand: given, prompt: message, ceiling: errand.ceiling });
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

/** Passes a subordinate's answer up. It does so with no errand too, when a person has written to it. */
export async function answerCaller(tx: Tx, member: Member, { status, text, branch, folder }: Answer): Promise<Message> {
  const { errand } = member;
  const caller = await getMember(tx, member.team, member.caller ?? "");
  const spent = await spendingOf(tx, member.team, `member:${member.name}`);
  await updateMember(tx, member, { errand: null });
  return tellMember(tx, caller, {
    kind: errand?.background ? "notification" : "answer",
    from: member.name,
    text,
    summary: member.prompt?.slice(0, 120) ?? null,
    wakes: status === "killed" && !errand?.background && caller.status !== "waiting" ? "never" : "now",
    data: {
      id: member.name,
      errand: errand?.message ?? 0,
      status,
      ...(branch && folder && { branch, folder }),
      tokens: spent.tokens,
      toolUses: spent.toolUses,
      durationMs: tx.now - (errand?.startedAt ?? tx.now),
    },
  });
}
