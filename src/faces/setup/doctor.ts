import { resolve } from "node:path";
import { readConfig, resolveSettings } from "../../actions/teams/settings.ts";
import { homeOf } from "../../app.ts";
import { findConfigFile } from "../../config/load.ts";
import { openRepository, type Repository } from "../../git/repository.ts";
import { needProgram } from "../../guard/programs.ts";
import { messageOf, Problem } from "../../model/errors.ts";
import type { Config } from "../../model/settings.ts";
import { counted } from "../../model/text.ts";
import type { Invocation } from "../cli/command.ts";
import { exit, say } from "../cli/output.ts";
import { fields, paragraphs } from "../text/layout.ts";
import {
  type Finding,
  tryBoard,
  tryForge,
  tryGh,
  tryGit,
  tryPiece,
  tryRepository,
  trySandbox,
  tryTmux,
} from "./probes.ts";
import { type AgentConfig, tryAgents } from "./try-agents.ts";
import { checkFault } from "./try-check.ts";

interface DoctorOptions {
  config?: string;
  download?: boolean;
  /** False with --no-check. */
  check: boolean;
}

interface Diagnosis {
  /** No piece that a team needs has failed. */
  ok: boolean;
  findings: Finding[];
}

/** What the agents are tried with while the configuration cannot be read. */
const unconfigured: AgentConfig = { agent: null, model: null, providers: {}, agents: {}, peers: {} };

export async function doctor({ options, open, show }: Invocation<DoctorOptions>): Promise<number> {
  const opening = openRepository(process.cwd());
  const repository = await opening.catch(() => null);
  const root = repository?.root ?? process.cwd();
  const { config, finding } = await tryConfig(root, options.config && resolve(options.config));
  const pieces = await Promise.all([
    // bin/teamwright.js has made sure that this Node is new enough.
    tryPiece("node", true, async () => process.version),
    tryPiece("git", true, tryGit),
    tryPiece("bash", true, async () => needProgram("bash")),
    tryPiece("board", true, async () => tryBoard(await open())),
    tryPiece("repository", false, async () => tryRepository(await opening)),
    finding,
    config ? tryCheck(config, repository, options).catch(failedCheck) : [],
    tryPiece("sandbox", config?.permissions === "sandbox", trySandbox),
    tryPiece("tmux", false, tryTmux),
    tryPiece("gh", false, tryGh),
    config ? tryForge(config.forge, repository) : [],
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

/** A check that fails on the base counts as failed, since it would stop a team. A missing check is only a warning. */
async function tryCheck(config: Config, repository: Repository | null, options: DoctorOptions): Promise<Finding> {
  const name = "check";
  const [cwd, { env }] = [process.cwd(), process];
  const settings = await resolveSettings(config, repository?.root ?? cwd, {});
  const { check, setup, inferred } = settings;
  const none = "None was found, so work would land unverified. Set `check` in teamwright.yaml.";
  const found: Finding = check
    ? { name, status: "ok", detail: inferred.check ? `${check}, inferred from ${inferred.check}` : check }
    : { name, status: "warning", detail: none };
  const base = await repository?.resolve("HEAD");
  if (!options.check || !repository || !base || (check ?? setup) === null) return found;

  say(`Running ${[setup, check].flatMap((line) => (line ? `\`${line}\`` : [])).join(" and ")} in a new workspace.`);
  const interrupted = new AbortController();
  const interrupt = (): void => interrupted.abort(new Problem("unavailable", "It was interrupted."));
  process.once("SIGINT", interrupt);
  const place = { installation: { home: homeOf(cwd, env), env, cwd }, repository, base, signal: interrupted.signal };
  const fault = await checkFault(place, settings, !options.config).finally(() => process.off("SIGINT", interrupt));
  if (fault) return { name, status: "failed", detail: fault };
  return check
    ? { ...found, detail: `${found.detail}. It passes${settings.sandboxed ? " in the sandbox" : ""}` }
    : found;
}

function failedCheck(error: unknown): Finding {
  return { name: "check", status: "failed", detail: messageOf(error) };
}

function drawDiagnosis({ ok, findings }: Diagnosis): string {
  const rows = findings.map(({ name, status, detail }) => [`${status.padEnd(7)}  ${name}`, detail]);
  const failed = findings.filter(({ status }) => status === "failed");
  return paragraphs(
    fields(Object.fromEntries(rows)),
    ok ? "Teamwright can work here." : `Teamwright cannot work here: ${counted(failed.length, "piece")} failed.`,
  );
}
