import { getMember, getTeam, settingsOf } from "../../board/records.ts";
import { claimOf } from "../../board/tasks/claims.ts";
import type { Member } from "../../model/member.ts";
import { modeOf, strictest } from "../../model/rights.ts";
import type { PermissionMode, Settings } from "../../model/settings.ts";
import type { Task } from "../../model/task.ts";
import type { Reader } from "../../store/store.ts";

export interface Rights {
  mode: PermissionMode;
  settings: Settings;
  member: Member;
  /** The task that the member holds. */
  task: Task | null;
}

/**
 * What a member may do, as the board stands. `attemptMode` is the mode in which a turn on an attempt began: once the
 * task is handed in it no longer caps the member, and the rest of the turn must not gain rights by that.
 */
export async function rightsOf(
  reader: Reader,
  team: string,
  name: string,
  attemptMode: PermissionMode | null,
): Promise<Rights> {
  const settings = await settingsOf(reader, await getTeam(reader, team));
  const rights = await underCallers(reader, settings, await getMember(reader, team, name));
  return rights.task ? rights : { ...rights, mode: strictest(rights.mode, attemptMode) };
}

/** A subordinate has no more rights than its caller has now, unless a person has given it a mode of its own. */
async function underCallers(reader: Reader, settings: Settings, member: Member): Promise<Rights> {
  const task = (await claimOf(reader, member))?.task ?? null;
  const caller = member.caller && !member.permissions && (await getMember(reader, member.team, member.caller));
  const cap = caller ? (await underCallers(reader, settings, caller)).mode : null;
  return { mode: strictest(modeOf(settings, member, task), cap), settings, member, task };
}
