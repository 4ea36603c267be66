import { Problem } from "./errors.ts";
import { permissionModes } from "./keywords.ts";
import type { Member } from "./member.ts";
import { asked, nameKey, suggest, USER } from "./names.ts";
import type { Config, PermissionMode, Profile, Settings } from "./settings.ts";
import { jobOf, type Task } from "./task.ts";

/** Something that an agent wants to do, in the terms that the guard judges. Relative paths start at its folder. */
export type PermissionRequest =
  /** `searches` says that it opens the files below a folder. Otherwise it only lists their names. */
  | { kind: "read"; paths: string[]; searches?: boolean }
  | { kind: "edit"; paths: string[] }
  /** `confined` says that the command will run inside the sandbox. */
  | { kind: "command"; command: string; cwd?: string; confined: boolean }
  | { kind: "fetch"; url: string }
  /** Any other tool. One from an MCP server is named `mcp__SERVER__TOOL`. */
  | { kind: "tool"; name: string; input?: unknown };

export type Permission = { allowed: true } | { allowed: false; reason: string };

/** In place of a profile, says that a person reviews. */
export const PERSON = "person";

export function findProfile({ profiles }: Pick<Config, "profiles">, name: string): Profile {
  const key = nameKey(name);
  const profile = Object.hasOwn(profiles, key) ? profiles[key] : undefined;
  if (profile) return profile;
  throw new Problem("unknown", `there is no profile ${asked(name)}.${suggest(name, profileNames({ profiles }))}`);
}

/** The profile of a task or member that exists already, which it keeps even if the profile has been deleted since. */
export function heldProfile({ profiles, deletedProfiles = {} }: Settings, name: string): Profile {
  const deleted = Object.hasOwn(deletedProfiles, nameKey(name));
  return findProfile({ profiles: deleted ? deletedProfiles : profiles }, name);
}

export function profileNames({ profiles }: Pick<Config, "profiles">): string[] {
  return Object.values(profiles).map((profile) => profile.name);
}

export function readerNames({ profiles }: Pick<Config, "profiles">): string[] {
  return Object.values(profiles).flatMap(({ name, permissions }) => (permissions === "read-only" ? name : []));
}

/** The mode with the fewest rights among those given. */
export function strictest(first: PermissionMode, ...others: (PermissionMode | null | undefined)[]): PermissionMode {
  return permissionModes.find((mode) => mode === first || others.includes(mode)) ?? first;
}

function defaultProfile(settings: Settings): string {
  return settings.permissions === "read-only" ? "researcher" : "implementer";
}

/** The profile that a pool worker takes on for a task. */
export function taskProfile(settings: Settings, task: Task): Profile {
  const names = { plan: "planner", review: task.reviewer, work: task.profile, verify: task.profile };
  return heldProfile(settings, names[jobOf(task)] ?? defaultProfile(settings));
}

export function memberProfile(settings: Settings, member: Member): Profile {
  return heldProfile(settings, member.profile ?? defaultProfile(settings));
}

/**
 * The mode in which a member acts. A profile may have more rights than the team only where a person chose that profile,
 * and whatever a member created has at most that member's rights.
 */
export function modeOf(settings: Settings, member: Member, task: Task | null): PermissionMode {
  // While a person reviews one submission of a race, any member that holds the task is a rival that still works.
  if (member.proposing || (task && jobOf(task) !== "work" && task.reviewer !== PERSON)) return "read-only";
  if (member.permissions) return member.permissions;
  const chosenBy = member.role === "worker" ? task?.createdBy : member.createdBy;
  const own = profileMode(settings, memberProfile(settings, member));
  return strictest(own, chosenBy === USER ? null : settings.permissions, member.ceiling, task?.ceiling);
}

/** The mode of a profile that a person chose. */
function profileMode(settings: Settings, { permissions, foreign }: Profile): PermissionMode {
  return strictest(permissions ?? settings.permissions, foreign ? settings.permissions : settings.ceiling);
}

/** Whether a person's choice of this profile gives more rights than the team has. */
export function isFreer(settings: Settings, profile: Profile): boolean {
  return strictest(profileMode(settings, profile), settings.permissions) !== profileMode(settings, profile);
}

/** What to record as the ceiling of something that a member in `mode` creates. Null follows the team's mode. */
export function ceilingFor(settings: Settings, mode: PermissionMode): PermissionMode | null {
  return strictest(mode, settings.permissions) === settings.permissions ? null : mode;
}
