import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { teamPath } from "../../../actions/places.ts";
import { reportMarkdown } from "../../../views/report-markdown.ts";
import type { Invocation } from "../command.ts";

export interface ReportFlags {
  html?: string | true;
}

export async function report({ call, open, team, json, show, options }: Invocation<ReportFlags>): Promise<void> {
  const found = await call("team.report", { team });
  if (options.html === undefined) return show(found, reportMarkdown);
  const { reportHtml } = await import("../../html/report.ts");
  const html = reportHtml(found, await call("team.timeline", { team: found.team }));
  if (options.html === true && !json && !process.stdout.isTTY) return void process.stdout.write(html);
  // By default the page stays out of the repository, where it would be an uncommitted file.
  const file =
    options.html === true
      ? teamPath((await open()).installation, { name: found.team }, "report.html")
      : resolve(options.html);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, html);
  show({ team: found.team, file }, () => `The report is in ${file}`);
}
