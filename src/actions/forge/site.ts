import { existsSync } from "node:fs";
import { changeSettings, setupOf } from "../../board/teams/teams.ts";
import { type Address, addressOf, nameOf } from "../../forge/address.ts";
import { type Forge, type RepositoryInfo, sameName } from "../../forge/forge.ts";
import { findLogin, type Login, openForge } from "../../forge/login.ts";
import { Remote } from "../../git/remote.ts";
import type { Repository } from "../../git/repository.ts";
import { isProblem, orProblem, Problem } from "../../model/errors.ts";
import { forgeOf, type PullChoices } from "../../model/forge.ts";
import type { ForgeSettings } from "../../model/settings.ts";
import type { TeamContext } from "../action.ts";
import type { Context } from "../context.ts";
import { type Options, readConfig } from "../teams/settings.ts";
import { resultOf } from "../work.ts";

/** Where a branch is pushed, and which repository gets its pull request. The two differ for a fork. */
export interface Site {
  repository: Repository;
  remote: string;
  from: Address;
  into: Address;
  /** The remote of the repository that gets the pull request. Its URL, if the user has no remote for it. */
  source: string;
  /** Where the branches of `source` are kept here, such as `refs/remotes/origin`. */
  tracking: string;
  /** The user has named the repository that gets the pull request. */
  chosen: boolean;
}

/** A site whose forge Teamwright has logged in to. */
export interface Connection extends Site {
  login: Login;
  /** The repository that gets the pull request. */
  forge: Forge;
  /** The repository that is pushed to. */
  pushedTo: RepositoryInfo;
}

type Caller = Pick<Context, "env" | "signal">;

/** The site, as far as the repository's own configuration tells it. `baseRef` is what the team started from. */
export async function siteOf(
  { env }: Caller,
  repository: Repository,
  choices: PullChoices,
  baseRef: string | null,
): Promise<Site> {
  const setting = (key: string): Promise<string | null> => repository.git.answer(["config", "--get", "--", key]);
  const remotes = await repository.git.lines(["remote"]);
  const remote =
    choices.remote ??
    (await setting(`branch.${baseRef}.pushRemote`)) ??
    (await setting("remote.pushDefault")) ??
    "origin";
  for (const name of [remote, choices.upstream ?? remote].filter((name) => !remotes.includes(name))) {
    const way = "Add it with `git remote add`, or take the result with `teamwright merge`.";
    throw new Problem("unknown", `${repository.root} has no remote ${JSON.stringify(name)}. ${way}`);
  }
  const from = await addressOf(repository, remote, env);
  const site = { repository, remote, from, into: from, ...sourceNamed(remote), chosen: choices.upstream === remote };
  const tracked =
    remotes.find((name) => baseRef?.startsWith(`${name}/`)) ?? (await setting(`branch.${baseRef}.remote`));
  const other = choices.upstream ?? (tracked === remote ? null : tracked) ?? "upstream";
  if (other === remote || !remotes.includes(other)) return site;
  const into = await addressOf(repository, other, env);
  // No pull request leads from one host to another.
  if (into.origin !== from.origin || (into.origin === null && !choices.upstream)) return site;
  return { ...site, into, ...sourceNamed(other), chosen: choices.upstream !== undefined };
}

function sourceNamed(remote: string): Pick<Site, "source" | "tracking"> {
  return { source: remote, tracking: `refs/remotes/${remote}` };
}

/** Logs in, and asks the forge whether the repository that is pushed to is a fork. */
export async function connect({ env, signal }: Caller, site: Site, settings: ForgeSettings): Promise<Connection> {
  const login = await findLogin(settings, site.from, site.repository.root, env);
  const pushedTo = await (await openForge(login, nameOf(site.from), signal)).repository();
  const { parent } = pushedTo;
  let target = site;
  if (!parent && !site.chosen) target = { ...site, into: site.from, ...sourceNamed(site.remote) };
  if (parent && !site.chosen && site.source === site.remote) {
    const into = { ...site.from, path: site.from.path.slice(0, -nameOf(site.from).length) + parent.name };
    target = { ...site, into, source: parent.cloneUrl, tracking: "refs/remotes/teamwright-upstream" };
  }
  // A repository that has been renamed answers under its old name only to requests that change nothing.
  const name = sameName(nameOf(target.into), nameOf(site.from)) ? pushedTo.name : nameOf(target.into);
  return { ...target, login, pushedTo, forge: await openForge(login, name, signal) };
}

/** Fetches a branch of the repository that gets the pull request, and returns its head. */
export async function fetchBase({ repository, source, tracking }: Site, branch: string): Promise<string> {
  await new Remote(repository, source).fetch([`+refs/heads/${branch}:${tracking}/${branch}`]);
  return repository.git.line(["rev-parse", "--verify", `${tracking}/${branch}`]);
}

/** What the user has chosen for the team's pull request, now or when they last typed `pr`. */
export function choicesOf({ team }: TeamContext, given: PullChoices = {}): PullChoices {
  const typed = Object.entries(given).filter(([, value]) => value !== undefined);
  return { ...(team.remote && { remote: team.remote }), ...forgeOf(team).choices, ...Object.fromEntries(typed) };
}

export async function teamSite(context: TeamContext, choices: PullChoices): Promise<Site> {
  const { repository } = await resultOf(context, context.team);
  return siteOf(context, repository, choices, context.team.baseRef);
}

/** The team's `forge` setting. A user may well write it only when `pr` has asked for it, so the files count too. */
export async function forgeSettingsOf(context: TeamContext): Promise<ForgeSettings> {
  const { team, store } = context;
  const { settings, options } = await store.read((reader) => setupOf(reader, team));
  if (settings.forge.kind || !existsSync(team.folder)) return settings.forge;
  const read = await orProblem(readConfig(context, team.folder, (options as Options).config));
  return isProblem(read) ? settings.forge : read.config.forge;
}

/** Makes the token's variable one of the team's keys, which no agent or command gets in any mode. */
export async function withholdToken({ write }: TeamContext, { tokenEnv }: Login): Promise<void> {
  await write(async (tx, team) => {
    const { settings, options } = await setupOf(tx, team);
    if (!tokenEnv || settings.forgeTokenEnv === tokenEnv) return;
    const setup = {
      settings: { ...settings, forgeTokenEnv: tokenEnv },
      options: { ...options, forgeTokenEnv: tokenEnv },
    };
    await changeSettings(tx, team, setup, `${tokenEnv} is withheld from it`);
  });
}
