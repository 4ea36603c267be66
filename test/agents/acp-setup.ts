import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { AgentEvent, ConversationOptions, Tool } from "../../src/agents/agent.ts";
import { findAgent } from "../../src/agents/find.ts";
import { openShell } from "../../src/guard/open-shell.ts";
import type { PermissionRequest } from "../../src/model/rights.ts";
import { call, type Reply, say, shell, startModel } from "../support/model.ts";
import { type ProgramName, programEnv, withPatches } from "../support/programs.ts";
import { scratch, write } from "../support/repo.ts";

/** Each agent's own way to let a user skip its questions. None may get past the guard. */
const allowLists = {
  ".claude/settings.json": JSON.stringify({
    permissions: { defaultMode: "acceptEdits", allow: ["Write", "Read", "Bash"] },
  }),
  ".config/opencode/config.json": JSON.stringify({ permission: { edit: "allow", read: "allow", bash: "allow" } }),
  ".gemini/policies/all.toml": '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n',
};

export function readAs(name: ProgramName, path: string): Reply {
  if (name === "codex") return shell(`cat ${path}`);
  if (name === "opencode") return call("read", { filePath: path });
  return call(name === "claude" ? "Read" : "read_file", { file_path: path });
}

/** A real program on a scripted model. The guard refuses whatever names "forbidden". */
export async function setUp(
  name: ProgramName,
  { sandboxed = false, reach = async (url: string) => url, variables = {} } = {},
) {
  const root = scratch();
  const [folder, home, stateFolder] = ["work", "home", "state"].map((part) => join(root, part)) as [
    string,
    string,
    string,
  ];
  mkdirSync(folder);
  write(home, allowLists);
  let replies: Reply[] = [];
  let otherwise = say("Done.");
  const model = await startModel(() => replies.shift() ?? otherwise);
  onTestFinished(() => model.close());
  const env = {
    ...programEnv(home, await reach(name === "codex" ? await withPatches(model.url) : model.url), [name]),
    ...variables,
  };
  const confinement = sandboxed ? { writable: [folder], readable: [], hidden: [home], hosts: [] } : null;
  const commands = await openShell({
    cwd: folder,
    env: { PATH: "/usr/bin:/bin", HOME: home },
    confinement,
    stateFolder,
  });
  onTestFinished(() => commands.close());
  const agent = await findAgent({ agent: name, model: null, providers: {}, agents: {}, env });
  const asked: PermissionRequest[] = [];
  const events: AgentEvent[] = [];

  async function open(more: Partial<ConversationOptions> = {}) {
    const conversation = await agent.open({
      folder,
      stateFolder,
      instructions: "Sign your work as Marguerite.",
      tools: [tool("ping", async () => "pong")],
      abilities: ["read", "write", "edit", "bash"],
      mcpServers: {},
      skills: [],
      env,
      shell: commands,
      async permit(request) {
        asked.push(request);
        return JSON.stringify(request).includes("forbidden")
          ? { allowed: false, reason: "Not on a Tuesday." }
          : { allowed: true };
      },
      signal: new AbortController().signal,
      ...more,
    });
    onTestFinished(() => conversation.close());
    function turn(
      text: string,
      script: Reply[],
      { always = say("Done."), signal = new AbortController().signal } = {},
    ) {
      [replies, otherwise] = [script, always];
      return conversation.prompt(text, async (event) => void events.push(event), signal);
    }
    return { conversation, turn };
  }

  const spent = () => {
    const usage = events.filter((event) => event.type === "usage");
    const unknown = usage.some(({ costUsd }) => costUsd === null);
    return {
      tokens: usage.reduce((sum, { tokens }) => sum + tokens, 0),
      cost: unknown ? null : usage.reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0),
    };
  };
  const lastRequest = () => JSON.stringify(model.requests.at(-1)?.raw);
  return { root, folder, home, model, asked, events, open, spent, lastRequest };
}

export function tool(name: string, answer: (signal: AbortSignal) => Promise<string>): Tool {
  return {
    name,
    description: `The ${name} tool.`,
    input: { type: "object", properties: {} },
    call: async (_, signal) => ({ text: await answer(signal) }),
  };
}
