import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Member } from "../../model/member.ts";
import { freeName, nameKey, RUNTIME, USER, validName } from "../../model/names.ts";
import type { Profile } from "../../model/settings.ts";
import type { Team } from "../../model/team.ts";
import { assertMove, type MemberStatus } from "../../model/transitions.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { findMember, rowsOf, updateMember } from "../records.ts";

export const memberColors = ["blue", "green", "yellow", "purple", "orange", "pink", "cyan", "red"] as const;

export type NewMember = Pick<Member, "name" | "role" | "createdBy"> & Partial<Member>;

/** A new member, but for the fields that are null. */
const blank = {
  status: "starting",
  outside: false,
  proposing: false,
  isolated: false,
  depth: 0,
  nudges: 0,
  refusals: 0,
} as const;

/** Puts a member on the roster. A name that is in use gets a number. */
export async function addMember(tx: Tx, team: Team, made: NewMember): Promise<Member> {
  const members = await tx.db
    .selectFrom("members")
    .select(["key", "status", "createdBy"])
    .where("team", "=", team.name)
    .execute();
  const live = members.filter((member) => member.status !== "stopped");
  const isSpawned = ({ createdBy }: Pick<Member, "createdBy">): boolean => createdBy !== USER && createdBy !== RUNTIME;
  const full = (limit: number): Problem =>
    new Problem("refused", `team "${team.name}" has its limit of ${limit} members. Shut one down first.`);
  if (live.length >= limits.members) throw full(limits.members);
  if (isSpawned(made) && live.filter(isSpawned).length >= limits.spawnedMembers) throw full(limits.spawnedMembers);
  const taken = new Set(members.map(({ key }) => key));
  const name = await freeName(validName("member", made.name), (one) => isReserved(one) || taken.has(nameKey(one)));
  const color = made.color ?? memberColors[members.length % memberColors.length] ?? "blue";
  const row = {
    ...blank,
    team: team.name,
    createdAt: tx.now,
    updatedAt: tx.now,
    ...made,
    name,
    key: nameKey(name),
    color,
  };
  const member = await tx.db.insertInto("members").values(row).returningAll().executeTakeFirstOrThrow();
  tx.emit({ team: team.name, member: name }, { type: "member.joined", role: member.role, profile: member.profile });
  return member;
}

/** Refuses a new member if its profile has `maxMembers` that `count` already. `way` tells the user how to make room. */
export async function refuseIfProfileFull(
  reader: Reader,
  team: string,
  profile: Profile | undefined,
  count: (member: Member) => boolean,
  way: string,
): Promise<void> {
  if (profile?.maxMembers === undefined) return;
  const alike = await rowsOf(reader, "members", team).where("profile", "=", profile.name).execute();
  if (alike.filter(count).length >= profile.maxMembers)
    throw new Problem("refused", `profile "${profile.name}" allows ${profile.maxMembers} at once. ${way} first.`);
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
