import * as z from "zod";
import { settingsOf } from "../board/records.ts";
import { filesWithKeys } from "../git/inspect/leaks.ts";
import { touchedTests } from "../git/inspect/tests.ts";
import { weakeningsIn } from "../git/inspect/weakenings.ts";
import type { Repository } from "../git/repository.ts";
import { isStale } from "../model/acceptance.ts";
import { narrowTo, pickFields, Usage } from "../model/schemas.ts";
import { Weakening } from "../model/status-schemas.ts";
import type { Task } from "../model/task.ts";
import type { Team } from "../model/team.ts";
import { counted } from "../model/text.ts";
import { hasEnded } from "../model/transitions.ts";
import type { Reader } from "../store/store.ts";
import { commandLine, startCommand } from "./command-line.ts";
import { AcceptanceView } from "./criteria.ts";
import { eventsOf } from "./events.ts";
import { TeamView, teamView } from "./status.ts";
import { TaskCard, TaskView, taskViews } from "./tasks.ts";

const Withheld = z.object({
  names: z.array(z.string()).describe("Secret variables that the project mentions, and that its commands do not get"),
  env: z.array(z.string()).describe("The setting `env` that would pass them on"),
});

const DoneTask = z.object(pickFields(TaskCard, "id", "title", "summary", "commit", "output"));

export const Report = z.object({
  ...pickFields(
    TeamView,
    "team",
    "goal",
    "status",
    "reason",
    "branch",
    "baseRef",
    "base",
    "tip",
    "passing",
    "verified",
  ),
  ...AcceptanceView.shape,
  /** The team was read-only, so its outputs are answers, and the report shows them in full. */
  readOnly: z.boolean(),
  summary: z.string(),
  /** The tasks that are done. */
  outputs: z.array(DoneTask),
  verification: z.object({
    /** Which check passed on which commit, or that nothing was verified. */
    text: z.string(),
    check: z.string().nullable(),
    /** The tasks that passed a check of their own. */
    taskChecks: z.array(z.object({ task: z.string(), check: z.string() })),
    /** With `staleSetup`, the failed run had an earlier commit's `setup`, so the check itself may be sound. */
    flaky: z.array(z.object({ command: z.string(), tasks: z.array(z.string()), staleSetup: z.boolean().optional() })),
    deletedTests: z.array(z.string()),
    editedTests: z.array(z.string()),
    /** The lines of the change that skip, focus, excuse or delete a test, or that add a stub. */
    weakenings: z.array(Weakening),
    /** The files to which one of its commits adds the value of a known secret. */
    filesWithKeys: z.array(z.string()),
    /** Present if the project mentions secret variables that its check did not get. */
    withheld: Withheld.optional(),
  }),
  risks: z.array(z.string()),
  /** The tasks that are not done. `work` is the ref or the folder that keeps what was done of one. */
  missing: z.array(
    z.object({ ...pickFields(TaskView, "id", "title", "status"), reason: z.string(), work: z.string().nullable() }),
  ),
  /** Saved work that no task will land. */
  kept: z.array(z.object({ where: z.string(), reason: z.string() })),
  usage: Usage,
  /** The commands to suggest next. */
  next: z.array(z.object({ command: z.string(), does: z.string() })),
});
export type Report = z.infer<typeof Report>;

/** The part of the report that the board knows. `withChanges` adds the rest. */
export async function readReport(reader: Reader, team: Team, home: string): Promise<Report> {
  const view = await teamView(reader, team, home);
  const { usage, check } = view;
  const rows = reader.db
    .selectFrom("tasks")
    .select(["id", "kind", "title", "summary", "check", "commit", "work", "output", "caveats"]);
  const finished = await rows.where("team", "=", team.name).where("status", "=", "done").orderBy("seq").execute();
  const done = finished.filter(({ kind }) => kind === "task");
  const missing = await missingOf(reader, team.name);
  const flaky: Report["verification"]["flaky"] = [];
  const kept = new Map<string, string>();
  for (const event of await eventsOf(reader, team.name, ["check.ended", "work.kept", "work.released"])) {
    if (event.type === "check.ended" && event.passed && (event.flaky || event.staleSetup))
      flaky.push({ command: event.command, tasks: event.tasks, ...(event.staleSetup && { staleSetup: true }) });
    if (event.type === "work.kept") kept.set(event.where, event.reason);
    if (event.type === "work.released") kept.delete(event.where);
  }
  for (const { id, work } of done) if (work) kept.set(work.ref, `task "${id}" was to answer, and changed files too`);
  const taskChecks = done.flatMap(({ id, check }) => (check ? [{ task: id, check }] : []));
  const judged = isStale(team.acceptance, team.tip) ? null : team.acceptance.verdict?.prose;
  return narrowTo(Report, {
    ...view,
    missing,
    // If the agent reported no tokens, the cost is unknown, not zero.
    usage: usage.turns > 0 && usage.tokens === 0 && usage.costUsd === 0 ? { ...usage, costUsd: null } : usage,
    readOnly: (await settingsOf(reader, team)).permissions === "read-only",
    summary: team.prose?.summary ?? judged?.summary ?? summaryOf(view, done, missing.length),
    outputs: done.map((task) => narrowTo(DoneTask, task)),
    verification: {
      text: verificationOf(view, taskChecks.length > 0),
      ...{ check, taskChecks, flaky, deletedTests: [], editedTests: [], weakenings: [], filesWithKeys: [] },
    },
    risks: [...(team.prose?.risks ?? []), ...(judged?.risks ?? []), ...finished.flatMap(reservationsOn)],
    kept: [...kept].map(([where, reason]) => ({ where, reason })),
    next: nextOf(view, missing.length > 0),
  });
}

/** What an approver, or a planner that dropped a task, wants the user to know. */
function reservationsOn({ id, kind, caveats }: Pick<Task, "id" | "kind" | "caveats">): string[] {
  const deed = kind === "goal" ? "revised the plan" : `approved "${id}"`;
  return caveats.map(({ by, text }) => `${by} ${deed}, and noted: ${text}`);
}

/** Adds what only git knows: the tests that the result deleted or edited, and where it holds one of `secrets`. */
export async function withChanges(report: Report, repository: Repository, secrets: string[]): Promise<Report> {
  const [base, tip] = [report.base ?? "", report.tip ?? ""];
  const [{ deleted, edited }, diff, leaks] = await Promise.all([
    touchedTests(repository, base, tip),
    repository.diff(base, tip, { folded: true }),
    filesWithKeys(repository, base, tip, secrets),
  ]);
  // A deleted file is listed once, and not again with each of its tests.
  const weakenings = weakeningsIn(diff).filter(({ path }) => !deleted.includes(path));
  const found = { deletedTests: deleted, editedTests: edited, weakenings, filesWithKeys: leaks };
  return { ...report, verification: { ...report.verification, ...found } };
}

async function missingOf(reader: Reader, team: string): Promise<Report["missing"]> {
  const tasks = reader.db.selectFrom("tasks").select(["id", "title", "status", "reason", "attempts", "work", "output"]);
  const wanted = tasks.where("kind", "!=", "verify").where("archived", "=", false).where("dropped", "=", false);
  const missing = await wanted.where("team", "=", team).where("status", "!=", "done").orderBy("seq").execute();
  if (missing.length === 0) return [];
  const views = new Map((await taskViews(reader, team)).map((view) => [view.id, view]));
  return missing.map((task) => {
    const { status, reason } = views.get(task.id) ?? task;
    const untouched = task.attempts === 0 ? "it has not been started" : "it is not finished";
    const work = task.work?.ref ?? task.output;
    return { id: task.id, title: task.title, status, reason: reason ?? untouched, work };
  });
}

function summaryOf({ branch }: TeamView, done: Pick<Task, "commit">[], missing: number): string {
  const total = done.length + missing;
  if (total === 0) return "The team has no tasks.";
  const progress = `${done.length} of ${counted(total, "task")} ${done.length === 1 || total === 1 ? "is" : "are"} done`;
  const commits = done.filter(({ commit }) => commit !== null).length;
  return commits > 0 ? `${progress}, in ${counted(commits, "commit")} on ${branch}.` : `${progress}.`;
}

function verificationOf({ check, passing, status, base, tip }: TeamView, taskChecks: boolean): string {
  if (check === null) {
    return taskChecks
      ? "The result as a whole was not verified: the team has no check."
      : "Nothing was verified: the team has no check.";
  }
  if (passing && tip !== null && tip === base && status !== "done")
    return `Nothing has landed, so there is nothing to verify. The check \`${check}\` passes on the base.`;
  const where =
    tip === null ? "in the team's folder, as it is now" : `on the result's last commit, ${tip.slice(0, 12)}`;
  if (!passing) return `The result is not verified: the check \`${check}\` has not passed ${where}.`;
  return `The check \`${check}\` passed ${tip === null ? "in the team's folder, when its work had ended" : where}.`;
}

function nextOf({ team, status, mode, base, tip, runners, accepted }: TeamView, incomplete: boolean): Report["next"] {
  const next: Report["next"] = [];
  if (incomplete || status === "failed") next.push({ command: commandLine(team, "why"), does: "say what holds it up" });
  if (!hasEnded(status) && runners.length === 0)
    next.push({ command: startCommand(team, mode === "standing"), does: "go on" });
  if (accepted === false && hasEnded(status))
    next.push({ command: commandLine(team, "criterion waive ID"), does: "set aside a criterion that is wrong" });
  if (tip === base) return next;
  return [
    ...next,
    { command: commandLine(team, "diff"), does: "read the change" },
    { command: commandLine(team, "merge"), does: "merge it into your branch" },
    { command: commandLine(team, "pr"), does: "open a pull request" },
  ];
}
