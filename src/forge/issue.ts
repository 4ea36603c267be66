import { hash } from "node:crypto";
import { limits } from "../model/limits.ts";
import { clip } from "../model/text.ts";
import { prompt } from "../prompts/prompt.ts";
import { type Comment, type Forge, hasLabel, type Issue } from "./forge.ts";
import { asksNothing, type IsMaintainer, type Thread } from "./thread.ts";
import { criteriaIn, fenced, visibleText, withoutInvisible } from "./visible.ts";

export function commentKey({ id }: Pick<Comment, "id">): string {
  return `comment:${id}`;
}

/** The open issues that have a label, oldest first. Gitea answers with every issue if the label does not exist. */
export async function issuesLabelled(forge: Forge, label: string): Promise<Issue[]> {
  const labelled = (await forge.openIssues(label)).filter((issue) => !issue.isPull && hasLabel(issue, label));
  return labelled.sort((a, b) => a.number - b.number);
}

function textOf({ title, body }: Issue): string {
  return `${withoutInvisible(title)}\n\n${visibleText(body)}`.trim();
}

/** The goal and the criteria that an issue and its maintainers' comments give. */
export function goalOf(issue: Issue, { orders }: Thread): { goal: string; criteria: string[] } {
  const remarks = orders
    .map(({ author, body }) => ({ author: author.login, text: visibleText(body) }))
    .filter(({ text }) => !asksNothing(text) && !agrees(text));
  const comments = remarks.map((remark) => prompt("forge#issue-comment", remark));
  const criteria = [visibleText(issue.body), ...remarks.map(({ text }) => text)].flatMap(criteriaIn);
  return {
    goal: clip([textOf(issue), ...comments].join("\n\n"), limits.textLength),
    criteria: [...new Set(criteria)].slice(0, limits.criteria),
  };
}

function agrees(text: string): boolean {
  return /^\W*(yes|approved?)\W*$/i.test(text);
}

const CONFIRM = "confirm/";

/**
 * Whether a maintainer has asked for this issue, as it now reads, to be worked on. If a stranger may have rewritten it
 * since it was labelled, this asks on the issue, and says no until a maintainer has agreed.
 */
export async function isOrdered(
  forge: Forge,
  issue: Issue,
  { label, thread, isMaintainer }: { label: string; thread: Thread; isMaintainer: IsMaintainer },
): Promise<"yes" | "labelled-by-stranger" | "unconfirmed"> {
  // This is read after the issue's text, so that it tells of every edit which that text may have.
  const labelling = await forge.labelling(issue, label);
  if (!labelling || !(await isMaintainer(labelling.by))) return "labelled-by-stranger";
  if (labelling.untouched || (await isMaintainer(issue.author))) return "yes";

  const text = textOf(issue);
  const key = CONFIRM + hash("sha256", text);
  const isAgreed = (question: Comment): boolean =>
    labelling.at > question.createdAt ||
    thread.orders.some(({ id, body }) => id > question.id && agrees(visibleText(body)));
  const questions = [...thread.own].filter(([other]) => other.startsWith(CONFIRM));
  const question = thread.own.get(key);
  if (question && isAgreed(question)) return "yes";
  // One question is open at a time, so that an author who keeps editing causes no flood of comments.
  if (questions.every(([, earlier]) => isAgreed(earlier))) {
    const cause = "This issue may have been edited since it was labelled, and its author has no write access.";
    const way = "If you maintain this repository, reply `yes` to have Teamwright work on it as it reads here:";
    await thread.put(key, `${cause} ${way}\n\n${fenced(text)}`);
  }
  return "unconfirmed";
}
