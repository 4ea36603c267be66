import type { Acceptance } from "./acceptance.ts";
import type { PassedCommit, RunningCheck } from "./checks.ts";
import type { ForgeState } from "./forge.ts";
import type { TeamStatus } from "./transitions.ts";

export const teamModes = ["batch", "led", "standing"] as const;

/** A team, as the board stores it. */
export interface Team {
  name: string;
  goal: string;
  /** What its plan file tells every worker. */
  notes: string | null;
  /** Where the team was made: the repository's root, or any folder for a team with no workspaces. */
  folder: string;
  /** A batch ends with its tasks, a led team when its lead says so, and a standing team never. */
  mode: (typeof teamModes)[number];
  status: TeamStatus;
  reason: string | null;
  settingsId: number;
  /** The name of its lead. */
  lead: string | null;
  /** Null when members work in the folder itself, and so nothing lands. */
  branch: string | null;
  /** The branch or other name that the base was taken from, which `sync` follows. */
  baseRef: string | null;
  /** The commit that the result builds on. */
  base: string | null;
  /** The commit that holds all that has landed. */
  tip: string | null;
  /** The git remote through which code travels between machines. */
  remote: string | null;
  /** `setup` and the check have been tried on the base, so work may start. */
  prepared: boolean;
  /** The check has passed once, and must pass from now on. */
  gated: boolean;
  /** The check passed on the result as it is now. */
  verified: boolean;
  /**
   * Why the base is assumed to be green before its check has passed for this team. `surviving`: that check is still
   * running, and did not fail at once. `remembered`: it has passed for another team.
   */
  assumedBase: "surviving" | "remembered" | null;
  /** The latest commit on which the whole check passed. */
  lastPassed: PassedCommit | null;
  /** The latest commit on which it failed, since the present lander took the queue. */
  lastFailed: string | null;
  /** The check that ran on the base, with the end of its output. Null until one has ended. */
  baseCheck: { command: string; passed: boolean; output: string } | null;
  /** Hashes of a tree and the commands that passed on it, by which other teams know a green base. */
  greenKeys: string[];
  /** The task that was last added to mend a red result. */
  mendTask: string | null;
  /** When a standing team last looked at its base, and the `seq` of its newest task before that look. */
  baseSeen: { at: number; seq: number } | null;
  /** The checks that are under way. */
  checks: RunningCheck[];
  /** The runner that holds the landing queue. */
  lander: string | null;
  intent: LandingIntent | null;
  /** A request to its runners: to stop, to wait until the plan is confirmed, or to end the team as its lead has said. */
  wish: "stop" | "confirm" | "finish" | null;
  /** The goal's criteria, and the verdict on them. */
  acceptance: Acceptance;
  /** The report's prose, from whoever finished the team. */
  prose: { summary: string; risks: string[] } | null;
  /** The member of another team that made this one, and pays for it. */
  creator: { team: string; member: string } | null;
  /** Its issue and its pull request. Null if it has had nothing to do with a forge. */
  forge: ForgeState | null;
  taskCount: number;
  createdAt: number;
  endedAt: number | null;
}

/** A landing that is about to happen. It is stored before the result's ref moves, so that it can be finished after a crash. */
export interface LandingIntent {
  from: string;
  to: string;
  verified: boolean;
  passed?: PassedCommit | undefined;
  /** `commit` is null for a task that had only its own check to pass. */
  landings: { attempt: number; task: string; commit: string | null }[];
}

/** A runner's lease, which covers every member, attempt and landing queue that names it. */
export interface RunnerLease {
  id: string;
  team: string;
  /** Runners with the same `machine` share a home and can see each other's processes. */
  machine: string;
  host: string;
  pid: number;
  /** Tells the process from a later one with the same pid. */
  started: string;
  /** Its own number of workers. Null if it follows the team's setting. */
  workers: number | null;
  expiresAt: number;
}

/** A Markdown note in a team's or a profile's memory. */
export interface Note {
  scope: string;
  path: string;
  text: string;
  author: string;
  updatedAt: number;
}
