import { existsSync } from "node:fs";
import { changeSettings, setupOf } from "../../board/teams/teams.ts";
import type { Login } from "../../forge/login.ts";
import { isProblem, orProblem } from "../../model/errors.ts";
import { forgeOf, type PullChoices } from "../../model/forge.ts";
import type { ForgeSettings } from "../../model/settings.ts";
import type { TeamContext } from "../action.ts";
import { type Options, readConfig } from "../teams/settings.ts";
import { resultOf } from "../work.ts";
import { type Site, siteOf } from "./site.ts";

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
