import { MessageRefused, titled } from "../../actions/tasks/commit-message.ts";
import { askForMessage, givenMessage } from "../../board/tasks/commit-messages.ts";
import { markCommandsAllowed } from "../../board/tasks/edits.ts";
import type { Setback } from "../../board/tasks/setbacks.ts";
import { isProblem } from "../../model/errors.ts";
import { strictest } from "../../model/rights.ts";
import type { Task } from "../../model/task.ts";
import { clip } from "../../model/text.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Executor } from "../commands/executor.ts";
import { runLogged } from "../commands/run.ts";
import type { Ending } from "../member/ending.ts";
import type { Operation } from "../member/operation.ts";
import { permitCommand } from "../member/permit.ts";
import type { MemberSession } from "../member/session.ts";
import type { Preparation } from "./brief.ts";

/** Characters from the end of a command's output that make its summary. */
const SUMMARY_LENGTH = 4_000;
/** Characters of a command that its commit's message quotes. */
const COMMAND_LENGTH = 1_000;

/**
 * Asks the guard about the commands that an agent wrote into a task, with the rights of their writer. A person's
 * command is judged only where nothing else would keep a read-only team from changing the user's files.
 * Returns the attempt's ending if a command may not run.
 */
export async function refuseForbiddenCommands(
  session: MemberSession,
  executor: Executor,
  task: Task,
  signal: AbortSignal,
): Promise<Ending | null> {
  const { settings } = session.runner;
  const exposed = settings.permissions === "read-only" && executor.borrowed && !session.folder.isSandboxed;
  if (task.commandsAllowed && !exposed) return null;
  const mode = strictest(settings.permissions, task.ceiling);
  for (const command of task.commandsAllowed ? [task.run] : [task.run, task.check]) {
    if (command === null) continue;
    const verdict = await permitCommand(session, command, mode, signal);
    if (!verdict.allowed) return failure({ reason: "its command was refused", evidence: verdict.reason, final: true });
  }
  await session.write((tx) => markCommandsAllowed(tx, task));
  return null;
}

/** Runs a task's `run` line, and submits if it exits with 0. */
export async function runCommand(
  session: MemberSession,
  operation: Operation,
  executor: Executor,
  task: Task,
  { setupFailure }: Preparation,
): Promise<Ending> {
  const { runner } = session;
  if (setupFailure !== undefined && runner.team.gated)
    return failure({ reason: "setup failed", evidence: setupFailure });
  const ran = await runLogged(runner, executor, task.run ?? "", runner.settings.timeouts.command, operation.signal);
  const { killed, output: evidence } = ran;
  await Promise.allSettled(operation.calls);
  // The command may have submitted or blocked its task itself.
  if (session.attempt?.handingIn) return { stop: "handed-in" };
  if (!ran.passed)
    return failure({ outcome: killed ? "interrupted" : "failed", reason: `its command ${ran.how}`, evidence, killed });
  try {
    const said = prompt("briefs#ran", { command: clip(task.run?.trim() ?? "", COMMAND_LENGTH) });
    const summary = evidence.slice(-SUMMARY_LENGTH).toWellFormed().trim() || said;
    const given = runner.settings.commitStyle?.hook && (await runner.read((reader) => givenMessage(reader, task)));
    const commit = given || titled(runner.team, runner.settings, task, said);
    await session.call("task.submit", { summary, commit }, operation.signal);
    return { stop: "handed-in" };
  } catch (error) {
    const ticket = session.attempt?.ticket;
    if (error instanceof MessageRefused && ticket) {
      await session.saveWork();
      await runner.write((tx, team) => askForMessage(tx, team, ticket, error));
      return { stop: "handed-in" };
    }
    if (!isProblem(error, "refused")) throw error;
    return failure({ reason: runner.redact(error.message), evidence });
  }
}

function failure(setback: Partial<Setback> & Pick<Setback, "reason">): Ending {
  return { stop: "setback", setback: { outcome: "failed", ...setback } };
}
