import { formatGauge } from "../../model/budget.ts";
import { checkSubject } from "../../model/checks.ts";
import { pullInWords } from "../../model/forge.ts";
import type { Outage } from "../../model/status-schemas.ts";
import { counted } from "../../model/text.ts";
import { formatDuration } from "../../model/time.ts";
import type { CheckView } from "../../views/checks.ts";
import type { AcceptanceView } from "../../views/criteria.ts";
import { outcomeOf, verdictText } from "../../views/criteria-words.ts";
import type { MemberView, Status, TeamView } from "../../views/status.ts";
import { drawAsk } from "./asks.ts";
import { dateAndTime, dollars, fields, oneLine, paragraphs, table } from "./layout.ts";
import { drawTasks } from "./tasks.ts";

export function drawStatus(status: Status): string {
  const { tasks, members, usage, runners, check, mode, reason, asks, pr } = status;
  const done = tasks.filter((task) => task.status === "done").length;
  const gauges = status.budget.map(formatGauge).join(", ");
  const head = fields({
    Team: `${status.team} (${mode})`,
    Status: reason && !asks.some(({ text }) => text === reason) ? `${status.status}: ${reason}` : status.status,
    Goal: oneLine(status.goal, 300),
    Tasks: tasks.length > 0 && `${done} of ${tasks.length} done`,
    Issue: status.issue?.url,
    Issues: !status.issue && status.label && `those with the label "${oneLine(status.label)}"`,
    Branch: status.branch,
    "Pull request":
      pr && [`${pr.url} (${oneLine(pullInWords(pr))})`, pr.watched && pr.trouble].filter(Boolean).join("\n"),
    Check: check && `${check} (${status.verified ? "verified" : status.passing ? "passing so far" : "not verified"})`,
    "Quick check": status.quickCheck,
    Checking: status.checks.map((check) => drawCheck(check, runners.length > 1)).join("\n"),
    Spent: `${dollars(usage)}, ${counted(usage.turns, "turn")}, ${counted(usage.tokens, "token")}`,
    Budget: gauges && gauges + (mode === "standing" ? ", today" : ""),
    Runners: runners.map(({ host, pid }) => `process ${pid} on ${host}`).join("\n"),
  });
  return paragraphs(
    head,
    status.criteria.length > 0 && drawCriteria(status),
    ...asks.map(drawAsk),
    status.outages.map(drawOutage).join("\n"),
    tasks.length > 0 && drawTasks(tasks),
    members.length > 0 && drawMembers(members),
  );
}

function drawCheck(check: CheckView, withHost: boolean): string {
  const { command, host, startedAt, waiting } = check;
  const how = `\`${oneLine(command, 40)}\`${withHost ? ` on ${oneLine(host)}` : ""}`;
  const then = waiting.length > 0 ? `; waiting for it: ${oneLine(waiting.join(", "), 100)}` : "";
  return `${oneLine(checkSubject(check))} with ${how}, for ${formatDuration(Date.now() - startedAt)}${then}`;
}

export function drawOutage({ provider, until, reason }: Outage): string {
  return `${provider} is paused until ${dateAndTime(until)}: ${oneLine(reason)}`;
}

export function drawMembers(members: readonly MemberView[]): string {
  if (members.length === 0) return "The team has no members.";
  const rows = members.map((member) => {
    const busy = member.status === "working" || member.status === "waiting";
    const role = member.outside ? "outside" : (member.profile ?? member.role);
    const now = (busy && member.activity) || member.reason;
    const agent = member.fallback ? `${member.agent} (fallback ${member.fallback})` : member.agent;
    return [member.name, member.status, role, agent, member.permissions, member.host, busy && member.task, now];
  });
  return table(["MEMBER", "STATUS", "ROLE", "AGENT", "MODE", "HOST", "TASK", "NOW"], rows);
}

export function drawTeams(teams: readonly TeamView[]): string {
  if (teams.length === 0) return "There are no teams. `teamwright run` or `teamwright up` makes one.";
  const rows = teams.map(({ team, status, mode, taskCount, asks, usage, createdAt, folder }) => [
    team,
    status,
    mode,
    taskCount,
    asks.length || null,
    dollars(usage),
    dateAndTime(createdAt).slice(0, 16),
    folder,
  ]);
  return table(["TEAM", "STATUS", "MODE", "TASKS", "ASKS", "COST", "MADE", "FOLDER"], rows);
}

export function drawCriteria(view: AcceptanceView): string {
  const verdict = verdictText(view);
  if (verdict === null) return "No criteria were given, so the goal itself is the criterion.";
  const rows = view.criteria.map((one) => [
    one.id,
    outcomeOf(one),
    oneLine(one.text, 100),
    oneLine(one.command ?? "", 60),
  ]);
  return `${oneLine(verdict)}\n${table(["CRITERION", "VERDICT", "TEXT", "COMMAND"], rows)}`;
}
