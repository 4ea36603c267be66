import type { TeamContext } from "../../actions/action.ts";
import { adoptCommit, syncTo } from "../../actions/results/bring-in.ts";
import { addRound, countRound, markHandled } from "../../board/teams/forge.ts";
import type { Job } from "../../forge/forge.ts";
import { fenced, withoutInvisible } from "../../forge/visible.ts";
import { limits } from "../../model/limits.ts";
import type { PullStep } from "../../model/pull-steps.ts";
import { clip, counted, firstLine } from "../../model/text.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Facts } from "./facts.ts";
import { type Feedback, maskerOf, type Poll } from "./page.ts";

// The work that a pull request causes. Each task, and each sync with the base, counts as one round.

/** A matrix of jobs mostly fails for one cause, so only the first few logs are read. */
const MOST_LOGS = 5;
const CODE_LINES = 12;

type Step<Kind> = PullStep<Job> & { kind: Kind };
type RoundStep = Step<"review" | "fix-ci" | "undo-ci-change">;

/** The task for one round of work. Its `keys` are the events that it deals with. */
interface Round {
  id: string;
  title: string;
  body: string;
  keys: string[];
  cause?: "review" | "ci";
}

export async function startRound(poll: Poll, step: RoundStep, facts: Facts): Promise<void> {
  const mask = await maskerOf(poll, poll.site);
  const { id, title, body, keys, cause } = await roundFor(poll, step, facts);
  const spec = { id, title: mask(firstLine(withoutInvisible(title), 200)), body: mask(body) };
  await poll.write((tx, team) => addRound(tx, team, { spec: { ...spec, expects: "either" }, keys, cause }));
}

async function roundFor({ site }: Poll, step: RoundStep, { written, ciChange }: Facts): Promise<Round> {
  const { keys } = step;
  if (step.kind === "fix-ci") {
    const jobs: string[] = [];
    for (const [index, job] of step.jobs.slice(0, 50).entries())
      jobs.push(jobText(job, index < MOST_LOGS ? await site.forge.logOf(job) : null));
    // A job's name is untrusted text, which may stand only inside a fence, and so not in the title.
    const title = `Fix CI: ${counted(step.jobs.length, "job")} failed`;
    return { id: "ci", title, body: prompt("forge#ci", { jobs: jobs.join("\n\n") }), keys, cause: "ci" };
  }
  if (step.kind === "review") {
    const taken = fittingOneTask(written);
    const title = `Answer the review by ${[...new Set(taken.map(({ author }) => author))].join(", ")}`;
    const body = prompt("forge#review", { feedback: taken.map(feedbackText).join("\n\n---\n\n") });
    return { id: "review", title, body, keys: taken.map(({ key }) => key), cause: "review" };
  }
  const values = { files: ciChange?.files.join("\n"), commit: ciChange?.since, reason: ciChange?.response };
  const body = prompt("forge#undo-ci-change", values);
  return { id: "undo-ci-change", title: "Take back the change to CI", body, keys };
}

/** All that CI says is data, its names included, so all of it goes inside the fence. */
function jobText({ name, description, url }: Job, log: string | null): string {
  const lines = [clip(name, 200), url && clip(url, 300), clip(description, 500), log];
  return fenced(withoutInvisible(lines.filter(Boolean).join("\n")));
}

function feedbackText({ author, text, comments }: Feedback): string {
  const onLines = comments.map(({ path, line, code, body }) => {
    const lines = withoutInvisible(code).trimEnd().split("\n").slice(-CODE_LINES);
    const shown = fenced(lines.map((one) => clip(one, 300)).join("\n"), "diff");
    return prompt("forge#line-comment", { path, line, code: shown, text: body });
  });
  return [prompt("forge#remark", { author, text }), ...onLines].join("\n\n");
}

/** What does not fit is left for the next round. */
function fittingOneTask(feedback: Feedback[]): Feedback[] {
  let length = 0;
  return feedback.filter((one, index) => {
    length += feedbackText(one).length;
    return index === 0 || length < limits.textLength;
  });
}

/** Puts a commit of the base branch, or one that someone has pushed to the team's branch, in the landing queue. */
export async function bringIn(context: TeamContext, { kind, commit, keys }: Step<"adopt" | "sync">): Promise<void> {
  await (kind === "sync" ? syncTo : adoptCommit)(context, commit);
  await context.write((tx, team) => (kind === "sync" ? countRound : markHandled)(tx, team, keys));
}
