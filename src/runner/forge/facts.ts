import { hash } from "node:crypto";
import { type Connection, fetchBase } from "../../actions/forge/site.ts";
import { resultOf } from "../../actions/work.ts";
import { getTask, hasTaskIn } from "../../board/records.ts";
import { decisionOn } from "../../board/teams/forge.ts";
import type { Job, Pull } from "../../forge/forge.ts";
import { Remote } from "../../git/remote.ts";
import { forgeOf } from "../../model/forge.ts";
import { commitKey, definesCi, type PullFacts } from "../../model/pull-steps.ts";
import { hasEnded } from "../../model/transitions.ts";
import { isServed } from "../../views/liveness.ts";
import { type Feedback, newFeedback, type Poll } from "./page.ts";

/** The facts that the rules need, with what it takes to carry out their steps. */
export interface Facts extends PullFacts<Job> {
  ciChange: (NonNullable<PullFacts["ciChange"]> & CiChange) | null;
  /** The reviews and comments whose keys are in `feedback`. */
  written: Feedback[];
}

interface CiChange {
  files: string[];
  /** The commit that has the files as they were. */
  since: string;
  /** What the person said with their decision. */
  response: string | null;
}

/** Gathers the facts from the board, the forge and git. While the team is busy, only CI is looked at. */
export async function gatherFacts(poll: Poll, rounds: number): Promise<Facts> {
  const { team, store, site, page } = poll;
  const { pushed, handled, unreported, rounds: used } = forgeOf(team);
  const pull = page.pull?.found;
  const [base, tip] = [team.base ?? "", team.tip ?? ""];
  const head = pull?.head ?? base;
  const jobs = pull ? await site.forge.jobs(head) : [];
  const always = { head, jobs, handled, pushed: pushed?.commit ?? null, roundsLeft: rounds - used };
  if (await isBusy(poll)) {
    const unknown = { foreignHead: false, unpushed: "none", ciChange: null, conflict: null } as const;
    return { ...always, ...unknown, busy: true, finished: [], feedback: [], written: [], failingOnBase: [] };
  }

  const foreignHead = pull !== undefined && (await isForeign(poll, pull));
  const hasNews = pushed ? tip !== pushed.tip : tip !== base;
  const tasks = await store.read((reader) =>
    Promise.all(unreported.map(({ task }) => getTask(reader, team.name, task))),
  );
  const written = await newFeedback(poll);
  const onBase = pull && jobs.some(({ state }) => state === "failed") ? await site.forge.jobs(pull.base) : [];
  return {
    ...always,
    busy: false,
    foreignHead,
    unpushed: !hasNews ? "none" : team.verified ? "passed" : "unverified",
    ciChange: hasNews && !foreignHead ? await ciChangeSince(poll, head) : null,
    finished: tasks.filter(({ status }) => hasEnded(status)).map(({ id, commit }) => ({ task: id, landed: !!commit })),
    written,
    feedback: written.map(({ key }) => key),
    conflict: pull?.mayConflict ? await conflictWith(site, pull.base, tip) : null,
    failingOnBase: onBase.filter(({ state }) => state === "failed").map(({ name }) => name),
  };
}

function isBusy({ store, team, home }: Poll): Promise<boolean> {
  return store.read(async (reader) =>
    team.mode === "standing"
      ? hasTaskIn(reader, team.name, ["ready", "running", "review", "landing", "interrupted"])
      : !hasEnded(team.status) || isServed(reader, team.name, home),
  );
}

/** Whether someone else has pushed the head of the pull request, and the result lacks it. That commit is fetched. */
async function isForeign(poll: Poll, { number, head }: Pull): Promise<boolean> {
  const { team, site } = poll;
  if (forgeOf(team).handled.includes(commitKey(head))) return false;
  const result = await resultOf(poll, team);
  const { repository } = result;
  if (!(await repository.resolve(head)))
    await new Remote(repository, site.source).fetch([`+refs/pull/${number}/head:${result.ref("pull")}`]);
  // The forge may not have moved that ref yet. The commit is then missing, and this fails until the next poll.
  return !(await repository.isAncestor(head, team.tip ?? ""));
}

/** The team's own changes to CI's definition that the forge has not seen. What came with the base is not the team's. */
async function ciChangeSince({ team, store, site }: Poll, head: string): Promise<Facts["ciChange"]> {
  const { repository } = site;
  const tip = team.tip ?? "";
  const changedSince = async (commit: string): Promise<string[]> =>
    (await repository.changedFiles(commit, tip)).map(({ path }) => path).filter(definesCi);
  const own = await changedSince(team.base ?? "");
  const files = (await changedSince(head)).filter((path) => own.includes(path));
  if (files.length === 0) return null;
  const versions = await repository.git.text(["--literal-pathspecs", "ls-tree", "-z", tip, "--", ...files]);
  const key = `ci-change:${hash("sha256", JSON.stringify([files, versions]))}`;
  const ask = await store.read((reader) => decisionOn(reader, team.name, key));
  const decision = ask ? (ask.status === "approved" ? "approved" : "denied") : null;
  return { key, decision, files, since: head, response: ask?.response ?? null };
}

/** The head of the base branch, if the result conflicts with it. */
async function conflictWith(site: Connection, branch: string, tip: string): Promise<string | null> {
  const commit = await fetchBase(site, branch);
  return (await site.repository.merge(tip, commit)).clean ? null : commit;
}
