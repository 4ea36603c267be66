import { existsSync } from "node:fs";
import * as z from "zod";
import { getAttempt, getTask, readSettings } from "../../board/records.ts";
import { partsOf } from "../../board/tasks/tasks.ts";
import type { Result } from "../../git/result/result.ts";
import type { Workspace } from "../../git/workspace/workspace.ts";
import type { Attempt } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { freeName } from "../../model/names.ts";
import type { Task } from "../../model/task.ts";
import { inWords } from "../../model/transitions.ts";
import { type TeamContext, teamAction } from "../action.ts";
import { plainFolderOf, usersWorkspaceName } from "../places.ts";
import { id } from "../tasks/tasks.ts";
import { resultOf, workspaceAt, workspaceOf } from "../work.ts";

/** How a folder of the user's was set up. */
export const SetUp = z.object({
  /** The end of what `setup` printed, if it failed. */
  setupFailure: z.string().nullable(),
  /** What differs in the environment of commands there, such as the folder's own virtualenv. */
  variables: z.record(z.string(), z.string()),
});
export type SetUp = z.infer<typeof SetUp>;

/** Runs the team's `setup` in a folder of the user's if it is due. It runs agents' code, so it has their sandbox. */
export async function setUp(context: TeamContext, workspace: Workspace | null): Promise<SetUp> {
  if (!workspace) return { setupFailure: null, variables: {} };
  const { team, store, signal } = context;
  const settings = await readSettings(store, team);
  const place = { team, settings, result: workspace.result, folder: workspace.folder, signal };
  const { variables } = await context.runAsMember({ ...place, command: null });
  let setupFailure: string | null = null;
  if (settings.setup !== null) {
    await workspace.ensureSetup(settings.setup, async () => {
      const { code, output } = await context.runAsMember({ ...place, command: settings.setup, isSetup: true });
      if (code !== 0) setupFailure = output;
      return code === 0;
    });
  }
  return { setupFailure, variables };
}

export const Opened = z.object({
  path: z.string(),
  team: z.string(),
  task: z.string().nullable(),
  commit: z.string(),
  ...SetUp.shape,
});
export type Opened = z.infer<typeof Opened>;

export const teamOpen = teamAction({
  summary: "Make a folder of your own at the result, or at a task's work",
  route: "POST /teams/:team/open",
  who: ["person"],
  input: { task: id.optional() },
  output: Opened,
  async handle(context, input): Promise<Opened> {
    const { team, store } = context;
    const task = await store.read(async (reader) => (input.task ? getTask(reader, team.name, input.task) : null));
    const plain = task && plainFolderOf(context, team, task);
    if (plain)
      throw new Problem("refused", `task "${task.id}" has no copy of the repository. Its files are in ${plain}.`);
    const result = await resultOf(context, team);
    const commit = task ? await commitOf(context, result, task) : (team.tip ?? "");
    await result.fetch([commit]);
    // A folder is never reset, so each commit gets one of its own. It is used again for as long as its records last.
    const workspaceNamed = (name: string): Workspace => workspaceOf(context, team, result, name);
    const name = await freeName(
      usersWorkspaceName(task, commit.slice(0, 7)),
      async (name) => existsSync(workspaceNamed(name).folder) && (await workspaceNamed(name).startedFrom()) !== commit,
    );
    const workspace = workspaceNamed(name);
    if (!existsSync(workspace.folder)) await workspace.reset(commit);
    return {
      path: workspace.folder,
      team: team.name,
      task: task?.id ?? null,
      commit,
      ...(await setUp(context, workspace)),
    };
  },
});

/** The commit that holds a task's work. For a card that was split, that is the result with its parts. */
async function commitOf(context: TeamContext, result: Result, task: Task): Promise<string> {
  const { store, team } = context;
  const parts = await store.read((reader) => partsOf(reader, task));
  const commit =
    task.commit ??
    (await workUnderWay(context, result, task)) ??
    task.work?.commit ??
    (parts.some((part) => part.commit) ? team.tip : null);
  if (commit) return commit;
  throw new Problem("refused", `task "${task.id}" ${inWords(task.status)}, and has saved no change.`);
}

/** What a running task's workspace holds now, if that is on this machine. Its worker is not disturbed. */
async function workUnderWay(context: TeamContext, result: Result, task: Task): Promise<string | null> {
  const { status, attempt: id } = task;
  if (status !== "running" || id === null) return null;
  const read = (): Promise<Attempt> => context.store.read((reader) => getAttempt(reader, id));
  const { folder, startedAt } = await read();
  if (folder === null || !existsSync(folder)) return null;
  const commit = await workspaceAt(context, result, folder).peek(startedAt);
  // Once the attempt is over, the workspace may hold another task's files.
  const after = await read();
  return after.status === "running" ? commit : (after.work?.commit ?? null);
}
