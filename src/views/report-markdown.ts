import { showWeakening } from "../model/acceptance.ts";
import { plain } from "../model/controls.ts";
import type { Usage } from "../model/schemas.ts";
import { clip, counted } from "../model/text.ts";
import type { CriterionView } from "./criteria.ts";
import { cautionOf, outcomeOf, verdictText } from "./criteria-words.ts";
import type { Report } from "./report.ts";

const LISTED = 60;
const WEAKENINGS = 30;
const EVIDENCE_LENGTH = 1_500;
const SUMMARY_LENGTH = 500;

/** `$1.20`, `at least $1.20` or `unknown`. A cost too small to show is not shown as nothing. */
export function formatCost({ costUsd, atLeastUsd }: Usage): string {
  if (costUsd === null) return atLeastUsd ? `at least $${atLeastUsd.toFixed(2)}` : "unknown";
  return costUsd > 0 && costUsd < 0.005 ? "under $0.01" : `$${costUsd.toFixed(2)}`;
}

export function costText(usage: Usage): string {
  if (usage.turns === 0 && usage.tokens === 0) return "No model was called.";
  const used = `${counted(usage.tokens, "token")} in ${counted(usage.turns, "turn")}`;
  if (usage.atLeastUsd)
    return `The cost is ${formatCost(usage)}, for ${used}. An agent or its provider gave no price for the rest.`;
  if (usage.costUsd === null)
    return `The cost is unknown, as an agent or its provider gave no price. Counted: ${used}.`;
  return `${formatCost(usage).replace(/^u/, "U")}, for ${used}.`;
}

/** Caveats on the checks' verdict, one sentence each. */
export function caveatsOf({ verification }: Report): string[] {
  const { taskChecks, flaky, deletedTests, editedTests, weakenings, filesWithKeys, withheld } = verification;
  const some = (names: string[]): string =>
    names.slice(0, LISTED).join(", ") + (names.length > LISTED ? ` and ${names.length - LISTED} more` : "");
  const own = taskChecks.map(({ task }) => task);
  const flakes = [...Map.groupBy(flaky, ({ command }) => command)].map(([command, runs]) => {
    const found = `\`${command}\` failed and then passed on the same commit, ${counted(runs.length, "time")}.`;
    return runs.every(({ staleSetup }) => staleSetup)
      ? `${found} \`setup\` was run anew in between, so the cause may be what it had made of earlier code.`
      : `Flaky: ${found}`;
  });
  return [
    ...(filesWithKeys.length > 0 ? [`One of your keys is written out in: ${some(filesWithKeys)}.`] : []),
    ...(withheld ? [withheldAdvice(withheld)] : []),
    ...(own.length > 0 ? [`Passed a check of their own: ${some(own)}.`] : []),
    ...flakes,
    ...weakenings.slice(0, WEAKENINGS).map(showWeakening),
    ...(weakenings.length > WEAKENINGS
      ? [`${weakenings.length - WEAKENINGS} more such lines are in \`report --json\`.`]
      : []),
    ...(deletedTests.length > 0 ? [`Tests deleted: ${some(deletedTests)}.`] : []),
    ...(editedTests.length > 0 ? [`Tests edited: ${some(editedTests)}.`] : []),
  ];
}

export function withheldAdvice({ names, env }: { names: string[]; env: string[] }): string {
  const them = names.length === 1 ? "it" : "them";
  return (
    `The project mentions ${names.join(", ")}, which Teamwright withheld as secret. Tests may fail or be skipped ` +
    `without ${them}. To pass ${them} on, put \`env: [${env.join(", ")}]\` in teamwright.yaml.`
  );
}

/** The report as Markdown, which also reads well as it is. */
export function reportMarkdown(report: Report): string {
  const { team, status, reason, goal, summary, verification, risks, missing, kept, usage, next } = report;
  const width = Math.max(0, ...next.map(({ command }) => command.length));
  const commands = next.map(({ command, does }) => `    ${command.padEnd(width)}  # ${does}`);
  const unchanged = report.tip !== null && report.tip === report.base && !report.readOnly;
  const parts = [
    `# ${team}: ${status}${status !== "done" && reason ? ` (${line(reason)})` : ""}${report.accepted === false ? ", not accepted" : ""}`,
    goal && `Goal: ${line(goal)}`,
    section("Criteria", ...criteriaOf(report)),
    section("Summary", prose(summary), unchanged ? "No change has landed, so there is nothing to merge." : ""),
    report.readOnly ? section("Answers", answersOf(report)) : section("Outputs", outputsOf(report)),
    section("Verification", line(verification.text, 2_000), list(caveatsOf(report).map((text) => line(text, 4_000)))),
    section("Risks", list(risks.map((risk) => prose(risk)))),
    section("Missing", list(missing.map(missingItem))),
    section("Work that was kept", list(kept.map(({ where, reason }) => `${code(where)}: ${line(reason)}`))),
    section("Cost", costText(usage)),
    section("Next", commands.join("\n")),
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

/** The verdict, and then each criterion with its evidence. The unmet ones come first. */
function criteriaOf(report: Report): string[] {
  const { criteria, scratchTests } = report;
  const isUnmet = (criterion: CriterionView): number => Number(outcomeOf(criterion) === "not met");
  const items = criteria
    .toSorted((a, b) => isUnmet(b) - isUnmet(a))
    .map((criterion) => {
      const { id, text, evidence, command } = criterion;
      const head = `**${outcomeOf(criterion)}** ${code(id)} ${line(text, 300)}`;
      const quoted = prose(evidence ?? "", EVIDENCE_LENGTH).replace(/^(?=.)|^$(?=\n)/gm, "> ");
      const caution = cautionOf(criterion);
      return [head, command && commandBlock(command), caution && line(caution), quoted].filter(Boolean).join("\n");
    });
  const kept =
    scratchTests &&
    `The commands run with the verifier's scratch files (${line(scratchTests.files.join(", "))}), which are kept on ${code(scratchTests.ref)}.`;
  return [line(verdictText(report) ?? ""), list(items), kept ?? ""];
}

/** A command exactly as it can be run. */
function commandBlock(command: string): string {
  const text = clip(plain(command), 2_000);
  if (!/[`\n]/.test(text)) return `Command: \`${text}\``;
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return `${fence}sh\n${text}\n${fence}`;
}

function answersOf({ outputs }: Report): string {
  const answers = outputs.map(({ title, summary, output }) =>
    [`### ${line(title)}`, summary?.trim(), output && `Files: ${code(output)}`].filter(Boolean).join("\n\n"),
  );
  return answers.join("\n\n");
}

function outputsOf({ outputs }: Report): string {
  const items = outputs.map(({ id, title, summary, commit, output }) => {
    const head = `${code(id)} ${line(title, 120)}${commit ? ` (${commit.slice(0, 7)})` : ""}`;
    // A task that made no commit has only its summary to show.
    const said = prose(summary ?? "", commit ? SUMMARY_LENGTH : 4 * SUMMARY_LENGTH);
    return [head, said.replace(/^(?=.)|^$(?=\n)/gm, "> "), output && `> Files: ${code(output)}`]
      .filter(Boolean)
      .join("\n");
  });
  return list(items);
}

function missingItem({ id, title, status, reason, work }: Report["missing"][number]): string {
  const kept = work ? `\nIts work is kept in ${code(work)}.` : "";
  return `${code(id)} ${line(title, 120)} (${status}): ${line(reason, 200)}${kept}`;
}

function section(title: string, ...blocks: string[]): string {
  return blocks.some(Boolean) ? [`## ${title}`, ...blocks.filter(Boolean)].join("\n\n") : "";
}

function list(items: string[]): string {
  const rest = items.length > LISTED ? [`and ${items.length - LISTED} more`] : [];
  return [...items.slice(0, LISTED), ...rest].map((item) => `- ${item.replaceAll("\n", "\n  ")}`).join("\n");
}

function flat(text: string, length: number): string {
  return clip(plain(text.replace(/\s+/g, " ")).trim(), length);
}

function line(text: string, length = 500): string {
  return withoutHtml(flat(text, length));
}

/** An agent's words, which can neither start a section of the report nor open a fence that swallows the next. */
function prose(text: string, length = Number.POSITIVE_INFINITY): string {
  const words = withoutHtml(clip(plain(text.replace(/\r\n?/g, "\n")).trim(), length));
  return words.replace(/^( *)(?=#+\s|~~~|[=-]+ *$)/gm, "$1\\");
}

/**
 * A tag or a comment could hide the rest of the report. Code is left as it is, so every other backtick is escaped too:
 * a renderer then finds code in the same places.
 */
function withoutHtml(text: string): string {
  return text.replace(/(`[^`\n]+`(?!`)|\\[\\`<])|`|<(?=[a-z/!?])/gi, (mark, kept?: string) => kept ?? `\\${mark}`);
}

function code(text: string): string {
  return `\`${flat(text, 1_000).replaceAll("`", "'")}\``;
}
