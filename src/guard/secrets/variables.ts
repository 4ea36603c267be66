import { globSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../../model/settings.ts";
import type { Env } from "../../process/marks.ts";
import { registrySettings, registryVariable } from "../builds/registries.ts";
import { homeOf, textOf } from "../paths.ts";
import { providerKeys } from "./keys.ts";
import { secretsOfSetting } from "./shapes.ts";

export type KeySettings = Pick<Settings, "providers" | "agents" | "peers"> &
  Partial<Pick<Settings, "forge" | "forgeTokenEnv">>;

/** The variables that hold the key of a model provider, of an agent program, of a peer or of the forge. */
export function keyVariables({ providers, agents, peers, forge, forgeTokenEnv }: KeySettings): string[] {
  return [
    ...[forge?.tokenEnv, forgeTokenEnv].flatMap((name) => name ?? []),
    ...providerKeys,
    ...Object.values(providers).flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []),
    ...Object.values(agents).flatMap(({ keys }) => keys ?? []),
    ...Object.values(peers).map(({ tokenEnv }) => tokenEnv),
  ];
}

/** Behind a proxy nothing works without its address, even if that holds a password. */
const proxyVariable = /(^|_)proxy$/i;

/** The variables that are secrets by their names or by the shape of their values. */
export function secretVariables(env: Env): string[] {
  return Object.entries(env)
    .filter(([name, value = ""]) => !proxyVariable.test(name) && secretsOfSetting(name, value).length > 0)
    .map(([name]) => name)
    .sort();
}

/** The variables from which package managers take a registry's login without being told to. */
const loginVariable =
  /^(npm_config_.*_(auth|authToken|password)|YARN_NPM_AUTH_\w+|COREPACK_NPM_(TOKEN|PASSWORD)|UV_INDEX_\w+|POETRY_HTTP_BASIC_\w+|CARGO_REGISTRIES_\w+|BUNDLE_\w+__\w+|COMPOSER_AUTH|NuGetPackageSourceCredentials_\w+|ORG_GRADLE_PROJECT_(?!signing)\w+Password)$/i;

/** The files in which a project names its registries. */
export const projectRegistryFiles = [
  ".npmrc .yarnrc .yarnrc.yml bunfig.toml pnpm-workspace.yaml requirements*.txt Pipfile",
  ".mvn/settings.xml settings.gradle* [Nn]u[Gg]et.[Cc]onfig",
].flatMap((line) => line.split(" "));

/** `${NAME}`, `$NAME`, Maven's `${env.NAME}`, NuGet's `%NAME%` and Gradle's `getenv("NAME")`. */
const reference = /(?:\$\{?(?:env\.)?|%|(?:getenv|environmentVariable)\(["'])([A-Za-z_]\w*)/g;

/**
 * The variables that the settings of package registries refer to. The project's settings are read in the user's
 * checkout, since an agent could edit a workspace's.
 */
export function namedByRegistries(env: Env, checkout: string): string[] {
  const patterns = projectRegistryFiles.flatMap((name) => [name, `*/${name}`]);
  const ofProject = globSync(patterns, { cwd: checkout }).map((file) => join(checkout, file));
  return [...registrySettings(homeOf(env), env), ...ofProject].flatMap((file) =>
    [...textOf(file).matchAll(reference)].map(([, name = ""]) => name),
  );
}

/** Whether package managers read this variable to reach a registry. */
export function isForRegistry(name: string): boolean {
  return registryVariable.test(name) || loginVariable.test(name);
}
