// The secrets that are withheld from commands, git hooks and remotes, and what the user is told of that.

import { readSettings } from "../board/records.ts";
import { leakedBlobs } from "../board/teams/verification.ts";
import { holdingSecrets, versionsAdded, wordsInTree } from "../git/inspect/leaks.ts";
import type { Repository } from "../git/repository.ts";
import { withheldVariables } from "../guard/secrets/environment.ts";
import { keyVariables, projectRegistryFiles } from "../guard/secrets/variables.ts";
import { Problem } from "../model/errors.ts";
import type { Settings } from "../model/settings.ts";
import { withheldAdvice } from "../views/report-markdown.ts";
import type { TeamContext } from "./action.ts";
import type { Installation } from "./context.ts";
import { checkoutOf } from "./places.ts";
import type { Project } from "./secrets.ts";
import { teamSecrets, usableRepository } from "./secrets.ts";

/** Refuses to push the commits after `base` if one holds a secret that is known now, or was when it landed. */
export async function refuseSecrets(
  context: TeamContext,
  repository: Repository,
  { branch, base, tip }: { branch: string; base: string; tip: string },
): Promise<void> {
  const { store, team } = context;
  const secrets = await teamSecrets(context, team, await readSettings(store, team)).findFiles();
  const recorded = await store.read((reader) => leakedBlobs(reader, team.name));
  const versions = await versionsAdded(repository, base, tip);
  const leak =
    versions.find(({ blob }) => recorded.includes(blob)) ??
    (await holdingSecrets(repository, versions, secrets.spellings(), base))[0];
  if (!leak) return;
  const way = `Take it out of the history of ${branch}, and push that with git.`;
  throw new Problem("refused", `nothing was pushed: one of your keys is written out in ${leak.path}. ${way}`);
}

/** What the user's git hooks and `gh` do not get. Hooks may run the agents' code, and have no use for these keys. */
export async function providerKeysOf({ store, team }: TeamContext): Promise<string[]> {
  const settings = await readSettings(store, team);
  // The forge's token stays, since git's credential helper may need it to push.
  const { providers, agents, peers } = settings;
  return keyVariables({ providers, agents, peers }).filter((name) => !settings.env.includes(name));
}

/** What `run` says of the variables that it withholds. Providers' keys are left out, since each agent gets its own. */
export function withheldNote({ env }: Installation, settings: Settings): string[] {
  const keys = keyVariables(settings);
  const names = withheldVariables(env, settings).filter((name) => !keys.includes(name));
  const way = "To pass one on, list it under `env:` in teamwright.yaml.";
  return names.length > 0 ? [`Withheld from agents and commands, as secrets: ${names.join(", ")}. ${way}`] : [];
}

/** Files that name a variable for the sake of some other program than the project's own code and tests. */
const otherToolsFiles = [
  ...["teamwright.*", ".teamwright/**", ".mcp.json", ".claude/**", ".github/**", ".gitlab-ci.yml", ".circleci/**"],
  ...projectRegistryFiles.map((name) => `**/${name}`),
];

/** Those of the withheld variables `names` that tests may need, since the project's commands or files mention them. */
export async function mentionedWithheld(
  installation: Pick<Installation, "env" | "cwd">,
  team: Project,
  settings: Settings,
  names: string[],
): Promise<string[]> {
  if (names.length === 0) return [];
  const repository = await usableRepository(checkoutOf(installation, team));
  const inFiles = repository ? await wordsInTree(repository, team.base ?? "HEAD", names, otherToolsFiles) : [];
  const inCommands = `${settings.check} ${settings.setup}`.split(/\W+/);
  return names.filter((name) => inFiles.includes(name) || inCommands.includes(name));
}

/** For a check that fails: what to do if a withheld variable may be the cause. */
export async function withheldHint(
  installation: Pick<Installation, "env" | "cwd">,
  team: Project,
  settings: Settings,
): Promise<string | null> {
  const names = await mentionedWithheld(installation, team, settings, withheldVariables(installation.env, settings));
  return names.length > 0 ? withheldAdvice({ names, env: [...settings.env, ...names] }) : null;
}
