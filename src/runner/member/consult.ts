import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import type { Consultation, Installation } from "../../actions/context.ts";
import { pickAgent } from "../../actions/members/agents.ts";
import { checkoutOf } from "../../actions/places.ts";
import { teamSecrets } from "../../actions/secrets.ts";
import { schemaOf } from "../../actions/tools.ts";
import type { Agent, Tool } from "../../agents/agent.ts";
import { openMasked } from "../../agents/masked.ts";
import { findTeam, getTeam } from "../../board/records.ts";
import { currentOutages } from "../../board/teams/outages.ts";
import type { Cost, Overrun } from "../../board/teams/spending.ts";
import { chargeTeam } from "../../board/turns/turns.ts";
import { openShell } from "../../guard/open-shell.ts";
import { decide } from "../../guard/permissions/decide.ts";
import type { Policy } from "../../guard/permissions/policy.ts";
import { childEnv } from "../../guard/secrets/environment.ts";
import { OVERAGE_RULE } from "../../model/ask.ts";
import { Problem } from "../../model/errors.ts";
import type { Settings } from "../../model/settings.ts";
import { prompt } from "../../prompts/prompt.ts";
import { fallbackAgents } from "../agent-finder.ts";
import { sendPrompt } from "./exchange.ts";
import { permissionOf } from "./permit.ts";
import { Transcript } from "./transcript.ts";
import { Watchdog } from "./watchdog.ts";

/** One turn outside any task, in which a model that can only read answers through a tool. */
export async function consult<T>(installation: Installation, consultation: Consultation<T>): Promise<T> {
  const { store, home, env: inherited } = installation;
  const { settings, team, name, signal } = consultation;
  const agent = await availableAgent(installation, settings, consultation.model);
  // A hook may consult a model about a team that is not on the board yet.
  const stored = team === null ? undefined : await store.read((reader) => findTeam(reader, team));
  const project = stored ?? { folder: installation.cwd, base: null, remote: null };
  const checkout = checkoutOf(installation, project);
  const secrets = await teamSecrets(installation, project, settings).findFiles();
  const redact = secrets.mask;
  const by = { agent: agent.name, model: agent.model ?? null };
  const charge = async (cost: Cost): Promise<Overrun | null> =>
    team === null ? null : store.write(team, async (tx) => chargeTeam(tx, await getTeam(tx, team), by, cost));
  const refusal = await charge({ turns: 1 });
  if (refusal) throw new Problem("refused", refusal.question.text);

  let answer: { value: T } | undefined;
  const tool: Tool = {
    name: consultation.tool,
    description: prompt(`tools#${consultation.tool}`),
    input: schemaOf(consultation.answer),
    async call(input) {
      const parsed = consultation.answer.safeParse(JSON.parse(redact(JSON.stringify(input ?? {}))));
      if (!parsed.success) return { text: z.prettifyError(parsed.error), error: true };
      answer = { value: parsed.data };
      return { text: prompt("replies#submitted"), last: true };
    },
  };

  const cleanUp: (() => Promise<void>)[] = [];
  try {
    const stateFolder = await mkdtemp(join(home, "consult-"));
    cleanUp.push(() => rm(stateFolder, { recursive: true, force: true }));
    const folder = consultation.folder ?? join(stateFolder, "empty");
    await mkdir(folder, { recursive: true });
    const env = (keys: readonly string[]): Record<string, string> => childEnv({ inherited, settings, checkout, keys });
    const shell = await openShell({ cwd: folder, env: env([]), confinement: null, stateFolder });
    cleanUp.push(() => shell.close());
    const hidden = settings.sandboxed ? [home, inherited.HOME ?? home] : [home];
    const access = { workspace: folder, writable: [], readable: [folder], hidden, hosts: [] };
    const policy: Policy = { ...access, mode: "read-only", allow: [], deny: settings.deny, trusted: [] };
    const conversation = await openMasked(agent, secrets, {
      folder,
      stateFolder,
      shell,
      signal,
      env: env(agent.keys),
      tools: [tool],
      mcpServers: {},
      skills: [],
      instructions: prompt("roles#consultant"),
      abilities: consultation.folder ? ["read", "bash"] : [],
      mayPayOverage: async () => settings.allow.includes(OVERAGE_RULE),
      permit: async (request) => permissionOf(await decide(request, policy)),
    });
    cleanUp.push(() => conversation.close());
    const transcript = team === null ? null : new Transcript(store, { team, member: name, task: null }, redact);
    cleanUp.push(async () => transcript?.close());
    const silenceMs = settings.timeouts.silence * 60_000;
    const turn = { conversation, text: consultation.text, transcript, signal, silenceMs };
    const end = await sendPrompt({ ...turn, charge, watchdog: new Watchdog() });
    if (answer) return answer.value;
    const cause = "message" in end ? redact(end.message) : `it did not call ${tool.name}`;
    throw new Problem("unavailable", `the model gave no answer: ${cause}`);
  } finally {
    for (const step of cleanUp.reverse()) await step();
  }
}

/** The team's own agent or, while its provider is out for long, the first fallback whose provider is not. */
async function availableAgent(
  installation: Installation,
  settings: Settings,
  model: string | undefined,
): Promise<Agent> {
  const own = await pickAgent(installation, settings, { model });
  const outages = await installation.store.read(currentOutages);
  const isUp = (agent: Agent): boolean =>
    !outages.some(({ provider, lasting }) => lasting && provider === agent.provider);
  return isUp(own) ? own : ((await fallbackAgents(installation, settings)).find(isUp) ?? own);
}
