// Changing a task that is on the board: its fields, its prerequisites and its status.

import * as z from "zod";
import { getTask, readSettings, settingsOf } from "../../board/records.ts";
import {
  archiveTask,
  assigneeName,
  cancelTask,
  editTask,
  type Reassignment,
  retryTask,
  unblockTask,
} from "../../board/tasks/edits.ts";
import { linkTasks, unlinkTasks } from "../../board/tasks/links.ts";
import { checkGraph, fieldsOf, refuseBadRace } from "../../board/tasks/new-tasks.ts";
import { Problem } from "../../model/errors.ts";
import { expectations } from "../../model/keywords.ts";
import { taskSpec, text } from "../../model/plan.ts";
import { findProfile, strictest, taskProfile } from "../../model/rights.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { TaskCard } from "../../views/tasks.ts";
import { ceilingOf, holders, keyword, leads, type TeamContext, teamAction } from "../action.ts";
import type { Actor } from "../context.ts";
import { agentOfChoice } from "../members/agents.ts";
import { activeForm, briefly, id, onTask, refuseNewerProfile } from "./tasks.ts";

const edits = z.object({
  ...taskSpec.partial().shape,
  id: id.optional(),
  expects: keyword(expectations).optional(),
  after: z.array(id).optional().describe("Prerequisites to add"),
  assignee: z.string().optional().describe("A member's name, or nothing to leave it to anyone"),
  activeForm,
  status: keyword(["cancelled", "ready"]).optional().describe("Cancel it, or try it again"),
});
type Edits = z.output<typeof edits>;

/** The fields that decide how a task is run and judged. Only a person may change them. */
const forPeople = ["run", "check", "expects", "review", "workspace", "budget", "attempts", "profile", "race"];
/** The fields that any member may change, on any task. */
const forAnyone = ["after", "activeForm"];

/** Refuses an agent's change of `fields`. A lead may change any task, and another member those that it made. */
function refuseEdits({ role, name }: Actor, task: Task, fields: string[]): void {
  if (role === "person") return;
  const personOnly = (what: string): Problem => new Problem("refused", `${what}, so only a person may change it.`);
  // An agent that could cancel or hold up the verifier's card would keep its own work from being judged.
  if (task.kind === "verify") throw personOnly(`"${task.id}" judges the team's work`);
  if (task.dropped || task.upkeep?.kind === "drop")
    throw personOnly(`task "${task.id}" is part of what a person has dropped`);
  const owns = leads.includes(role) || task.createdBy === name;
  const field = fields.find((field) => forPeople.includes(field) || !(owns || forAnyone.includes(field)));
  if (field)
    throw new Problem("refused", `you may not change the ${field} of task "${task.id}". Comment on it, or ask.`);
}

/** The change to a task's record that `edits` ask for. A new profile or race replaces the earlier choice of agent. */
async function patchOf(
  tx: Tx,
  team: Team,
  task: Task,
  actor: Actor,
  { assignee, activeForm, ...spec }: Edits,
): Promise<Partial<Task>> {
  const settings = await settingsOf(tx, team);
  if (spec.race) await checkGraph(tx, team, [{ title: task.id, expects: task.expects, ...spec }]);
  const written = fieldsOf({ title: task.title, ...spec }, { team, settings, createdBy: actor.name, now: tx.now });
  const { title, expects, ...patch } = written;
  // Rewriting the title or body amounts to a new task, so the task gets no more rights than the editor has.
  const ceiling = spec.body !== undefined || spec.title ? ceilingOf(actor, settings) : null;
  return {
    ...patch,
    ...(spec.title && { title }),
    ...((spec.expects || (spec.run && !task.run)) && { expects }),
    ...(activeForm && { activeForm }),
    ...((spec.profile || spec.race) && task.override && { override: null }),
    ...(spec.profile && task.race && { race: null, entrants: null }),
    ...(spec.race && { profile: null, entrants: null }),
    ...(assignee !== undefined && { assignee: assignee ? await assigneeName(tx, team.name, assignee) : null }),
    ...(ceiling && { ceiling: strictest(ceiling, task.ceiling) }),
  };
}

export const taskEdit = teamAction({
  summary: "Change a task",
  route: "POST /teams/:team/tasks/:id",
  who: ["person", "assistant", ...holders],
  input: edits.shape,
  output: TaskCard,
  tool: {
    name: "task_update",
    fields: ["id", "after"],
    leadFields: ["title", "body", "assignee", "priority", "status"],
    say: briefly,
  },
  handle: (context, { id, ...given }) =>
    onTask(context, id, async (tx, team, found) => {
      const { after = [], status, ...rest } = given;
      const fields = Object.entries(given).flatMap(([field, value]) => (value === undefined ? [] : field));
      refuseEdits(context.actor, found, fields);
      let task = await editTask(tx, found, await patchOf(tx, team, found, context.actor, rest), context.actor.name);
      refuseBadRace(team, task);
      task = await linkTasks(tx, task, after);
      if (status === "cancelled") return cancelTask(tx, team, task, `${context.actor.name} no longer wants it`);
      return status === "ready" ? retryTask(tx, team, task) : task;
    }),
});

export const taskLink = teamAction({
  summary: "Make a task come after others",
  route: "POST /teams/:team/tasks/:id/link",
  who: ["person", "assistant", ...holders],
  partOf: taskEdit,
  input: { id, after: z.array(id).min(1), remove: z.boolean().optional() },
  output: TaskCard,
  handle: (context, { id, after, remove }) =>
    onTask(context, id, async (tx, team, found) => {
      refuseEdits(context.actor, found, [remove ? "prerequisites" : "after"]);
      if (!remove) return linkTasks(tx, found, after);
      let task = found;
      for (const other of after) task = await unlinkTasks(tx, task, await getTask(tx, team.name, other));
      return task;
    }),
});

export const taskCancel = teamAction({
  summary: "Cancel a task, and keep its work",
  route: "POST /teams/:team/tasks/:id/cancel",
  who: ["person", ...leads],
  partOf: taskEdit,
  input: { id, reason: text.optional() },
  output: TaskCard,
  handle: (context, { id, reason }) =>
    onTask(context, id, (tx, team, task) => {
      refuseEdits(context.actor, task, ["status"]);
      return cancelTask(tx, team, task, reason || `${context.actor.name} no longer wants it`);
    }),
});

export const taskUnblock = teamAction({
  summary: "Send a blocked task on",
  route: "POST /teams/:team/tasks/:id/unblock",
  who: ["person"],
  input: { id, text: text.optional().describe("The answer to its question") },
  output: TaskCard,
  handle: (context, input) =>
    onTask(context, input.id, (tx, team, task) => unblockTask(tx, team, task, context.actor.name, input.text)),
});

export const taskArchive = teamAction({
  summary: "Hide a task that has ended",
  route: "POST /teams/:team/tasks/:id/archive",
  who: ["person"],
  input: { id, undo: z.boolean().optional() },
  output: TaskCard,
  handle: (context, { id, undo }) => onTask(context, id, (tx, _, task) => archiveTask(tx, task, !undo)),
});

const otherName = z.string().trim().min(1).max(1_000).optional();
const others = z.object({
  profile: otherName.describe("Another profile to work on it"),
  agent: otherName.describe("Another agent, in place of the profile's"),
  model: otherName.describe("Another model, in place of the profile's"),
});

export const taskRetry = teamAction({
  summary: "Give a task that failed or was cancelled its attempts again",
  route: "POST /teams/:team/tasks/:id/retry",
  who: ["person", ...leads],
  partOf: taskEdit,
  input: { id, ...others.shape },
  output: TaskCard,
  async handle(context, { id, profile, agent, model }) {
    const to = (profile ?? agent ?? model) ? await reassignment(context, id, { profile, agent, model }) : undefined;
    return onTask(context, id, (tx, team, task) => {
      refuseEdits(context.actor, task, ["status"]);
      return retryTask(tx, team, task, to);
    });
  },
});

/** Refuses a profile, an agent or a model that could not do the task, before the task is changed. */
async function reassignment(context: TeamContext, id: string, given: z.output<typeof others>): Promise<Reassignment> {
  const { store, team, actor } = context;
  if (actor.role !== "person")
    throw new Problem("refused", "only a person may give a task another profile, agent or model.");
  const settings = await readSettings(store, team);
  const task = await store.read((reader) => getTask(reader, team.name, id));
  const invalid = (cause: string): Problem => new Problem("invalid", `task "${id}" ${cause}`);
  if (task.run !== null && !task.checksParts)
    throw invalid("is a command, so no agent works on it. Retry it as it is.");
  if (task.rough)
    throw invalid('has yet to be planned. To plan it with another agent, set that in the profile "planner".');
  if (task.race && !given.profile)
    throw invalid(`is a race of ${task.race.join(", ")}. Name the one profile that is to try again, with --profile.`);
  if (given.profile) await refuseNewerProfile(context, settings, given.profile);
  const profile = given.profile ? findProfile(settings, given.profile) : taskProfile(settings, task);
  if (given.profile && task.expects === "change" && profile.permissions === "read-only")
    throw invalid(`expects a change, and the profile "${profile.name}" can only read.`);
  const { agent, model } = given;
  await agentOfChoice(context, settings, { profile: profile.name, agent, model });
  return { override: (agent ?? model) ? { agent, model } : null, ...(given.profile && { profile: profile.name }) };
}
