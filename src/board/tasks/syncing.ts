import { randomUUID } from "node:crypto";
import { Problem } from "../../model/errors.ts";
import { freeName, RUNTIME, USER } from "../../model/names.ts";
import type { Task, Team, Work } from "../../model/state.ts";
import { hasEnded } from "../../model/transitions.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Tx } from "../../store/store.ts";
import { findTask, updateTeam } from "../records.ts";
import { archiveTask, cancelTask } from "./edits.ts";
import { addTask } from "./new-tasks.ts";
import { moveTask } from "./tasks.ts";

/** Puts a commit of the base in the landing queue, as a task that an agent gets only if it does not land as it is. */
export async function queueSync(tx: Tx, team: Team, work: Work): Promise<Task> {
  const { commit } = work;
  const syncs = tx.db.selectFrom("tasks").selectAll().where("team", "=", team.name).where("merges", "is not", null);
  const earlier = await syncs.where("status", "!=", "done").execute();
  const underWay = earlier.find(({ status }) => !hasEnded(status));
  if (underWay?.merges === commit) return underWay;
  // The older of two could land last, and set the base back.
  if (underWay) {
    const way = "Let it land with `teamwright resume`, or cancel it, and then sync again.";
    throw new Problem("refused", `task "${underWay.id}" is still bringing in an earlier ${team.baseRef}. ${way}`);
  }
  for (const old of earlier.filter(({ archived }) => !archived))
    await archiveTask(tx, await cancelTask(tx, team, old, "a later sync took its place"), true);

  const id = await freeName("sync", async (name) => !!(await findTask(tx, team.name, name)));
  const title = `Merge ${team.baseRef} at ${commit.slice(0, 7)}`;
  const body = prompt("sync", { base: team.baseRef, commit });
  const spec = { id, title, body, expects: "change" as const };
  const task = await addTask(tx, team.name, spec, { createdBy: USER, merges: commit, work });
  // New work outdates the report's prose, but a sync changes nothing that it tells of.
  await updateTeam(tx, team, { prose: team.prose });
  const summary = `Brings in what ${team.baseRef} has gained since the team took it.`;
  await tx.db
    .insertInto("attempts")
    .values({
      team: team.name,
      task: id,
      job: "work",
      member: RUNTIME,
      token: randomUUID(),
      runner: null,
      expiresAt: null,
      status: "submitted",
      outcome: null,
      folder: null,
      base: team.tip,
      commit,
      work,
      cleared: false,
      passed: false,
      killed: false,
      summary,
      reason: null,
      evidence: null,
      startedAt: tx.now,
      submittedAt: tx.now,
      endedAt: null,
    })
    .execute();
  return moveTask(tx, await moveTask(tx, task, "running"), "landing", null, { summary });
}
