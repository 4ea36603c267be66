import { resolve } from "node:path";
import { readConfig } from "../../actions/teams/settings.ts";
import { homeOf } from "../../app.ts";
import { inferCommands } from "../../config/infer.ts";
import { findConfigFile } from "../../config/load.ts";
import { openRepository } from "../../git/repository.ts";
import { messageOf, Problem } from "../../model/errors.ts";
import type { Config } from "../../model/settings.ts";
import { counted } from "../../model/text.ts";
import type { Invocation } from "../cli/command.ts";
import { exit } from "../cli/exit.ts";
import { fields, paragraphs } from "../text/layout.ts";
import { type Finding, tryPiece } from "./finding.ts";
import { type AgentConfig, tryAgents } from "./try-agents.ts";
import { tryBash, tryBoard, tryGh, tryGit, tryNode, tryRepository, trySandbox, tryTmux } from "./try-machine.ts";

export interface DoctorOptions {
  config?: string;
  download?: boolean;
}

interface Diagnosis {
  /** No piece that a team needs has failed. */
  ok: boolean;
  findings: Finding[];
}

/** What the agents are tried with while the configuration cannot be read. */
const unconfigured: AgentConfig = { agent: null, model: null, providers: {}, agents: {}, peers: {} };

export async function doctor({ options, open, show }: Invocation<DoctorOptions>): Promise<number> {
  const repository = openRepository(process.cwd());
  const root = (await repository.catch(() => null))?.root ?? process.cwd();
  const { config, finding } = await tryConfig(root, options.config && resolve(options.config));
  const pieces = await Promise.all([
    tryPiece("node", true, tryNode),
    tryPiece("git", true, tryGit),
    tryPiece("bash", true, tryBash),
    tryPiece("board", true, async () => tryBoard(await open())),
    tryPiece("repository", false, async () => tryRepository(await repository)),
    finding,
    config ? tryPiece("check", false, () => tryCheck(config, root)) : [],
    tryPiece("sandbox", config?.permissions === "sandbox", trySandbox),
    tryPiece("tmux", false, tryTmux),
    tryPiece("gh", false, tryGh),
    tryAgents(config ?? unconfigured, options.download ?? false),
  ]);
  const findings = pieces.flat();
  const ok = findings.every(({ status }) => status !== "failed");
  show({ ok, findings }, drawDiagnosis);
  return ok ? exit.success : exit.failure;
}

async function tryConfig(root: string, file: string | undefined): Promise<{ config?: Config; finding: Finding }> {
  const name = "configuration";
  const { env } = process;
  try {
    const { config, warnings } = await readConfig({ home: homeOf(process.cwd(), env), env, agents: [] }, root, file);
    if (warnings.length > 0) return { config, finding: { name, status: "warning", detail: warnings.join("\n") } };
    const detail = file ?? (await findConfigFile(root)) ?? "the defaults. `teamwright init` writes teamwright.yaml";
    return { config, finding: { name, status: "ok", detail } };
  } catch (error) {
    return { finding: { name, status: "failed", detail: messageOf(error) } };
  }
}

/** Names the check. Running it is for a team, which does so in a workspace. */
async function tryCheck({ check }: Config, root: string): Promise<string> {
  if (check) return check;
  const inferred = (await inferCommands(root)).check;
  if (inferred) return `${inferred.command}, inferred from ${inferred.from}`;
  throw new Problem("unknown", "None was found, so work would land unverified. Set `check` in teamwright.yaml.");
}

function drawDiagnosis({ ok, findings }: Diagnosis): string {
  const rows = findings.map(({ name, status, detail }) => [`${status.padEnd(7)}  ${name}`, detail]);
  const failed = findings.filter(({ status }) => status === "failed");
  return paragraphs(
    fields(Object.fromEntries(rows)),
    ok ? "Teamwright can work here." : `Teamwright cannot work here: ${counted(failed.length, "piece")} failed.`,
  );
}
