import type * as z from "zod";
import type { Action } from "./action.ts";

/** All that can be done. An action's file is loaded on first use, so a short command loads no code but its own. */
const loaders = {
  "team.create": async () => (await import("./teams/create.ts")).teamCreate,
  "team.import": async () => (await import("./teams/import.ts")).importClaude,
  "team.list": async () => (await import("./teams/teams.ts")).teamList,
  "team.status": async () => (await import("./teams/teams.ts")).teamStatus,
  "team.configure": async () => (await import("./teams/configure.ts")).teamConfigure,
  "team.run": async () => (await import("./teams/run.ts")).teamRun,
  "team.stop": async () => (await import("./teams/run.ts")).teamStop,
  "team.wait": async () => (await import("./teams/wait.ts")).teamWait,
  "team.finish": async () => (await import("./teams/teams.ts")).teamFinish,
  "team.why": async () => (await import("./results/reports.ts")).teamWhy,
  "team.report": async () => (await import("./results/reports.ts")).teamReport,
  "team.timeline": async () => (await import("./results/reports.ts")).teamTimeline,
  "team.diff": async () => (await import("./results/diffs.ts")).teamDiff,
  "team.changes": async () => (await import("./results/diffs.ts")).teamChanges,
  "team.review": async () => (await import("./results/diffs.ts")).teamReview,
  "team.open": async () => (await import("./results/open.ts")).teamOpen,
  "team.merge": async () => (await import("./results/handover.ts")).teamMerge,
  "team.sync": async () => (await import("./results/bring-in.ts")).teamSync,
  "team.pr": async () => (await import("./forge/pr.ts")).teamPr,
  "team.clean": async () => (await import("./results/clean.ts")).teamClean,
  "team.prune": async () => (await import("./results/clean.ts")).teamPrune,
  "team.delete": async () => (await import("./results/clean.ts")).teamDelete,
  "plan.submit": async () => (await import("./tasks/plan.ts")).planSubmit,
  "verdict.submit": async () => (await import("./teams/criteria.ts")).verdictSubmit,
  "criterion.list": async () => (await import("./teams/criteria.ts")).criterionList,
  "criterion.add": async () => (await import("./teams/criteria.ts")).criterionAdd,
  "criterion.edit": async () => (await import("./teams/criteria.ts")).criterionEdit,
  "criterion.waive": async () => (await import("./teams/criteria.ts")).criterionWaive,
  "task.submit": async () => (await import("./tasks/submit.ts")).taskSubmit,
  "task.block": async () => (await import("./tasks/holding.ts")).taskBlock,
  "task.review": async () => (await import("./tasks/submit.ts")).taskAskReview,
  "task.judge": async () => (await import("./tasks/reviewing.ts")).taskJudge,
  "task.add": async () => (await import("./tasks/tasks.ts")).taskAdd,
  "task.list": async () => (await import("./tasks/tasks.ts")).taskList,
  "task.show": async () => (await import("./tasks/tasks.ts")).taskShow,
  "task.edit": async () => (await import("./tasks/edits.ts")).taskEdit,
  "task.link": async () => (await import("./tasks/edits.ts")).taskLink,
  "task.comment": async () => (await import("./tasks/tasks.ts")).taskComment,
  "task.claim": async () => (await import("./tasks/claim.ts")).taskClaim,
  "task.take": async () => (await import("./tasks/takeover.ts")).taskTake,
  "task.release": async () => (await import("./tasks/takeover.ts")).taskRelease,
  "task.heartbeat": async () => (await import("./tasks/holding.ts")).taskHeartbeat,
  "task.unblock": async () => (await import("./tasks/edits.ts")).taskUnblock,
  "task.retry": async () => (await import("./tasks/edits.ts")).taskRetry,
  "task.cancel": async () => (await import("./tasks/edits.ts")).taskCancel,
  "task.drop": async () => (await import("./tasks/drop.ts")).taskDrop,
  "task.archive": async () => (await import("./tasks/edits.ts")).taskArchive,
  "member.spawn": async () => (await import("./members/members.ts")).memberSpawn,
  "member.list": async () => (await import("./members/members.ts")).memberList,
  "member.shutdown": async () => (await import("./members/members.ts")).memberShutdown,
  "member.respond": async () => (await import("./members/members.ts")).memberRespond,
  "member.kill": async () => (await import("./members/members.ts")).memberKill,
  "member.cancel": async () => (await import("./members/members.ts")).memberCancel,
  "member.mode": async () => (await import("./members/members.ts")).memberMode,
  "member.propose": async () => (await import("./members/members.ts")).proposalSubmit,
  "member.delegate": async () => (await import("./members/delegate.ts")).delegate,
  "mail.send": async () => (await import("./mail/mail.ts")).mailSend,
  "mail.inbox": async () => (await import("./mail/mail.ts")).mailInbox,
  "mail.list": async () => (await import("./mail/mail.ts")).mailList,
  "ask.list": async () => (await import("./asks/asks.ts")).askList,
  "ask.approve": async () => (await import("./asks/asks.ts")).askApprove,
  "ask.deny": async () => (await import("./asks/asks.ts")).askDeny,
  "ask.answer": async () => (await import("./asks/asks.ts")).askAnswer,
  "ask.respond": async () => (await import("./asks/asks.ts")).askRespond,
  "ask.user": async () => (await import("./asks/asks.ts")).askUser,
  "profile.list": async () => (await import("./members/profiles.ts")).profileList,
  "profile.show": async () => (await import("./members/profiles.ts")).profileShow,
  "profile.add": async () => (await import("./members/profiles.ts")).profileAdd,
  "profile.describe": async () => (await import("./members/profiles.ts")).profileDescribe,
  "memory.read": async () => (await import("./teams/memory.ts")).memoryRead,
  "memory.write": async () => (await import("./teams/memory.ts")).memoryWrite,
  "event.list": async () => (await import("./results/history.ts")).eventList,
  "log.list": async () => (await import("./results/history.ts")).logList,
  "board.attention": async () => (await import("./teams/whole-board.ts")).boardAttention,
  "board.folders": async () => (await import("./teams/whole-board.ts")).boardFolders,
  "board.stats": async () => (await import("./teams/whole-board.ts")).boardStats,
  "board.backup": async () => (await import("./teams/whole-board.ts")).boardBackup,
};

export type ActionName = keyof typeof loaders;
type Declared<Name extends ActionName> = Awaited<ReturnType<(typeof loaders)[Name]>>;
export type InputOf<Name extends ActionName> = z.input<Declared<Name>["input"]>;
export type OutputOf<Name extends ActionName> = z.output<Declared<Name>["output"]>;

/** Calls an action by its name. */
export type Call = <Name extends ActionName>(name: Name, input: InputOf<Name>) => Promise<OutputOf<Name>>;

export const actionNames = Object.keys(loaders) as ActionName[];

export function loadAction(name: ActionName): Promise<Action> {
  return loaders[name]() as Promise<Action>;
}

export function loadAllActions(): Promise<[ActionName, Action][]> {
  return Promise.all(actionNames.map(async (name) => [name, await loadAction(name)]));
}
