import { existsSync } from "node:fs";
import { titled, withTrailers } from "../../actions/tasks/commit-message.ts";
import type { Claim } from "../../board/tasks/claims.ts";
import { holdForMessage, holdForReview, type Queued, rejectSubmission } from "../../board/tasks/landings.ts";
import type { Setback } from "../../board/tasks/setbacks.ts";
import { broughtBy } from "../../board/tasks/upkeep.ts";
import { protectedChanges, protectionOf } from "../../git/inspect/protected.ts";
import type { Repository } from "../../git/repository.ts";
import { tipAfterIntake } from "../../git/result/intake.ts";
import type { Result } from "../../git/result/result.ts";
import type { CheckResult } from "../../model/checks.ts";
import { Problem } from "../../model/errors.ts";
import { USER } from "../../model/names.ts";
import type { Refusal, Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Runner } from "../context.ts";

/** A submission, merged onto the tip or onto the candidate before it. */
export interface Candidate extends Claim {
  onto: string | null;
  /** The commit that would land it. Null if it has nothing to add. */
  commit: string | null;
  /** The checks whose changes to tracked files have been made a part of `commit`. */
  rewrittenBy: string[];
}

/** What came of merging a submission: a candidate, a reason to send it back, or what a person must decide first. */
type Merged = Candidate | { setback: Setback } | { protectedFiles: string[] } | { refusal: Refusal };

/** Makes candidates of submissions. It merges each onto a given commit only once, so that a check of it stays valid. */
export class Candidates {
  readonly #runner: Runner;
  /** By the attempt's id, and then by the commit onto which it was merged. */
  readonly #merged = new Map<number, Map<string | null, Merged>>();

  constructor(runner: Runner) {
    this.#runner = runner;
  }

  /**
   * Merges the queue's submissions one onto the other, and returns that line. One that conflicts is sent back only if it was
   * tried on the tip itself. Otherwise it waits, since what came before it may never land. One that was made from other
   * submissions joins the line only behind all of them, and only if it has a change.
   */
  async lineUp(team: Team, queue: Queued[]): Promise<Candidate[]> {
    const runner = this.#runner;
    for (const id of this.#merged.keys()) if (!queue.some(({ attempt }) => attempt.id === id)) this.#merged.delete(id);
    const line: Candidate[] = [];
    let head = team.tip;
    for (const claim of queue) {
      const { id, commit } = claim.attempt;
      const isAhead = (task: string): boolean => line.some((one) => one.task.id === task && one.commit !== null);
      if (!claim.after.every((task) => commit !== null && isAhead(task))) continue;
      const onto = commit === null ? team.tip : head;
      const merged = await this.#merge(team, claim, onto);
      if ("protectedFiles" in merged) {
        await runner.write((tx, team) => holdForReview(tx, team, runner.id, id, merged.protectedFiles));
        this.#merged.delete(id);
      } else if ("refusal" in merged) {
        if (onto === team.tip)
          await runner.write((tx, team) => holdForMessage(tx, team, runner.id, id, merged.refusal));
      } else if ("setback" in merged) {
        if (onto === team.tip)
          await runner.write((tx, team) => rejectSubmission(tx, team, runner.id, id, merged.setback));
      } else if (merged.commit !== null || onto === team.tip) {
        line.push(merged);
        head = merged.commit ?? head;
        // A check that rewrites every batch would never let a busy team land, if each batch grew before its second run.
        if (merged.rewrittenBy.length > 0) break;
      }
    }
    return line;
  }

  /** Some of the candidates, merged onto the tip without the others. Null if they cannot do without them. */
  async mergeOnly(team: Team, chosen: Candidate[]): Promise<Candidate[] | null> {
    const line: Candidate[] = [];
    for (const candidate of chosen) {
      const merged = await this.#merge(team, candidate, line.at(-1)?.commit ?? team.tip);
      if (!("commit" in merged) || (merged.commit === null) !== (candidate.commit === null)) return null;
      line.push(merged);
    }
    return line;
  }

  /** Makes what a check rewrote a part of a candidate. False if there is nothing to do, or it has been done before. */
  async takeRewrites(candidate: Candidate, { command, rewritten }: CheckResult): Promise<boolean> {
    const { result, team } = this.#runner;
    const { task, attempt, onto } = candidate;
    if (!rewritten || !result || !onto || candidate.commit === null) return false;
    const files = rewritten.files.join(", ");
    if (candidate.rewrittenBy.includes(command)) {
      this.#runner.warn(
        `\`${command}\` changes tracked files each time it runs, so it runs twice for each landing: ${files}`,
      );
      return false;
    }
    const tree = await result.repository.treeOf(rewritten.commit);
    const message = messageOf(this.#runner, team, candidate, `With the changes that the check made to: ${files}`);
    const merged = await result.repository.commit(tree, task.merges ? [onto, task.merges] : [onto], message);
    const commit = await landingCommit(result, task, { onto, merged, message });
    const rewrittenBy = [...candidate.rewrittenBy, command];
    this.#merged.get(attempt.id)?.set(onto, refusalOf(candidate, commit) ?? { ...candidate, commit, rewrittenBy });
    return true;
  }

  async #merge(team: Team, { task, attempt }: Claim, onto: string | null): Promise<Merged> {
    const known = this.#merged.get(attempt.id) ?? new Map<string | null, Merged>();
    const merged = known.get(onto) ?? (await merge(this.#runner, team, { task, attempt }, onto));
    this.#merged.set(attempt.id, known.set(onto, merged));
    return merged;
  }
}

/**
 * The tip as it will be if these submissions land. They are merged as the queue would merge them, so no agent starts
 * from a change to protected files that a person has yet to approve.
 */
export async function guessedBase(runner: Runner, tip: string, guesses: Claim[]): Promise<string> {
  let head = tip;
  for (const claim of guesses.filter(({ attempt }) => attempt.commit !== null)) {
    const merged = await merge(runner, runner.team, claim, head);
    if (!("commit" in merged)) {
      const why = "protectedFiles" in merged ? "changes protected files" : "does not merge with the rest";
      throw new Problem("invalid", `it cannot start from the submission of "${claim.task.id}", which ${why}`);
    }
    head = merged.commit ?? head;
  }
  return head;
}

/** The folder in which a task's own check runs, if the task has no workspace in the repository. */
export function ownFolderOf(team: Team, { task, attempt }: Claim): string | null {
  return task.workspace === "repository" && team.tip ? null : (attempt.folder ?? team.folder);
}

async function merge(runner: Runner, team: Team, claim: Claim, onto: string | null): Promise<Merged> {
  const { result } = runner;
  const { task, attempt } = claim;
  const candidate = { ...claim, onto, commit: null, rewrittenBy: [] };
  const folder = task.check === null ? null : ownFolderOf(team, claim);
  if (folder && !existsSync(folder))
    return { setback: { outcome: "interrupted", reason: `its folder ${folder} is not on the machine that checks it` } };
  await result?.fetch([onto, attempt.commit].filter((id) => id !== null));
  if (!result || !onto || !attempt.commit) return candidate;
  const message = messageOf(runner, team, claim);
  const combined = await result.combine({ onto, commit: attempt.commit, message, alsoParent: task.merges });
  if (combined.kind === "empty") return candidate;
  if (combined.kind === "conflict") {
    const reason = `it conflicts with what has landed, in ${combined.files.slice(0, 10).join(", ")}`;
    return { setback: { outcome: "conflict", reason, evidence: combined.text } };
  }
  const commit = await landingCommit(result, task, { onto, merged: combined.commit, message });
  const protectedFiles = attempt.cleared ? [] : await protectedFilesOf(runner, result.repository, task, onto, commit);
  return protectedFiles.length > 0 ? { protectedFiles } : (refusalOf(claim, commit) ?? { ...candidate, commit });
}

/** The hook's refusal of an upkeep task's message, if that counts: no other was given, and `commit` is no fast-forward. */
function refusalOf({ task, attempt }: Claim, commit: string): { refusal: Refusal } | null {
  const refusal = task.upkeep?.refusal;
  return refusal && attempt.message === null && commit !== broughtBy(task) ? { refusal } : null;
}

/** The commit that lands a task. A merge may fast-forward the result or rebase it, and any other task lands as `merged`. */
async function landingCommit(
  result: Result,
  { upkeep, merges }: Task,
  made: { onto: string; merged: string; message: string },
): Promise<string> {
  return upkeep && upkeep.kind !== "drop" && merges ? tipAfterIntake(result, upkeep, made) : made.merged;
}

/** The message of a task's commit. One that was given, or has passed the `commit-msg` hook, does not get the `note`. */
function messageOf({ settings }: Runner, team: Team, { task, attempt }: Claim, note = ""): string {
  return withTrailers(
    team,
    task,
    attempt.message ?? titled(team, settings, task, `${attempt.summary ?? ""}\n\n${note}`),
  );
}

async function protectedFilesOf(
  { settings, team }: Runner,
  repository: Repository,
  task: Task,
  onto: string,
  commit: string,
): Promise<string[]> {
  const rules = {
    ...protectionOf(settings),
    taskCheck: task.createdBy === USER ? task.check : null,
    criteria: team.acceptance.criteria.flatMap(({ run, createdBy, waiver }) =>
      run && createdBy === USER && !waiver ? run : [],
    ),
  };
  const files = await protectedChanges(repository, onto, commit, rules);
  const source = broughtBy(task);
  if (source === null || files.length === 0) return files;
  // What comes unchanged from a person's own commits needs no review.
  const notTheirs = await protectedChanges(repository, source, commit, rules);
  return files.filter((path) => notTheirs.includes(path));
}
