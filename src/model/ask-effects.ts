import { isAboutOverage } from "./asks.ts";
import type { Ask } from "./state.ts";

/** What each way of deciding an ask will do, in a sentence for the person who decides. */
export interface AskEffects {
  approve: string;
  deny: string;
  /** Null if words cannot decide it. They never count as a yes. */
  answer: string | null;
}

const STAYS_STOPPED = "The team stops, and keeps its work until you resume it.";

/** Describes what `decideAsk` in board/asks/decisions.ts does, so the two change together. */
export function effectsOf(ask: Pick<Ask, "kind" | "topic" | "pauses" | "task" | "from" | "rules">): AskEffects {
  const { kind, topic, pauses, task, from } = ask;
  const yesOrNo = (approve: string, deny: string): AskEffects => ({ approve, deny, answer: null });
  if (topic?.kind === "red-base") {
    const approve = "The check runs on the base again, and work starts only if it passes. This is not --allow-red.";
    return yesOrNo(approve, STAYS_STOPPED);
  }
  if (topic?.kind === "ci-change")
    return yesOrNo(
      "It is pushed, and CI runs it with its secrets.",
      "An agent takes that change back, with your comments.",
    );
  if (topic?.kind === "more-rounds")
    return yesOrNo("As many rounds again may follow.", "The pull request is still watched, and causes no more work.");
  if (kind === "budget")
    return yesOrNo("As much again may be spent.", pauses ? STAYS_STOPPED : "The task fails, and its work is kept.");
  if (pauses) return yesOrNo("The team goes on, and pauses again if the cause is still there.", STAYS_STOPPED);
  if (kind === "review") {
    const approve = topic?.kind === "protected-files" ? "These files may change, and it" : "The work is accepted, and";
    return yesOrNo(
      `${approve} lands once its checks pass on the latest result.`,
      "It goes back to be reworked, with your comments. A task that is a command fails.",
    );
  }
  if (isAboutOverage(ask))
    return yesOrNo("This team pays for extra usage from now on.", "It waits for each reset, and does not ask again.");
  if (kind === "permission")
    return yesOrNo("This one call is allowed.", `The call is refused, and ${from} is told so.`);
  if (kind === "proposal")
    return yesOrNo(`${from} may start to change files.`, `${from} stays read-only, and gets your reasons.`);
  if (topic?.kind === "held-command") return yesOrNo("The command runs.", "The task is cancelled.");
  if (topic?.kind === "commit-message") {
    const again = "The command runs again, and";
    return {
      ...yesOrNo(`${again} the hook gets another look at the message.`, "The task is cancelled, and its work is kept."),
      answer: `${again} your words are its commit's message.`,
    };
  }
  const goesOn = task === null ? "" : ", and the task goes on";
  return {
    approve: `The answer is yes${goesOn}.`,
    deny: `The answer is no${goesOn}.`,
    answer: `Your words are passed on${goesOn}.`,
  };
}
