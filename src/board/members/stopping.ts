import type { Ask } from "../../model/ask.ts";
import type { Member } from "../../model/member.ts";
import type { Tx } from "../../store/store.ts";
import { withdrawAsks } from "../asks/asks.ts";
import { returnMail, unreadMail } from "../mail/delivery.ts";
import { bounce } from "../mail/post.ts";
import { getMember } from "../records.ts";
import { answerCaller, subordinatesOf } from "./delegation.ts";
import { changeMember, moveMember } from "./members.ts";

/** Why a member stops. Code reads only the `cause`; the `reason` is for people and agents. */
export interface Stop {
  cause: NonNullable<Member["stopCause"]>;
  reason: string;
}

export const KILLED: Stop = { cause: "killed", reason: "it was killed" };
export const TEAM_ENDED: Stop = { cause: "team-ended", reason: "the team ended" };

/** Stops a member that holds no task: its caller is told, its subordinates stop, and its unread mail goes back. */
export async function markStopped(tx: Tx, member: Member, { cause, reason }: Stop): Promise<Member> {
  if (member.assignment) await answerCaller(tx, member, { status: "killed", text: reason });
  await dismissSubordinates(tx, member);
  const stopped = await moveMember(tx, await getMember(tx, member.team, member.name), "stopped", reason, {
    stopCause: cause,
    wish: null,
    shutdownBy: null,
    runner: null,
    assignment: null,
  });
  await returnMail(tx, member.team, member.name, reason, false);
  for (const message of await unreadMail(tx, { team: member.team, name: member.name, task: null })) {
    const how = message.reason === null ? "before reading it" : "in the middle of the turn that read it";
    await bounce(tx, message, `${member.name} stopped ${how}`);
  }
  return stopped;
}

/** Kills a member's subordinates. One that a runner holds is stopped by that runner, which saves its work first. */
export async function dismissSubordinates(
  tx: Tx,
  caller: Member,
  which: (member: Member) => boolean = () => true,
): Promise<void> {
  for (const member of (await subordinatesOf(tx, caller)).filter(which)) {
    if (member.runner) {
      await changeMember(tx, member, { wish: "kill" }, "it is being killed");
    } else {
      const isItsOwn = ({ from, kind, task }: Ask): boolean => from === member.name && kind === "permission" && !task;
      await withdrawAsks(tx, member.team, isItsOwn);
      await markStopped(tx, member, KILLED);
    }
  }
}
