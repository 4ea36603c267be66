import type { Claimed } from "../../actions/tasks/claim.ts";
import { counted } from "../../model/text.ts";
import { formatDuration } from "../../model/time.ts";
import { inWords } from "../../model/transitions.ts";
import { commandLine } from "../../views/command-line.ts";
import type { TaskDetail, TaskView } from "../../views/tasks.ts";
import { dateAndTime, dollars, fields, indent, oneLine, paragraphs, table } from "./layout.ts";
import { someOf } from "./plan.ts";

/** The reason for a task's status, where that tells something. */
function noteOn({ status, reason, notBefore }: TaskView): string | null {
  if (status === "scheduled" && notBefore) return `starts at ${dateAndTime(notBefore)}`;
  return status === "done" || status === "running" ? null : reason;
}

/** A sentence such as `Task "docs" is ready.` */
export function drawTaskState(task: TaskView): string {
  const note = noteOn(task);
  const waits = task.status === "todo" && task.after.length > 0 && !note;
  const state = task.archived ? "is archived" : waits ? `comes after ${someOf(task.after)}` : inWords(task.status);
  return `Task "${task.id}" ${state}${note ? `: ${oneLine(note).replace(/\.$/, "")}` : ""}.`;
}

export function drawTasks(tasks: readonly TaskView[]): string {
  if (tasks.length === 0) return "There are no such tasks.";
  const rows = tasks.map((task) => {
    const note = noteOn(task);
    const title = oneLine(task.title, 80) + (note ? ` (${oneLine(note, 100)})` : "");
    return [task.id, task.archived ? "archived" : task.status, task.owner ?? task.assignee, someOf(task.after), title];
  });
  return table(["TASK", "STATUS", "OWNER", "AFTER", "TITLE"], rows);
}

export function drawTask(task: TaskDetail): string {
  const { usage, prerequisites, comments, history } = task;
  const note = noteOn(task);
  const head = fields({
    Task: task.id,
    Title: task.title,
    Status: note ? `${task.status}: ${note}` : task.status,
    Owner: task.owner,
    Assignee: task.assignee,
    Profile: task.profile,
    Race: task.race?.join(", "),
    Agent: task.override?.agent,
    Model: task.override?.model,
    Runs: task.run,
    Check: task.check,
    Expects: task.expects,
    Review: task.review,
    Touches: task.touches.join(", "),
    Priority: task.priority || null,
    "Part of": task.partOf,
    Follows: task.follows,
    Workspace: task.workspace !== "repository" && task.workspace,
    Commit: task.commit,
    "Saved on": task.branch,
    Output: task.output,
    Pane: task.pane?.attach,
    Metadata: task.metadata && JSON.stringify(task.metadata),
    Spent: usage.turns > 0 && `${dollars(usage)}, ${counted(usage.turns, "turn")}`,
  });
  return paragraphs(
    head,
    section("Body", [task.body]),
    section("Summary", [task.summary ?? ""]),
    section(
      "After",
      prerequisites.map(({ id, status, title, summary }) => `${id} (${status}): ${oneLine(summary ?? title)}`),
    ),
    section(
      "Comments",
      comments.map(({ author, createdAt, text }) => `${dateAndTime(createdAt)} ${author}\n${indent(text)}`),
    ),
    section("Attempts", history.length > 0 ? [drawAttempts(history), ...history.flatMap(drawSetback)] : []),
  );
}

function section(title: string, entries: string[]): string {
  const text = entries.join("\n");
  return text.trim() && `${title}\n${indent(text)}`;
}

type AttemptView = TaskDetail["history"][number];

/** A task's attempts as a table, so that their time and cost can be compared. */
function drawAttempts(history: AttemptView[]): string {
  const rows = history.map(({ number, job, startedAt, member, profile, agent, model, ...attempt }) => [
    number ?? job,
    dateAndTime(startedAt),
    member,
    profile,
    model ?? agent,
    formatDuration(attempt.durationMs),
    attempt.usage && dollars(attempt.usage),
    attempt.outcome ?? (attempt.status === "running" ? "under way" : attempt.passed ? "passed" : "submitted"),
  ]);
  return table(["ATTEMPT", "STARTED", "MEMBER", "PROFILE", "MODEL", "TIME", "COST", "OUTCOME"], rows);
}

function drawSetback({ number, job, member, outcome, reason, evidence }: AttemptView): string[] {
  if (!reason && !evidence) return [];
  const line = `\n${number ? `Attempt ${number}` : `The ${job}`}, by ${member}: ${outcome}${reason ? ` (${reason})` : ""}`;
  return [evidence ? `${line}\n${indent(evidence)}` : line];
}

export function drawClaim(claimed: Claimed): string {
  if (claimed.task === null) return "No task can be taken now. `teamwright why` says what the team waits for.";
  const { task, token, workspace, conflicts, setback } = claimed;
  const head = fields({
    Task: task.id,
    Title: task.title,
    Runs: task.run,
    Workspace: workspace,
    Conflicts: conflicts.join("\n"),
    Token: token,
  });
  const submit = commandLine(task.team, `task submit --token ${token} --summary "TEXT"`, task.id);
  const earlier = section("The last attempt", setback ? [setback.reason ?? "", setback.evidence ?? ""] : []);
  return paragraphs(head, section("Body", [task.body]), earlier, `When it is finished: ${submit}`);
}
