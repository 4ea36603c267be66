import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { plainFolderOf } from "../../actions/tasks/work.ts";
import { findTask, getMember, updateAttempt } from "../../board/records.ts";
import { type Claim, heldClaim, ticketOf } from "../../board/tasks/claims.ts";
import { unsubmittedEdits } from "../../board/tasks/kept-work.ts";
import type { Workspace } from "../../git/workspace.ts";
import { Problem } from "../../model/errors.ts";
import { memberProfile, modeOf } from "../../model/rights.ts";
import type { Member, Work } from "../../model/state.ts";
import { type Executor, openExecutor } from "../commands/executor.ts";
import { runSetup } from "../commands/run.ts";
import { needRoom } from "../disk.ts";
import type { Activity } from "../member/activity.ts";
import type { MemberSession } from "../member/session.ts";
import type { Readied } from "./brief.ts";
import { abandonEdits, closeExecutor, recordRescue, releaseEdits, saveEdits, saveLate } from "./save.ts";

/** Gives a member the role and the rights that go with what it holds. */
export function assume(session: MemberSession, member: Member, claim: Claim | null): void {
  const { settings } = session.runner;
  const roles = { plan: "planner", review: "reviewer", work: claim?.task.run ? "command" : member.role } as const;
  session.role = roles[claim?.attempt.job ?? "work"];
  session.mode = modeOf(settings, member, claim?.task ?? null);
  session.profile = session.role === "command" && member.profile === null ? null : memberProfile(settings, member);
  session.proposing = member.proposing;
}

/** Makes a folder ready for a task that has just been claimed: the tip, the earlier work on it, then `setup`. */
export async function readyTask(
  session: MemberSession,
  activity: Activity,
  claim: Claim,
  tip: string | null,
): Promise<Readied> {
  const { runner } = session;
  const { task, attempt } = claim;
  const { team, result } = runner;
  const plain = attempt.job === "plan" ? null : plainFolderOf(runner.installation, team, task);
  const workspace = plain ? null : runner.workspace(session.name);
  const folder = workspace?.folder ?? plain ?? team.folder;
  const ready: Readied = { conflicts: [], setupFailure: null, diff: null };
  await needRoom(runner);
  await abandonEdits(session);
  if (!session.pooled) ready.setAside = (await keptEdits(session))?.commit;
  session.workspace = workspace;
  session.clearAt = null;
  session.hops = 0;
  if (result && workspace && tip) {
    // A command starts from the clean tip each time.
    const carry = session.role === "command" || attempt.job === "plan" ? undefined : await earlierWork(session, claim);
    if (team.remote) await result.fetch([tip]);
    const reset = await workspace.reset(tip, { carry, fresh: session.unclean });
    session.unclean = false;
    await recordRescue(runner, session.name, reset);
    ready.carried = carry;
    ready.conflicts = reset.conflicts;
    if (carry && attempt.job === "review") ready.diff = await result.repository.diffOfWork(tip, carry);
  } else if (plain && task.workspace === "scratch") {
    await mkdir(folder, { recursive: true });
  } else if (!existsSync(folder)) {
    throw new Problem("invalid", `its folder ${folder} does not exist.`);
  }
  // Only from here on does the folder hold this attempt's work, and not the last one's.
  await runner.write(async (tx) => {
    await heldClaim(tx, ticketOf(attempt));
    await updateAttempt(tx, attempt, { folder, base: workspace && tip });
  });
  session.attempt = workspace && attempt.job === "work" ? attempt : null;
  const executor = await executorAt(session, folder, task.id, !workspace && task.workspace !== "scratch");
  if (workspace && attempt.job !== "plan") ready.setupFailure = await setUp(session, activity, workspace, executor);
  return ready;
}

/** The commit that an attempt goes on from. Work that another machine could not push stays there, and is done anew. */
async function earlierWork(session: MemberSession, claim: Claim): Promise<string | undefined> {
  const { runner, name } = session;
  const { task, attempt } = claim;
  const work = (await saveLate(session, claim)) ?? task.work;
  if (!work || !runner.team.remote || (await runner.result?.fetchWork(work))) return work?.commit;
  if (attempt.job === "review") throw new Problem("invalid", `the work to be reviewed is no longer on ${work.ref}.`);
  const reason = `earlier work on "${task.id}" never reached the remote, and is on the machine that did it`;
  const subject = { team: task.team, task: task.id, member: name };
  await runner.write(async (tx) => tx.emit(subject, { type: "work.kept", where: work.ref, reason }));
  return undefined;
}

/** Makes a folder ready for a turn that starts no task. */
export async function readyTurn(
  session: MemberSession,
  activity: Activity,
  member: Member,
  claim: Claim | null,
): Promise<void> {
  const { runner } = session;
  if (claim) {
    const borrowed = !session.workspace && claim.task.workspace !== "scratch";
    await executorAt(session, claim.attempt.folder ?? session.folder, claim.task.id, borrowed);
  } else if (member.role === "subordinate" && !member.isolated) {
    await shareFolder(session, member);
  } else {
    const workspace = runner.workspace(session.name);
    session.workspace = workspace;
    const moved = workspace && (await catchUp(session, member, workspace));
    const couldOnlyRead = session.executor?.mode === "read-only";
    const executor = await executorAt(session, workspace?.folder ?? runner.team.folder, null, !workspace);
    if (workspace && (moved || couldOnlyRead) && session.mode !== "read-only")
      await setUp(session, activity, workspace, executor);
  }
}

/** Brings a workspace to the tip, with its member's edits, unless that would spoil what it is still concerned with. */
async function catchUp(session: MemberSession, member: Member, workspace: Workspace): Promise<boolean> {
  const { runner } = session;
  const { tip } = runner.team;
  session.behindFor = [];
  if (tip === null || (session.clearAt === tip && !session.unclean)) return false;
  if ([...runner.sessions.values()].some((other) => other.lender === session && other.activity)) return false;
  if (session.clearAt !== null) await saveEdits(session);
  // What an isolated subordinate hands up must hold nothing but its own changes.
  if (session.edits && !session.unclean && member.isolated) return false;
  if (session.clearAt !== null && !session.unclean) session.behindFor = await obstacles(session, workspace, tip);
  if (session.behindFor.length > 0) return false;
  const start = await workspace.startedFrom();
  const last =
    start && member.task && (await runner.read((reader) => findTask(reader, session.team, member.task ?? "")));
  if (last && last.status === "landing" && session.clearAt === null && !session.unclean) {
    session.clearAt = start;
    return false;
  }
  if (session.clearAt === null) session.edits ??= await keptEdits(session);
  const carry = session.edits?.commit;
  if (runner.team.remote) await runner.result?.fetch(carry ? [tip, carry] : [tip]);
  await recordRescue(runner, session.name, await workspace.reset(tip, { carry, fresh: session.unclean }));
  session.clearAt = tip;
  session.unclean = false;
  return true;
}

/** What keeps a member's workspace from following the tip, in words. */
async function obstacles(session: MemberSession, workspace: Workspace, tip: string): Promise<string[]> {
  const { result } = workspace;
  const uncaptured = await workspace.uncaptured();
  if (!session.edits || uncaptured.length > 0) return uncaptured;
  if (session.runner.team.remote) await result.fetch([tip]);
  const { tree, conflicts } = await result.repository.merge(tip, session.edits.commit);
  if (tree === (await result.repository.treeOf(tip))) await releaseEdits(session);
  return conflicts.map((path) => `a conflicting edit in ${path}`);
}

/** A member goes on from the edits that were saved when it last gave up its session. */
async function keptEdits({ runner, team, name }: MemberSession): Promise<Work | null> {
  const ref = await runner.read((reader) => unsubmittedEdits(reader, team, name));
  const commit = ref && (await runner.result?.repository.resolve(ref));
  return commit ? { commit, ref } : null;
}

/** A subordinate works where its caller does, and on its caller's task. */
async function shareFolder(session: MemberSession, member: Member): Promise<void> {
  const { runner } = session;
  const caller = runner.sessions.get(member.caller ?? "");
  if (caller?.executor) {
    session.lender = caller.lender ?? caller;
    await executorAt(session, caller.folder, caller.executor.task, caller.executor.borrowed);
    return;
  }
  // The caller has not had a turn since this runner began.
  let owner = member;
  while (owner.caller !== null && !owner.isolated) {
    const { caller: name } = owner;
    owner = await runner.read((reader) => getMember(reader, session.team, name));
  }
  const lender = runner.session(owner);
  assume(lender, owner, null);
  lender.workspace ??= runner.workspace(owner.name);
  if (lender.workspace && !lender.activity && !lender.ticket) await catchUp(lender, owner, lender.workspace);
  session.lender = lender;
  await executorAt(session, lender.workspace?.folder ?? runner.team.folder, null, !lender.workspace);
}

async function executorAt(
  session: MemberSession,
  folder: string,
  task: string | null,
  borrowed: boolean,
): Promise<Executor> {
  const { executor, name, mode, profile } = session;
  if (executor?.folder === folder && executor.task === task && executor.mode === mode) return executor;
  await closeExecutor(session);
  session.executor = await openExecutor(session.runner, {
    name,
    task,
    folder,
    borrowed,
    mode,
    profile,
    token: session.gateway.token,
  });
  return session.executor;
}

/** Returns the output of a `setup` that failed. */
async function setUp(
  session: MemberSession,
  activity: Activity,
  workspace: Workspace,
  executor: Executor,
): Promise<string | null> {
  const { setup } = session.runner.settings;
  let failure: string | null = null;
  if (setup === null) return null;
  await workspace.ensureSetup(setup, async () => {
    const { passed, output } = await runSetup(session.runner, executor, setup, activity.signal);
    if (!passed) failure = output;
    return passed;
  });
  return failure;
}
