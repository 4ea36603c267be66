import { findTask, getTeam } from "../../board/records.ts";
import type { Choice } from "../../board/tasks/advance.ts";
import { submissionOf, summaryToKeep } from "../../board/tasks/submissions.ts";
import { commentsOf } from "../../board/tasks/tasks.ts";
import type { Criterion } from "../../model/acceptance.ts";
import { requiredChecks } from "../../model/gates.ts";
import type { Message } from "../../model/message.ts";
import { withoutRivals } from "../../model/races.ts";
import type { Settings } from "../../model/settings.ts";
import type { Comment, Task } from "../../model/task.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Reader } from "../../store/store.ts";
import { tag } from "../../views/mail.ts";
import { taskDetail } from "../../views/tasks.ts";

/** Characters of a brief that a task's prerequisites, its comments, or a diff may each take. `task_show` has the rest. */
export const SECTION_LENGTH = 60_000;

/** What came up while an attempt's folder was made ready. */
export interface Preparation {
  /** The commit that the workspace was reset to. */
  base?: string;
  /** The commit of the earlier work that was applied. */
  carried?: string;
  /** The commit of the edits that a named member had to give up for the task. */
  setAside?: string;
  conflicts?: string[];
  /** The output of a `setup` that failed. */
  setupFailure?: string;
  /** The change that a reviewer or a verifier is to judge. */
  diff?: string;
  /** In a later round of review: what has changed since the submission that was sent back. */
  sinceReview?: string;
  /** In the review of a race: each submission that has passed its checks, with its change. */
  choices?: (Choice & { diff: string })[];
  /** In a race: the attempt's profile. It is told nothing of its rivals' attempts. */
  racer?: string | null;
}

/** Writes all that an attempt needs to know, for a model that may know nothing of the task. It only reads the board. */
export type Brief = (reader: Reader, settings: Settings, task: Task, preparation: Preparation) => Promise<string>;

export const workBrief: Brief = async (
  reader,
  settings,
  task,
  { carried, setAside, conflicts = [], setupFailure, racer },
) => {
  const lands = task.expects !== "answer" && task.workspace === "repository";
  const checks = [task.check, lands && settings.check].filter((check) => typeof check === "string");
  return prompt("briefs#work", {
    task: await cardOf(reader, task, racer),
    [task.expects]: true,
    touches: quote(task.touches.join(", ")),
    followUp: task.follows !== null && task.expects === "either",
    scratch: task.workspace === "scratch",
    checks: checks.map((check) => `\`${quote(check)}\``).join(" and "),
    reviewer: task.review ?? (lands && settings.review),
    subjects: lands && quote(settings.commitStyle?.subjects.join("\n") ?? ""),
    carried,
    earlierSummary: quote(summaryToKeep(task) ?? ""),
    setAside,
    conflicts: quote(conflicts.join(", ")),
    setupFailure: quote(setupFailure ?? ""),
  });
};

export const reviewBrief: Brief = async (
  reader,
  settings,
  task,
  { diff = "", sinceReview, setAside, choices = [] },
) => {
  if (choices.length > 1) {
    const submissions = fitted(choices, ({ number, summary, work, diff, status }, room) =>
      prompt("briefs#choice", {
        number,
        summary: quote(summary ?? ""),
        diff: quote(diff.slice(0, room)),
        commit: work?.commit,
        applied: status === "submitted",
        cut: diff.length > room,
      }),
    );
    return prompt("briefs#choose", { task: await cardOf(reader, task), submissions: submissions.join("\n"), setAside });
  }
  const submission = await submissionOf(reader, task);
  const { member, summary } = submission;
  const checks = requiredChecks(await getTeam(reader, task.team), settings, task, submission);
  return prompt("briefs#review", {
    task: await cardOf(reader, task),
    author: member,
    checks: checks.map((check) => `\`${quote(check)}\``).join(" and "),
    unchanged: sinceReview === "",
    sinceReview: quote(sinceReview?.slice(0, SECTION_LENGTH) ?? ""),
    summary: quote(summary ?? ""),
    diff: quote(diff.slice(0, SECTION_LENGTH)),
    setAside,
    cut: diff.length > SECTION_LENGTH,
  });
};

/** The task with all that bears on it: related tasks, comments, earlier mail, and why earlier attempts ended. */
export async function cardOf(reader: Reader, task: Task, racer: string | null = null): Promise<string> {
  const { prerequisites, comments, history: all } = await taskDetail(reader, task);
  const history = withoutRivals(task, all, racer);
  const related = async (name: string, id: string | null): Promise<string[]> => {
    const other = id === null ? undefined : await findTask(reader, task.team, id);
    if (!other) return [];
    const lost = other.status !== "done" && other.work && prompt("briefs#unlanded", { commit: other.work.commit });
    const text = [other.body, other.summary, lost].filter(Boolean).join("\n\n");
    const said = fitted(await commentsOf(reader, other), showComment);
    return [tag(name, { id: other.id, title: other.title }, [quote(text), ...said].join("\n"))];
  };
  const setback = history.findLast(({ outcome, evidence }) => outcome !== "done" && outcome !== null && evidence);
  const last = history.findLast(({ job, reason }) => job !== "review" && reason);
  const parts = [
    quote(task.body),
    ...(await related("part-of", task.partOf)),
    ...(await related("follows-up", task.follows)),
    ...fitted(prerequisites, ({ id, title, output, summary, metadata }, room) => {
      const text = [summary, metadata && JSON.stringify(metadata)].filter(Boolean).join("\n");
      return tag("prerequisite", { id, title, output }, quote(text.slice(0, room)));
    }),
    ...fitted(comments, showComment),
    ...fitted(await mailReadFor(reader, task), ({ from, text }, room) =>
      tag("earlier-message", { from }, quote(text.slice(0, room))),
    ),
    ...[...new Set([setback, last])].flatMap((attempt) => {
      if (!attempt) return [];
      const text = [attempt.reason, attempt.evidence].filter(Boolean).join("\n");
      return tag("earlier-attempt", { by: attempt.member, outcome: attempt.outcome }, quote(text));
    }),
  ];
  return tag("task", { id: task.id, title: task.title }, parts.filter(Boolean).join("\n"));
}

export function showCriteria(criteria: readonly Criterion[]): string {
  return criteria
    .flatMap(({ id, text, run, waiver }) => (waiver ? [] : tag("criterion", { id, run }, quote(text))))
    .join("\n");
}

function showComment({ author, text }: Pick<Comment, "author" | "text">, room: number): string {
  return tag("comment", { by: author }, quote(text.slice(0, room)));
}

/** What an earlier attempt was told still holds for this one, and so does what a rival has been told. */
async function mailReadFor({ db }: Reader, task: Task): Promise<Message[]> {
  const ofTask = db.selectFrom("messages").selectAll().where("team", "=", task.team).where("to", "is", null);
  const texts = ofTask.where("task", "=", task.id).where("kind", "=", "text").orderBy("id");
  if (task.race) return (await texts.execute()).filter(({ data }) => data?.racer === "original");
  return texts.where("status", "=", "handled").execute();
}

/** The last of `items`, each with an equal share of a section. */
export function fitted<T>(items: readonly T[], show: (item: T, room: number) => string): string[] {
  const shown = items.slice(-100);
  return shown.map((item) => show(item, Math.floor(SECTION_LENGTH / shown.length)).toWellFormed());
}
