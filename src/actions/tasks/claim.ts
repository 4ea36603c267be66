// A person or a program that no runner runs takes the next ready task, and gets a workspace for it.

import { mkdir } from "node:fs/promises";
import * as z from "zod";
import { claimAsOutsider, reusableWorkspace } from "../../board/members/outsiders.ts";
import { attemptsOf } from "../../board/records.ts";
import { type Claim, heldClaim, ticketOf } from "../../board/tasks/claims.ts";
import { recordFolder } from "../../board/tasks/kept-work.ts";
import { sendBack } from "../../board/tasks/setbacks.ts";
import { copyDependency, pathDependencies, placesBeside } from "../../git/workspace/path-dependencies.ts";
import { isProblem } from "../../model/errors.ts";
import { validName } from "../../model/names.ts";
import { TaskCard, taskCard } from "../../views/tasks.ts";
import { pick, type TeamContext, teamAction } from "../action.ts";
import { enclosingFolder, plainFolderOf, workspaceFolder, workspaceName } from "../places.ts";
import { checkOutWork, resultOf, workspaceOf } from "../work.ts";

export const Claimed = z.union([
  z.object({ task: z.null() }),
  z.object({
    task: TaskCard,
    token: z.string(),
    workspace: z.string(),
    conflicts: z.array(z.string()),
    /** Why the task's last attempt did not finish it. */
    setback: z.object({ reason: z.string().nullable(), evidence: z.string().nullable() }).nullable(),
  }),
]);
export type Claimed = z.infer<typeof Claimed>;

export const taskClaim = teamAction({
  summary: "Take the next ready task, as a person or an outside program",
  route: "POST /teams/:team/claim",
  who: ["person"],
  input: { as: z.string().describe("The name to work under") },
  output: Claimed,
  async handle(context, input): Promise<Claimed> {
    const name = validName("member", input.as);
    const claimed = await context.write(async (tx, team) => {
      const claim = await claimAsOutsider(tx, team, name, (task) => plainFolderOf(context, team, task));
      if (!claim) return null;
      const attempts = claim.task.attempts > 1 ? await attemptsOf(tx, claim.task) : [];
      const last = attempts.findLast(({ job, reason }) => job === "work" && reason);
      return { claim, task: await taskCard(tx, claim.task), setback: last ? pick(last, "reason", "evidence") : null };
    });
    if (!claimed) return { task: null };
    const { claim, task, setback } = claimed;
    const { folder, token } = claim.attempt;
    if (claim.task.workspace === "scratch" && folder) await mkdir(folder, { recursive: true });
    const place = folder ? { workspace: folder, conflicts: [] } : await prepareWorkspace(context, claim);
    return { task, token, ...place, setback };
  },
});

/** Checks the task's work out on the tip. If git or the remote fails, the task goes back in line at no cost. */
async function prepareWorkspace(
  context: TeamContext,
  { task, attempt }: Claim,
): Promise<{ workspace: string; conflicts: string[] }> {
  const { team } = context;
  const ticket = ticketOf(attempt);
  try {
    const result = await resultOf(context, team);
    const { name, tip } = await context.write(async (tx, { tip }) => {
      const reusable = await reusableWorkspace(tx, attempt);
      const name = reusable ? workspaceName(context, team, reusable) : `${attempt.member}@${attempt.id}`;
      await recordFolder(tx, ticket, { folder: workspaceFolder(context, team, name), base: tip });
      return { name, tip: tip ?? "" };
    });
    const workspace = workspaceOf(context, team, result, name);
    const conflicts = await checkOutWork(workspace, tip, task);
    const { repository } = result;
    const around = {
      workspace: workspace.folder,
      checkout: repository.root,
      room: enclosingFolder(context, team, name),
    };
    const dependencies = await pathDependencies(repository, team.base ?? tip);
    for (const [path, place] of placesBeside(around, dependencies)) await copyDependency(path, place);
    return { workspace: workspace.folder, conflicts };
  } catch (error) {
    if (!isProblem(error, "unavailable")) throw error;
    const setback = { outcome: "paused", reason: error.message } as const;
    await context.write(async (tx, team) => sendBack(tx, team, await heldClaim(tx, ticket), setback));
    throw error;
  }
}
