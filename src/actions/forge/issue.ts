import { nameOf } from "../../forge/address.ts";
import type { Issue } from "../../forge/forge.ts";
import { commentKey, goalOf } from "../../forge/issue.ts";
import { openForge } from "../../forge/login.ts";
import { maintainersOf, readThread, type Thread } from "../../forge/thread.ts";
import type { Repository } from "../../git/repository.ts";
import { Problem } from "../../model/errors.ts";
import { type ForgeState, unlinked } from "../../model/forge.ts";
import type { ForgeSettings } from "../../model/settings.ts";
import type { Context } from "../context.ts";
import { type Connection, connect, siteOf } from "./site.ts";

/** What a new team takes from an issue. */
interface FromIssue {
  goal: string;
  criteria: string[];
  forge: ForgeState;
}

export function takeIssue(repository: string, issue: Issue, thread: Thread): FromIssue {
  const record = { repository, number: issue.number, url: issue.url, withdrawn: null };
  return { ...goalOf(issue, thread), forge: { ...unlinked, issue: record, handled: thread.orders.map(commentKey) } };
}

export interface FromForge extends FromIssue {
  /** What to call the team. */
  name: string;
  tokenEnv: string | undefined;
  warnings: string[];
}

interface Wanted {
  /** A number, or the address of an issue. */
  issue?: string | undefined;
  /** A label. */
  issues?: string | undefined;
  base?: string | undefined;
  remote?: string | undefined;
}

/** Reads what a team needs that is made for one issue, or for all that have a label. */
export async function readForNewTeam(
  context: Context,
  repository: Repository | null,
  settings: ForgeSettings,
  { issue, issues, base, remote }: Wanted,
): Promise<FromForge> {
  if (!repository) throw new Problem("invalid", `${context.cwd} is not in a git repository, and so has no issues.`);
  const site = await siteOf(context, repository, { remote }, base ?? (await repository.currentBranch()));
  const connection = await connect(context, site, settings);
  const { tokenEnv } = connection.login;
  if (issue === undefined) {
    const branch = base?.replace(`${connection.source}/`, "") ?? (await connection.forge.repository()).defaultBranch;
    const forge = { ...unlinked, label: issues ?? null, choices: { remote: site.remote, base: branch } };
    return { name: `issues-${issues}`, goal: "", criteria: [], forge, tokenEnv, warnings: [] };
  }
  const { name, number } = parseReference(issue, connection);
  const forge = await openForge(connection.login, name, context.signal);
  const found = await forge.issue(number);
  if (found.isPull) throw new Problem("invalid", `${found.url} is a pull request, and not an issue.`);
  const isMaintainer = maintainersOf(forge);
  const warnings = [
    ...(found.open ? [] : [`${found.url} is closed.`]),
    ...((await isMaintainer(found.author))
      ? []
      : [`${found.author.login}, who wrote ${found.url}, has no write access. The goal is the issue as it reads now.`]),
  ];
  const thread = await readThread(forge, number, isMaintainer);
  return { ...takeIssue(name, found, thread), name: `issue-${number}`, tokenEnv, warnings };
}

function parseReference(given: string, { login, into }: Connection): { name: string; number: number } {
  const number = /^#?([1-9]\d{0,8})$/.exec(given.trim())?.[1];
  if (number) return { name: nameOf(into), number: Number(number) };
  const url = URL.parse(given.trim());
  const [, name, inPath] = /([\w.-]+\/[\w.-]+)\/(?:issues|pulls?)\/(\d{1,9})\/?$/.exec(url?.pathname ?? "") ?? [];
  if (!name)
    throw new Problem("invalid", `--issue: ${JSON.stringify(given)} is neither a number nor an issue's address.`);
  if (url?.host !== new URL(login.url).host)
    throw new Problem("invalid", `--issue: that issue is on ${url?.host}, and this repository is on ${login.url}.`);
  return { name, number: Number(inPath) };
}
