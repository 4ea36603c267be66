// A person takes a task over from the agents, works on it in a folder of their own, and may hand it back.

import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import * as z from "zod";
import { programs } from "../../agents/programs/index.ts";
import { attemptsOf, getTask, getTeam } from "../../board/records.ts";
import { type Claim, ticketOf } from "../../board/tasks/claims.ts";
import { lastAttemptIn } from "../../board/tasks/kept-work.ts";
import { hasMemberStopped, recordTakenFolder, releaseTaken, takeTask } from "../../board/tasks/takeover.ts";
import { waitFor } from "../../board/waiting.ts";
import { type Attempt, isByHand } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { freeName } from "../../model/names.ts";
import { text } from "../../model/plan.ts";
import type { Task, Work } from "../../model/task.ts";
import { machineId } from "../../process/identity.ts";
import type { Reader } from "../../store/store.ts";
import { liveRunners } from "../../views/liveness.ts";
import { TaskCard, TaskDetail, taskDetail } from "../../views/tasks.ts";
import { type TeamContext, teamAction } from "../action.ts";
import { plainFolderOf, usersWorkspaceName, workspaceFolder } from "../places.ts";
import { SetUp, setUp } from "../results/open.ts";
import { checkOutWork, resultOf, workspaceAt, workspaceOf } from "../work.ts";
import { claimTakenOver, saveAttempt } from "./holding.ts";
import { id, writeTask } from "./tasks.ts";

/** How long a stopped agent's runner may take to save its work. */
const STOP_MS = 120_000;

export const Taken = z.object({
  /** With its comments, and the evidence of its earlier attempts. */
  task: TaskDetail,
  token: z.string(),
  workspace: z.string(),
  /** The files in which its work so far conflicts with what has landed since. */
  conflicts: z.array(z.string()),
  /** The shell command that opens the agent's conversation in the agent's own program, if that has one. */
  resume: z.string().nullable(),
  ...SetUp.shape,
});
export type Taken = z.infer<typeof Taken>;

export const taskTake = teamAction({
  summary: "Take a task over, with its work so far",
  route: "POST /teams/:team/tasks/:id/take",
  who: ["person"],
  input: { id },
  output: Taken,
  async handle(context, input): Promise<Taken> {
    const { store, team } = context;
    // A repository that is missing must be found before the agent is stopped.
    const result = team.branch === null ? null : await resultOf(context, team);
    const begun = await context.write(async (tx, team) => takeTask(tx, team, await getTask(tx, team.name, input.id)));
    const isReady = begun.attempt.folder !== null && existsSync(begun.attempt.folder);
    const { task, attempt, conflicts } = isReady ? { ...begun, conflicts: [] } : await makeFolder(context, begun);
    const folder = attempt.folder ?? "";
    return {
      task: await store.read((reader) => taskDetail(reader, task)),
      token: attempt.token,
      workspace: folder,
      conflicts,
      resume: resumeCommand(context, task, folder),
      ...(await setUp(context, result && attempt.base ? workspaceAt(context, result, folder) : null)),
    };
  },
});

/** Makes the person's folder: the latest result, with the task's work so far on top of it. */
async function makeFolder(context: TeamContext, claim: Claim): Promise<Claim & { conflicts: string[] }> {
  const { team } = context;
  const ticket = ticketOf(claim.attempt);
  const work = await workSoFar(context, claim);
  const plain = plainFolderOf(context, team, claim.task);
  if (plain) {
    await mkdir(plain, { recursive: true });
    const taken = await context.write((tx) => recordTakenFolder(tx, ticket, { folder: plain, base: null, work }));
    return { ...taken, conflicts: [] };
  }
  const { tip } = await context.store.read((reader) => getTeam(reader, team.name));
  const isUsed = (name: string): boolean => existsSync(workspaceFolder(context, team, name));
  const name = await freeName(usersWorkspaceName(claim.task, "taken"), isUsed);
  const workspace = workspaceOf(context, team, await resultOf(context, team), name);
  const conflicts = await checkOutWork(workspace, tip ?? "", { ...claim.task, work });
  const taken = await context.write((tx) =>
    recordTakenFolder(tx, ticket, { folder: workspace.folder, base: tip, work }),
  );
  return { ...taken, conflicts };
}

/** Waits until the agents that were stopped have saved their work. What no runner will save is saved here. */
async function workSoFar(context: TeamContext, claim: Claim): Promise<Work | null> {
  const { store, team, home } = context;
  const { id } = claim.task;
  const deadline = AbortSignal.any([context.signal, AbortSignal.timeout(STOP_MS)]);
  const found = await waitFor(store, team.name, deadline, () =>
    store.read((reader) => onceStopped(reader, claim, home)),
  );
  const way = `The task is yours. To get its folder, run this again: teamwright task take ${id}`;
  if (!found) throw new Problem("unavailable", `the agent that worked on task "${id}" has not stopped yet. ${way}`);
  return (found.unsaved && (await saveAttempt(context, found.unsaved)).work) ?? found.work;
}

/** The task's saved work, and the earlier attempt whose folder may hold more. False while an agent is still stopping. */
async function onceStopped(
  reader: Reader,
  { task: { team, id }, attempt: own }: Claim,
  home: string,
): Promise<false | { work: Work | null; unsaved?: Attempt }> {
  const task = await getTask(reader, team, id);
  const earlier = (await attemptsOf(reader, task)).filter(({ id, job }) => id < own.id && job === "work");
  const alive = new Set((await liveRunners(reader, team, home)).map(({ id }) => id));
  const hasRunner = ({ runner }: Attempt): boolean => runner !== null && alive.has(runner);
  for (const attempt of earlier)
    if (hasRunner(attempt) && attempt.submittedAt === null && !(await hasMemberStopped(reader, attempt))) return false;
  const last = earlier.findLast(({ member }) => member === task.owner);
  if (!last?.folder || hasRunner(last)) return { work: task.work };
  // A person may have gone on editing after a submission. An agent's later edits belong to no task.
  const mayHaveMore = isByHand(last) || (last.submittedAt === null && last.endedAt === own.startedAt);
  const isStillThere = (await lastAttemptIn(reader, team, last.folder))?.id === last.id;
  return { work: task.work, ...(mayHaveMore && isStillThere && { unsaved: last }) };
}

function resumeCommand(context: TeamContext, { conversation }: Task, folder: string): string | null {
  if (conversation?.machine !== machineId(context.home)) return null;
  const program = programs.find(({ name }) => name === conversation.agent);
  return program?.resumeCommand({ id: conversation.id, folder }) ?? null;
}

export const taskRelease = teamAction({
  summary: "Hand a task that you took over back to the agents, with your work",
  route: "POST /teams/:team/tasks/:id/release",
  who: ["person"],
  input: { id: id.optional(), note: text.optional().describe("What the next agent should know") },
  output: TaskCard,
  async handle(context, input): Promise<TaskCard> {
    const { task, attempt } = await claimTakenOver(context, input.id);
    const { work } = attempt.folder !== null && existsSync(attempt.folder) ? await saveAttempt(context, attempt) : task;
    return writeTask(context, (tx, team) => releaseTaken(tx, team, ticketOf(attempt), work, input.note));
  },
});
