import * as z from "zod";
import { settingsOf } from "../../board/records.ts";
import { heldClaim } from "../../board/tasks/claims.ts";
import { checkGraph } from "../../board/tasks/new-tasks.ts";
import { submitPlan, withFreeIds } from "../../board/tasks/planning.ts";
import { submitRevision } from "../../board/tasks/revising.ts";
import { isRevision } from "../../board/tasks/revision-requests.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { criterionSpecs, filledText, planNotes, taskSpec } from "../../model/plan.ts";
import { prompt } from "../../prompts/prompt.ts";
import { teamAction } from "../action.ts";
import { runTaskCreatedHooks } from "../hooks.ts";
import { ticketFor } from "./holding.ts";

export const planSubmit = teamAction({
  summary: "Submit the plan for a goal or a triage card",
  route: "POST /teams/:team/plan",
  who: ["planner"],
  input: {
    rationale: filledText,
    notes: planNotes,
    accept: criterionSpecs.optional(),
    tasks: z
      .array(taskSpec.omit({ budget: true, at: true }))
      .min(1)
      .max(limits.plannerTasks),
  },
  output: z.object({ tasks: z.array(z.string()) }),
  tool: {
    name: "plan_submit",
    fields: ["rationale", "notes", "accept", "tasks"],
    kept: true,
    last: true,
    say: () => prompt("replies#submitted"),
  },
  async handle(context, { tasks, ...plan }) {
    const { store, team } = context;
    const ticket = ticketFor(context);
    const { settings, specs, apply } = await store.read(async (reader) => {
      const settings = await settingsOf(reader, team);
      // A revision reuses the ids of the tasks that it rewrites, so its graph is checked as it is applied.
      if (isRevision((await heldClaim(reader, ticket)).task)) return { specs: tasks, settings, apply: submitRevision };
      const specs = await withFreeIds(reader, team.name, tasks);
      await checkGraph(reader, team, specs);
      if (specs.some(({ after }) => after?.includes(ticket.task)))
        throw new Problem("invalid", `no part can come after "${ticket.task}": that card is done when its parts are.`);
      return { specs, settings, apply: submitPlan };
    });
    await runTaskCreatedHooks(context, team, settings, specs);
    const made = await context.write(async (tx, team) =>
      apply(tx, team, await heldClaim(tx, ticket), { ...plan, specs }),
    );
    return { tasks: made.map(({ id }) => id) };
  },
});
