import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { teamPath } from "../../../actions/places.ts";
import { getTeam } from "../../../board/records.ts";
import { waitFor } from "../../../board/waiting.ts";
import { hasEnded } from "../../../model/transitions.ts";
import { reportMarkdown } from "../../../views/report-markdown.ts";
import { drawEvent, drawLogEntry } from "../../text/events.ts";
import { drawStatus } from "../../text/status.ts";
import type { Invocation } from "../command.ts";
import { exit, outputClosed, print, printJson, say } from "../output.ts";
import { followProgress } from "../progress.ts";
import { untilStopped } from "../signals.ts";
import { hasRunner, teamContext } from "../team-context.ts";

interface HistoryFlags {
  follow?: boolean;
  after?: number;
  limit?: number;
}

export function events(cli: Invocation<HistoryFlags>): Promise<void> {
  const whole = cli.options.limit === undefined;
  return showHistory(cli, (query) => cli.call("event.list", query), drawEvent, whole);
}

export function logs(cli: Invocation<HistoryFlags>, of: string | undefined): Promise<void> {
  const whole = cli.options.limit === undefined && cli.options.after !== undefined;
  return showHistory(cli, (query) => cli.call("log.list", { ...query, of }), drawLogEntry, whole);
}

/** Shows the events or a transcript, a page at a time. With `whole`, all that follows the first page is shown too. */
async function showHistory<Entry extends { id: number }>(
  { options, json, team: named, open }: Invocation<HistoryFlags>,
  page: (query: { team?: string; after?: number; limit?: number }) => Promise<Entry[]>,
  draw: (entry: Entry) => string,
  whole: boolean,
): Promise<void> {
  const followed = options.follow ? await teamContext(await open(), named) : undefined;
  const team = followed?.team.name ?? named;
  const gathered: Entry[] = [];
  let { after } = options;

  /** Returns whether there may be more to show. */
  async function showPage(limit?: number): Promise<boolean> {
    const entries = await page({ team, after, limit });
    after = entries.at(-1)?.id ?? after ?? 0;
    if (!json) print(entries.map(draw).join("\n"));
    else for (const entry of entries) followed ? printJson(entry, 0) : gathered.push(entry);
    return entries.length > 0 && !outputClosed.aborted;
  }
  const showRest = async (): Promise<void> => ((await showPage()) ? showRest() : undefined);

  if ((await showPage(options.limit)) && whole) await showRest();
  if (!followed) return json ? printJson(gathered) : undefined;
  const { store } = followed;
  await waitFor(store, followed.team.name, outputClosed, async () => {
    // The status is read first, so that the last entries of a team that ends meanwhile are still shown.
    const { status } = await store.read((reader) => getTeam(reader, followed.team.name));
    const isOver = hasEnded(status) && !(await hasRunner(followed));
    await showRest();
    return isOver;
  });
}

export async function report({
  call,
  open,
  team,
  json,
  show,
  options,
}: Invocation<{ html?: string | true }>): Promise<void> {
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

/** The live view. Without a terminal: plain lines for as long as the team has a runner, then its status. */
export async function watch({ open, team: named, terminal, json, show }: Invocation): Promise<number> {
  const app = await open();
  const context = await teamContext(app, named);
  const team = context.team.name;
  const signal = untilStopped();
  if (terminal) {
    await (await import("../../terminal/watch.ts")).watchTeam(app, team, { signal });
  } else {
    const progress = await followProgress(app, team, json ? say : print);
    const until = AbortSignal.any([signal, outputClosed]);
    await waitFor(context.store, team, until, async () => !(await hasRunner(context)));
    await progress.close();
    show(await app.call("team.status", { team }), drawStatus);
  }
  return signal.aborted ? exit.interrupted : exit.success;
}
