import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pickAgent } from "../../src/actions/members/agents.ts";
import { findAgent, surveyAgents, type Wanted } from "../../src/agents/find.ts";
import { programs as known } from "../../src/agents/programs/index.ts";
import { openShell } from "../../src/guard/open-shell.ts";
import { scratch, write } from "../support/repo.ts";

const local = { api: "openai-chat" as const, baseUrl: "http://127.0.0.1:9/v1" };
const logins = {
  claude: { ".claude/.credentials.json": '{"claudeAiOauth":{"accessToken":"dummy"}}' },
  codex: { ".codex/auth.json": '{"tokens":{}}' },
  gemini: {
    ".gemini/settings.json":
      '{\n  // "selectedType": "gemini-api-key"\n  "security": {"auth": {"selectedType": "oauth-personal"}}}',
    ".gemini/.env": "GOOGLE_CLOUD_PROJECT=licensed\n",
  },
  opencode: { ".local/share/opencode/auth.json": '{"anthropic":{"type":"api"}}' },
};

const versionOf = (program: string) =>
  known
    .find((one) => one.program === program)
    ?.package?.split("@")
    .at(-1);

/** A machine with nothing but `files` in its home, and `programs`, which print their arguments and fail. */
function machine(
  files: Record<string, string> = {},
  variables: Record<string, string> = {},
  programs = ["npx"],
): Wanted {
  const home = scratch();
  write(home, files);
  for (const name of programs) {
    write(home, {
      [`bin/${name}`]: `#!/bin/sh\n[ "$1" = --version ] && echo ${versionOf(name)}\necho ${name} "$@" >&2\nexit 1\n`,
    });
    chmodSync(join(home, "bin", name), 0o755);
  }
  return {
    agent: null,
    model: null,
    providers: {},
    agents: {},
    env: { HOME: home, PATH: join(home, "bin"), ...variables },
  };
}

test.each(Object.entries(logins))("with no agent named, %s is used if it is logged in", async (name, files) => {
  expect(await findAgent(machine(files))).toMatchObject({
    name,
    description: expect.stringContaining("with its login"),
  });
});

test("a personal Google login, which Gemini CLI no longer serves, is never chosen", async () => {
  const personal = { ".gemini/settings.json": logins.gemini[".gemini/settings.json"] };

  const withKey = await findAgent({ ...machine(personal, { GEMINI_API_KEY: "dummy" }), agent: "gemini" });

  expect(withKey.description).toContain("with GEMINI_API_KEY");
  await expect(findAgent({ ...machine(personal), agent: "gemini" })).rejects.toThrow(/Code Assist licence/);
});

test.each(["CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_MANTLE"])("%s is a login through AWS", async (cloud) => {
  expect(await findAgent(machine({}, { [cloud]: "1" }))).toMatchObject({
    description: `Claude Code (its default model), with ${cloud}`,
    keys: expect.arrayContaining(["AWS_SECRET_ACCESS_KEY"]),
  });
  await expect(findAgent(machine({}, { [cloud]: "0" }))).rejects.toThrow(/no agent is logged in/);
});

test("a model decides which agent is used", async () => {
  const both = { ...machine({ ...logins.claude, ...logins.codex }), providers: { local } };

  expect(await findAgent({ ...both, model: "local/coder" })).toMatchObject({ name: "builtin" });
  expect(await findAgent({ ...both, model: "openai/gpt-5.5" })).toMatchObject({
    description: "Codex (gpt-5.5), with its login",
  });
  await expect(findAgent({ ...both, agent: "claude", model: "local/coder" })).rejects.toThrow(/cannot use the model/);
});

test.each(["fable", "opus[1m]"])(
  "Claude Code's alias %s goes to it, and other agents keep their model",
  async (model) => {
    const settings = { agent: null, model: null, providers: {}, agents: {} };
    const pick = async (files) =>
      (await pickAgent({ env: machine(files).env, agents: [] }, settings, { model })).description;

    expect(await pick(logins.claude)).toContain(`Claude Code (${model})`);
    expect(await pick(logins.codex)).toContain("Codex (its default model)");
  },
);

test("a bare key goes to a program that is installed, and otherwise to the built-in agent", async () => {
  const key = { ANTHROPIC_API_KEY: "dummy" };

  const installed = await findAgent(machine({}, key, ["claude-agent-acp"]));

  expect(installed.description).toBe("Claude Code (its default model), with ANTHROPIC_API_KEY");
  expect(await findAgent({ ...machine({}, key), model: "anthropic/claude-opus-5-5" })).toMatchObject({
    name: "builtin",
  });
});

test("opencode gets the key of its model's provider and no other", async () => {
  const wanted = { ...machine({}, { OPENAI_API_KEY: "dummy" }), agent: "OpenCode", model: "openai/gpt-5.5" };

  expect(await findAgent(wanted)).toMatchObject({ provider: "openai", keys: ["OPENAI_API_KEY"] });
});

test("whatever is missing is named, with the way on", async () => {
  const agents = { mine: { acp: ["nowhere"] }, keyed: { acp: ["npx"], keys: ["MY_KEY"] } };
  const refusal = (agent: string | null, wanted = machine()) => expect(findAgent({ ...wanted, agents, agent })).rejects;

  await refusal(null).toThrow(/no agent is logged in.*ANTHROPIC_API_KEY.*codex login.*--agent mine/s);
  await refusal("cluade").toThrow('there is no agent "cluade". Did you mean "claude"?');
  await refusal("codex").toThrow("Codex is not logged in and has no key. Run `codex login`, or set OPENAI_API_KEY.");
  await refusal("codex", machine(logins.codex, {}, [])).toThrow(
    /npm install --global @agentclientprotocol\/codex-acp@/,
  );
  await refusal("mine").toThrow(/"nowhere", which was not found.*agents\.mine\.acp/);
  await refusal("keyed").toThrow("Set MY_KEY.");
});

test.each([
  [["npx", "codex-acp"], /status 1\.\ncodex-acp$/],
  [["npx"], /npm install --global .*\nnpx --package=@agentclientprotocol\/codex-acp@\d+\.\d+\.\d+ /],
])("a preset runs the adapter on PATH, else a pinned one (%s)", async (programs, started) => {
  const wanted = machine(logins.codex, {}, programs);
  const env = wanted.env as Record<string, string>;
  const folder = scratch();
  const agent = await findAgent(wanted);

  const opening = agent.open({
    folder,
    stateFolder: folder,
    instructions: "",
    tools: [],
    abilities: [],
    mcpServers: {},
    skills: [],
    env,
    shell: await openShell({ cwd: folder, env, confinement: null, stateFolder: folder }),
    permit: async () => ({ allowed: true }),
    signal: new AbortController().signal,
  });

  await expect(opening).rejects.toThrow(started);
});

test("a survey says of every agent what it lacks", async () => {
  expect(await surveyAgents(machine(logins.codex, {}, ["npx", "gemini"]))).toMatchObject([
    { name: "claude", installed: false, loggedIn: false, ready: false },
    { name: "codex", installed: false, loggedIn: true, ready: true, fix: null },
    { name: "gemini", installed: true, loggedIn: false, fix: expect.stringContaining("GEMINI_API_KEY") },
    { name: "opencode", ready: false },
    { name: "builtin", installed: true, ready: false },
  ]);
});
