import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { shortHash } from "../../guard/paths.ts";
import { shellWord } from "../../model/text.ts";
import type { Env } from "../../process/marks.ts";
import { type FailureDetails, type KnownProgram, SERVER, type UsageLimit } from "../acp/preset.ts";
import {
  awsLogin,
  below,
  CALL_LIMIT_MS,
  fieldAt,
  firstSet,
  inHome,
  ownFile,
  place,
  toolsFor,
  variablesNamedIn,
} from "./support.ts";

const keys = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];

/** The switches that send its requests to a cloud, each with the secrets that it then logs in with. */
const cloudLogins: Record<string, readonly string[]> = {
  CLAUDE_CODE_USE_BEDROCK: awsLogin,
  CLAUDE_CODE_USE_MANTLE: awsLogin,
  CLAUDE_CODE_USE_ANTHROPIC_AWS: [...awsLogin, "ANTHROPIC_AWS_API_KEY"],
  CLAUDE_CODE_USE_VERTEX: [],
  CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD: [],
  CLAUDE_CODE_USE_FOUNDRY: ["ANTHROPIC_FOUNDRY_AUTH_TOKEN", "AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD"],
};
const clouds = Object.keys(cloudLogins);

const tools = {
  read: ["Read", "Glob", "Grep"],
  write: ["Write"],
  edit: ["Edit", "NotebookEdit"],
  web: ["WebFetch", "WebSearch"],
};

function userFolder(env: Env): string {
  return env.CLAUDE_CONFIG_DIR ?? inHome(env, ".claude");
}

function isOn(value = ""): boolean {
  return /^(1|true|yes|on)$/i.test(value.trim());
}

function login(env: Env): string | null {
  const folder = userFolder(env);
  // A key in the environment outranks a subscription in Claude Code, so it is named first.
  const variable = clouds.find((cloud) => isOn(env[cloud])) ?? firstSet(env, keys);
  if (variable) return variable;
  const settings = ownFile(folder, "settings.json");
  if (["apiKeyHelper", ...clouds, ...keys].some((name) => settings.includes(`"${name}"`))) return "its settings";
  // On macOS the token is in the keychain, and only the account is in a file.
  const account = ownFile(env.CLAUDE_CONFIG_DIR ?? inHome(env), ".claude.json");
  const stored =
    /"(oauthAccount|primaryApiKey)"/.test(account) || /"accessToken"/.test(ownFile(folder, ".credentials.json"));
  return stored ? "its login" : null;
}

function loginVariables(env: Env): string[] {
  const settings = ownFile(userFolder(env), "settings.json");
  const uses = (cloud: string): boolean => isOn(env[cloud]) || settings.includes(`"${cloud}"`);
  const helper = /"apiKeyHelper"\s*:\s*"((?:\\.|[^"\\])*)"/.exec(settings)?.[1] ?? "";
  return [
    ...["ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE"],
    ...Object.entries(cloudLogins).flatMap(([cloud, secrets]) => (uses(cloud) ? secrets : [])),
    ...variablesNamedIn(helper, env),
  ];
}

function readFailure(message: string): FailureDetails {
  return {
    status: Number(/API Error(?: \(.*?\))?: (\d{3})\b/.exec(message)?.[1]) || undefined,
    programLost: message.startsWith("Claude Agent encountered an internal error"),
  };
}

/** Reads the SDK's `rate_limit_event`. The adapter's own copy, `_claude/rateLimit`, waits for a reply that may not come. */
function readUsageLimit(notification: unknown): UsageLimit | undefined {
  const info = fieldAt(notification, "message", "rate_limit_info");
  if (!info) return undefined;
  const seconds = fieldAt(info, "resetsAt");
  const resetsAt = typeof seconds === "number" ? seconds * 1000 : undefined;
  if (fieldAt(info, "isUsingOverage")) return { state: "overage", resetsAt };
  return { state: fieldAt(info, "status") === "rejected" ? "reached" : "within", resetsAt };
}

/** A plugin that holds the workspace's skills and nothing else of its `.claude` folder. */
function skillsPlugin(folder: string, stateFolder: string): string {
  const plugin = join(stateFolder, "claude", shortHash(folder), "project");
  mkdirSync(plugin, { recursive: true });
  place(join(plugin, "skills"), { linkTo: join(folder, ".claude", "skills") });
  return plugin;
}

export const claude: KnownProgram = {
  name: "claude",
  title: "Claude Code",
  provider: "anthropic",
  keys: [...keys, "ANTHROPIC_FOUNDRY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"],
  program: "claude-agent-acp",
  package: "@agentclientprotocol/claude-agent-acp@0.117.1",
  tokens: "anthropic-stream",
  login,
  loginVariables,
  loginFix: "Run `claude` and log in, or set ANTHROPIC_API_KEY.",
  loginFiles: (home, env) => [
    ...[".claude.json", ".claude/.credentials.json", ".claude/settings.json"].map((file) => join(home, file)),
    ...below(env.CLAUDE_CONFIG_DIR, ".credentials.json"),
  ],
  codeSettings: [".claude/settings.json", ".claude/settings.local.json", ".mcp.json"],
  resumeCommand: ({ id }) => `claude --resume ${shellWord(id)} --fork-session`,
  register: ["mcp", "add", "--scope", "user", "teamwright", "--"],
  readFailure,
  readUsageLimit,
  launch({ env, model, abilities, skills, mcpServers, folder, stateFolder }) {
    const own = toolsFor(abilities, tools);
    return {
      args: [],
      env: {
        CLAUDE_CODE_MAX_RETRIES: "1",
        ...env,
        ...(model && { ANTHROPIC_MODEL: model }),
        CLAUDECODE: undefined,
        CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: "1",
        CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
        MCP_TOOL_TIMEOUT: String(CALL_LIMIT_MS),
      },
      // It starts in `auto`, where a model answers in place of the guard.
      mode: "default",
      meta: {
        claudeCode: {
          emitRawSDKMessages: [{ type: "stream_event" }, { type: "rate_limit_event" }],
          options: {
            // A list of what is on leaves out subagents, schedules and whatever a later version adds.
            tools: [...own, "Skill"],
            allowedTools: [`mcp__${SERVER}`],
            allowDangerouslySkipPermissions: false,
            skills: skills.length > 0 ? skills.flatMap((name) => [name, `project:${name}`]) : "all",
            strictMcpConfig: true,
            // Otherwise every turn is followed by a request that guesses the next prompt.
            promptSuggestions: false,
            // Otherwise `@/some/file` in a message from another agent would attach that file.
            verbatimPrompts: true,
            // A workspace's settings can name programs to run, and agents can write them.
            settingSources: ["user"],
            // These two bring back its CLAUDE.md and its skills.
            additionalDirectories: [folder],
            plugins: [{ type: "local", path: skillsPlugin(folder, stateFolder) }],
            settings: {
              // `ask` outranks the user's own `allow`.
              permissions: { ask: [...own, ...Object.keys(mcpServers).map((name) => `mcp__${name}`)] },
              disableAllHooks: true,
              disableSkillShellExecution: true,
              autoMemoryEnabled: false,
            },
          },
        },
      },
    };
  },
};
