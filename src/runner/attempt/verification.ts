import type { CheckedEvidence, SubmittedJudgement } from "../../actions/context.ts";
import { type Goal, goalOf } from "../../board/acceptance/criteria.ts";
import { attemptsOf } from "../../board/records.ts";
import { type Claim, heldClaim, type Ticket } from "../../board/tasks/claims.ts";
import { partsOf } from "../../board/tasks/tasks.ts";
import { addedFiles, commitWith, isScratchTest } from "../../git/inspect/tests.ts";
import type { Judgement } from "../../model/acceptance.ts";
import { Problem } from "../../model/errors.ts";
import { CHECK, USER } from "../../model/names.ts";
import { strictest } from "../../model/rights.ts";
import type { PermissionMode } from "../../model/settings.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import { openExecutor } from "../commands/executor.ts";
import { type Ran, runLogged, setUpWorkspace } from "../commands/run.ts";
import { permitCommand } from "../member/permit.ts";
import type { MemberSession } from "../member/session.ts";

/** Characters from the end of a command's output that are kept as evidence. */
const OUTPUT_LENGTH = 3_000;

/** The commits that a verification compares. Both are null if the work was done in a plain folder. */
interface Subject extends Goal {
  claim: Claim;
  result: string | null;
  /** The commit from before the work on the goal. */
  base: string | null;
}

/** The commits on which a verdict's commands run. */
interface TestedCommits extends Pick<Subject, "result" | "base">, Pick<CheckedEvidence, "scratchTests"> {
  /** Some of the verifier's new files that do not count as scratch tests. */
  leftOut: string[];
}

/** Runs a command on a commit or, for null, in the plain folder in which the work was done. */
type RunOn = (commit: string | null, command: string) => Promise<Ran>;

/** The runner's part in a verification: it runs every command that a verdict rests on, so no verifier can fake one. */
export class Verification {
  readonly #session: MemberSession;
  readonly #ticket: Ticket;
  /** The commands share one checkout, and an agent may call its tool again before the last call has ended. */
  #lastCall: Promise<unknown> = Promise.resolve();

  constructor(session: MemberSession, ticket: Ticket) {
    this.#session = session;
    this.#ticket = ticket;
  }

  /** The change that is to be judged. For a card, that leaves out what other cards have landed meanwhile. */
  async diff(): Promise<string> {
    const { runner } = this.#session;
    const { card, base, result } = await this.#subject();
    const repository = runner.result?.repository;
    if (!repository || !base || !result) return "";
    if (!card) return repository.diff(base, result);
    let diff = "";
    for (const { commit } of await runner.read((reader) => partsOf(reader, card)))
      if (commit) diff += await repository.diff(`${commit}^`, commit);
    return diff;
  }

  /** Judges each criterion that has a command. One whose command the guard refuses is left to the verifier. */
  async runCriteria(signal: AbortSignal): Promise<Judgement[]> {
    const { runner } = this.#session;
    const { claim, criteria, base, result } = await this.#subject();
    const permissions = strictest(runner.settings.permissions, claim.task.ceiling);
    const runOn = this.#commandRunner(permissions, signal);
    const judgements: Judgement[] = [];
    for (const { id, run, createdBy, waiver } of criteria) {
      if (run === null || waiver) continue;
      const permission = createdBy === USER ? null : await permitCommand(this.#session, run, permissions, signal);
      if (permission?.allowed === false) {
        runner.warn(`The command of criterion ${id} was not run: ${permission.reason}`);
        continue;
      }
      const ran = await runOn(result, run);
      judgements.push({ id, met: ran.passed, evidence: evidenceOf(ran), command: run, passesOnBase: false });
    }
    if (base !== result) await tryOnBase(judgements, base, runOn);
    return judgements;
  }

  /** Runs the commands of a verdict again, with the verifier's scratch tests. Refuses a "met" whose command fails. */
  rerunEvidence(submitted: SubmittedJudgement[], signal: AbortSignal): Promise<CheckedEvidence> {
    const call = this.#lastCall.catch(() => {}).then(() => this.#rerunEvidence(submitted, signal));
    this.#lastCall = call;
    return call;
  }

  async #rerunEvidence(submitted: SubmittedJudgement[], signal: AbortSignal): Promise<CheckedEvidence> {
    const subject = await this.#subject();
    const commands = submitted.flatMap(({ command }) => command ?? []);
    const { scratchTests, leftOut, result, base } = await this.#withScratchTests(subject, commands);
    const judgements: Judgement[] = [];
    const faults: string[] = [];
    const runOn = this.#commandRunner("read-only", signal);
    for (const { id, met, evidence, command = null } of submitted) {
      const judgement = { id, met, evidence, command, passesOnBase: false };
      judgements.push(judgement);
      if (command === null) continue;
      const permission = await permitCommand(this.#session, command, null, signal);
      if (!permission.allowed) {
        faults.push(prompt("acceptance#command-refused", { id: quote(id), reason: permission.reason }));
        continue;
      }
      const ran = await runOn(result, command);
      const facts = { id: quote(id), evidence: quote(evidenceOf(ran)), leftOut: quote(leftOut.join(", ")) };
      if (!met) judgement.evidence += `\n\n${evidenceOf(ran)}`;
      else if (!ran.passed) faults.push(prompt("acceptance#command-failed", facts));
    }
    if (faults.length > 0) throw new Problem("refused", faults.join("\n\n"));
    if (subject.base !== subject.result) await tryOnBase(judgements, base, runOn);
    return { scratchTests, judgements };
  }

  /** Adds the verifier's scratch tests to the result and to the base. Its other files and its edits are left behind. */
  async #withScratchTests(
    { claim, result, base, text, criteria }: Subject,
    commands: string[],
  ): Promise<TestedCommits> {
    const { workspace } = this.#session.folder;
    if (!workspace || !result || !base || commands.length === 0)
      return { result, base, scratchTests: null, leftOut: [] };
    const { repository } = workspace.result;
    const ref = workspace.result.ref(`verdicts/${claim.attempt.id}`);
    const message = "Add the verifier's scratch tests\n";
    const snapshot = await workspace.snapshot(ref, message);
    const added = await addedFiles(repository, result, snapshot.commit);
    const asked = [text, ...criteria.map((criterion) => criterion.text)].join("\n");
    const { files = [], others = [] } = Object.groupBy(added, ({ path }) =>
      isScratchTest(path, commands, asked) ? "files" : "others",
    );
    const leftOut = others.slice(0, 20).map(({ path }) => path);
    if (files.length === 0) return { result, base, scratchTests: null, leftOut };
    const commit = await commitWith(repository, result, files, message);
    await workspace.result.keep(ref, commit);
    const scratchTests = { commit, ref, files: files.slice(0, 100).map(({ path }) => path) };
    return { result: commit, base: await commitWith(repository, base, files, message), scratchTests, leftOut };
  }

  /** Criteria often share a command, which then runs only once on each commit. */
  #commandRunner(mode: PermissionMode, signal: AbortSignal): RunOn {
    const runs = new Map<string, Ran>();
    return async (commit, command) => {
      const key = `${commit} ${command}`;
      const run = (): Promise<Ran> => runOnCleanCopy(this.#session, { commit, command, mode }, signal);
      let ran = runs.get(key) ?? (await run());
      // A kill says nothing of the code, so the command gets a second try.
      if (ran.killed && !runs.has(key)) ran = await run();
      runs.set(key, ran);
      return ran;
    };
  }

  #subject(): Promise<Subject> {
    return this.#session.runner.read(async (reader) => {
      const claim = await heldClaim(reader, this.#ticket);
      const goal = await goalOf(reader, claim.task.team, claim.task.partOf);
      const planning = goal.card && (await attemptsOf(reader, goal.card)).findLast(({ job }) => job === "plan");
      const result = claim.attempt.base;
      return { ...goal, claim, result, base: result && (planning?.base ?? goal.team.base) };
    });
  }
}

/** Marks each "met" whose command passes without the work too. */
async function tryOnBase(judgements: Judgement[], base: string | null, runOn: RunOn): Promise<void> {
  for (const one of judgements) if (one.met && one.command) one.passesOnBase = (await runOn(base, one.command)).passed;
}

/** The copy holds the commit and what `setup` makes of it, and the verifier cannot write to it. */
async function runOnCleanCopy(
  { runner, name: member, folder: own, attempt }: MemberSession,
  { commit, command, mode }: { commit: string | null; command: string; mode: PermissionMode },
  signal: AbortSignal,
): Promise<Ran> {
  const name = `${CHECK}-${member}`;
  const workspace = commit === null ? null : runner.workspace(name);
  if (workspace && commit) {
    const last = await workspace.lastSetup();
    await workspace.reset(commit, { fresh: last.builds && last.commit !== commit });
  }
  const occupant = {
    name,
    task: attempt?.ticket.task,
    folder: workspace?.folder ?? own.path,
    borrowed: !workspace,
    mode,
  };
  await using executor = await openExecutor(runner, occupant);
  const failure = await setUpWorkspace(runner, workspace, executor, signal);
  await workspace?.scrub();
  if (failure) return { ...failure, how: `could not start, since \`setup\` ${failure.how}` };
  return await runLogged(runner, executor, command, runner.settings.timeouts.check, signal);
}

function evidenceOf({ how, output }: Ran): string {
  return `The command ${how}.\n${output.trim().slice(-OUTPUT_LENGTH).toWellFormed()}`.trim();
}
