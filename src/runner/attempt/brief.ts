import { findTask, membersOf } from "../../board/records.ts";
import type { Claim } from "../../board/tasks/claims.ts";
import { submissionOf } from "../../board/tasks/submissions.ts";
import { commentsOf } from "../../board/tasks/tasks.ts";
import { notesIn, profileMemory, teamMemory } from "../../board/teams/notes.ts";
import { renderIndex } from "../../memory/notes.ts";
import type { Comment, Member, Message, Task } from "../../model/state.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Reader } from "../../store/store.ts";
import { tag } from "../../views/mail.ts";
import { taskDetail } from "../../views/tasks.ts";
import { rightsOf } from "../member/rights.ts";
import type { MemberSession, Talk } from "../member/session.ts";

/** Characters of a brief that a task's prerequisites, its comments, or a diff may each take. `task_show` has the rest. */
const SECTION_LENGTH = 60_000;

/** The same for every member of one role and profile, byte for byte. */
export function instructionsFor({ role, profile }: MemberSession): string {
  return [prompt(`roles#${role}`), prompt("roles#common"), profile?.prompt.trim()].filter(Boolean).join("\n\n");
}

/** What opens a conversation: who the member is, and what its team knows. */
export async function introduction(
  reader: Reader,
  session: MemberSession,
  member: Member,
  mail: readonly Message[],
): Promise<string> {
  const { team, settings } = session.runner;
  const named = (await membersOf(reader, team.name)).filter(
    ({ name, role, status }) =>
      name !== member.name && (role === "lead" || role === "teammate") && status !== "stopped",
  );
  const index = async (scope: string): Promise<string> => quote(renderIndex(await notesIn(reader, scope)));
  return prompt("briefs#you", {
    name: member.name,
    role: session.role,
    team: team.name,
    proposing: member.proposing,
    goal: member.role === "lead" || member.role === "subordinate" || session.role === "planner" ? "" : quote(team.goal),
    members: named
      .map(({ name, role, profile }) => `${name} (${role === "lead" ? role : (profile ?? role)})`)
      .join(", "),
    mandate: !mail.some(({ text }) => text === member.prompt) && quote(member.prompt ?? ""),
    check: session.role !== "worker" && quote(settings.check ?? ""),
    teamMemory: await index(teamMemory(team.name)),
    profileMemory: session.profile && (await index(profileMemory(session.profile.name))),
  });
}

/** Says that the member can only read, or no longer only read, if that is news to its conversation. */
export async function rightsNotice(
  reader: Reader,
  session: MemberSession,
  member: Member,
  talk: Talk,
  fresh: boolean,
): Promise<string | null> {
  const readOnly = !member.proposing && (await rightsOf(reader, session)).mode === "read-only";
  // A conversation that has just been loaded may have been told either, if a person has set the mode.
  const told = fresh ? false : (talk.readOnly ?? (member.permissions ? null : false));
  talk.readOnly = readOnly;
  return told === readOnly || member.proposing ? null : prompt(readOnly ? "notices#read-only" : "notices#may-write");
}

/** How a task's folder was made ready. */
export interface Readied {
  /** The commit of the earlier work that was applied. */
  carried?: string | undefined;
  /** The commit of the edits that a named member had to give up for the task. */
  setAside?: string | undefined;
  conflicts: string[];
  setupFailure: string | null;
  /** The change that a reviewer is to judge. */
  diff: string | null;
}

/** All that is needed to do a task, for a reader who may know nothing of it. */
export async function brief(
  reader: Reader,
  session: MemberSession,
  { task, attempt }: Claim,
  ready: Readied,
): Promise<string> {
  const { settings } = session.runner;
  const card = await cardOf(reader, task);
  if (attempt.job === "plan") {
    const profiles = Object.values(settings.profiles).filter(({ name }) => name !== "lead" && name !== "planner");
    const list = profiles.map(({ name, description }) => `- ${name}: ${quote(description)}`).join("\n");
    const { workspace, profile, check, touches } = task;
    const given = {
      workspace: workspace === "repository" ? null : workspace,
      profile,
      check,
      touches: touches.join(", "),
    };
    const terms = Object.entries(given)
      .flatMap(([name, value]) => (value ? `- ${name}: ${quote(value)}` : []))
      .join("\n");
    return prompt("briefs#plan", {
      task: card,
      card: task.kind === "task",
      terms,
      workers: settings.workers,
      profiles: list,
    });
  }
  if (attempt.job === "review") {
    const { member, summary } = await submissionOf(reader, task);
    const diff = ready.diff ?? "";
    const shown = { diff: quote(diff.slice(0, SECTION_LENGTH)), cut: diff.length > SECTION_LENGTH };
    return prompt("briefs#review", { task: card, author: member, summary: quote(summary ?? ""), ...shown });
  }
  const lands = task.expects !== "answer" && task.workspace === "repository";
  const checks = [task.check, lands && settings.check].filter((check) => typeof check === "string");
  return prompt("briefs#work", {
    task: card,
    [task.expects]: true,
    touches: quote(task.touches.join(", ")),
    followUp: task.follows !== null && task.expects === "either",
    scratch: task.workspace === "scratch",
    checks: checks.map((check) => `\`${quote(check)}\``).join(" and "),
    reviewer: task.review ?? (lands && settings.review),
    carried: ready.carried,
    setAside: ready.setAside,
    conflicts: quote(ready.conflicts.join(", ")),
    setupFailure: quote(ready.setupFailure ?? ""),
  });
}

async function cardOf(reader: Reader, task: Task): Promise<string> {
  const { prerequisites, comments, history } = await taskDetail(reader, task);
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

function showComment({ author, text }: Pick<Comment, "author" | "text">, room: number): string {
  return tag("comment", { by: author }, quote(text.slice(0, room)));
}

/** What an earlier attempt was told still holds for this one. */
async function mailReadFor({ db }: Reader, task: Task): Promise<Message[]> {
  if (task.attempts < 2) return [];
  const read = db.selectFrom("messages").selectAll().where("team", "=", task.team).where("status", "=", "handled");
  return read.where("to", "is", null).where("task", "=", task.id).where("kind", "=", "text").orderBy("id").execute();
}

/** The last of `items`, each with an equal share of a section. */
function fitted<T>(items: readonly T[], show: (item: T, room: number) => string): string[] {
  const shown = items.slice(-100);
  return shown.map((item) => show(item, Math.floor(SECTION_LENGTH / shown.length)).toWellFormed());
}
