import { join } from "node:path";
import { programs } from "../../agents/programs/index.ts";
import type { Env } from "../../process/marks.ts";

const keysInHome = [
  // Logins to machines, clouds and forges.
  ".ssh .gnupg .netrc .git-credentials .pgpass .my.cnf .vault-token .password-store .aws .azure .kube .docker",
  ".terraform.d/credentials.tfrc.json .local/share/keyrings Library/Keychains",
  // Tokens that can publish a package.
  ".npmrc .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .cache/huggingface/token",
  // The login of pi. Other agent programs name their own.
  ".pi/agent/auth.json",
  // Where people export keys, or have typed them.
  ".env .profile .bashrc .bash_profile .bash_history .zshenv .zprofile .zshrc .zsh_history",
  // Browsers' cookies and passwords.
  ".mozilla Library/Cookies",
]
  .flatMap((line) => line.split(" "))
  .concat("Library/Application Support/Google/Chrome", "Library/Application Support/Firefox");

const keysInConfig = "gh glab-cli hub gcloud op git/credentials fish google-chrome chromium".split(" ");

/** Variables that move one of the above, and the file that it then is. */
const movedBy = {
  PI_CODING_AGENT_DIR: "auth.json",
  GNUPGHOME: "",
  GH_CONFIG_DIR: "",
  DOCKER_CONFIG: "",
  KUBECONFIG: "",
  AWS_SHARED_CREDENTIALS_FILE: "",
  GOOGLE_APPLICATION_CREDENTIALS: "",
};

/** The files and folders where the user's keys are usually kept. They need not exist. */
export function keyPaths(home: string, env: Env): string[] {
  return [
    ...keysInHome.map((path) => join(home, path)),
    ...programs.flatMap((program) => program.loginFiles(home, env)),
    ...keysInConfig.map((path) => join(env.XDG_CONFIG_HOME || join(home, ".config"), path)),
    ...Object.entries(movedBy).flatMap(([name, file]) => (env[name] ? [join(env[name], file)] : [])),
  ];
}

/** The variables that hold a model provider's key, for each provider that an agent can use. */
export const providerKeys: readonly string[] = [
  "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN ANTHROPIC_FOUNDRY_API_KEY CLAUDE_CODE_OAUTH_TOKEN",
  "OPENAI_API_KEY CODEX_API_KEY AZURE_OPENAI_API_KEY AZURE_API_KEY AWS_BEARER_TOKEN_BEDROCK COPILOT_GITHUB_TOKEN",
  "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_CLOUD_API_KEY GOOGLE_GENERATIVE_AI_API_KEY",
  "AI_GATEWAY_API_KEY OPENROUTER_API_KEY OPENCODE_API_KEY HF_TOKEN COHERE_API_KEY PERPLEXITY_API_KEY",
  "CEREBRAS_API_KEY DEEPSEEK_API_KEY FIREWORKS_API_KEY GROQ_API_KEY MISTRAL_API_KEY TOGETHER_API_KEY XAI_API_KEY",
  "KIMI_API_KEY MINIMAX_API_KEY MINIMAX_CN_API_KEY MOONSHOT_API_KEY NVIDIA_API_KEY ZAI_API_KEY",
  "ZAI_CODING_CN_API_KEY ANT_LING_API_KEY BASETEN_API_KEY CLOUDFLARE_API_KEY META_API_KEY RADIUS_API_KEY",
  "TYPESAFE_API_KEY XIAOMI_API_KEY XIAOMI_TOKEN_PLAN_AMS_API_KEY XIAOMI_TOKEN_PLAN_CN_API_KEY",
  "XIAOMI_TOKEN_PLAN_SGP_API_KEY QWEN_TOKEN_PLAN_API_KEY QWEN_TOKEN_PLAN_CN_API_KEY QWEN_TOKEN_PLAN_TEAM_API_KEY",
  "QWEN_TOKEN_PLAN_TEAM_CN_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY",
].flatMap((line) => line.split(" "));
