import { mkdir } from "node:fs/promises";
import * as z from "zod";
import { addMember, isReserved } from "../../board/members/members.ts";
import { attemptsOf, findMember, updateAttempt } from "../../board/records.ts";
import { sendBack } from "../../board/tasks/attempts.ts";
import { claimable } from "../../board/tasks/claimable.ts";
import { beginAttempt, type Claim, heldClaim, ticketOf } from "../../board/tasks/claims.ts";
import { releaseDue } from "../../board/tasks/tasks.ts";
import { expireOutsiders } from "../../board/teams/runners.ts";
import { copyDependency, pathDependencies, placesBeside } from "../../git/workspace/path-dependencies.ts";
import { isProblem, messageOf, Problem } from "../../model/errors.ts";
import { USER, validName } from "../../model/names.ts";
import { isBranchWork, type Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { TaskCard, taskCard } from "../../views/tasks.ts";
import { type TeamContext, teamAction } from "../action.ts";
import { resultOf, roomOf, workspaceName, workspaceOf } from "../places.ts";
import { plainFolderOf } from "../tasks/work.ts";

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
      if (team.wish === "confirm") return null;
      // A runner would expire old claims and release scheduled tasks, but the team may have no runner.
      await expireOutsiders(tx, team.name);
      await releaseDue(tx, team.name);
      return claimAs(tx, context, name);
    });
    if (!taken) return { task: null };
    const { card, claim, folder } = taken;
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

interface Taken {
  claim: Claim;
  card: TaskCard;
  folder: string | null;
}

async function claimAs(tx: Tx, context: TeamContext, name: string): Promise<Taken | null> {
  const { team } = context;
  const known = await findMember(tx, team.name, name);
  if (isReserved(name) || (known && !known.outside)) {
    throw new Problem("refused", `the name "${name}" is taken in team "${team.name}". Claim under another.`);
  }
  for await (const task of claimable(tx, team.name, "ready")) {
    // A command that an agent wrote has to pass the guard, which only a runner has.
    if (!task.vetted || (task.assignee !== null && task.assignee !== known?.name)) continue;
    const member = known ?? (await addMember(tx, team, { name, role: "worker", outside: true, createdBy: USER }));
    const folder = plainFolderOf(context, team, task);
    const claim = await beginAttempt(tx, task, member, { runner: null, folder });
    return { claim, folder, card: await taskCard(tx, claim.task) };
  }
  return null;
}

/**
 * Reuses the workspace of the member's last attempt if that attempt was submitted. Otherwise someone may still be
 * writing there.
 */
async function chooseWorkspace(context: TeamContext, tx: Tx, team: Team, { attempt }: Claim): Promise<string> {
  const own = tx.db
    .selectFrom("attempts")
    .selectAll()
    .where("team", "=", team.name)
    .where("member", "=", attempt.member);
  const last = await own.where("base", "is not", null).orderBy("id", "desc").limit(1).executeTakeFirst();
  const inUse =
    last && (await own.where("status", "=", "running").where("folder", "=", last.folder).executeTakeFirst());
  return last?.folder && last.submittedAt !== null && !inUse
    ? workspaceName(context, team, last.folder)
    : `${attempt.member}@${attempt.id}`;
}

async function prepareWorkspace(
  context: TeamContext,
  claim: Claim,
): Promise<{ workspace: string; conflicts: string[] }> {
  const ticket = ticketOf(claim.attempt);
  try {
    const result = await resultOf(context, context.team);
    const { workspace, tip } = await context.write(async (tx, team) => {
      const workspace = workspaceOf(context, team, result, await chooseWorkspace(context, tx, team, claim));
      await updateAttempt(tx, claim.attempt, { folder: workspace.folder, base: team.tip });
      return { workspace, tip: team.tip ?? "" };
    });
    const carry = claim.task.work?.commit;
    await result.fetch(carry ? [tip, carry] : [tip]);
    const { conflicts } = await workspace.reset(tip, { carry, isBranch: isBranchWork(claim.task, carry) });
    const { team } = context;
    const { repository } = result;
    const room = roomOf(context, team, workspace.folder);
    const dependencies = await pathDependencies(repository, team.base ?? tip);
    for (const [path, place] of placesBeside(
      { workspace: workspace.folder, checkout: repository.root, room },
      dependencies,
    ))
      await copyDependency(path, place);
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
