import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import * as z from "zod";
import { programs } from "../../agents/programs/index.ts";
import { attemptsOf, getTask } from "../../board/records.ts";
import { type Claim, ticketOf } from "../../board/tasks/claims.ts";
import { lastAttemptIn } from "../../board/tasks/kept-work.ts";
import { hasLetGo, recordTakenFolder, releaseTaken, takeTask } from "../../board/tasks/takeover.ts";
import { waitFor } from "../../board/waiting.ts";
import { type Attempt, isByHand } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { freeName } from "../../model/names.ts";
import { text } from "../../model/plan.ts";
import { isBranchWork, type Task, type Work } from "../../model/task.ts";
import { machineId } from "../../process/identity.ts";
import { liveRunners } from "../../views/liveness.ts";
import { TaskCard, TaskDetail, taskCard, taskDetail } from "../../views/tasks.ts";
import { type TeamContext, teamAction } from "../action.ts";
import { plainFolderOf, usersWorkspaceName, workspaceFolder, workspaceName } from "../places.ts";
import { NO_SETUP, SetUp, setUp } from "../results/open.ts";
import { resultOf, workspaceOf } from "../work.ts";
import { claimTakenOver, saveClaim } from "./holding.ts";
import { id } from "./tasks.ts";

/** How long a stopped agent's runner may take to save its work. */
const STOP_MS = 120_000;

export const Taken = z.object({
  /** With its comments, and the evidence of its earlier attempts. */
  task: TaskDetail,
  token: z.string(),
  workspace: z.string(),
  /** The files in which its work so far conflicts with what has landed since. */
  conflicts: z.array(z.string()),
  /** The shell command that goes on with the agent's conversation in the agent's own program, if it has one. */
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
    const workspace =
      result && attempt.base && workspaceOf(context, team, result, workspaceName(context, team, folder));
    return {
      task: await store.read((reader) => taskDetail(reader, task)),
      token: attempt.token,
      workspace: folder,
      conflicts,
      resume: resumeCommand(context, task, folder),
      ...(workspace ? await setUp(context, workspace) : NO_SETUP),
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
  const result = await resultOf(context, team);
  const base = await context.write(async (_, { tip }) => tip ?? "");
  await result.fetch(work ? [base, work.commit] : [base]);
  const isUsed = (name: string): boolean => existsSync(workspaceFolder(context, team, name));
  const name = await freeName(usersWorkspaceName(claim.task, "taken"), isUsed);
  const workspace = workspaceOf(context, team, result, name);
  const { conflicts } = await workspace.reset(base, {
    carry: work?.commit,
    isBranch: isBranchWork(claim.task, work?.commit),
  });
  const taken = await context.write((tx) => recordTakenFolder(tx, ticket, { folder: workspace.folder, base, work }));
  return { ...taken, conflicts };
}

/** Waits until the agents that were stopped have saved their work. What no runner will save is saved here. */
async function workSoFar(context: TeamContext, { task: before, attempt: own }: Claim): Promise<Work | null> {
  const { store, team, home } = context;
  const patience = AbortSignal.any([context.signal, AbortSignal.timeout(STOP_MS)]);
  const found = await waitFor(store, team.name, patience, () =>
    store.read(async (reader) => {
      const task = await getTask(reader, team.name, before.id);
      const earlier = (await attemptsOf(reader, task)).filter(({ id, job }) => id < own.id && job === "work");
      const alive = new Set((await liveRunners(reader, team.name, home)).map(({ id }) => id));
      const isServed = ({ runner }: Attempt): boolean => runner !== null && alive.has(runner);
      for (const attempt of earlier)
        if (isServed(attempt) && attempt.submittedAt === null && !(await hasLetGo(reader, attempt))) return false;
      const last = earlier.findLast(({ member }) => member === task.owner);
      if (!last?.folder || isServed(last)) return { task };
      // A person may have gone on editing after a submission. An agent's later edits belong to no task.
      const mayHaveMore = isByHand(last) || (last.submittedAt === null && last.endedAt === own.startedAt);
      const isStillThere = (await lastAttemptIn(reader, team.name, last.folder))?.id === last.id;
      return { task, unsaved: mayHaveMore && isStillThere ? last : undefined };
    }),
  );
  if (!found) {
    const way = `The task is yours. To get its folder, run this again: teamwright task take ${before.id}`;
    throw new Problem("unavailable", `the agent that worked on task "${before.id}" has not stopped yet. ${way}`);
  }
  const { task, unsaved } = found;
  return (unsaved && (await saveClaim(context, { task, attempt: unsaved })).work) ?? task.work;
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
    const claim = await claimTakenOver(context, input.id);
    const { folder } = claim.attempt;
    const work = folder !== null && existsSync(folder) ? (await saveClaim(context, claim)).work : claim.task.work;
    return context.write(async (tx, team) =>
      taskCard(tx, await releaseTaken(tx, team, ticketOf(claim.attempt), work, input.note)),
    );
  },
});
