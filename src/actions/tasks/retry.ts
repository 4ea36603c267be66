import * as z from "zod";
import { getTask, readSettings } from "../../board/records.ts";
import { type Reassignment, retryTask } from "../../board/tasks/edits.ts";
import { Problem } from "../../model/errors.ts";
import { findProfile, taskProfile } from "../../model/rights.ts";
import { TaskCard } from "../../views/tasks.ts";
import { leads, type TeamContext, teamAction } from "../action.ts";
import { agentOfChoice } from "../members/agents.ts";
import { refuseEdits, taskEdit } from "./edits.ts";
import { id, needCopied, onTask } from "./tasks.ts";

const name = z.string().trim().min(1).max(1_000).optional();
const others = z.object({
  profile: name.describe("Another profile to work on it"),
  agent: name.describe("Another agent, in place of the profile's"),
  model: name.describe("Another model, in place of the profile's"),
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
  if (task.run !== null && !task.checksParts)
    throw new Problem("invalid", `task "${id}" is a command, so no agent works on it. Retry it as it is.`);
  if (task.rough)
    throw new Problem(
      "invalid",
      `task "${id}" has yet to be planned. To plan it with another agent, set that in the profile "planner".`,
    );
  if (task.race && !given.profile)
    throw new Problem(
      "invalid",
      `task "${id}" is a race of ${task.race.join(", ")}. Name the one profile that is to try again, with --profile.`,
    );
  if (given.profile) await needCopied(context, settings, given.profile);
  const profile = given.profile ? findProfile(settings, given.profile) : taskProfile(settings, task);
  if (given.profile && task.expects === "change" && profile.permissions === "read-only")
    throw new Problem("invalid", `task "${id}" expects a change, and the profile "${profile.name}" can only read.`);
  const { agent, model } = given;
  await agentOfChoice(context, settings, { profile: profile.name, agent, model });
  return { override: (agent ?? model) ? { agent, model } : null, ...(given.profile && { profile: profile.name }) };
}
