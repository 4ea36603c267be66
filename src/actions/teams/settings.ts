import { homedir } from "node:os";
import * as z from "zod";
import { Problem } from "../../model/errors.ts";
import { permissionModes } from "../../model/keywords.ts";
import { limits } from "../../model/limits.ts";
import { filledText } from "../../model/plan.ts";
import { Budget } from "../../model/schemas.ts";
import type { Config, Settings } from "../../model/settings.ts";
import { keyword } from "../action.ts";
import type { Installation } from "../context.ts";
import { overrideAgent } from "../members/agents.ts";

/** What a person may set on the command line, over what the files say. */
export const teamOptions = z.strictObject({
  workers: z.number().int().min(1).max(limits.workers).optional(),
  checkWorkers: z.number().int().min(1).max(limits.workers).optional(),
  agent: z.string().optional(),
  model: z.string().optional(),
  check: filledText.optional(),
  setup: filledText.optional(),
  allowRed: z.boolean().optional(),
  readOnly: z.boolean().optional(),
  permissions: keyword(permissionModes).optional(),
  budget: Budget.optional(),
  config: z.string().optional().describe("A trusted configuration file, in place of the repository's"),
});

/** The options that a team has been given so far, with what `approve --always` and a login to a forge added. */
export type Options = z.output<typeof teamOptions> & { always?: string[]; forgeTokenEnv?: string | undefined };

/** Later options win. A later mode replaces the earlier one, in whichever of its two forms that was given. */
export function mergeOptions(earlier: Options, later: Options): Options {
  const given = Object.fromEntries(Object.entries(later).filter(([, value]) => value !== undefined));
  const mode = later.permissions || later.readOnly ? { permissions: undefined, readOnly: undefined } : {};
  return { ...earlier, ...mode, ...given, budget: { ...earlier.budget, ...later.budget } };
}

export async function readConfig(
  { home, env, agents }: Pick<Installation, "home" | "env" | "agents">,
  root: string,
  file?: string,
): Promise<{ config: Config; warnings: string[] }> {
  const { loadConfig } = await import("../../config/load.ts");
  return loadConfig({ root, file, home, userHome: env.HOME ?? homedir(), agents: agents.map(({ name }) => name) });
}

/** The settings of a team in `root`: the files, then the options, then what can be inferred for the rest. */
export async function resolveSettings(config: Config, root: string, options: Options): Promise<Settings> {
  const settings = await applyOptions({ ...config, ceiling: "bypass", allowRed: false, inferred: {} }, options);
  if (settings.permissions === "read-only")
    return { ...settings, check: options.check ?? null, quickCheck: null, setup: options.setup ?? null };
  if (settings.check !== null && settings.setup !== null) return settings;
  const found = await (await import("../../config/infer.ts")).inferCommands(root);
  for (const key of ["check", "setup"] as const) {
    const inferred = found[key];
    if (settings[key] !== null || !inferred) continue;
    settings[key] = inferred.command;
    settings.inferred[key] = inferred.from;
  }
  return settings;
}

/** Puts options over settings, and chooses the permission mode by whether the sandbox works here. */
export async function applyOptions(
  base: Config & Pick<Settings, "ceiling" | "allowRed" | "inferred">,
  options: Options,
): Promise<Settings> {
  if (options.readOnly && options.permissions && options.permissions !== "read-only") {
    const both = `--read-only and --permissions ${options.permissions}`;
    throw new Problem("invalid", `${both} contradict each other. Give one of them.`);
  }
  const forced = options.readOnly ? "read-only" : options.permissions;
  const wanted = forced ?? base.permissions;
  const usesSandbox = wanted !== "ask" && wanted !== "bypass";
  const fault = usesSandbox ? await (await import("../../guard/sandbox/probe.ts")).sandboxFault() : null;
  if (fault && wanted === "sandbox")
    throw new Problem("invalid", `the sandbox was asked for, and does not work here. ${fault}`);
  const permissions = wanted ?? (fault ? "ask" : "sandbox");
  const { check, setup } = base.inferred;
  return {
    ...base,
    permissions,
    ceiling: forced ?? (permissions === "read-only" ? permissions : base.ceiling),
    sandboxed: usesSandbox && !fault,
    workers: options.workers ?? base.workers,
    checkWorkers: options.checkWorkers ?? base.checkWorkers,
    ...overrideAgent(base, options),
    check: options.check ?? base.check,
    setup: options.setup ?? base.setup,
    inferred: { ...(check && !options.check && { check }), ...(setup && !options.setup && { setup }) },
    allowRed: options.allowRed ?? base.allowRed,
    allow: [...new Set([...base.allow, ...(options.always ?? [])])],
    ...(options.forgeTokenEnv && { forgeTokenEnv: options.forgeTokenEnv }),
    budget: { ...base.budget, ...options.budget },
  };
}
