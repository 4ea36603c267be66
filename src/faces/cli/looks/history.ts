import { getTeam } from "../../../board/records.ts";
import { waitFor } from "../../../board/waiting.ts";
import { hasEnded } from "../../../model/transitions.ts";
import { drawEvent, drawLogEntry } from "../../text/history.ts";
import type { Invocation } from "../command.ts";
import { outputClosed, print, printJson } from "../output.ts";
import { hasRunner, teamContext } from "../team-context.ts";

export interface HistoryFlags {
  follow?: boolean;
  after?: number;
  limit?: number;
}

/** The events or a transcript: a list that only grows, and is read a page at a time. */
interface History<Entry> {
  /** Without a cursor, gives the page to start with. */
  page(team: string | undefined, after: number | undefined, limit?: number): Promise<Entry[]>;
  draw(entry: Entry): string;
  /** Whether all that follows the first page is shown too. */
  whole: boolean;
}

export function events(cli: Invocation<HistoryFlags>): Promise<void> {
  return showHistory(cli, {
    page: (team, after, limit) => cli.call("event.list", { team, after, limit }),
    draw: drawEvent,
    whole: cli.options.limit === undefined,
  });
}

export function logs(cli: Invocation<HistoryFlags>, of: string | undefined): Promise<void> {
  return showHistory(cli, {
    page: (team, after, limit) => cli.call("log.list", { team, of, after, limit }),
    draw: drawLogEntry,
    whole: cli.options.limit === undefined && cli.options.after !== undefined,
  });
}

async function showHistory<Entry extends { id: number }>(
  { options, json, team: named, open }: Invocation<HistoryFlags>,
  { page, draw, whole }: History<Entry>,
): Promise<void> {
  const followed = options.follow ? await teamContext(await open(), named) : undefined;
  const team = followed?.team.name ?? named;
  const gathered: Entry[] = [];
  let { after } = options;

  async function next(limit?: number): Promise<boolean> {
    const entries = await page(team, after, limit);
    after = entries.at(-1)?.id ?? after ?? 0;
    if (!json) print(entries.map(draw).join("\n"));
    else for (const entry of entries) followed ? printJson(entry, 0) : gathered.push(entry);
    return entries.length > 0 && !outputClosed.aborted;
  }
  const rest = async (): Promise<void> => ((await next()) ? rest() : undefined);

  if ((await next(options.limit)) && whole) await rest();
  if (!followed) return json ? printJson(gathered) : undefined;
  const { store } = followed;
  await waitFor(store, followed.team.name, outputClosed, async () => {
    const { status } = await store.read((reader) => getTeam(reader, followed.team.name));
    const over = hasEnded(status) && !(await hasRunner(followed));
    await rest();
    return over;
  });
}
