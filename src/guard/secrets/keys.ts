import { join } from "node:path";
import { programs } from "../../agents/programs/index.ts";
import type { Env } from "../../process/marks.ts";

// Where the user's keys and logins are kept. The paths need not exist.

/** Paths from the home, and from the folder that XDG_CONFIG_HOME names. A line may hold several. */
interface Places {
  inHome: string[];
  inConfig: string[];
  /** Variables that move one of those, each with the path that it then has below the variable's value. */
  movedBy: Record<string, string>;
}

/** Files that hold nothing but logins. They are hidden, and their secrets are masked. */
const logins: Places = {
  inHome: [
    // Forges, clouds and databases.
    ".netrc .git-credentials .pgpass .my.cnf .vault-token .terraform.d/credentials.tfrc.json .env",
    // Tokens that can publish a package.
    ".npmrc .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .cache/huggingface/token",
    // The login of pi. Other agent programs name their own.
    ".pi/agent/auth.json",
  ],
  inConfig: ["git/credentials hub"],
  movedBy: { AWS_SHARED_CREDENTIALS_FILE: "", GOOGLE_APPLICATION_CREDENTIALS: "" },
};

/** What else is hidden from agents and their commands. */
const hidden: Places = {
  inHome: [
    ".ssh .gnupg .password-store .aws .azure .kube .docker .local/share/keyrings Library/Keychains",
    // Where people export keys, or have typed them.
    ".profile .bashrc .bash_profile .bash_history .zshenv .zprofile .zshrc .zsh_history",
    // Browsers' cookies and passwords.
    ".mozilla Library/Cookies",
  ],
  inConfig: ["gh glab-cli gcloud op fish google-chrome chromium"],
  movedBy: { PI_CODING_AGENT_DIR: "auth.json", GNUPGHOME: "", GH_CONFIG_DIR: "", DOCKER_CONFIG: "", KUBECONFIG: "" },
};

/** The other files whose secrets are masked. Builds need some of them, so they cannot all be hidden. */
const masked: Places = {
  inHome: [
    // Package registries.
    ".yarnrc .yarnrc.yml .bunfig.toml .pip/pip.conf .condarc .gemrc .bundle/config .m2/settings.xml",
    ".m2/settings-security.xml .gradle/gradle.properties .sbt/.credentials .ivy2/.credentials .composer/auth.json",
    ".nuget/NuGet/NuGet.Config .hex/hex.config",
    // Forges, clouds and machines.
    ".gitconfig .aws/credentials .docker/config.json .kube/config .terraformrc .ssh/id_rsa .ssh/id_ecdsa .ssh/id_ed25519",
  ],
  inConfig: [
    "pip/pip.conf uv/uv.toml pypoetry/auth.toml composer/auth.json pnpm/rc NuGet/NuGet.Config",
    "git/config gh/hosts.yml glab-cli/config.yml gcloud/application_default_credentials.json",
  ],
  movedBy: {
    npm_config_userconfig: "",
    NPM_CONFIG_USERCONFIG: "",
    PIP_CONFIG_FILE: "",
    GRADLE_USER_HOME: "gradle.properties",
    CARGO_HOME: "credentials.toml",
    COMPOSER_HOME: "auth.json",
    GH_CONFIG_DIR: "hosts.yml",
    DOCKER_CONFIG: "config.json",
  },
};

/** The files and folders that are hidden from agents and their commands. */
export function keyPaths(home: string, env: Env): string[] {
  const browsers = ["Google/Chrome", "Firefox"].map((name) => join(home, "Library/Application Support", name));
  return [...loginsAnd(hidden, home, env), ...browsers];
}

/** The files from which the secrets to mask are learnt. */
export function loginFiles(home: string, env: Env): string[] {
  return loginsAnd(masked, home, env);
}

function loginsAnd(more: Places, home: string, env: Env): string[] {
  const below = (folder: string, lines: string[]): string[] =>
    lines.flatMap((line) => line.split(" ")).map((path) => join(folder, path));
  return [
    ...[logins, more].flatMap(({ inHome, inConfig, movedBy }) => [
      ...below(home, inHome),
      ...below(env.XDG_CONFIG_HOME || join(home, ".config"), inConfig),
      ...Object.entries(movedBy).flatMap(([name, file]) => (env[name] ? [join(env[name], file)] : [])),
    ]),
    ...programs.flatMap((program) => program.loginFiles(home, env)),
  ];
}
