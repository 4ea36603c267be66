import { fireHooks, taskInput } from "../../actions/hooks.ts";
import type { TurnEnd } from "../../agents/agent.ts";
import { askAboutOverage } from "../../board/asks/asks.ts";
import { finishMail, takeMail } from "../../board/mail/delivery.ts";
import type { Answer } from "../../board/members/delegation.ts";
import type { Setback } from "../../board/tasks/setbacks.ts";
import { completeTurn, goIdle, type TurnResult, turnResultOf } from "../../board/turns/completion.ts";
import {
  cancelTurn,
  cancelWork,
  returnTaskAndMail,
  stopForBudget,
  waitForProvider,
} from "../../board/turns/unfinished.ts";
import type { HookInput } from "../../hooks/run.ts";
import { isProblem, Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Member } from "../../model/member.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import { fallbackAgents } from "../agent-finder.ts";
import { handleFault, pauseIfDiskFull } from "../faults.ts";
import type { Halt, Operation } from "./operation.ts";
import type { MemberSession } from "./session.ts";

type Outage = Extract<TurnEnd, { stop: "unavailable" }> & { provider: string; retryWith: string };

/** How a turn or a command has ended. */
export type Ending =
  | Halt
  | Outage
  | Extract<TurnEnd, { stop: "finished" | "died" | "error" }>
  /** The agent gave no sign of life, or made the same calls over and over. */
  | { stop: "silent" | "repeating" }
  /** A command has handed in its task. */
  | { stop: "handed-in" }
  | { stop: "setback"; setback: Setback };

/** Does what follows from an ending: saves the member's work if that is over, and tells the board. */
export async function handleEnding(session: MemberSession, operation: Operation, ending: Ending): Promise<void> {
  const { runner, folder } = session;
  switch (ending.stop) {
    case "finished":
      return finishTurn(session, operation, ending.text);
    case "handed-in":
      runner.faultsInRow = 0;
      return saveThen(session, goIdle);
    case "setback":
      return giveBack(session, ending.setback);
    case "error":
      return giveBack(session, { outcome: "failed", reason: `its agent failed: ${ending.message}` });
    case "died":
      folder.markDamaged();
      return giveBack(session, { outcome: "interrupted", reason: `its agent died: ${ending.message}`, killed: true });
    case "withdrawn":
      return giveBack(session, { outcome: "paused", reason: "its attempt was ended" });
    case "trouble": {
      const again = await handleFault(runner, ending.error);
      folder.markDamaged();
      return giveBack(session, { outcome: again ? "interrupted" : "paused", reason: "git or the machine failed" });
    }
    case "overrun":
      return saveThen(session, (tx, team, member) => stopForBudget(tx, team, member, ending.overrun));
    case "cancelled":
      if ((await session.write(cancelTurn)) === "goes-idle") await saveThen(session, cancelWork);
      return;
    case "unavailable":
      return waitOutOutage(session, ending);
    case "silent":
      return handleSilence(session);
    case "repeating":
      if (!session.watchdog.isStuck) return session.remind(prompt("notices#repeating"));
      return giveBack(session, { outcome: "failed", reason: "its agent kept repeating the same tool calls" });
    case "leaving":
    case "killed":
      // The member's work is saved, and what it holds is given back, when the runner leaves or stops the member.
      return;
  }
}

/** The ending that an error stands for, when it was thrown anywhere in a turn, a command or the steps around them. */
export async function endingOfError(session: MemberSession, operation: Operation, error: unknown): Promise<Ending> {
  operation.halt(null);
  if (session.runner.departure) return { stop: "leaving" };
  if (operation.halted) return operation.halted;
  if (isProblem(error, "stale")) return { stop: "withdrawn" };
  if (!isProblem(error) || error.code === "unavailable") return { stop: "trouble", error };
  // The member or its task is wrongly set up. This counts as a try at its mail, which would otherwise come for ever.
  await session.write((tx) => takeMail(tx, session.mailbox));
  return { stop: "setback", setback: { outcome: "failed", reason: session.runner.redact(error.message) } };
}

/** Saves the member's work before the transaction that ends it, so that whoever takes the task next finds it. */
async function saveThen(session: MemberSession, transaction: Parameters<MemberSession["write"]>[0]): Promise<void> {
  await session.saveWork();
  session.reminder = null;
  session.watchdog.reset();
  await session.write(transaction);
}

/** Gives back the member's task and its mail. A full disk explains any failure, and is not held against either. */
async function giveBack(session: MemberSession, given: Setback): Promise<void> {
  const excused = given.outcome !== "paused" && (await pauseIfDiskFull(session.runner));
  const setback: Setback = excused ? { outcome: "paused", reason: "a disk was full" } : given;
  await saveThen(session, (tx, team, member) => returnTaskAndMail(tx, team, member, setback));
}

/** The member keeps its task and its mail, and takes its turn again after the provider's pause or with a fallback. */
async function waitOutOutage(session: MemberSession, outage: Outage): Promise<void> {
  const { runner } = session;
  const { cause, provider, message } = outage;
  session.remind(outage.retryWith);
  if (outage.overage) await session.write((tx, team) => askAboutOverage(tx, team, message));
  // A program reads its login only as it starts.
  if (cause === "login") await session.closeConversation();
  // A login is one machine's own, and the other machines must not pause for it.
  if (cause === "login" && runner.options.joins) {
    const text = `the provider "${provider}" refuses this machine: ${message}\nMend its login, and start the worker again.`;
    return runner.depart({ why: "crashed", error: new Problem("unavailable", text) });
  }
  const fallbacks = (await fallbackAgents(runner.installation, runner.settings)).map((agent) => agent.provider);
  await session.write((tx, team, member) => waitForProvider(tx, team, member, outage, fallbacks));
}

/** A silent agent is nudged, then restarted, and only then given up on. */
async function handleSilence(session: MemberSession): Promise<void> {
  const { runner, folder } = session;
  const { silence: minutes } = runner.settings.timeouts;
  const { silentTurns } = session.watchdog;
  const reason = `its agent gave no sign of life for ${minutes} minutes`;
  if (silentTurns > 1) {
    await session.closeConversation();
    await folder.closeShell();
  }
  if (silentTurns > 2) {
    folder.markDamaged();
    return giveBack(session, { outcome: "failed", reason });
  }
  session.remind(prompt("notices#silent", { minutes }));
  runner.warn(`${session.name}: ${reason}, so it is ${silentTurns > 1 ? "restarted" : "nudged"}.`);
}

/** What follows a turn that has ended by itself, with `text` as the model's last words. */
async function finishTurn(session: MemberSession, { recipients }: Operation, text: string): Promise<void> {
  const { attempt } = session;
  const result = await session.runner.read((reader) => turnResultOf(reader, session.mailbox));
  const { member, claim, next } = result;
  if (next === "give-up") {
    await session.write((tx, team) => finishMail(tx, team.name, session.name));
    const reason = `its agent ended ${limits.reminders + 1} turns without calling ${attempt?.submitTool}`;
    return giveBack(session, { outcome: "failed", reason, evidence: text });
  }
  // A reminder may run hooks, which need the member's folder as it is before the attempt is closed.
  const reminder = await reminderFor(session, result);
  if (!claim) await session.saveWork();
  // A member that has written to someone may be waiting for the reply, and a reminder now would waste a turn.
  session.reminder =
    reminder === null ? null : { text: reminder, state: claim && recipients.size > 0 ? "held" : "due" };
  const said = text.slice(0, limits.textLength).toWellFormed();
  const completion = {
    ...result,
    said,
    recipients,
    reminded: session.reminder?.state === "due",
    finishedTask: attempt !== null && !claim,
    answer: next === "answer" ? await answerOf(session, member, said) : null,
    edits: session.folder.edits,
    hops: session.hops,
  };
  await session.write((tx, team, current) => completeTurn(tx, team, current, completion));
}

/** A reminder to submit or to answer, or what a hook has against the member going idle. */
async function reminderFor(session: MemberSession, { member, claim, next }: TurnResult): Promise<string | null> {
  const { team, settings, signal } = session.runner;
  const fire = (input: HookInput): ReturnType<typeof fireHooks> =>
    fireHooks(session.context(signal), { team, settings, input });
  if (claim && session.attempt && next === "remind") {
    const refusal = claim.attempt.job === "work" ? await fire(taskInput("TaskCompleted", claim.task)) : null;
    const values = {
      id: quote(claim.task.id),
      tool: session.attempt.submitTool,
      refusal: quote(refusal?.message ?? ""),
    };
    return prompt("notices#unsubmitted", values);
  }
  if (next === "go-on" && member.assignment) return prompt("notices#unanswered");
  if (next !== "idle" || member.role !== "teammate") return null;
  const refusal = await fire({ hook_event_name: "TeammateIdle" });
  if (refusal?.final) session.runner.warn(`${session.name} goes idle, though a hook refuses that: ${refusal.message}`);
  return refusal && !refusal.final ? quote(refusal.message) : null;
}

/** A subordinate's answer. An isolated one's changes go up as a branch, and a copy in which nothing changed is removed. */
async function answerOf(session: MemberSession, member: Member, text: string): Promise<Answer> {
  const { folder } = session;
  const { edits, workspace } = folder;
  if (!member.isolated || !workspace) return { status: "completed", text };
  if (edits) {
    const howToTake = await folder.handUp(edits);
    return { status: "completed", text: `${text}\n\n${howToTake}`, branch: edits.ref, folder: workspace.folder };
  }
  // An agent's program would go on standing in the folder that has been removed.
  await session.closeConversation();
  await folder.remove();
  return { status: "completed", text };
}
