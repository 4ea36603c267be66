import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Agent, Tool } from "../../agents/agent.ts";
import { findAgent, surveyAgents } from "../../agents/find.ts";
import { programs } from "../../agents/programs/index.ts";
import { openShell } from "../../guard/open-shell.ts";
import { childEnv } from "../../guard/secrets/environment.ts";
import { isProblem, orProblem, Problem } from "../../model/errors.ts";
import type { Config } from "../../model/settings.ts";
import { type Finding, tryPiece } from "./probes.ts";

export type AgentConfig = Pick<Config, "agent" | "model" | "providers" | "agents" | "peers">;

/** Keeps a program from fetching packages or a list of models as it starts. */
const offline: Record<string, string> = Object.assign(
  { npm_config_offline: "true" },
  ...programs.map((program) => program.offline),
);

/** The handshake offers one tool, so that it also shows whether the program accepts Teamwright's tools. */
const ping: Tool = {
  name: "ping",
  description: "",
  input: { type: "object", properties: {} },
  call: async () => ({ text: "" }),
};

/** Tries every agent. Only the one that a team would get can count as failed: the others give warnings. */
export async function tryAgents(config: AgentConfig, download: boolean): Promise<Finding[]> {
  const around = { ...config, env: process.env };
  const [surveys, chosen] = await Promise.all([surveyAgents(around), orProblem(findAgent(around))]);
  const findings = surveys.map(({ name, installed }) => {
    const needed = !isProblem(chosen) && chosen.name === name;
    return tryPiece(name, needed, async () => {
      const agent = needed ? chosen : await findAgent({ ...around, agent: name, model: null });
      if (name === "builtin") return agent.description;
      if (!installed && !download) {
        return `${agent.description}. Not started: its program is fetched at first use, or now with --download`;
      }
      await shakeHands(agent, config, download);
      return `${agent.description}. It answered the handshake`;
    });
  });
  const choice = tryPiece("agent", true, async () => {
    if (!isProblem(chosen)) return `teams use ${chosen.name}`;
    if (config.agent || config.model) throw chosen;
    throw new Problem("invalid", "None is ready to be chosen. Mend one of those below, or set `agent` to one.");
  });
  return Promise.all([choice, ...findings]);
}

/** Opens a conversation in an empty folder, and closes it. No prompt is sent, so nothing is spent. */
async function shakeHands(agent: Agent, config: AgentConfig, download: boolean): Promise<void> {
  const minutes = download ? 10 : 2;
  const signal = AbortSignal.timeout(minutes * 60_000);
  const scratch = await mkdtemp(join(tmpdir(), "teamwright-doctor-"));
  const [folder, stateFolder] = [join(scratch, "work"), join(scratch, "state")];
  const add = download ? {} : offline;
  const env = childEnv({
    inherited: process.env,
    settings: { ...config, env: [] },
    checkout: folder,
    keys: agent.keys,
    add,
  });
  try {
    await mkdir(folder);
    const conversation = await agent.open({
      folder,
      stateFolder,
      instructions: "",
      tools: [ping],
      abilities: [],
      mcpServers: {},
      skills: [],
      env,
      shell: await openShell({ cwd: folder, env, confinement: null, stateFolder }),
      permit: async () => ({ allowed: false, reason: "" }),
      signal,
    });
    await conversation.close();
  } catch (error) {
    if (!signal.aborted) throw error;
    throw new Problem("unavailable", `It did not answer within ${minutes} minutes. Start it by hand to see why.`);
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}
