import { join } from "node:path";
import { programs } from "../../agents/programs/index.ts";
import type { Env } from "../../process/marks.ts";

const inHome = [
  // Package registries.
  ".npmrc .yarnrc .yarnrc.yml .bunfig.toml .pypirc .pip/pip.conf .condarc .gemrc .gem/credentials .bundle/config",
  ".m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties .sbt/.credentials .ivy2/.credentials",
  ".cargo/credentials .cargo/credentials.toml .composer/auth.json .nuget/NuGet/NuGet.Config .hex/hex.config",
  // Forges, clouds and databases.
  ".netrc .git-credentials .gitconfig .pgpass .my.cnf .vault-token .aws/credentials .docker/config.json .kube/config",
  ".terraformrc .terraform.d/credentials.tfrc.json .cache/huggingface/token .pi/agent/auth.json .env",
  ".ssh/id_rsa .ssh/id_ecdsa .ssh/id_ed25519",
].flatMap((line) => line.split(" "));

const inConfig = [
  "pip/pip.conf uv/uv.toml pypoetry/auth.toml composer/auth.json pnpm/rc NuGet/NuGet.Config",
  "git/config git/credentials gh/hosts.yml glab-cli/config.yml hub gcloud/application_default_credentials.json",
].flatMap((line) => line.split(" "));

/** Variables that move one of those files, each with the path that the file then has below the variable's value. */
const movedBy = {
  npm_config_userconfig: "",
  NPM_CONFIG_USERCONFIG: "",
  PIP_CONFIG_FILE: "",
  GRADLE_USER_HOME: "gradle.properties",
  CARGO_HOME: "credentials.toml",
  COMPOSER_HOME: "auth.json",
  GH_CONFIG_DIR: "hosts.yml",
  DOCKER_CONFIG: "config.json",
  AWS_SHARED_CREDENTIALS_FILE: "",
  GOOGLE_APPLICATION_CREDENTIALS: "",
};

/** The files in which the user's tools keep logins. Builds need some of them, so they cannot all be hidden. */
export function loginFiles(home: string, env: Env): string[] {
  return [
    ...inHome.map((path) => join(home, path)),
    ...inConfig.map((path) => join(env.XDG_CONFIG_HOME || join(home, ".config"), path)),
    ...Object.entries(movedBy).flatMap(([name, file]) => (env[name] ? [join(env[name], file)] : [])),
    ...programs.flatMap((program) => program.loginFiles(home, env)),
  ];
}
