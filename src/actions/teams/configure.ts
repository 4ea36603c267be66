import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { getTeam } from "../../board/records.ts";
import { liftBudgetPause } from "../../board/teams/spending.ts";
import { changeSettings, makeStanding, setupOf } from "../../board/teams/teams.ts";
import { readCommitStyle } from "../../config/commit-style.ts";
import { openRepository } from "../../git/repository.ts";
import type { Settings } from "../../model/settings.ts";
import { type TeamContext, teamAction } from "../action.ts";
import { applyOptions, mergeOptions, type Options, readConfig, resolveSettings, teamOptions } from "./settings.ts";

export const teamConfigure = teamAction({
  summary: "Give a team new options, and say how its files have changed since it copied them",
  route: "POST /teams/:team/configure",
  who: ["person"],
  input: {
    options: teamOptions.default({}),
    adopt: z.boolean().optional().describe("Take the files as they are now"),
    standing: z.literal(true).optional().describe("From now on it goes on when its tasks have ended"),
  },
  output: z.object({ changes: z.array(z.string()), warnings: z.array(z.string()) }),
  async handle(context, input) {
    const given = { ...input.options, config: input.options.config && resolve(context.cwd, input.options.config) };
    const adopt = input.adopt || given.config !== undefined;
    // Files cannot be read inside a transaction. So if the settings have changed by the time of the write, start again.
    for (;;) {
      const { settingsId, stored } = await context.store.read(async (reader) => {
        const team = await getTeam(reader, context.team.name);
        return { settingsId: team.settingsId, stored: await setupOf(reader, team) };
      });
      const options = mergeOptions(stored.options as Options, given);
      const asIs = await applyOptions(stored.settings, given);
      const { fresh, warnings } = await fromFiles(context, asIs, options, given.config !== undefined);
      const settings = adopt ? fresh : asIs;
      const changed = describeChanges(stored.settings, settings).join("; ");
      const written = await context.write(async (tx, current) => {
        if (current.settingsId !== settingsId) return false;
        const team = changed ? await changeSettings(tx, current, { settings, options }, changed) : current;
        await liftBudgetPause(tx, input.standing ? await makeStanding(tx, team) : team);
        return true;
      });
      if (written) return { changes: adopt ? [] : describeChanges(asIs, fresh), warnings };
    }
  },
});

/** The settings that the team would have if it took its configuration files as they are now. */
async function fromFiles(
  context: TeamContext,
  asIs: Settings,
  options: Options,
  named: boolean,
): Promise<{ fresh: Settings; warnings: string[] }> {
  const { creator, folder } = context.team;
  // A team that a member made has no configuration files, and on another machine a team's folder may be missing.
  if (creator || !(named || existsSync(folder))) return { fresh: asIs, warnings: [] };
  const { config, warnings } = await readConfig(context, folder, options.config);
  // Tasks and members may still name a profile that the files no longer have, so its last version is kept for them.
  const known = Object.entries({ ...asIs.deletedProfiles, ...asIs.profiles });
  const deletedProfiles = Object.fromEntries(known.filter(([key]) => !Object.hasOwn(config.profiles, key)));
  const repository = context.team.branch === null ? null : await openRepository(folder);
  const commitStyle = repository ? await readCommitStyle(repository, warnings) : asIs.commitStyle;
  return { fresh: { ...(await resolveSettings(config, folder, options)), deletedProfiles, commitStyle }, warnings };
}

/** Settings whose changes are not listed, or are listed in their own way. */
const unlisted = ["profiles", "deletedProfiles", "inferred", "commitStyle", "sandboxed", "ceiling"];

/** What differs between two copies of the settings, a line each. */
function describeChanges(old: Settings, next: Settings): string[] {
  const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
  const differs = (a: unknown, b: unknown): boolean => !isDeepStrictEqual(plain(a), plain(b));
  const brief = (value: unknown): string => JSON.stringify(value ?? null).slice(0, 300);
  const names = [...new Set([...Object.keys(old.profiles), ...Object.keys(next.profiles)])];
  // Ignore each profile's path: that of a built-in one changes whenever the package moves.
  const profiles = names.filter((name) =>
    differs({ ...old.profiles[name], file: "" }, { ...next.profiles[name], file: "" }),
  );
  const keys = (Object.keys(next) as (keyof Settings)[]).filter(
    (key) => !unlisted.includes(key) && differs(old[key], next[key]),
  );
  const change = (name: string): string =>
    old.profiles[name] ? (next.profiles[name] ? "changed" : "removed") : "added";
  return [
    ...keys.map((key) => (key === "hooks" ? "hooks: changed" : `${key}: ${brief(old[key])} → ${brief(next[key])}`)),
    ...(differs(old.commitStyle?.hook, next.commitStyle?.hook) ? ["the commit-msg hook: changed"] : []),
    ...profiles.map((name) => `profile ${name}: ${change(name)}`),
  ];
}
