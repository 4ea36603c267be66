import { Problem } from "../../model/errors.ts";
import type { PermissionMode, Settings } from "../../model/settings.ts";
import { boardVariables } from "../../process/environment.ts";
import type { Env } from "../../process/marks.ts";
import { registryVariable } from "../builds/registries.ts";
import { secretsByShape } from "./shapes.ts";
import { isForRegistry, type KeySettings, keyVariables, namedByRegistries, secretVariables } from "./variables.ts";

type Variables = Record<string, string>;

/** Git sets these for its hooks. Inherited, they would point a child's git at the user's own repository. */
const redirectsGit =
  /^GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|NAMESPACE|PREFIX|CONFIG|GRAFT_FILE|SHALLOW_FILE|QUARANTINE_PATH|REPLACE_REF_BASE)$/;

/** The variables that tie this process to a board, or to an agent that started it. */
const ofTheParent = /^(TEAMWRIGHT_.*|CLAUDECODE|CLAUDE_CODE_(ENTRYPOINT|SSE_PORT))$/;

type EnvSettings = KeySettings & Pick<Settings, "env">;

export interface ChildEnvOptions {
  /** The user's whole environment. */
  inherited: Env;
  settings: EnvSettings;
  /** The user's own copy of the project, whose settings may name variables for a registry. */
  checkout: string;
  /** In `bypass` mode, only the keys of providers are withheld. */
  mode?: PermissionMode;
  /** For an agent program: the variables of its own login. */
  keys?: readonly string[];
  /** The child is `setup`, which may have to log in to a registry. */
  setup?: boolean;
  /** Set last. An undefined value removes the variable. */
  add?: Env;
}

/** The environment of an agent, a check or a task's command: the user's, less the secrets that it is not to have. */
export function childEnv({ inherited, settings, checkout, mode, keys = [], setup, add }: ChildEnvOptions): Variables {
  const kept = [...settings.env, ...keys];
  const env = userCommandEnv(inherited, { ...settings, env: kept });
  const secrets = mode === "bypass" ? [] : secretVariables(env).filter((name) => !kept.includes(name));
  const named = secrets.length > 0 ? namedByRegistries(inherited, checkout) : [];
  const standIns = secrets
    .filter((name) => !(setup && (named.includes(name) || isForRegistry(name))))
    .map((name) => [name, standInFor(name, env[name] ?? "", named)]);
  return defined({ ...env, ...Object.fromEntries(standIns), ...add });
}

/** What a child gets in place of a withheld variable. That is nothing, unless a tool would then fail or go astray. */
function standInFor(name: string, value: string, namedByRegistry: string[]): string | undefined {
  // Without a private registry's address, packages would come from the public one.
  const withoutLogin = value.replace(/(?<=:\/\/)[^\s/]*@/g, "");
  if (registryVariable.test(name) && secretsByShape(withoutLogin).length === 0) return withoutLogin;
  // Git does not start if one of these numbered settings is missing, nor Yarn if its settings name an unset variable.
  if (name.startsWith("GIT_CONFIG_KEY_")) return "teamwright.withheld";
  return name.startsWith("GIT_CONFIG_VALUE_") || namedByRegistry.includes(name) ? "" : undefined;
}

/** The environment of the user's own hooks and `notify`, which keep all but providers' keys and the board's address. */
export function userCommandEnv(inherited: Env, settings: EnvSettings, add?: Env): Variables {
  const withheld = [...keyVariables(settings), ...boardVariables(inherited)].filter(
    (name) => !settings.env.includes(name),
  );
  const passed = Object.entries(inherited).filter(
    ([name]) => !withheld.includes(name) && !redirectsGit.test(name) && !ofTheParent.test(name),
  );
  return defined({ ...Object.fromEntries(passed), ...add });
}

/** The names of the user's secret variables that a team's commands do not get. */
export function withheldVariables(inherited: Env, settings: EnvSettings & Pick<Settings, "permissions">): string[] {
  const keys = keyVariables(settings);
  return secretVariables(inherited).filter(
    (name) =>
      !settings.env.includes(name) &&
      !ofTheParent.test(name) &&
      (settings.permissions !== "bypass" || keys.includes(name)),
  );
}

function defined(env: Env): Variables {
  return Object.fromEntries(Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined));
}

/** Replaces `${NAME}`, and `${NAME:-default}` with its default if the variable is unset or empty. */
export function fillVariables(text: string, env: Env): string {
  return text.replace(/\$\{([A-Za-z_]\w*)(?::-([^{}]*))?\}/g, (_, name: string, fallback: string | undefined) => {
    const set = Object.hasOwn(env, name) ? env[name] : undefined;
    const value = fallback === undefined ? set : set || fallback;
    if (value !== undefined) return value;
    throw new Problem(
      "invalid",
      `the variable ${name} is not set. Set it where Teamwright is started, or give a default: \${${name}:-value}.`,
    );
  });
}
