import type { BodyParts } from "../forge/body.ts";
import { withoutOrders } from "../git/result/messages.ts";
import type { Ask } from "../model/ask.ts";
import { plain } from "../model/controls.ts";
import { pullInWords } from "../model/forge.ts";
import { USER } from "../model/names.ts";
import type { Task } from "../model/task.ts";
import { clip, counted, firstLine } from "../model/text.ts";
import type { Report } from "./report.ts";
import { caveatsOf, reportMarkdown } from "./report-markdown.ts";
import type { Status } from "./status.ts";

// All that Teamwright posts on a forge. Anyone may read it, so it names no path of this machine.

/** With a template around it, the body must still fit the 65,536 characters that GitHub takes. */
const REPORT_LENGTH = 40_000;
const COMMENT_LENGTH = 20_000;

/**
 * Agents' words as mere text. They close no issue but those that `wanted` names, and a space of no width keeps them
 * from becoming a tag, an image, a mention or a bot's slash command.
 */
function harmless(text: string, wanted = ""): string {
  return withoutOrders(plain(text), wanted).replace(/<(?=[\w/!?])|!(?=\[)|(?<!\w)@(?=\w)|^\/(?=\w)/gm, "$&\u200b");
}

/** `closes` is the issue that the pull request closes, such as `#7`. */
export function bodyParts(report: Report, closes: string | null): BodyParts {
  const markdown = reportMarkdown({
    ...report,
    // The issue has the rest of the goal.
    goal: closes ? firstLine(report.goal) : report.goal,
    summary: clip(report.summary, 5_000),
    outputs: report.outputs.map((task) => ({ ...task, summary: clip(task.summary ?? "", 300), output: null })),
    criteria: report.criteria.map((one) => ({ ...one, evidence: one.evidence && clip(one.evidence, 400) })),
    scratchTests: null,
    risks: report.risks.map((risk) => clip(risk, 500)),
    missing: report.missing.map((task) => ({ ...task, work: null })),
    kept: [],
    next: [],
  });
  const text = harmless(clip(markdown, REPORT_LENGTH), closes ?? report.goal);
  return {
    report: closes ? `Closes ${closes}\n\n${text}` : text,
    checks: harmless(clip([report.verification.text, ...caveatsOf(report)].join("\n\n"), 5_000)),
  };
}

const LISTED_TASKS = 50;

/** The comment on an issue that is edited as its work goes on. */
export function progressText({ status, tasks, pr, check, base, tip }: Status, asks: Ask[], withdrawn: boolean): string {
  const list = tasks.slice(0, LISTED_TASKS).map(({ title, status }) => {
    const state = status === "done" || status === "todo" || status === "ready" ? "" : ` (${status})`;
    return `- [${status === "done" ? "x" : " "}] ${harmless(firstLine(title, 200))}${state}`;
  });
  if (tasks.length > LISTED_TASKS) list.push(`- and ${tasks.length - LISTED_TASKS} more`);
  let state = "is working on this";
  if (status === "done") state = pr || asks.length > 0 ? "has done its work on this" : "has nothing to propose yet";
  if (status === "done" && !pr && check === null && tip !== base)
    state = "has done its work on this. With no check to pass, it waits for the person who runs it to push";
  if (status === "failed" || status === "cancelled") state = "could not finish this";
  if (pr && pr.state !== "open") state = "has ended its work on this";
  if (withdrawn) state = "has stopped, since this issue was closed or lost its label";
  const waits = asks.map((ask) => (isForMaintainers(ask) ? "an answer to its question" : "the person who runs it"));
  return [
    `**Teamwright** ${state}.${waits.length > 0 ? ` It waits for ${[...new Set(waits)].join(", and for ")}.` : ""}`,
    list.join("\n"),
    pr && `Pull request #${pr.number}${withdrawn ? "" : `: ${harmless(pullInWords(pr))}`}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** Maintainers answer agents' questions. Rights, money and faults of the machine are for whoever runs Teamwright. */
export function isForMaintainers({ kind, from, pauses, topic }: Ask): boolean {
  return kind === "question" && from !== USER && !pauses && topic === null;
}

export function questionText({ text }: Ask): string {
  const quoted = harmless(clip(text, COMMENT_LENGTH)).replace(/^/gm, "> ");
  return `**Teamwright** has a question. The next comment by a maintainer answers it.\n\n${quoted}`;
}

/** What became of the task for a review or for CI. Null if there is nothing to say. `pushed` is the branch's head. */
export function replyText(task: Task, cause: "review" | "ci", pushed: string | null): string | null {
  const subject = cause === "ci" ? "fix CI" : "act on the last comments";
  if (task.status !== "done")
    return `**Teamwright** could not ${subject}: its task ${task.status === "failed" ? "failed" : "was cancelled"}.`;
  const summary = harmless(clip(task.summary ?? "", COMMENT_LENGTH));
  if (task.commit) return cause === "ci" ? null : `**Teamwright** has pushed ${pushed}.\n\n${summary}`;
  if (cause === "review" && task.metadata?.reply === false) return null;
  return `**Teamwright** has changed nothing${cause === "ci" ? " for CI's failure" : ""}.\n\n${summary}`;
}

export function baseCiText(jobs: string[], base: string): string {
  return `**Teamwright** leaves this failure of CI alone, since it also fails on ${harmless(base)}: ${harmless(jobs.join(", "))}`;
}

export function roundsText(rounds: number): string {
  return `**Teamwright** has made ${counted(rounds, "round")} of changes here, and makes no more until the person who runs it allows them.`;
}
