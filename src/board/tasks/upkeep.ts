import { Problem } from "../../model/errors.ts";
import { RUNTIME, USER } from "../../model/names.ts";
import type { TaskSpec } from "../../model/plan.ts";
import type { Task, Upkeep, Work } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { hasEnded } from "../../model/transitions.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { freeTaskId, getTask, getTeam, rowsOf, settingsOf, updateTask, updateTeam } from "../records.ts";
import { changeTeam, reopenTeam, warn } from "../teams/teams.ts";
import { archiveTask, cancelTask } from "./edits.ts";
import { addTask } from "./new-tasks.ts";
import { insertAttempt } from "./starts.ts";
import { moveTask } from "./tasks.ts";

// An upkeep task lands a commit that git has made: a merge of the base, a merge of commits that a person has put on the
// result branch, or a revert. It goes straight into the landing queue, and an agent gets it only if it does not land.

/** Above the priority of any ordinary task, since all others should start from what it lands. */
const UPKEEP_PRIORITY = 1_000;

export type Merge = Upkeep & { kind: "sync" | "adopt" };

/** An upkeep task's title and summary, which make its commit's message, and what the `commit-msg` hook made of them. */
export interface UpkeepWords {
  title: string;
  summary: string;
  /** The whole message, if the hook has changed it. */
  message?: string | undefined;
}

/** The tasks that bring commits in, or have done so, oldest first. */
export async function mergeTasks(reader: Reader, team: string): Promise<Task[]> {
  const tasks = rowsOf(reader, "tasks", team).orderBy("seq");
  const found = tasks.where((row) => row.or([row("merges", "is not", null), row("upkeep", "is not", null)]));
  return (await found.execute()).filter(({ upkeep }) => upkeep?.kind !== "drop");
}

/** The head of the commits that a task brings in. */
export function broughtBy({ upkeep, merges }: Task): string | null {
  return upkeep && upkeep.kind !== "drop" ? upkeep.commit : merges;
}

/** Adds the task that brings commits in. `seen` is the team as it was when `merge` was worked out. */
export async function queueMerge(tx: Tx, seen: Team, merge: Merge, work: Work, words: UpkeepWords): Promise<Task> {
  const team = await getTeam(tx, seen.name);
  const { kind, commit } = merge;
  const earlier = (await mergeTasks(tx, team.name)).filter(({ status }) => status !== "done");
  const underWay = earlier.find(({ status }) => !hasEnded(status));
  if (underWay && broughtBy(underWay) === commit) return underWay;
  // The older of two could land last, and bring back what the newer has removed.
  if (underWay) {
    const way = "Let it land with `teamwright resume`, or cancel it, and then try again.";
    throw new Problem("refused", `task "${underWay.id}" is still bringing in earlier commits. ${way}`);
  }
  if (team.base !== seen.base) throw new Problem("refused", "another sync has landed meanwhile. Try again.");
  for (const old of earlier.filter(({ archived, upkeep }) => !archived && (upkeep?.kind ?? "sync") === kind))
    await archiveTask(tx, await cancelTask(tx, team, old, "a later one took its place"), true);

  const source = kind === "sync" ? team.baseRef : team.branch;
  const body = prompt(`upkeep#${kind}`, { source, commit });
  // A red commit is to be reported, so it must not slip in through `quickCheck`.
  const { check, quickCheck } = await settingsOf(tx, team);
  const whole = merge.ifRed === "report" && team.gated && quickCheck && check ? { check } : {};
  const merges = merge.withHistory ? commit : null;
  const task = await addUpkeep(tx, team, kind, { title: words.title, body, ...whole }, { upkeep: merge, merges, work });
  // New work outdates the report's prose, but a merge changes nothing that it tells of.
  await updateTeam(tx, team, { prose: team.prose });
  return submitUpkeep(tx, team, task, words);
}

/** Adds an upkeep task, whose id is `name` or a numbered form of it. */
export async function addUpkeep(
  tx: Tx,
  team: Team,
  name: string,
  spec: Omit<TaskSpec, "id">,
  fields: Pick<Task, "upkeep" | "merges" | "work">,
): Promise<Task> {
  const id = await freeTaskId(tx, team.name, name);
  const whole = { id, expects: "change" as const, priority: UPKEEP_PRIORITY, ...spec };
  return addTask(tx, team.name, whole, { createdBy: USER, ...fields });
}

/** Puts an upkeep task's first work in the landing queue. */
export async function submitUpkeep(
  tx: Tx,
  team: Team,
  task: Task,
  { summary, message }: Pick<UpkeepWords, "summary" | "message">,
): Promise<Task> {
  const { work } = task;
  const made = { base: team.tip, commit: work?.commit, work, message, summary, submittedAt: tx.now };
  await insertAttempt(tx, {
    team: team.name,
    task: task.id,
    job: "work",
    member: RUNTIME,
    status: "submitted",
    ...made,
  });
  return moveTask(tx, await moveTask(tx, task, "running"), "landing", null, { summary });
}

/** Submits an upkeep task that has waited for a person's message. Without `message` it lands under the refused one. */
export async function submitWithMessage(
  tx: Tx,
  team: Team,
  task: Task,
  message = task.upkeep?.refusal?.refused,
): Promise<Task> {
  await reopenTeam(tx, team.name);
  return submitUpkeep(tx, team, await moveTask(tx, task, "ready"), { summary: task.summary ?? "", message });
}

/** Cancels a merge whose commits fail the check by themselves. A retry gives it to an agent all the same. */
export async function setAsideRed(tx: Tx, team: Team, id: string, reason: string, output: string): Promise<void> {
  const task = await getTask(tx, team.name, id);
  if (task.status !== "landing" || !task.upkeep || task.upkeep.kind === "drop") return;
  await cancelTask(tx, team, await updateTask(tx, task, { upkeep: { ...task.upkeep, ifRed: "mend" } }), reason);
  const way = `The team goes on without it until it moves again. To have an agent mend it: teamwright task retry ${id}`;
  warn(tx, team.name, `${reason}. ${way}\n${output}`);
}

/** The `seq` of the team's newest task. */
export async function newestSeq({ db }: Reader, team: string): Promise<number> {
  const newest = db.selectFrom("tasks").select("seq").where("team", "=", team).orderBy("seq", "desc").limit(1);
  return (await newest.executeTakeFirst())?.seq ?? 0;
}

/** Notes that a standing team has looked for new commits on its base, which lets the tasks up to `seq` start. */
export async function recordBaseSeen(tx: Tx, team: Team, seq: number): Promise<void> {
  await changeTeam(tx, team, { baseSeen: { at: tx.now, seq } }, "it has looked at its base");
}
