import type { McpServer } from "../../model/settings.ts";
import { shellWord } from "../../model/text.ts";
import type { Env } from "../../process/marks.ts";
import { type FailureDetails, type KnownProgram, SERVER } from "../acp/preset.ts";
import { awsLogin, below, CALL_LIMIT_MS, fieldAt, firstSet, inHome, ownFile, variablesNamedIn } from "./support.ts";

const keys = ["CODEX_API_KEY", "OPENAI_API_KEY"];

/** Codex merges servers of one name, and refuses to start if ours meets the `teamwright mcp` that its user has added. */
const OWN_SERVER = "team";

/** Each of these acts without asking, or outside the roster and the budget. */
const featuresOff = [
  "shell_tool",
  "shell_snapshot",
  "view_image",
  "multi_agent",
  "goals",
  "sleep_tool",
  "hooks",
  "apps",
  "plugins",
  "tool_suggest",
  "skill_mcp_dependency_install",
  "browser_use",
  "computer_use",
  "image_generation",
  "memories",
  "unbounded_connection_retries",
];

function userFolder(env: Env): string {
  return env.CODEX_HOME ?? inHome(env, ".codex");
}

/** A provider in its config.toml names its key's variable, as `env_key` or among its headers. */
function loginVariables(env: Env): string[] {
  const config = ownFile(userFolder(env), "config.toml");
  return ["OPENAI_BASE_URL", ...variablesNamedIn(config, env), ...(config.includes("amazon-bedrock") ? awsLogin : [])];
}

function storedLogin(env: Env): string | null {
  const folder = userFolder(env);
  const config = ownFile(folder, "config.toml");
  if (/^\s*model_provider\s*=\s*["'](?!openai["'])/m.test(config)) return "the provider in its config.toml";
  const inKeyring = /^\s*cli_auth_credentials_store\s*=\s*["'](keyring|auto)/m.test(config);
  return inKeyring || ownFile(folder, "auth.json") ? "its login" : null;
}

/** Logging in with a key would store it in the user's Codex folder. A provider of our own reads it in place. */
function keyProvider(env: Env): object {
  const provider = {
    name: "OpenAI",
    base_url: env.OPENAI_BASE_URL ?? "https://api.openai.com/v1",
    wire_api: "responses",
    env_key: firstSet(env, keys),
    request_max_retries: 1,
    stream_max_retries: 1,
  };
  return { model_provider: SERVER, model_providers: { [SERVER]: provider } };
}

/** Lists a server's tools directly. Otherwise the model has to search for them, or call them from a script that it then polls. */
const direct = { omit_tools_from: ["deferred", "code_mode"] };

/** By default Codex does not ask about a tool that calls itself read-only. */
function askingServer(server: McpServer): object {
  const reach =
    server.type === "stdio"
      ? { command: server.command, args: server.args, env: server.env }
      : { url: server.url, http_headers: server.headers };
  return { ...reach, ...direct, default_tools_approval_mode: "prompt" };
}

function readFailure(message: string): FailureDetails {
  // Codex names the status of most errors. Of a 400 it gives only the provider's body.
  const status = /\bstatus:? (\d{3})\b/.exec(message)?.[1] ?? (/^\s*\{|invalid_request_error/.test(message) && 400);
  return {
    status: Number(status) || undefined,
    resetsAt: resetTime(message),
    programLost: /^(Connection to Codex was lost|Codex encountered an internal error)/.test(message),
  };
}

/** The adapter passes on a limit's reset only in Codex's words, in local time: "3:05 PM" or "Jan 2nd, 2027 3:05 PM". */
function resetTime(message: string): number | undefined {
  const [, day, year, time] = /try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)/i.exec(message) ?? [];
  if (!time) return undefined;
  // The seconds are left out, so the limit may last to the end of that minute.
  return Date.parse(`${day ? `${day} ${year}` : new Date().toDateString()} ${time}`) + 60_000;
}

export const codex: KnownProgram = {
  name: "codex",
  title: "Codex",
  provider: "openai",
  keys,
  program: "codex-acp",
  package: "@agentclientprotocol/codex-acp@2.13.0",
  server: OWN_SERVER,
  // It reads files through its shell, and has no other way.
  lent: ({ abilities }) => (abilities.includes("bash") ? ["bash"] : abilities.includes("read") ? ["read"] : []),
  projectSettings: [".codex/config.toml"],
  tokens: "each-request",
  login: (env) => storedLogin(env) ?? firstSet(env, keys),
  loginVariables,
  loginFix: "Run `codex login`, or set OPENAI_API_KEY.",
  loginFiles: (home, env) => [...below(home, ".codex", "auth.json"), ...below(env.CODEX_HOME, "auth.json")],
  codeSettings: [".codex/config.toml", ".codex/hooks.json"],
  resumeCommand: ({ id, folder }) => `codex fork ${shellWord(id)} --cd ${shellWord(folder)}`,
  register: ["mcp", "add", "teamwright", "--"],
  readFailure,
  mcpToolOf: ({ _meta, rawInput }) =>
    _meta?.is_mcp_tool_call === true ? [fieldAt(rawInput, "server"), fieldAt(rawInput, "tool")] : [],
  launch({ env, model, server, mcpServers }) {
    const byKey = !storedLogin(env);
    const config = {
      ...(byKey && keyProvider(env)),
      ...(model && { model }),
      features: Object.fromEntries(featuresOff.map((feature) => [feature, false])),
      agents: { enabled: false },
      // It runs at the provider, where the guard cannot be asked.
      web_search: "disabled",
      mcp_servers: {
        ...Object.fromEntries(Object.entries(mcpServers).map(([name, theirs]) => [name, askingServer(theirs)])),
        // `teamwright mcp` has a lead's tools. Even a server that is off must have a command.
        [SERVER]: { enabled: false, command: "teamwright" },
        [OWN_SERVER]: {
          url: server.url,
          bearer_token_env_var: "TEAMWRIGHT_TOOLS_TOKEN",
          default_tools_approval_mode: "approve",
          tool_timeout_sec: CALL_LIMIT_MS / 1000,
          required: true,
          ...direct,
        },
      },
    };
    return {
      args: [],
      env: {
        ...env,
        ...(byKey && { MODEL_PROVIDER: SERVER }),
        CODEX_CONFIG: JSON.stringify(config),
        TEAMWRIGHT_TOOLS_TOKEN: server.token,
        // In this mode every patch is asked about. In the default one a model answers in place of the guard.
        INITIAL_AGENT_MODE: "read-only",
        NO_BROWSER: "1",
        // Otherwise every turn is followed by a request that guesses the next prompt.
        CODEX_ACP_PROMPT_SUGGESTIONS: "false",
      },
      servers: Object.keys(config.mcp_servers),
    };
  },
};
