import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { shortHash } from "../../guard/paths.ts";
import type { Env } from "../../process/marks.ts";
import { type KnownProgram, SERVER } from "../acp/preset.ts";
import { CALL_LIMIT_MS, fieldAt, firstSet, inHome, ownFile, place, toolsFor } from "./support.ts";

const keys = ["GEMINI_API_KEY", "GOOGLE_API_KEY"];
const BY_KEY = "gemini-api-key";

const tools = {
  read: ["read_file", "list_directory", "glob", "grep_search"],
  write: ["write_file"],
  edit: ["replace"],
  web: ["web_fetch", "google_web_search"],
};

const alwaysOff = [
  "run_shell_command",
  "list_background_processes",
  "read_background_output",
  "invoke_agent",
  "enter_plan_mode",
  "exit_plan_mode",
  "ask_user",
  "save_memory",
  "update_topic",
  "write_todos",
];

/** What is shared with the user's own Gemini folder. Their allow-lists, hooks and extensions are not. */
const shared = ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json", ".env", "GEMINI.md"];

function userFolder(env: Env): string {
  return join(env.GEMINI_CLI_HOME ?? inHome(env), ".gemini");
}

/** The file may hold comments, so it is not parsed as JSON. */
function userSetting(env: Env, name: string): string | undefined {
  return new RegExp(`(?<!^\\s*//.*)"${name}"\\s*:\\s*"?([\\w-]+)`, "m").exec(
    ownFile(userFolder(env), "settings.json"),
  )?.[1];
}

function keyLogin(env: Env): string | null {
  if (env.GEMINI_API_KEY) return "GEMINI_API_KEY";
  const isStored =
    userSetting(env, "selectedType") === BY_KEY || /GEMINI_API_KEY/.test(ownFile(userFolder(env), ".env"));
  return isStored ? "its stored key" : null;
}

/**
 * How it is to log in. Google serves a Google account only if that has a Code Assist licence, which needs a Cloud
 * project. A personal account's login is still on many machines, and must not be chosen.
 */
function authType(env: Env): string {
  const chosen = userSetting(env, "selectedType") ?? BY_KEY;
  const hasProject =
    firstSet(env, ["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID"]) ||
    /^[^#\n]*GOOGLE_CLOUD_PROJECT/m.test(ownFile(userFolder(env), ".env"));
  return chosen === "oauth-personal" && !hasProject ? BY_KEY : chosen;
}

/** The same for every member, since they may share a folder. Gemini CLI fills in the variables. */
function settings(env: Env): object {
  return {
    security: { auth: { selectedType: authType(env) } },
    privacy: { usageStatisticsEnabled: userSetting(env, "usageStatisticsEnabled") !== "false" },
    general: { maxAttempts: 1, enableAutoUpdate: false },
    // Its own loop detection ends the turn without telling the model why. The runner stops loops, for every agent alike.
    model: { disableLoopDetection: true },
    advanced: { ignoreLocalEnv: true },
    experimental: { enableAgents: false },
    hooksConfig: { enabled: false },
    mcpServers: {
      [SERVER]: {
        httpUrl: "$TEAMWRIGHT_TOOLS_URL",
        headers: { Authorization: "Bearer $TEAMWRIGHT_TOOLS_TOKEN" },
        timeout: CALL_LIMIT_MS,
      },
    },
  };
}

function rule(priority: number, decision: string, match: Record<string, string | string[]>): string {
  const fields = Object.entries({ toolName: "*", ...match, decision, priority });
  return ["[[rule]]", ...fields.map(([key, value]) => `${key} = ${JSON.stringify(value)}`), ""].join("\n");
}

export const gemini: KnownProgram = {
  name: "gemini",
  title: "Gemini CLI",
  provider: "google",
  keys,
  program: "gemini",
  package: "@google/gemini-cli@0.72.0",
  projectSettings: [".gemini/settings.json", ".gemini/.env"],
  tokens: "before-calls",
  login: (env) => (authType(env) === BY_KEY ? keyLogin(env) : "its login"),
  loginVariables: () => ["GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_ACCESS_TOKEN", "GEMINI_CLI_CUSTOM_HEADERS"],
  loginFix: "Set GEMINI_API_KEY. With a Code Assist licence, set GOOGLE_CLOUD_PROJECT, run `gemini` and log in.",
  loginFiles: (home) =>
    ["oauth_creds.json", "gemini-credentials.json", ".env"].map((file) => join(home, ".gemini", file)),
  codeSettings: [".gemini/settings.json"],
  // `--resume` finds only the conversations of the current folder, and `--session-file` loses the task's brief.
  resumeCommand: () => null,
  register: ["mcp", "add", "--scope", "user", "teamwright"],
  // Its error codes are HTTP statuses, except that 500 stands for every error that has none.
  readFailure: (_, code = 0) => (code >= 400 && code !== 500 ? { status: code } : {}),
  mcpToolOf: ({ _meta }) => ["server_name", "tool_name"].map((key) => fieldAt(_meta, "gemini-cli", "mcp", key)),
  launch({ env, model, abilities, server, stateFolder }) {
    // It takes settings from no flag or variable, so it gets a home of its own.
    const home = join(stateFolder, "gemini");
    const folder = join(home, ".gemini");
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const name of shared) {
      const original = join(userFolder(env), name);
      if (existsSync(original)) place(join(folder, name), { linkTo: original });
    }
    place(join(folder, "settings.json"), JSON.stringify(settings(env)));
    const own = toolsFor(abilities, tools);
    const off = [...alwaysOff, ...Object.values(tools).flat()].filter((tool) => !own.includes(tool));
    const policy = [
      rule(900, "ask_user", {}),
      rule(910, "deny", { toolName: off }),
      rule(920, "allow", { toolName: "activate_skill" }),
      rule(920, "allow", { mcpName: SERVER }),
    ].join("\n");
    const policyFile = place(join(home, `${shortHash(policy)}.toml`), policy);
    return {
      args: ["--acp", "--policy", policyFile, ...(model ? ["--model", model] : [])],
      env: {
        ...env,
        GEMINI_CLI_HOME: home,
        GEMINI_CLI_NO_RELAUNCH: "true",
        // It starts no MCP server in a folder that it does not trust.
        GEMINI_CLI_TRUST_WORKSPACE: "true",
        NO_BROWSER: "1",
        TEAMWRIGHT_TOOLS_URL: server.url,
        TEAMWRIGHT_TOOLS_TOKEN: server.token,
      },
      mode: "default",
      servers: [SERVER],
    };
  },
};
