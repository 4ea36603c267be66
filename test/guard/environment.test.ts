// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables under test
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { childEnv, fillVariables, withheldVariables } from "../../src/guard/secrets/environment.ts";
import { agentEnv } from "../../src/runner/commands/executor.ts";
import { scratch, write } from "../support/repo.ts";

const settings = { providers: { local: { apiKeyEnv: "LOCAL" } }, agents: {}, peers: {}, env: [] };
const envOf = (inherited, options = {}) => {
  const { HOME: _, ...env } = childEnv({
    inherited: { HOME: scratch(), ...inherited },
    settings,
    checkout: scratch(),
    ...options,
  });
  return env;
};

const secrets = {
  GITHUB_TOKEN: "made-up",
  AWS_SECRET_ACCESS_KEY: "/K7MDENG/bPxRfiCYmadeUpKey0123456789abcd",
  PGPASSWORD: "postgres",
  MYSQL_PWD: "123456",
  GITLAB_PAT: "made-up",
  SECRET_KEY_BASE: "0a1b2c3d4e5f",
  ORG_GRADLE_PROJECT_signingPassword: "made-up",
  DATABASE_URL: "postgres://app:made-up-1@db/app",
  CACHE: "redis://:pw@cache",
  JDBC: "jdbc:postgresql://db/app?user=app&password=made-up-1",
  DOTNET_DB: "Server=db;Uid=app;Pwd=made-up-1;",
  ALERTS: "https://hooks.slack.com/services/T000/B000/madeUp0123456789",
  CHAT_WEBHOOK_URL: "https://chat.example/hooks/made0up0123456789",
  MIRROR: "https://madeup0123456789madeup@git.example/a.git",
  INNOCENT: `ghp_${"a1".repeat(18)}`,
  HEADERS: "Authorization=Bearer madeUp0123456789x",
};

const ordinary = {
  PATH: "/bin",
  PWD: "/work",
  OLDPWD: "/",
  SSH_AUTH_SOCK: "/run/agent",
  GIT_ASKPASS: "helper",
  GIT_AUTHOR_NAME: "Ada",
  GIT_SSH_COMMAND: "ssh",
  GOOGLE_APPLICATION_CREDENTIALS: "/home/me/key.json",
  PASSWORD_STORE_DIR: "store",
  TOKENIZERS_PARALLELISM: "false",
  MAX_TOKENS: "100000000",
  TOKEN_LIMIT: "4096",
  SKIP_AUTH: "true",
  AUTH_URL: "https://login.example",
  REDIS_URL: "redis://cache:6379/0",
  GITHUB_SHA: "0a1b2c3d4e5f0a1b2c3d4e5f0a1b2c3d4e5f0a1b",
  HTTPS_PROXY: "http://me:made-up-1@proxy:3128",
  npm_config_https_proxy: "http://me:made-up-1@proxy:3128",
};

test("a variable that is a secret by its name or its shape is withheld, and no other", () => {
  expect(envOf({ ...secrets, ...ordinary })).toEqual(ordinary);
  expect(withheldVariables({ ...secrets, ...ordinary }, { ...settings, permissions: "ask" })).toEqual(
    Object.keys(secrets).sort(),
  );
});

test("`env` passes on what it lists, and bypass all but providers' keys and the board's address", () => {
  const inherited = { ...secrets, OPENAI_API_KEY: "o", LOCAL: "l", TEAMWRIGHT_DB: "postgres://me:pw@db/board" };
  const listed = { ...settings, env: ["DATABASE_URL", "OPENAI_API_KEY", "TEAMWRIGHT_DB"] };
  expect(envOf(inherited, { settings: listed })).toEqual({ DATABASE_URL: secrets.DATABASE_URL, OPENAI_API_KEY: "o" });
  expect(envOf(inherited, { mode: "bypass" })).toEqual(secrets);
});

test("an agent program gets its own provider's key, no other, and no way to the board", () => {
  const kept = { PATH: "/bin", ANTHROPIC_API_KEY: "a" };
  const withheld = { OPENAI_API_KEY: "o", LOCAL: "l", TEAMWRIGHT_DB: "d", GIT_DIR: "g", CLAUDECODE: "1" };
  const add = { TEAMWRIGHT_TEAM: "t", PROFILE_TOKEN: "chosen" };
  expect(envOf({ ...kept, ...withheld }, { keys: ["ANTHROPIC_API_KEY"], add })).toEqual({ ...kept, ...add });
});

test("an agent program whose commands are sandboxed finds no program or library in the workspace", () => {
  const [home, checkout] = [scratch(), scratch()];
  const env = { HOME: home, PATH: "bin:/bin", LD_LIBRARY_PATH: ":/lib;lib", LD_PRELOAD: "./a.so b.so /c.so" };
  const host = {
    installation: { home, env, cwd: checkout },
    team: { name: "t", folder: checkout, remote: null },
    settings,
  };
  const executor = { name: "w", folder: scratch(), mode: "sandbox", shell: { confinement: {} } };
  const given = agentEnv(host, executor, { keys: [] });
  expect(given.PATH.split(":").slice(1)).toEqual([`${checkout}/bin`, "/bin"]);
  expect(given).toMatchObject({ LD_LIBRARY_PATH: "/lib", LD_PRELOAD: "b.so:/c.so" });
});

test("only setup gets the logins that registries' settings name, and other commands still find their registry", () => {
  const [HOME, checkout] = [scratch(), scratch()];
  write(HOME, { ".m2/settings.xml": "<password>${env.NEXUS_PASSWORD}</password>" });
  write(checkout, { "web/.npmrc": "//registry.example/:_authToken=${NPM_TOKEN}\n" });
  const logins = {
    NEXUS_PASSWORD: "made-up",
    NPM_TOKEN: "made-up",
    CARGO_REGISTRIES_OURS_TOKEN: "made-up",
    PIP_INDEX_URL: "https://me:made-up-1@index.example/simple",
  };
  const inherited = { HOME, GITHUB_TOKEN: "made-up", ...logins };
  expect(envOf(inherited, { checkout, setup: true })).toEqual(logins);
  expect(envOf(inherited, { checkout })).toEqual({
    NEXUS_PASSWORD: "",
    NPM_TOKEN: "",
    PIP_INDEX_URL: "https://index.example/simple",
  });
});

test("git still starts when one of its numbered settings is withheld", () => {
  const env = envOf({
    PATH: process.env.PATH,
    GIT_CONFIG_COUNT: "3",
    GIT_CONFIG_KEY_0: "url.https://me:made-up-1@git.example/.insteadOf",
    GIT_CONFIG_VALUE_0: "https://git.example/",
    GIT_CONFIG_KEY_1: "http.extraHeader",
    GIT_CONFIG_VALUE_1: "Authorization: Basic bWU6bWFkZS11cC0xMjM=",
    GIT_CONFIG_KEY_2: "user.name",
    GIT_CONFIG_VALUE_2: "Ada",
  });
  const listed = execFileSync("git", ["config", "--list"], { env, cwd: scratch(), encoding: "utf8" });
  expect(listed).toContain("user.name=Ada");
  expect(listed).not.toMatch(/made-up|Basic/);
});

test("variables are filled once, and a missing one is named", () => {
  expect(fillVariables("${A} ${B:-b} ${C:-c} $A", { A: "${B}$&", C: "" })).toBe("${B}$& b c $A");
  expect(() => fillVariables("${toString}", {})).toThrow("the variable toString is not set");
});
