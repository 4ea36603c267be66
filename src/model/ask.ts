import { RUNTIME } from "./names.ts";

export const askKinds = ["permission", "proposal", "question", "review", "budget"] as const;
export const askStatuses = ["open", "approved", "denied", "answered", "withdrawn"] as const;

/** What an ask is about, where code has to act on that. */
type AskTopic =
  // The check fails before any work; git or the machine keeps failing; a submission changes protected files.
  | { kind: "red-base" | "machine-trouble" | "protected-files" }
  // The `commit-msg` hook refuses a command's message; a person has set a command aside.
  | { kind: "commit-message" | "held-command" }
  // The `commit-msg` hook refuses the message of a sync, an adoption or a drop.
  | { kind: "upkeep-message" }
  // The watcher of a pull request may not push a change to CI's definition, or start another round, by itself.
  | { kind: "ci-change" | "more-rounds" }
  // The budget of this account has run out.
  | { kind: "account"; team: string; scope: string };

/** Something that a person, or in some cases the lead, has to decide. */
export interface Ask {
  id: number;
  team: string;
  kind: (typeof askKinds)[number];
  from: string;
  task: string | null;
  text: string;
  /** A key that is only ever compared with other keys, so that the same thing is not asked twice. */
  subject: string | null;
  topic: AskTopic | null;
  /** The rules that `approve --always` would add. */
  rules: string[];
  /** The team stands still until it is decided. */
  pauses: boolean;
  status: (typeof askStatuses)[number];
  response: string | null;
  decidedBy: string | null;
  /** The decision has been acted on. */
  used: boolean;
  notified: boolean;
  createdAt: number;
  decidedAt: number | null;
}

/** Whether the team is paused for a fault that a landing would only meet again. */
export function stopsLanding({ topic }: Ask): boolean {
  return topic?.kind === "red-base" || topic?.kind === "machine-trouble";
}

/** Whether a lead may decide it. Rights, money, reviews and a paused team are for a person alone. */
export function leadMayDecide(ask: Ask): boolean {
  return (ask.kind === "question" || ask.kind === "proposal") && !ask.pauses && ask.subject === null;
}

/** The `allow` rule with which a user agrees to pay for use beyond a subscription's limit. */
export const OVERAGE_RULE = "Overage";

/** Whether it offers to pay for overage. Work goes on when the limit resets, so the team never stops for this ask. */
export function isAboutOverage({ from, rules }: Pick<Ask, "from" | "rules">): boolean {
  return from === RUNTIME && rules.includes(OVERAGE_RULE);
}

/** What each way of deciding an ask will do, in a sentence for the person who decides. */
interface AskEffects {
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
  if (topic?.kind === "upkeep-message") {
    const effects = yesOrNo("It lands with this message, although the hook refuses it.", "The task is cancelled.");
    return { ...effects, answer: "It lands with your words as its message, if the hook accepts them." };
  }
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
