import type { Awaited, PullRecord } from "./status-schemas.ts";

// What to do next about an open pull request. These rules read nothing but their arguments.

/** The latest run of one CI job on one commit. */
export interface CiJob {
  /** Differs for each run. */
  id: string;
  name: string;
  commit: string;
  state: "pending" | "passed" | "failed";
}

export interface PullFacts<Job extends CiJob = CiJob> {
  /** The commit at the head of the pull request, as the forge tells it. */
  head: string;
  /** Someone else has pushed that commit, and the result lacks it. */
  foreignHead: boolean;
  /** The commit that the team pushed last. */
  pushed: string | null;
  /** The team has work left, or a runner is still at it. */
  busy: boolean;
  /** Whether the result has commits that are not pushed and, if so, whether they have passed the check. */
  unpushed: "none" | "passed" | "unverified";
  /** What those commits change of CI's own definition, with a person's decision on exactly that change. */
  ciChange: { key: string; decision: "approved" | "denied" | null } | null;
  /** The tasks that have ended, and whose outcome has not been told. */
  finished: { task: string; landed: boolean }[];
  /** The keys of maintainers' reviews and comments that ask for something. */
  feedback: string[];
  /** The commit of the base branch with which the result conflicts. */
  conflict: string | null;
  jobs: Job[];
  /** The names of the jobs that fail on the base branch. */
  failingOnBase: string[];
  handled: string[];
  roundsLeft: number;
}

/** A step that has `keys` counts them as handled, so that it is taken only once. */
export type PullStep<Job extends CiJob = CiJob> =
  | { kind: "adopt" | "sync"; commit: string; keys: string[] }
  | { kind: "review" | "undo-ci-change"; keys: string[] }
  | { kind: "fix-ci"; jobs: Job[]; keys: string[] }
  | { kind: "report-base-ci"; jobs: Job[]; keys: string[] }
  | { kind: "push" }
  | { kind: "reply"; task: string }
  | { kind: "wait"; awaited: Awaited };

export function commitKey(commit: string): string {
  return `commit:${commit}`;
}

/** A failure belongs to one run on one commit, so that an old one cannot start work on a newer commit. */
function jobKey({ commit, id }: CiJob): string {
  return `ci:${commit}:${id}`;
}

export function nextPullStep<Job extends CiJob>(facts: PullFacts<Job>): PullStep<Job> {
  const { head, foreignHead, unpushed, ciChange } = facts;
  if (facts.busy) return wait({ kind: "team" });
  if (foreignHead && !facts.handled.includes(`adopt:${head}`))
    return { kind: "adopt", commit: head, keys: [`adopt:${head}`] };
  const mayPush = unpushed === "passed" && !foreignHead && (ciChange === null || ciChange.decision === "approved");
  if (mayPush) return { kind: "push" };
  // A reply says what has changed, and so waits until the reader can see the change.
  const told = facts.finished.find(({ landed }) => !landed || unpushed === "none");
  if (told) return { kind: "reply", task: told.task };

  const round = nextRound(facts);
  if (round) return facts.roundsLeft > 0 ? round : wait({ kind: "more-rounds" });
  if (foreignHead) return wait({ kind: "unadopted" });
  if (unpushed === "passed" && ciChange?.decision === "denied") return wait({ kind: "ci-refused" });
  if (unpushed !== "none") return wait({ kind: unpushed === "passed" ? "ci-approval" : "unverified" });
  if (facts.conflict) return wait({ kind: "conflict" });

  const failed = failedJobs(facts);
  const onBase = failed.filter(({ name }) => facts.failingOnBase.includes(name));
  const unreported = onBase.filter((job) => !facts.handled.includes(jobKey(job)));
  if (unreported.length > 0) return { kind: "report-base-ci", jobs: unreported, keys: unreported.map(jobKey) };
  if (failed.length > 0)
    return wait({ kind: onBase.length === failed.length ? "base-ci" : "red-ci", jobs: failed.map(({ name }) => name) });
  return wait({ kind: head !== facts.pushed || ciStateOf(facts.jobs, head) === "pending" ? "ci" : "maintainer" });
}

/** The next step that may call a model. These are the steps that are counted. */
function nextRound<Job extends CiJob>(facts: PullFacts<Job>): PullStep<Job> | null {
  const { ciChange, conflict } = facts;
  const isNew = (key: string): boolean => !facts.handled.includes(key);
  if (ciChange?.decision === "denied" && isNew(ciChange.key)) return { kind: "undo-ci-change", keys: [ciChange.key] };
  const feedback = facts.feedback.filter(isNew);
  if (feedback.length > 0) return { kind: "review", keys: feedback };
  if (conflict && isNew(`sync:${conflict}`)) return { kind: "sync", commit: conflict, keys: [`sync:${conflict}`] };
  // CI has not seen the result as it is now.
  if (facts.unpushed !== "none" || facts.foreignHead) return null;
  const jobs = failedJobs(facts).filter((job) => isNew(jobKey(job)) && !facts.failingOnBase.includes(job.name));
  return jobs.length > 0 ? { kind: "fix-ci", jobs, keys: jobs.map(jobKey) } : null;
}

/** For a moment after a push, a forge may still name the commit before it as the head. */
function failedJobs<Job extends CiJob>({ jobs, head, pushed }: PullFacts<Job>): Job[] {
  return jobs.filter(({ commit, state }) => state === "failed" && commit === head && head === pushed);
}

function wait(awaited: Awaited): { kind: "wait"; awaited: Awaited } {
  return { kind: "wait", awaited };
}

export function ciStateOf(jobs: CiJob[], commit: string): NonNullable<PullRecord["ci"]> {
  const states = jobs.filter((job) => job.commit === commit).map(({ state }) => state);
  return (["failed", "pending", "passed"] as const).find((state) => states.includes(state)) ?? "none";
}

const ciFiles =
  /^(\.(github|gitea|forgejo)\/(workflows|actions)\/|\.(circleci|woodpecker|buildkite|gitlab|semaphore|tekton|teamcity)\/|\.(gitlab-ci|travis|drone|woodpecker|cirrus|appveyor)\.\w+$|(appveyor|azure-pipelines|bitbucket-pipelines|cloudbuild|buildspec|codemagic|bitrise)\.ya?ml$)|(^|\/)(Jenkinsfile|action\.ya?ml)$/i;

/** Whether a file tells a CI service what to run. */
export function definesCi(path: string): boolean {
  return ciFiles.test(path);
}
