import { existsSync } from "node:fs";
import { askForReview } from "../../board/tasks/advance.ts";
import { type Setback, sendBack } from "../../board/tasks/attempts.ts";
import type { Claim } from "../../board/tasks/claims.ts";
import { heldQueue, stillQueued } from "../../board/tasks/landings.ts";
import { withoutOrders } from "../../git/host-words.ts";
import { protectedChanges } from "../../git/inspect.ts";
import { commitMessage, type Result } from "../../git/result.ts";
import { USER } from "../../model/names.ts";
import type { Team } from "../../model/state.ts";
import type { Tx } from "../../store/store.ts";
import type { Runner } from "../context.ts";
import { type Checked, checkTwice } from "./checks.ts";

/** A submission, merged onto those before it. `commit` is null if it has nothing to add. */
export interface Link extends Claim {
  commit: string | null;
}

/**
 * Merges submissions one onto the other, each with its own check passing. One that does not fit is sent back only if
 * it was tried on the tip itself: what came before it in the chain may never land.
 */
export async function buildChain(runner: Runner, team: Team, queue: Claim[]): Promise<Link[]> {
  const chain: Link[] = [];
  for (const claim of queue) {
    const onto = headOf(chain) ?? team.tip;
    const tried = await tryOnto(runner, team, claim, onto);
    if (tried === "held") continue;
    if ("outcome" in tried) {
      if (onto === team.tip) await reject(runner, claim, tried);
    } else if (tried.commit !== null || claim.attempt.commit === null || onto === team.tip) {
      chain.push(tried);
    }
  }
  return chain;
}

export function headOf(chain: Link[]): string | undefined {
  return chain.findLast(({ commit }) => commit !== null)?.commit ?? undefined;
}

async function tryOnto(
  runner: Runner,
  team: Team,
  claim: Claim,
  onto: string | null,
): Promise<Link | Setback | "held"> {
  const { result } = runner;
  const { task, attempt } = claim;
  let commit: string | null = null;
  if (result && onto && attempt.commit) {
    const wanted = task.createdBy === USER ? [team.goal, task.title, task.body].join("\n") : team.goal;
    const message = commitMessage({
      title: task.createdBy === USER ? task.title : withoutOrders(task.title, wanted),
      summary: withoutOrders(attempt.summary ?? "", wanted),
      team: team.name,
      task: task.id,
    });
    const combined = await result.combine({
      onto,
      commit: attempt.commit,
      message,
      alsoParent: task.merges ?? undefined,
    });
    if (combined.kind === "conflict") {
      const reason = `it conflicts with what has landed, in ${combined.files.slice(0, 10).join(", ")}`;
      return { outcome: "conflict", reason, evidence: combined.text };
    }
    commit = combined.kind === "merged" ? combined.commit : null;
    const files = commit && !attempt.cleared ? await protectedFiles(runner, result, claim, onto, commit) : [];
    if (files.length > 0) {
      const why = `It changes protected files: ${files.slice(0, 20).join(", ")}.`;
      await whileQueued(runner, claim, (tx, team, { task }) =>
        askForReview(tx, team, task, why, `attempt ${attempt.id}`),
      );
      return "held";
    }
  }
  if (task.check !== null) {
    const at = commit ?? onto;
    const on = task.workspace === "repository" && at ? { commit: at } : { folder: attempt.folder ?? team.folder };
    if (on.folder && !existsSync(on.folder))
      return { outcome: "interrupted", reason: `its folder ${on.folder} is not on the machine that checks it` };
    const checked = await checkTwice(runner, { command: task.check, on, tasks: [task.id] });
    if (!checked.passed) return redCheck(checked);
  }
  return { ...claim, commit };
}

async function protectedFiles(
  runner: Runner,
  result: Result,
  { task }: Claim,
  onto: string,
  commit: string,
): Promise<string[]> {
  const { check, protect, hooks } = runner.settings;
  const { repository } = result;
  const rules = { commands: check === null ? [] : [check], protect, files: Object.keys(hooks.files) };
  const files = new Set(await protectedChanges(repository, onto, commit, rules));
  if (task.check !== null && task.createdBy === USER) {
    // A task's own check may well run the very program that the task is to write.
    for (const path of await protectedChanges(repository, onto, commit, { ...rules, commands: [task.check] })) {
      if ((await repository.read(onto, path)) !== null) files.add(path);
    }
  }
  if (task.merges === null) return [...files];
  // What comes unchanged from the user's own branch needs no review.
  return (await protectedChanges(repository, task.merges, commit, rules)).filter((path) => files.has(path));
}

export function redCheck({ command, how, output }: Checked): Setback {
  return { outcome: "failed", reason: `\`${command}\` ${how} on the merged result`, evidence: output };
}

export function reject(runner: Runner, claim: Claim, setback: Setback): Promise<void> {
  return whileQueued(runner, claim, (tx, team, current) => sendBack(tx, team, current, setback));
}

/** A submission may have been cancelled while it was being tried. */
function whileQueued(
  runner: Runner,
  { attempt }: Claim,
  change: (tx: Tx, team: Team, claim: Claim) => Promise<unknown>,
): Promise<void> {
  return runner.write(async (tx, { name }) => {
    const team = await heldQueue(tx, name, runner.id);
    const claim = await stillQueued(tx, attempt.id);
    if (claim) await change(tx, team, claim);
  });
}
