// A runner masks what its members write. This file does the same for what people and outside agents type.

import { readSettings } from "../board/records.ts";
import type { KnownSecrets } from "../guard/secrets/known.ts";
import { Problem } from "../model/errors.ts";
import type { Team } from "../model/team.ts";
import type { Installation } from "./context.ts";
import { maskProse, proseFields, teamSecrets } from "./secrets.ts";

const commandFields = /^(run|check|setup)$/;

/** An input with its prose masked. A command with a secret is refused, since a masked one would not work. */
export function withoutSecrets<T>(input: T, secrets: KnownSecrets): T {
  for (const [field, text] of textsOf(input)) {
    if (!commandFields.test(field) || secrets.mask(text) === text) continue;
    const way = "Write its variable in its place, as in '$NAME', and list that under `env:` in teamwright.yaml.";
    throw new Problem("invalid", `"${field}" holds one of your secrets, and commands are stored on the board. ${way}`);
  }
  return maskProse(input, secrets);
}

/** The secrets of the team that each environment last wrote to, so that a run of calls need not find them anew. */
const latest = new WeakMap<Installation["env"], { key: string; secrets: KnownSecrets }>();

/** The input of an action on a team, as it may go to the board. */
export async function forTheBoard<T>(installation: Installation, team: Team, input: T): Promise<T> {
  if (!textsOf(input).some(([field]) => proseFields.test(field) || commandFields.test(field))) return input;
  const { env, cwd, store } = installation;
  const key = JSON.stringify([cwd, team.name, team.createdAt, team.base, team.settingsId]);
  const known = latest.get(env);
  const secrets = known?.key === key ? known.secrets : teamSecrets(installation, team, await readSettings(store, team));
  latest.set(env, { key, secrets });
  return withoutSecrets(input, await secrets.findFiles());
}

/** Each text in a value, with the name of the field that holds it. */
function textsOf(value: unknown, field = ""): [field: string, text: string][] {
  if (typeof value === "string") return [[field, value]];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => textsOf(inner, Array.isArray(value) ? field : key));
}
