import { updateTask } from "../../board/records.ts";
import type { Setback } from "../../board/tasks/attempts.ts";
import type { Claim } from "../../board/tasks/claims.ts";
import { isProblem } from "../../model/errors.ts";
import { strictest } from "../../model/settings.ts";
import type { Task } from "../../model/state.ts";
import { prompt } from "../../prompts/prompt.ts";
import { runAt } from "../commands/run.ts";
import type { Activity } from "../member/activity.ts";
import { permit } from "../member/permit.ts";
import type { MemberSession } from "../member/session.ts";
import { deathOf } from "../member/setbacks.ts";
import type { Readied } from "./brief.ts";

/** Characters from the end of a command's output that make its summary. */
const SUMMARY_LENGTH = 4_000;

/**
 * Passes the commands that an agent wrote into a task through the guard, with the rights of their writer. A person's
 * goes through it only where nothing else would keep a read-only team from changing the user's files.
 */
export async function vet(session: MemberSession, activity: Activity, task: Task): Promise<Setback | null> {
  const { settings } = session.runner;
  const confined = settings.sandboxed && !!session.executor?.shell.confinement;
  const exposed = settings.permissions === "read-only" && session.executor?.borrowed && !confined;
  if (task.vetted && !exposed) return null;
  for (const command of task.vetted ? [task.run] : [task.run, task.check]) {
    if (command === null) continue;
    const verdict = await permit(
      session,
      { kind: "command", command, confined },
      strictest(settings.permissions, task.ceiling),
    );
    activity.signal.throwIfAborted();
    if (!verdict.allowed)
      return { outcome: "failed", reason: "its command was refused", evidence: verdict.reason, final: true };
  }
  await session.write((tx) => updateTask(tx, task, { vetted: true }));
  return null;
}

/** Runs a task's `run` line, and submits if it exits with 0. */
export async function runCommandTask(
  session: MemberSession,
  activity: Activity,
  { task }: Claim,
  { setupFailure }: Readied,
): Promise<Setback | null> {
  const { runner, executor } = session;
  if (!executor || task.run === null) return null;
  if (setupFailure !== null && runner.team.gated)
    return { outcome: "failed", reason: "setup failed", evidence: setupFailure };
  const ran = await runAt(runner, executor, task.run, runner.settings.timeouts.command, activity.signal);
  await Promise.allSettled(activity.calls);
  // The command may have submitted or blocked its task itself.
  if (session.handingIn) return null;
  if (!ran.passed) {
    const reason = `its command ${ran.how}`;
    const setback: Setback = ran.killed ? await deathOf(session, task, reason) : { outcome: "failed", reason };
    return { ...setback, evidence: ran.output };
  }
  try {
    const summary = ran.output.slice(-SUMMARY_LENGTH).toWellFormed().trim() || prompt("briefs#succeeded");
    await session.call("task.submit", { summary }, activity.signal);
    return null;
  } catch (error) {
    if (!isProblem(error, "refused")) throw error;
    return { outcome: "failed", reason: runner.redact(error.message), evidence: ran.output };
  }
}
