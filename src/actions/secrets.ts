// Keeps secrets off the board. A runner masks what its members write, and actions mask what people and outside agents type.

import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { readSettings } from "../board/records.ts";
import { wasKilled } from "../git/command.ts";
import { trackedValues } from "../git/inspect/leaks.ts";
import { openRepository, type Repository } from "../git/repository.ts";
import { KnownSecrets } from "../guard/secrets/known.ts";
import { envFilesIn, likeliestSettings } from "../guard/secrets/settings-files.ts";
import { type KeySettings, keyVariables } from "../guard/secrets/variables.ts";
import { isProblem, orProblem, Problem } from "../model/errors.ts";
import type { Team } from "../model/team.ts";
import type { Installation } from "./context.ts";
import { checkoutOf } from "./places.ts";

export type Project = Pick<Team, "folder" | "base" | "remote">;

/** The secrets to keep out of a team's records. Those in the project's files are known after `findFiles`. */
export function teamSecrets(
  installation: Pick<Installation, "env" | "cwd">,
  team: Project,
  settings: KeySettings,
): KnownSecrets {
  const checkout = checkoutOf(installation, team);
  let repository: Repository | null | undefined;
  async function repositoryFiles(): Promise<string[]> {
    // An ordinary checkout with no included files needs no git process, which would slow every short command.
    const has = (path: string): boolean => existsSync(join(checkout, path));
    if (has(".git/config") && !has(".worktreeinclude")) return [".git/config", ".npmrc"];
    // A folder that was no repository is looked at again only once it has a `.git`.
    if (repository === undefined || has(".git")) repository ??= await usableRepository(checkout);
    if (!repository) return [];
    const { root, commonFolder } = repository;
    const { includedFiles } = await import("../git/workspace/included.ts");
    const included = likeliestSettings(await includedFiles(repository)).map((file) => join(root, file));
    return [join(commonFolder, "config"), join(root, ".npmrc"), ...included].map((file) => relative(checkout, file));
  }
  return new KnownSecrets({
    env: installation.env,
    keyVariables: keyVariables(settings),
    checkout,
    listFiles: async () => [...envFilesIn(checkout), ...(await repositoryFiles())],
    tracked: (values) => trackedValues(checkout, team.base ?? "HEAD", values),
  });
}

/** Null also if git refuses the repository. No workspace can be made from it then, and the board must stay usable. */
export async function usableRepository(folder: string): Promise<Repository | null> {
  const opened = await orProblem(openRepository(folder));
  if (wasKilled(opened)) throw opened;
  return isProblem(opened) ? null : opened;
}

/** The fields in which people and agents write freely. Ids and tokens are left as they are. */
const proseFields =
  /^(goal|title|body|activeForm|text|summary|reason|note|notes|prompt|message|commit|question|comments|rationale|evidence|risks|accept|metadata)$/;
const commandFields = /^(run|check|setup)$/;

/** A copy of a value, with `change` applied to each text in it. The keys inside `metadata` are the writer's own. */
function mapTexts<T>(value: T, change: (text: string, field: string) => string, field = ""): T {
  if (typeof value === "string") return change(value, field) as T;
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change, field)) as T;
  if (typeof value !== "object" || value === null) return value;
  const fieldOf = (key: string): string => (field === "metadata" ? field : key);
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapTexts(item, change, fieldOf(key))]),
  ) as T;
}

/** A copy of an action's input or output, with no secret in its prose. */
export function maskProse<T>(value: T, { mask }: KnownSecrets): T {
  return mapTexts(value, (text, field) => (proseFields.test(field) ? mask(text) : text));
}

/** An input with its prose masked. A command with a secret is refused, since a masked one would not work. */
export function withoutSecrets<T>(input: T, secrets: KnownSecrets): T {
  return mapTexts(maskProse(input, secrets), (text, field) => {
    if (!commandFields.test(field) || secrets.mask(text) === text) return text;
    const way = "Write its variable in its place, as in '$NAME', and list that under `env:` in teamwright.yaml.";
    throw new Problem("invalid", `"${field}" holds one of your secrets, and commands are stored on the board. ${way}`);
  });
}

/** The secrets of the team that each open board last wrote to, so that a program's many calls find them only once. */
const latest = new WeakMap<Installation["env"], { key: string; secrets: KnownSecrets }>();

/** The input of an action on a team, as it may go to the board. */
export async function maskTyped<T>(installation: Installation, team: Team, input: T): Promise<T> {
  let hasText = false;
  mapTexts(input, (text, field) => {
    hasText ||= proseFields.test(field) || commandFields.test(field);
    return text;
  });
  if (!hasText) return input;
  const { env, cwd, store } = installation;
  const key = JSON.stringify([cwd, team.name, team.createdAt, team.base, team.settingsId]);
  const known = latest.get(env);
  const secrets = known?.key === key ? known.secrets : teamSecrets(installation, team, await readSettings(store, team));
  latest.set(env, { key, secrets });
  return withoutSecrets(input, await secrets.findFiles());
}
