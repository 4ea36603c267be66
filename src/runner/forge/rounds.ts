import type { TeamContext } from "../../actions/action.ts";
import type { Connection } from "../../actions/forge/site.ts";
import { adoptCommit, syncTo } from "../../actions/results/bring-in.ts";
import { addRound, countRound, markHandled } from "../../board/teams/forge.ts";
import type { Job } from "../../forge/forge.ts";
import { fenced, withoutInvisible } from "../../forge/visible.ts";
import { limits } from "../../model/limits.ts";
import type { PullStep } from "../../model/pull-steps.ts";
import { clip, counted, firstLine } from "../../model/text.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Facts } from "./facts.ts";
import { type Feedback, maskerOf } from "./page.ts";

// The work that a pull request causes.

/** A matrix of jobs mostly fails for one cause, so only the first few logs are read. */
const MOST_LOGS = 5;
const CODE_LINES = 12;

type Step<Kind> = PullStep<Job> & { kind: Kind };

export async function startRound(
  context: TeamContext,
  site: Connection,
  step: Step<"review" | "fix-ci" | "undo-ci-change">,
  { written, ciChange }: Facts,
): Promise<void> {
  const mask = await maskerOf(context, site);
  const add = (id: string, title: string, body: string, keys: string[], cause?: "review" | "ci"): Promise<void> => {
    const spec = {
      id,
      title: mask(firstLine(withoutInvisible(title), 200)),
      body: mask(body),
      expects: "either" as const,
    };
    return context.write((tx, team) => addRound(tx, team, { spec, keys, cause }));
  };
  if (step.kind === "fix-ci") {
    const jobs: string[] = [];
    for (const [index, job] of step.jobs.slice(0, 50).entries())
      jobs.push(jobText(job, index < MOST_LOGS ? await site.forge.logOf(job) : null));
    // A title is outside the fence, so it does not name the jobs.
    const title = `Fix CI: ${counted(step.jobs.length, "job")} failed`;
    return add("ci", title, prompt("forge#ci", { jobs: jobs.join("\n\n") }), step.keys, "ci");
  }
  if (step.kind === "review") {
    const taken = fittingOneTask(written);
    const body = prompt("forge#review", { feedback: taken.map(feedbackText).join("\n\n---\n\n") });
    const authors = [...new Set(taken.map(({ author }) => author))].join(", ");
    return add(
      "review",
      `Answer the review by ${authors}`,
      body,
      taken.map(({ key }) => key),
      "review",
    );
  }
  const values = { files: ciChange?.files.join("\n"), commit: ciChange?.since, reason: ciChange?.response };
  return add("undo-ci-change", "Take back the change to CI", prompt("forge#undo-ci-change", values), step.keys);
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
