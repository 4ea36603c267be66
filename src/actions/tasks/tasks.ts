import { existsSync } from "node:fs";
import * as z from "zod";
import { getTask, readSettings, settingsOf } from "../../board/records.ts";
import { assigneeName, commentOn } from "../../board/tasks/edits.ts";
import { addTask, checkGraph, findByKey, giveIds } from "../../board/tasks/new-tasks.ts";
import { Problem } from "../../model/errors.ts";
import { expectations } from "../../model/keywords.ts";
import { limits } from "../../model/limits.ts";
import { nameKey } from "../../model/names.ts";
import { filledText, taskSpec } from "../../model/plan.ts";
import type { Settings } from "../../model/settings.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { taskStatuses } from "../../model/transitions.ts";
import type { Tx } from "../../store/store.ts";
import { startCommand } from "../../views/command-line.ts";
import { TaskCard, TaskDetail, TaskView, taskCard, taskDetail, taskViews } from "../../views/tasks.ts";
import { everyone, holders, keyword, originOf, pick, type TeamContext, teamAction } from "../action.ts";
import type { Actor } from "../context.ts";

/** A task's id. A model may send the id "3" as the number 3. */
export const id = z.preprocess(
  (given: string | number) => (typeof given === "number" ? String(given) : given),
  z.string().min(1).max(limits.idLength),
);

/** The id that was given, or else that of the task which the actor holds. */
function idOf({ session }: Actor, given: string | undefined): string {
  const found = given ?? session?.ticket?.task;
  if (found === undefined) throw new Problem("invalid", "name a task by its id.");
  return found;
}

/** Runs a transaction that changes a task, and shows the task as it is then. */
export function writeTask(context: TeamContext, change: (tx: Tx, team: Team) => Promise<Task>): Promise<TaskCard> {
  return context.write(async (tx, team) => taskCard(tx, await change(tx, team)));
}

/** The same, for the task with the id `given`. */
export function onTask(
  context: TeamContext,
  given: string | undefined,
  change: (tx: Tx, team: Team, task: Task) => Promise<Task>,
): Promise<TaskCard> {
  return writeTask(context, async (tx, team) =>
    change(tx, team, await getTask(tx, team.name, idOf(context.actor, given))),
  );
}

export function briefly({ id, status }: Pick<TaskView, "id" | "status">): string {
  return JSON.stringify({ id, status });
}

export const activeForm = z.string().max(limits.titleLength).optional();

export const taskAdd = teamAction({
  summary: "Add a task",
  route: "POST /teams/:team/tasks",
  who: ["person", "assistant", ...holders],
  input: {
    ...taskSpec.shape,
    after: z.array(id).optional(),
    expects: keyword(expectations).optional(),
    assignee: z.string().optional(),
    activeForm,
    triage: z.boolean().optional().describe("A rough idea, for the planner to split or sharpen"),
    key: z.string().min(1).max(limits.idLength).optional().describe("A second task with this key is not made"),
  },
  output: TaskCard.extend({ created: z.boolean() }),
  tool: {
    name: "task_create",
    fields: ["title", "body", "after", "profile"],
    leadFields: ["id", "assignee", "touches", "expects", "run", "check", "review", "priority", "activeForm", "team"],
    say: briefly,
  },
  async handle(context, { assignee, activeForm, triage, key, ...spec }) {
    const { store, actor, team } = context;
    if (triage && spec.run)
      throw new Problem("invalid", "a triage card is for the planner, so it cannot have a command to run.");
    const settings = await readSettings(store, team);
    for (const name of actor.role === "person" ? [spec.profile, ...(spec.race ?? [])] : [])
      if (name) await refuseNewerProfile(context, settings, name);
    if (settings.hooks.handlers.TaskCreated) {
      // The hooks see only a task that would be added, with the id that it would get.
      const fresh = await store.read(async (reader) => {
        if (key && (await findByKey(reader, team.name, key))) return [];
        await checkGraph(reader, team, [spec]);
        return giveIds(reader, team, [spec]);
      });
      await (await import("../hooks.ts")).runTaskCreatedHooks(context, team, settings, fresh);
    }
    return context.write(async (tx, team) => {
      const origin = originOf(actor, await settingsOf(tx, team), [spec]);
      const known = key ? await findByKey(tx, team.name, key) : undefined;
      if (known) return { ...(await taskCard(tx, known)), created: false };
      const more = {
        key: key ?? null,
        rough: !!triage,
        activeForm: activeForm ?? null,
        assignee: assignee ? await assigneeName(tx, team.name, assignee) : null,
      };
      return { ...(await taskCard(tx, await addTask(tx, team.name, spec, { ...origin, ...more }))), created: true };
    });
  },
});

/** Refuses a profile that is in the user's files but not yet in the team's copy of them, and says how to get it there. */
export async function refuseNewerProfile(context: TeamContext, settings: Settings, profile: string): Promise<void> {
  const has = ({ profiles }: Pick<Settings, "profiles">): boolean => Object.hasOwn(profiles, nameKey(profile));
  const { team } = context;
  if (has(settings) || !existsSync(team.folder)) return;
  const { readConfig } = await import("../teams/settings.ts");
  if (!has((await readConfig(context, team.folder)).config)) return;
  const way = `To give it to the team: ${startCommand(team.name, team.mode === "standing")} --yes`;
  throw new Problem("invalid", `the profile "${profile}" is newer than team "${team.name}". ${way}`);
}

export const taskList = teamAction({
  summary: "List the tasks",
  route: "GET /teams/:team/tasks",
  who: everyone,
  input: {
    status: keyword(["scheduled", ...taskStatuses]).optional(),
    archived: z.boolean().optional().describe("Also those that are archived"),
  },
  output: z.array(TaskView),
  tool: {
    name: "task_list",
    fields: [],
    say: (tasks) =>
      JSON.stringify(tasks.slice(-200).map((task) => pick(task, "id", "title", "status", "owner", "after"))),
  },
  handle: async ({ store, team }, { status, archived }): Promise<TaskView[]> =>
    (await store.read((reader) => taskViews(reader, team.name))).filter(
      (task) => (archived || !task.archived) && (!status || task.status === status),
    ),
});

export const taskShow = teamAction({
  summary: "Show a task with its prerequisites, comments and attempts",
  route: "GET /teams/:team/tasks/:id",
  who: everyone,
  input: { id: id.optional() },
  output: TaskDetail,
  tool: { name: "task_show", fields: ["id"], kept: true },
  handle: ({ store, team, actor }, input): Promise<TaskDetail> =>
    store.read(async (reader) => taskDetail(reader, await getTask(reader, team.name, idOf(actor, input.id)))),
});

export const taskComment = teamAction({
  summary: "Comment on a task",
  route: "POST /teams/:team/tasks/:id/comment",
  who: ["person", "assistant", "reviewer", "subordinate", ...holders],
  input: { id: id.optional(), text: filledText },
  output: TaskCard,
  tool: { name: "task_comment", fields: ["id", "text"], kept: true, say: briefly },
  handle: (context, input) =>
    onTask(context, input.id, async (tx, _, task) => {
      await commentOn(tx, task, context.actor.name, input.text);
      return task;
    }),
});
