import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Member } from "../../model/member.ts";
import { freeName, nameKey, RUNTIME, USER, validName } from "../../model/names.ts";
import type { Team } from "../../model/team.ts";
import { assertMove, type MemberStatus } from "../../model/transitions.ts";
import type { Tx } from "../../store/store.ts";
import { findMember, updateMember } from "../records.ts";

export const memberColors = ["blue", "green", "yellow", "purple", "orange", "pink", "cyan", "red"] as const;

export type NewMember = Pick<Member, "name" | "role" | "createdBy"> & Partial<Member>;

/** Puts a member on the roster. A name that is in use gets a number. */
export async function addMember(tx: Tx, team: Team, made: NewMember): Promise<Member> {
  const roster = tx.db.selectFrom("members").select(["status", "createdBy"]).where("team", "=", team.name);
  const members = await roster.execute();
  const live = members.filter((member) => member.status !== "stopped");
  const spawned = live.filter(({ createdBy }) => createdBy !== USER && createdBy !== RUNTIME);
  const byAgent = made.createdBy !== USER && made.createdBy !== RUNTIME;
  const limit =
    live.length >= limits.members
      ? limits.members
      : byAgent && spawned.length >= limits.spawnedMembers && limits.spawnedMembers;
  if (limit)
    throw new Problem("refused", `team "${team.name}" has its limit of ${limit} members. Shut one down first.`);
  const name = await freeName(
    validName("member", made.name),
    async (candidate) => isReserved(candidate) || !!(await findMember(tx, team.name, candidate)),
  );
  const member: Member = {
    team: team.name,
    outside: false,
    profile: null,
    agent: null,
    model: null,
    fallback: null,
    status: "starting",
    reason: null,
    permissions: null,
    ceiling: null,
    proposing: false,
    prompt: null,
    task: null,
    caller: null,
    depth: 0,
    errand: null,
    isolated: false,
    stopCause: null,
    shutdownBy: null,
    wish: null,
    nudges: 0,
    refusals: 0,
    conversation: null,
    runner: null,
    host: null,
    activity: null,
    pane: null,
    createdAt: tx.now,
    updatedAt: tx.now,
    ...made,
    name,
    key: nameKey(name),
    color: made.color ?? memberColors[members.length % memberColors.length] ?? "blue",
  };
  await tx.db.insertInto("members").values(member).execute();
  tx.emit({ team: team.name, member: name }, { type: "member.joined", role: member.role, profile: member.profile });
  return member;
}

/** No member may pass for the user or for the runtime. */
export function isReserved(name: string): boolean {
  return nameKey(name) === USER || nameKey(name) === RUNTIME;
}

export function moveMember(
  tx: Tx,
  member: Member,
  to: MemberStatus,
  reason: string | null = null,
  patch: Partial<Member> = {},
): Promise<Member> {
  assertMove("member", member.name, member.status, to);
  if (to !== member.status) {
    tx.emit({ team: member.team, member: member.name }, { type: "member.moved", from: member.status, to, reason });
  }
  const outdated = { ...(to !== "working" && { activity: null }), ...(to !== "stopped" && { stopCause: null }) };
  return updateMember(tx, member, { ...outdated, ...patch, status: to, reason });
}

export function changeMember(tx: Tx, member: Member, patch: Partial<Member>, what: string): Promise<Member> {
  tx.emit({ team: member.team, member: member.name }, { type: "member.changed", what });
  return updateMember(tx, member, patch);
}

/** The member, if this runner holds its lease. */
export async function heldMember(tx: Tx, team: string, name: string, runner: string): Promise<Member> {
  const member = await findMember(tx, team, name);
  if (member?.runner !== runner) throw new Problem("stale", `member "${name}" is no longer run by this runner.`);
  return member;
}
