import { getMember, getTeam, settingsOf } from "../../board/records.ts";
import { claimOf } from "../../board/tasks/claims.ts";
import { modeOf } from "../../model/rights.ts";
import { type PermissionMode, type Settings, strictest } from "../../model/settings.ts";
import type { Member, Task } from "../../model/state.ts";
import type { Reader } from "../../store/store.ts";
import type { MemberSession } from "./session.ts";

export interface Rights {
  mode: PermissionMode;
  settings: Settings;
  /** The task that it holds. */
  task: Task | null;
}

/** What a member may do at this moment. A person may add a rule or change a mode in the middle of its turn. */
export async function rightsOf(reader: Reader, session: MemberSession): Promise<Rights> {
  const settings = await settingsOf(reader, await getTeam(reader, session.team));
  const rights = await underCallers(reader, settings, await getMember(reader, session.team, session.name));
  // A task that has been handed in no longer caps the member, and the rest of its turn must not gain by that.
  return session.ticket && !rights.task ? { ...rights, mode: strictest(rights.mode, session.mode) } : rights;
}

/** A subordinate has no more rights than its caller has now, unless a person has given it a mode of its own. */
async function underCallers(reader: Reader, settings: Settings, member: Member): Promise<Rights> {
  const task = (await claimOf(reader, member))?.task ?? null;
  const caller = member.caller && !member.permissions && (await getMember(reader, member.team, member.caller));
  const cap = caller ? (await underCallers(reader, settings, caller)).mode : null;
  return { mode: strictest(modeOf(settings, member, task), cap), settings, task };
}
