import { mkdir } from "node:fs/promises";
import * as z from "zod";
import { claimAsOutsider, reusableWorkspace } from "../../board/members/outsiders.ts";
import { attemptsOf } from "../../board/records.ts";
import { type Claim, heldClaim, ticketOf } from "../../board/tasks/claims.ts";
import { recordFolder } from "../../board/tasks/kept-work.ts";
import { sendBack } from "../../board/tasks/setbacks.ts";
import { copyDependency, pathDependencies, placesBeside } from "../../git/workspace/path-dependencies.ts";
import { isProblem, messageOf } from "../../model/errors.ts";
import { validName } from "../../model/names.ts";
import type { Task } from "../../model/task.ts";
import { TaskCard, taskCard } from "../../views/tasks.ts";
import { type TeamContext, teamAction } from "../action.ts";
import { enclosingFolder, plainFolderOf, workspaceName } from "../places.ts";
import { checkOutWork, resultOf, workspaceOf } from "../work.ts";

/** Why the task's last attempt did not finish it. */
const Setback = z.object({ reason: z.string().nullable(), evidence: z.string().nullable() });
type Setback = z.infer<typeof Setback>;

export const Claimed = z.union([
  z.object({ task: z.null() }),
  z.object({
    task: TaskCard,
    token: z.string(),
    workspace: z.string(),
    conflicts: z.array(z.string()),
    setback: Setback.nullable(),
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
    const taken = await context.write(async (tx, team) => {
      const claim = await claimAsOutsider(tx, team, name, (task) => plainFolderOf(context, team, task));
      return claim && { claim, card: await taskCard(tx, claim.task) };
    });
    if (!taken) return { task: null };
    const { card, claim } = taken;
    const { folder } = claim.attempt;
    if (claim.task.workspace === "scratch" && folder) await mkdir(folder, { recursive: true });
    const place = folder ? { workspace: folder, conflicts: [] } : await prepareWorkspace(context, claim);
    return { task: card, token: claim.attempt.token, ...place, setback: await setbackOf(context, claim.task) };
  },
});

async function setbackOf({ store }: TeamContext, task: Task): Promise<Setback | null> {
  const attempts = task.attempts > 1 ? await store.read((reader) => attemptsOf(reader, task)) : [];
  const last = attempts.findLast(({ job, reason }) => job === "work" && reason);
  return last ? { reason: last.reason, evidence: last.evidence } : null;
}

async function prepareWorkspace(
  context: TeamContext,
  claim: Claim,
): Promise<{ workspace: string; conflicts: string[] }> {
  const ticket = ticketOf(claim.attempt);
  try {
    const result = await resultOf(context, context.team);
    const { workspace, tip } = await context.write(async (tx, team) => {
      const reusable = await reusableWorkspace(tx, claim.attempt);
      const name = reusable ? workspaceName(context, team, reusable) : `${claim.attempt.member}@${claim.attempt.id}`;
      const workspace = workspaceOf(context, team, result, name);
      await recordFolder(tx, ticket, { folder: workspace.folder, base: team.tip });
      return { workspace, tip: team.tip ?? "" };
    });
    const conflicts = await checkOutWork(workspace, tip, claim.task);
    const { team } = context;
    const { repository } = result;
    const room = enclosingFolder(context, team, workspaceName(context, team, workspace.folder));
    const around = { workspace: workspace.folder, checkout: repository.root, room };
    const dependencies = await pathDependencies(repository, team.base ?? tip);
    for (const [path, place] of placesBeside(around, dependencies)) await copyDependency(path, place);
    return { workspace: workspace.folder, conflicts };
  } catch (error) {
    if (isProblem(error, "unavailable")) {
      await context.write(async (tx, team) =>
        sendBack(tx, team, await heldClaim(tx, ticket), { outcome: "paused", reason: messageOf(error) }),
      );
    }
    throw error;
  }
}
