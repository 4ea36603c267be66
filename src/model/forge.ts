import * as z from "zod";

// What the board keeps of a team's issue and pull request.

/** What a pull request needs next, as of the last look at it. */
export const Awaited = z.discriminatedUnion("kind", [
  /** The team's own work, the end of CI, or a maintainer's review or merge. */
  z.object({ kind: z.enum(["team", "ci", "maintainer"]) }),
  /** The result has commits that have not passed the check, and so are not pushed. */
  z.object({ kind: z.literal("unverified") }),
  /** These jobs fail, and no task is on its way for them. With `base-ci`, they also fail on the base branch. */
  z.object({ kind: z.enum(["red-ci", "base-ci"]), jobs: z.array(z.string()) }),
  /** A person has to allow more rounds, or the push of a change to CI's own definition. */
  z.object({ kind: z.enum(["more-rounds", "ci-approval"]) }),
  /** A person has refused a change to CI's own definition, and the result still has it. */
  z.object({ kind: z.literal("ci-refused") }),
  /** The team could not join the base branch, or someone's push, with its result. */
  z.object({ kind: z.enum(["conflict", "unadopted"]) }),
]);
export type Awaited = z.infer<typeof Awaited>;

export const PullRecord = z.object({
  number: z.number(),
  url: z.string(),
  state: z.enum(["open", "merged", "closed"]),
  draft: z.boolean(),
  /** The branch that it is to be merged into. */
  base: z.string(),
  /** Null until a watcher has looked at the commit that was pushed last. */
  ci: z.enum(["none", "pending", "passed", "failed"]).nullable(),
  waitsFor: Awaited.nullable(),
});
export type PullRecord = z.infer<typeof PullRecord>;

/** What a person chose when they typed `pr`. Later pushes follow it. */
export const PullChoices = z.object({
  remote: z.string().optional(),
  upstream: z.string().optional(),
  base: z.string().optional(),
  draft: z.boolean().optional(),
});
export type PullChoices = z.infer<typeof PullChoices>;

export const IssueRecord = z.object({
  /** `owner/name`. */
  repository: z.string(),
  number: z.number(),
  url: z.string(),
  /** Set while the issue is closed or lacks its label: the tasks that were cancelled for that. */
  withdrawn: z.array(z.string()).nullable(),
});
export type IssueRecord = z.infer<typeof IssueRecord>;

/** The process that tends a team's pull request, or that works the issues of its label. */
export const Watcher = z.object({
  id: z.string(),
  machine: z.string(),
  host: z.string(),
  pid: z.number(),
  started: z.string(),
  expiresAt: z.number(),
});
export type Watcher = z.infer<typeof Watcher>;

export const ForgeState = z.object({
  /** On the standing team of `up --issues`, and on each team that it has made: the label that it works. */
  label: z.string().nullable(),
  issue: IssueRecord.nullable(),
  /** On the team that `pr TASK` has made: the task that it holds a copy of. */
  takenFrom: z.object({ team: z.string(), task: z.string() }).nullable(),
  pull: PullRecord.nullable(),
  choices: PullChoices,
  pushed: z
    .object({
      tip: z.string(),
      /** Differs from `tip` if the user signs commits. */
      commit: z.string(),
      /** Whether that push asked for a draft. */
      draft: z.boolean(),
      /** A key for how the team had ended by then. The body is out of date when the key has changed. */
      outcome: z.string(),
    })
    .nullable(),
  /** The keys of the comments, failed jobs and commits that have been dealt with. */
  handled: z.array(z.string()),
  /** The tasks that were made for a review or for CI, and whose outcome has not been told yet. */
  unreported: z.array(z.object({ task: z.string(), cause: z.enum(["review", "ci"]) })),
  /** The comments that Teamwright has posted, by their marks' keys. */
  posted: z.record(z.string(), z.number()),
  /** How many tasks the pull request has caused since a person last allowed more. */
  rounds: z.number(),
  /** How often a person has allowed more rounds. */
  grants: z.number(),
  /** Why the last look at the forge failed. */
  trouble: z.string().nullable(),
  watcher: Watcher.nullable(),
});
export type ForgeState = z.infer<typeof ForgeState>;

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
