import { globSync } from "node:fs";
import { join } from "node:path";
import { programs } from "../../agents/programs/index.ts";
import type { Settings } from "../../model/settings.ts";
import type { Env } from "../../process/marks.ts";
import { registrySettings, registryVariable } from "../builds/registries.ts";
import { homeOf, textOf } from "../paths.ts";
import { secretsOfSetting } from "./shapes.ts";

export type KeySettings = Pick<Settings, "providers" | "agents" | "peers"> &
  Partial<Pick<Settings, "forge" | "forgeTokenEnv">>;

/** The variables that hold a model provider's key, for each provider that the built-in agent can use. */
const providerKeys = [
  "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN",
  "OPENAI_API_KEY AZURE_OPENAI_API_KEY AZURE_API_KEY AWS_BEARER_TOKEN_BEDROCK COPILOT_GITHUB_TOKEN",
  "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_CLOUD_API_KEY GOOGLE_GENERATIVE_AI_API_KEY",
  "AI_GATEWAY_API_KEY OPENROUTER_API_KEY OPENCODE_API_KEY HF_TOKEN COHERE_API_KEY PERPLEXITY_API_KEY",
  "CEREBRAS_API_KEY DEEPSEEK_API_KEY FIREWORKS_API_KEY GROQ_API_KEY MISTRAL_API_KEY TOGETHER_API_KEY XAI_API_KEY",
  "KIMI_API_KEY MINIMAX_API_KEY MINIMAX_CN_API_KEY MOONSHOT_API_KEY NVIDIA_API_KEY ZAI_API_KEY",
  "ZAI_CODING_CN_API_KEY ANT_LING_API_KEY BASETEN_API_KEY CLOUDFLARE_API_KEY META_API_KEY RADIUS_API_KEY",
  "TYPESAFE_API_KEY XIAOMI_API_KEY XIAOMI_TOKEN_PLAN_AMS_API_KEY XIAOMI_TOKEN_PLAN_CN_API_KEY",
  "XIAOMI_TOKEN_PLAN_SGP_API_KEY QWEN_TOKEN_PLAN_API_KEY QWEN_TOKEN_PLAN_CN_API_KEY QWEN_TOKEN_PLAN_TEAM_API_KEY",
  "QWEN_TOKEN_PLAN_TEAM_CN_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY",
].flatMap((line) => line.split(" "));

/** The variables that hold the key of a model provider, of an agent program, of a peer or of the forge. */
export function keyVariables({ providers, agents, peers, forge, forgeTokenEnv }: KeySettings): string[] {
  return [
    ...[forge?.tokenEnv, forgeTokenEnv].flatMap((name) => name ?? []),
    ...providerKeys,
    ...programs.flatMap(({ keys }) => keys),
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
