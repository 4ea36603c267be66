import { join, relative } from "node:path";
import { readSettings } from "../board/records.ts";
import { leakedBlobs } from "../board/teams/leaks.ts";
import { wasKilled } from "../git/command.ts";
import { holdingSecrets, trackedValues, versionsAdded, wordsInTree } from "../git/inspect/leaks.ts";
import { openRepository, type Repository } from "../git/repository.ts";
import { includedFiles } from "../git/workspace/included.ts";
import { withheldVariables } from "../guard/secrets/environment.ts";
import { KnownSecrets } from "../guard/secrets/known.ts";
import { envFilesIn, likeliestSettings } from "../guard/secrets/settings-files.ts";
import { type KeySettings, keyVariables, projectRegistryFiles } from "../guard/secrets/variables.ts";
import { isProblem, orProblem, Problem } from "../model/errors.ts";
import type { Settings } from "../model/settings.ts";
import type { Team } from "../model/team.ts";
import { withheldAdvice } from "../views/withheld.ts";
import type { Installation } from "./context.ts";

type OfTeam = Pick<Installation, "env" | "cwd" | "store"> & { team: Team };
type Surroundings = Pick<Installation, "env" | "cwd">;
type Project = Pick<Team, "folder" | "base" | "remote">;

/** The user's own copy of the team's project. A team with a remote may be served from a clone on any machine. */
export function checkoutOf({ cwd }: Pick<Installation, "cwd">, team: Project): string {
  return team.remote === null ? team.folder : cwd;
}

/** The secrets to keep out of a team's records. Those in the project's files are known after `findFiles`. */
export function teamSecrets(installation: Surroundings, team: Project, settings: KeySettings): KnownSecrets {
  const checkout = checkoutOf(installation, team);
  let repository: Repository | null | undefined;
  return new KnownSecrets({
    env: installation.env,
    keyVariables: keyVariables(settings),
    checkout,
    async listFiles() {
      repository ??= await usableRepository(checkout);
      if (!repository) return envFilesIn(checkout);
      const { root, commonFolder } = repository;
      const included = likeliestSettings(await includedFiles(repository)).map((file) => join(root, file));
      const files = [join(commonFolder, "config"), join(root, ".npmrc"), ...included];
      return [...envFilesIn(checkout), ...files.map((file) => relative(checkout, file))];
    },
    tracked: (values) => trackedValues(checkout, team.base ?? "HEAD", values),
  });
}

/** Null also if git refuses the repository. No workspace can be made from it then, and the board must stay usable. */
export async function usableRepository(folder: string): Promise<Repository | null> {
  const opened = await orProblem(openRepository(folder));
  if (wasKilled(opened)) throw opened;
  return isProblem(opened) ? null : opened;
}

/** Refuses to push the commits after `base` if one holds a secret that is known now, or was when it landed. */
export async function refuseSecrets(
  context: OfTeam,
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
export async function providerKeysOf({ store, team }: OfTeam): Promise<string[]> {
  const settings = await readSettings(store, team);
  // The forge's token stays, since git's credential helper may need it to push.
  const { providers, agents, peers } = settings;
  return keyVariables({ providers, agents, peers }).filter((name) => !settings.env.includes(name));
}

/** The fields in which people and agents write sentences. Ids, tokens and commands are left as they are. */
export const proseFields =
  /^(goal|title|body|activeForm|text|summary|reason|note|notes|prompt|message|commit|question|comments|rationale|evidence|risks|accept)$/;

/** A copy of an action's input or output, with no secret in its prose. */
export function maskProse<T>(value: T, { mask }: KnownSecrets): T {
  const visit = (inner: unknown, name: string): unknown => {
    if (typeof inner === "string") return proseFields.test(name) ? mask(inner) : inner;
    if (Array.isArray(inner)) return inner.map((item) => visit(item, name));
    if (typeof inner !== "object" || inner === null) return inner;
    return Object.fromEntries(Object.entries(inner).map(([key, item]) => [key, visit(item, key)]));
  };
  return visit(value, "") as T;
}

/** What `run` says of the variables that it withholds. Providers' keys are left out, since each agent gets its own. */
export function withheldNote({ env }: Surroundings, settings: Settings): string[] {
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

/** Those of the withheld variables `names` that the team's commands or the project's files mention, and that its tests may need. */
export async function mentionedWithheld(
  installation: Surroundings,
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
  installation: Surroundings,
  team: Project,
  settings: Settings,
): Promise<string | null> {
  const names = await mentionedWithheld(installation, team, settings, withheldVariables(installation.env, settings));
  return names.length > 0 ? withheldAdvice({ names, env: [...settings.env, ...names] }) : null;
}
