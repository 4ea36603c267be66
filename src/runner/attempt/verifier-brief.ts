import { goalOf } from "../../board/acceptance/criteria.ts";
import { tasksIn } from "../../board/records.ts";
import { partsOf } from "../../board/tasks/tasks.ts";
import { weakeningsIn } from "../../git/inspect/weakenings.ts";
import {
  criteriaForVerifier,
  GOAL_CRITERION,
  judgementOf,
  showWeakening,
  unmetCriteria,
  unprovenCriteria,
} from "../../model/acceptance.ts";
import { strictest } from "../../model/rights.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import { tag } from "../../views/mail.ts";
import { type Brief, fitted, SECTION_LENGTH, showCriteria } from "./brief.ts";

export const verifyBrief: Brief = async (reader, settings, task, { diff = "", setupFailure }) => {
  const { team, card, text, criteria, acceptance } = await goalOf(reader, task.team, task.partOf);
  const own = criteriaForVerifier(criteria, acceptance.verdict);
  const unproven = unprovenCriteria(criteria, acceptance.verdict);
  const { sentBack = null } = acceptance;
  const findings = fitted(unmetCriteria([...own, ...unproven], sentBack), ({ id }, room) => {
    const { evidence = "", command } = judgementOf(sentBack, id) ?? {};
    return tag("earlier-finding", { id, command }, quote(evidence.slice(0, room)));
  });
  const decided = criteria.flatMap((criterion) => {
    const judgement = judgementOf(acceptance.verdict, criterion.id);
    if (own.includes(criterion) || unproven.includes(criterion) || (!judgement && !criterion.waiver)) return [];
    const outcome = criterion.waiver ? "waived" : judgement?.met ? "met" : "unmet";
    return tag("settled", { id: criterion.id, outcome }, quote(criterion.text));
  });
  const tasks = card ? await partsOf(reader, card) : await tasksIn(reader, team.name, ["done"]);
  const done = tasks.filter(({ kind, status }) => kind === "task" && status === "done");
  // With no goal, what the tasks were asked to do is all that the result can be held against.
  const asked = text
    ? []
    : fitted(done, ({ title, body }, room) => tag("asked", { title }, quote(body.slice(0, room))));
  const claims = fitted(done, ({ id, title, output, summary }, room) =>
    tag("claim", { of: id, title, output }, quote((summary ?? "").slice(0, room))),
  );
  const leadsClaim = !card && team.lead && team.prose && tag("claim", { by: team.lead }, quote(team.prose.summary));
  const mayWrite =
    team.branch !== null &&
    task.workspace === "repository" &&
    strictest(settings.permissions, task.ceiling) === "sandbox";
  return prompt("acceptance#verify", {
    card: card && quote(text),
    asked: asked.join("\n"),
    criteria: showCriteria(own),
    unproven: showCriteria(unproven),
    mayAddGoal: !criteria.some(({ id }) => id === GOAL_CRITERION),
    findings: findings.join("\n"),
    earlierScratch: mayWrite && sentBack?.scratchTests?.commit,
    settled: decided.join("\n"),
    claims: [...claims, leadsClaim].filter(Boolean).join("\n"),
    weakenings: quote(weakeningsIn(diff).slice(0, 100).map(showWeakening).join("\n")),
    diff: quote(diff.slice(0, SECTION_LENGTH).toWellFormed()),
    cut: diff.length > SECTION_LENGTH,
    base: team.base,
    mayWrite,
    onlyReads: !mayWrite,
    setupFailure: quote(setupFailure ?? ""),
  });
};
