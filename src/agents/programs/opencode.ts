import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Env } from "../../process/marks.ts";
import { type KnownProgram, SERVER } from "../acp/preset.ts";
import {
  awsLogin,
  below,
  CALL_LIMIT_MS,
  firstSet,
  inHome,
  ownFile,
  place,
  toolsFor,
  variablesNamedIn,
} from "./support.ts";

const keys = ["OPENCODE_API_KEY"];
/** The providers whose key is not in `PROVIDER_API_KEY`. */
const keysByProvider = new Map<string, readonly string[]>([
  ["google", ["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"]],
  ["amazon-bedrock", awsLogin],
  ["github-copilot", ["GITHUB_TOKEN"]],
]);

/** By the name of the permission that covers them. */
const tools = { read: ["read", "glob", "grep"], write: ["edit"], edit: ["edit"], web: ["webfetch", "websearch"] };

/** Over ACP, opencode says nothing of its spending until a turn ends, nor of retries or a 401. A plugin hears of them. */
const reporter = `
const send = (method, params) => process.stdout.write(JSON.stringify({ jsonrpc: "2.0", method, params }) + "\\n");
export const Teamwright = async () => ({
  async event({ event: { properties: { part, status, error } = {} } }) {
    if (part?.type === "step-finish") {
      const { input, output, reasoning, cache } = part.tokens;
      send("_teamwright/spent", { tokens: input + output + reasoning + cache.read + cache.write, costUsd: part.cost });
    }
    if (status?.type === "retry") send("_teamwright/outage", { message: status.message, waitMs: status.next - Date.now() });
    if (error?.data?.statusCode === 401) send("_teamwright/outage", { message: error.data.message, login: true });
  },
});
`;

function userSettings(env: Env): string {
  const folder = join(env.XDG_CONFIG_HOME ?? inHome(env, ".config"), "opencode");
  const files = [env.OPENCODE_CONFIG ?? "", join(folder, "opencode.json"), join(folder, "opencode.jsonc")];
  return files.map((file) => ownFile(file)).join("\n");
}

/** Its settings name a variable as `{env:NAME}`. */
function loginVariables(env: Env): string[] {
  const settings = userSettings(env);
  return [...variablesNamedIn(settings, env), ...(settings.includes("amazon-bedrock") ? awsLogin : [])];
}

function login(env: Env): string | null {
  const data = env.XDG_DATA_HOME ?? inHome(env, ".local", "share");
  if (/"type"/.test(ownFile(data, "opencode", "auth.json"))) return "its login";
  if (/"provider"/.test(userSettings(env))) return "the provider in its configuration";
  return firstSet(env, keys);
}

export const opencode: KnownProgram = {
  name: "opencode",
  title: "opencode",
  provider: "opencode",
  keys,
  program: "opencode",
  package: "opencode-ai@1.19.5",
  tokens: "at-end",
  login,
  loginVariables,
  loginFix: "Run `opencode auth login`.",
  loginFiles: (home, env) => [
    join(home, ".local", "share", "opencode", "auth.json"),
    ...below(env.XDG_DATA_HOME, "opencode", "auth.json"),
  ],
  codeSettings: ["opencode.json", "opencode.jsonc", ".opencode/plugin", ".opencode/plugins"],
  // A session, and any fork of it, stays bound to the folder in which it began, which is an agent's workspace.
  resumeCommand: () => null,
  register: ["mcp", "add", "teamwright", "--"],
  offline: { OPENCODE_DISABLE_MODELS_FETCH: "1" },
  forProvider(provider) {
    const theirs = keysByProvider.get(provider) ?? [`${provider.toUpperCase().replaceAll("-", "_")}_API_KEY`];
    return {
      ...opencode,
      provider,
      keys: theirs,
      login: (env) => firstSet(env, theirs) ?? login(env),
      loginFix: `Run \`opencode auth login\`, or set ${theirs[0]}.`,
    };
  },
  launch({ env, model, abilities, skills, mcpServers, server, folder, stateFolder }) {
    const plugin = place(join(stateFolder, "opencode-plugin.js"), reporter);
    const asked = [...toolsFor(abilities, tools), ...Object.keys(mcpServers).map((name) => `${name}_*`)];
    // The last rule that matches decides, and an agent's rules come after the user's.
    const permission = {
      "*": "deny",
      ...Object.fromEntries(asked.map((name) => [name, "ask"])),
      // The tool's own request follows, with the path.
      external_directory: "allow",
      doom_loop: "allow",
      skill: skills.length > 0 ? Object.fromEntries(skills.map((name) => [name, "allow"])) : "allow",
      [`${SERVER}_*`]: "allow",
    };
    const config = {
      ...(model && { model }),
      default_agent: SERVER,
      agent: { [SERVER]: { mode: "primary", permission }, title: { disable: true } },
      instructions: [join(folder, "AGENTS.md")],
      // These run the workspace's programs outside the sandbox.
      formatter: false,
      lsp: false,
      snapshot: false,
      share: "disabled",
      experimental: { continue_loop_on_deny: true },
      plugin: [pathToFileURL(plugin).href],
      mcp: {
        [SERVER]: {
          type: "remote",
          url: server.url,
          headers: { Authorization: `Bearer ${server.token}` },
          oauth: false,
          timeout: CALL_LIMIT_MS,
        },
      },
    };
    return {
      args: ["acp"],
      env: {
        ...env,
        OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
        OPENCODE_DISABLE_PROJECT_CONFIG: "1",
        OPENCODE_DISABLE_AUTOUPDATE: "1",
        // It also listens on loopback, and would obey anyone there.
        OPENCODE_SERVER_PASSWORD: randomBytes(32).toString("hex"),
      },
      servers: [SERVER],
    };
  },
};
