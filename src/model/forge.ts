import type { Awaited, PullRecord } from "./status-schemas.ts";
import { clip } from "./text.ts";

// What the board keeps of a team's issue and pull request.

/** What a person chose when they typed `pr`. Later pushes follow it. */
export interface PullChoices {
  remote?: string | undefined;
  upstream?: string | undefined;
  base?: string | undefined;
  draft?: boolean | undefined;
}

interface IssueRecord {
  /** `owner/name`. */
  repository: string;
  number: number;
  url: string;
  /** Set while the issue is closed or lacks its label: the tasks that were cancelled for that. */
  withdrawn: string[] | null;
}

/** The process that tends a team's pull request, or that works the issues of its label. */
export interface Watcher {
  id: string;
  machine: string;
  host: string;
  pid: number;
  started: string;
  expiresAt: number;
}

export interface ForgeState {
  /** On the standing team of `up --issues`, and on each team that it has made: the label that it works. */
  label: string | null;
  issue: IssueRecord | null;
  /** On the team that `pr TASK` has made: the task that it holds a copy of. */
  takenFrom: { team: string; task: string } | null;
  pull: PullRecord | null;
  choices: PullChoices;
  pushed: {
    tip: string;
    /** Differs from `tip` if the user signs commits. */
    commit: string;
    /** Whether that push asked for a draft. */
    draft: boolean;
    /** A key for how the team had ended by then. The body is out of date when the key has changed. */
    outcome: string;
  } | null;
  /** The keys of the comments, failed jobs and commits that have been dealt with. */
  handled: string[];
  /** The tasks that were made for a review or for CI, and whose outcome has not been told yet. */
  unreported: { task: string; cause: "review" | "ci" }[];
  /** The comments that Teamwright has posted, by the key of the hidden mark in each. */
  posted: Record<string, number>;
  /** How many tasks the pull request has caused since a person last allowed more. */
  rounds: number;
  /** How often a person has allowed more rounds. */
  grants: number;
  /** Why the last look at the forge failed. */
  trouble: string | null;
  watcher: Watcher | null;
}

export const unlinked: ForgeState = {
  label: null,
  issue: null,
  takenFrom: null,
  pull: null,
  choices: {},
  pushed: null,
  handled: [],
  unreported: [],
  posted: {},
  rounds: 0,
  grants: 0,
  trouble: null,
  watcher: null,
};

/** The team's state on the forge. Most teams have none stored. */
export function forgeOf(team: { forge: ForgeState | null }): ForgeState {
  return team.forge ?? unlinked;
}

/** The label whose issues a standing team works. Null for any other team. */
export function workedLabel(team: { forge: ForgeState | null }): string | null {
  return team.forge?.issue ? null : (team.forge?.label ?? null);
}

const awaitedWords = {
  team: "the team's work",
  ci: "CI",
  maintainer: "a maintainer to review or merge it",
  unverified: "a person, since the team's latest work has not passed the check",
  "more-rounds": "a person to allow more rounds",
  "ci-approval": "a person to approve a change to CI's own definition",
  "ci-refused": "a person, since the team could not take back a change to CI that was refused",
  conflict: "a person, since the team could not resolve a conflict with the base branch",
  unadopted: "a person, since the team could not take in what was pushed to its branch",
};

/** Whom or what a pull request waits for, as the end of the sentence "It waits for …". */
export function awaitedInWords(awaited: Awaited): string {
  if (!("jobs" in awaited)) return awaitedWords[awaited.kind];
  const jobs = clip(awaited.jobs.join(", "), 200);
  return awaited.kind === "red-ci"
    ? `a person, since the team has no fix for ${jobs}`
    : `a fix on the base branch, where ${jobs} fails too`;
}

const ciInWords = { none: "no CI", pending: "CI is running", passed: "CI has passed", failed: "CI has failed" };

/** Such as `open, CI has passed, waits for a maintainer to review or merge it`. */
export function pullInWords({ state, draft, ci, waitsFor, watched }: PullRecord & { watched: boolean }): string {
  if (state !== "open") return state;
  const now = watched ? [ci && ciInWords[ci], waitsFor && `waits for ${awaitedInWords(waitsFor)}`] : ["not watched"];
  return [draft ? "a draft" : "open", ...now].filter(Boolean).join(", ");
}
