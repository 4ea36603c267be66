import { awaitedInWords, forgeOf, workedLabel } from "../model/forge.ts";
import type { Hold } from "../model/scheduler/decisions.ts";
import { counted } from "../model/text.ts";
import { hasEnded, inWords } from "../model/transitions.ts";
import { commandLine } from "./command-line.ts";
import { askWait, because, type Cause, remedy, resumeCommand, type Situation, type Wait } from "./why-wait.ts";

/** A wait that is not about one task. */
export function teamWait(cause: Cause, text: string, command: string | null = null): Wait {
  return { task: null, cause, text, command };
}

const withoutRunner = {
  created: "has work that no runner has taken up",
  running: "has lost its runner",
  paused: "is paused, and has no runner",
  interrupted: "was interrupted, and has no runner",
  done: "is done, and has no runner",
  failed: "has failed, and has no runner",
  cancelled: "was cancelled, and has no runner",
};

/** What keeps the whole team from starting anything, in words. */
export function holdWait(situation: Situation, hold: Hold): Wait {
  const { team } = situation;
  const name = `Team "${team.name}"`;
  const resume = resumeCommand(situation);
  const reason = team.status === "created" ? null : team.reason;
  switch (hold.kind) {
    case "paused":
      if (hold.ask) return askWait(situation, hold.ask, `${name} is paused, and`);
      return teamWait("blocked", because(`${name} ${inWords(team.status)}`, reason));
    case "unconfirmed":
      return teamWait(
        "unconfirmed",
        `${name} waits for its plan to be confirmed, where it was started or by a resume.`,
        resume,
      );
    case "stopping":
      return teamWait("stopping", `${name} was asked to stop, and is saving its work.`, resume);
    case "no-runner":
      return teamWait("no-runner", because(`${name} ${withoutRunner[team.status]}`, reason), resume);
  }
}

/** The team's own state, in words. */
export function stateOf(situation: Situation, hold: Wait | null): Wait {
  const { team, tasks, members, runners } = situation;
  const name = `Team "${team.name}"`;
  if (team.status === "done") return pullWait(situation) ?? teamWait("done", `${name} is done, and waits for nothing.`);
  if (hasEnded(team.status)) {
    const failed = team.status === "failed";
    // The task that failed is next in the chain, and says the same.
    const named = tasks.some(({ status, archived }) => status === "failed" && !archived);
    const text = because(`${name} ${failed ? "has failed" : "was cancelled"}`, named ? null : team.reason);
    // With every task done, only the check can have failed it, and would again.
    const red = failed && tasks.every(({ archived }) => archived);
    return teamWait(
      failed ? "failed" : "cancelled",
      text,
      red ? remedy(situation, "task add", "Make the check pass") : hold?.command,
    );
  }
  if (hold) return hold;
  const open = tasks.filter(({ status }) => !hasEnded(status)).length;
  if (open > 0) return teamWait("running", `${name} is running, with ${counted(open, "unfinished task")}.`);
  const busy = members.filter(({ status }) => status !== "idle" && status !== "stopped");
  if (busy.length > 0) {
    const doing = busy.map(
      (member) => `${member.name} is ${member.status}${member.reason ? ` (${member.reason})` : ""}`,
    );
    return teamWait("running", `${name} waits for its members: ${doing.slice(0, 10).join(", ")}.`);
  }
  const label = workedLabel(team);
  if (label)
    return teamWait("idle", `${name} gives each issue with the label "${label}" a team.`, "teamwright team list");
  if (team.mode === "standing" && runners.length > 0)
    return teamWait("idle", `${name} is up, and has nothing to do.`, commandLine(team.name, "task add", "TITLE"));
  if (team.mode === "led" && team.lead && team.wish !== "finish") {
    const text = `${name} waits for its lead, ${team.lead}, to add work or to finish it.`;
    return teamWait("idle", text, commandLine(team.name, "send", team.lead, "YOUR MESSAGE"));
  }
  return teamWait("running", `${name} has no task left, and is finishing.`);
}

/** What a team that has ended still waits for on the forge. Null if nothing. */
function pullWait({ team, asks }: Situation): Wait | null {
  const { pull, watcher, trouble, label, issue } = forgeOf(team);
  const wait = (text: string, command: string | null = null): Wait => teamWait("pull-request", text, command);
  const [ask] = asks;
  const subject = pull ? `Pull request ${pull.url}` : `The pull request of team "${team.name}"`;
  if (ask && watcher)
    return wait(
      because(`${subject} waits for you (ask ${ask.id})`, ask.text),
      commandLine(team.name, "approve", `${ask.id}`),
    );
  if (watcher && trouble) return wait(because(`${subject} is held up`, trouble));
  if (pull?.state !== "open" || issue?.withdrawn) return null;
  if (watcher) return wait(`${subject} waits for ${awaitedInWords(pull.waitsFor ?? { kind: "ci" })}.`);
  const command = label && team.creator ? commandLine(team.creator.team, "up") : commandLine(team.name, "pr --watch");
  return wait(`${subject} was open when it was last seen, and nothing watches it.`, command);
}
