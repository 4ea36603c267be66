import type * as z from "zod";
import { askAnswer, askApprove, askDeny, askList, askRespond, askUser } from "./asks/asks.ts";
import { teamPr } from "./forge/pr.ts";
import { mailInbox, mailList, mailSend } from "./mail/mail.ts";
import { delegate } from "./members/delegate.ts";
import {
  memberCancel,
  memberKill,
  memberList,
  memberMode,
  memberRespond,
  memberShutdown,
  memberSpawn,
  proposalSubmit,
} from "./members/members.ts";
import { taskClaim } from "./members/outsiders.ts";
import { profileAdd, profileDescribe, profileList, profileShow } from "./members/profiles.ts";
import { boardBackup } from "./results/backup.ts";
import { teamSync } from "./results/bring-in.ts";
import { teamChanges, teamDiff, teamReview } from "./results/diffs.ts";
import { teamMerge } from "./results/handover.ts";
import { eventList, logList } from "./results/history.ts";
import { teamOpen } from "./results/open.ts";
import { teamReport, teamTimeline, teamWhy } from "./results/reports.ts";
import { boardStats } from "./results/stats.ts";
import { teamClean, teamDelete, teamPrune } from "./results/tidy.ts";
import { taskDrop } from "./tasks/drop.ts";
import { taskArchive, taskCancel, taskEdit, taskLink, taskUnblock } from "./tasks/edits.ts";
import { taskBlock, taskHeartbeat } from "./tasks/holding.ts";
import { taskRetry } from "./tasks/retry.ts";
import { taskAskReview, taskSubmit } from "./tasks/submit.ts";
import { taskRelease, taskTake } from "./tasks/takeover.ts";
import { taskAdd, taskComment, taskList, taskShow } from "./tasks/tasks.ts";
import { planSubmit, taskJudge } from "./tasks/verdicts.ts";
import { teamConfigure } from "./teams/configure.ts";
import { teamCreate } from "./teams/create.ts";
import { criterionAdd, criterionEdit, criterionList, criterionWaive, verdictSubmit } from "./teams/criteria.ts";
import { importClaude } from "./teams/import.ts";
import { memoryRead, memoryWrite } from "./teams/memory.ts";
import { boardAttention, boardFolders } from "./teams/overview.ts";
import { teamRun, teamStop } from "./teams/run.ts";
import { teamFinish, teamList, teamStatus } from "./teams/teams.ts";
import { teamWait } from "./teams/wait.ts";

/** The one list of what can be done. */
export const actions = {
  "team.create": teamCreate,
  "team.import": importClaude,
  "team.list": teamList,
  "team.status": teamStatus,
  "team.configure": teamConfigure,
  "team.run": teamRun,
  "team.stop": teamStop,
  "team.wait": teamWait,
  "team.finish": teamFinish,
  "team.why": teamWhy,
  "team.report": teamReport,
  "team.timeline": teamTimeline,
  "team.diff": teamDiff,
  "team.changes": teamChanges,
  "team.review": teamReview,
  "team.open": teamOpen,
  "team.merge": teamMerge,
  "team.sync": teamSync,
  "team.pr": teamPr,
  "team.clean": teamClean,
  "team.prune": teamPrune,
  "team.delete": teamDelete,
  "plan.submit": planSubmit,
  "verdict.submit": verdictSubmit,
  "criterion.list": criterionList,
  "criterion.add": criterionAdd,
  "criterion.edit": criterionEdit,
  "criterion.waive": criterionWaive,
  "task.submit": taskSubmit,
  "task.block": taskBlock,
  "task.review": taskAskReview,
  "task.judge": taskJudge,
  "task.add": taskAdd,
  "task.list": taskList,
  "task.show": taskShow,
  "task.edit": taskEdit,
  "task.link": taskLink,
  "task.comment": taskComment,
  "task.claim": taskClaim,
  "task.take": taskTake,
  "task.release": taskRelease,
  "task.heartbeat": taskHeartbeat,
  "task.unblock": taskUnblock,
  "task.retry": taskRetry,
  "task.cancel": taskCancel,
  "task.drop": taskDrop,
  "task.archive": taskArchive,
  "member.spawn": memberSpawn,
  "member.list": memberList,
  "member.shutdown": memberShutdown,
  "member.respond": memberRespond,
  "member.kill": memberKill,
  "member.cancel": memberCancel,
  "member.mode": memberMode,
  "member.propose": proposalSubmit,
  "member.delegate": delegate,
  "mail.send": mailSend,
  "mail.inbox": mailInbox,
  "mail.list": mailList,
  "ask.list": askList,
  "ask.approve": askApprove,
  "ask.deny": askDeny,
  "ask.answer": askAnswer,
  "ask.respond": askRespond,
  "ask.user": askUser,
  "profile.list": profileList,
  "profile.show": profileShow,
  "profile.add": profileAdd,
  "profile.describe": profileDescribe,
  "memory.read": memoryRead,
  "memory.write": memoryWrite,
  "event.list": eventList,
  "log.list": logList,
  "board.attention": boardAttention,
  "board.folders": boardFolders,
  "board.stats": boardStats,
  "board.backup": boardBackup,
};

export type ActionName = keyof typeof actions;
export type InputOf<Name extends ActionName> = z.input<(typeof actions)[Name]["input"]>;
export type OutputOf<Name extends ActionName> = z.output<(typeof actions)[Name]["output"]>;

/** Calls an action by its name. */
export type Call = <Name extends ActionName>(name: Name, input: InputOf<Name>) => Promise<OutputOf<Name>>;
