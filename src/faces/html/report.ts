import { html, raw } from "hono/html";
import { formatDuration } from "../../model/time.ts";
import type { CriterionView } from "../../views/criteria.ts";
import { cautionOf, outcomeOf, verdictText } from "../../views/criteria-words.ts";
import type { Report } from "../../views/report.ts";
import { caveatsOf, costText, formatCost } from "../../views/report-markdown.ts";
import type { Timeline } from "../../views/timeline.ts";
import { plain } from "../text/layout.ts";
import { drawGraph } from "./graph.ts";
import { badge, type Markup, section, words } from "./markup.ts";
import { style } from "./style.ts";
import { drawTimeline } from "./timeline.ts";

const LISTED = 2_000;

/** The report as one page, which runs no script and loads nothing. */
export function reportHtml(report: Report, timeline: Timeline): string {
  const { team, status, summary, verification, risks, missing, outputs, kept, usage, next } = report;
  const sections = [
    section("Criteria", criteriaOf(report)),
    section("Summary", html`<p class="card text">${words(summary)}</p>`),
    section("Missing", list(missing, missingItem)),
    section("Verification", list([verification.text, ...caveatsOf(report)], paragraph)),
    section("Risks", list(risks, paragraph)),
    section("Tasks", drawGraph(timeline)),
    section("Timeline", drawTimeline(timeline)),
    section(report.readOnly ? "Answers" : "Outputs", list(outputs, outputItem)),
    section(
      "Work that was kept",
      list(kept, ({ where, reason }) => row(where, reason)),
    ),
    section("Cost", html`<p class="card">${costText(usage)}</p>`),
    section(
      "Next",
      list(next, ({ command, does }) => row(command, does)),
    ),
  ];
  return String(html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${team}: ${status}</title>
<style>${raw(style)}</style>
</head>
<body><main>${header(report, timeline)}${sections}</main></body>
</html>
`);
}

function header(report: Report, { start, end }: Timeline): Markup {
  const { team, status, reason, goal, branch, baseRef, passing, outputs, missing, usage } = report;
  const figures = {
    "Tasks done": `${outputs.length} of ${outputs.length + missing.length}`,
    Time: formatDuration(end - start),
    Cost: formatCost(usage),
    Tokens: usage.tokens.toLocaleString("en-US"),
  };
  return html`<header>
    <p class="kicker">Teamwright report</p>
    <h1>${team} ${badge(status)}${badge(passing ? "check passed" : "not verified")}</h1>
    ${goal && html`<p class="goal text">${words(goal)}</p>`}
    ${status !== "done" && reason && html`<p class="quiet text">${words(reason)}</p>`}
    ${branch && html`<p class="quiet"><code>${branch}</code> from <code>${baseRef}</code></p>`}
    <dl>${Object.entries(figures).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
  </header>`;
}

function list<Item>(items: Item[], draw: (item: Item) => Markup): Markup | null {
  if (items.length === 0) return null;
  const rest = items.length > LISTED && html`<li class="quiet">and ${items.length - LISTED} more</li>`;
  return html`<ul class="card">${items.slice(0, LISTED).map((item) => html`<li>${draw(item)}</li>`)}${rest}</ul>`;
}

function paragraph(text: string): Markup {
  return html`<p class="text">${words(text)}</p>`;
}

function row(code: string, note: string): Markup {
  return html`<p class="row"><code>${plain(code)}</code><span class="quiet">${plain(note)}</span></p>`;
}

function heading(id: string, title: string, aside: Markup | null): Markup {
  return html`<p class="row"><span><b>${plain(title)}</b> <span class="quiet">${id}</span></span>${aside}</p>`;
}

function criteriaOf(report: Report): Markup | null {
  const verdict = verdictText(report);
  return verdict === null ? null : html`${paragraph(verdict)}${list(report.criteria, criterionItem)}`;
}

function criterionItem(criterion: CriterionView): Markup {
  const { id, text, evidence, command } = criterion;
  const caution = cautionOf(criterion);
  return html`${heading(id, text, badge(outcomeOf(criterion)))}
    ${evidence && paragraph(evidence)}
    ${command && html`<p class="text"><code>${plain(command)}</code></p>`}
    ${caution && html`<p class="quiet">${plain(caution)}</p>`}`;
}

function outputItem({ id, title, summary, commit, output }: Report["outputs"][number]): Markup {
  return html`${heading(id, title, commit === null ? null : html`<code>${commit.slice(0, 7)}</code>`)}
    ${summary && paragraph(summary.trim())}
    ${output && html`<p class="quiet">Its files are in <code>${output}</code></p>`}`;
}

function missingItem({ id, title, status, reason, work }: Report["missing"][number]): Markup {
  return html`${heading(id, title, badge(status))}${paragraph(reason)}
    ${work && html`<p class="quiet">Its work is kept in <code>${work}</code></p>`}`;
}
