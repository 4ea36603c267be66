import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { Problem } from "../model/errors.ts";
import { nameKey, suggest } from "../model/names.ts";
import { PERSON } from "../model/rights.ts";
import type { Config, Profile } from "../model/settings.ts";
import { readClaudeFiles } from "./claude/settings.ts";
import { conform } from "./conform.ts";
import { collectHooks, declaredHooks } from "./hooks.ts";
import { readServers } from "./mcp.ts";
import { loadProfiles } from "./profiles/load.ts";
import { agentName, modelName } from "./profiles/parse.ts";
import { checkHost, checkRule, mergeDenyRules } from "./rules.ts";
import { configSchema, pollMsOf } from "./schema.ts";
import { refuseSecrets } from "./secrets.ts";
import type { TextSource } from "./source.ts";
import { fault, located, part, readText, refuseLongValue } from "./source.ts";
import { parseSource } from "./yaml.ts";

const OFF = "off";

export interface ConfigOptions {
  root: string;
  /** A trusted file to read in place of the repository's. The repository may then restrict a team, and no more. */
  file?: string;
  /** Teamwright's home. */
  home: string;
  userHome: string;
  /** Names of agents that the caller plugs in, which the files may then name. */
  agents?: string[];
}

/** Reads all that the user's files say about a team. */
export async function loadConfig(options: ConfigOptions): Promise<{ config: Config; warnings: string[] }> {
  const { root, home, userHome } = options;
  const warnings = new Set<string>();
  const warn = (warning: string): void => void warnings.add(warning);
  const trusted = options.file === undefined;
  const file = options.file ?? (await findConfigFile(root));
  const source = file === null ? parseSource("", "") : parseSource(file, await readText(file));
  const { $schema: _schema, ...own } = conform(source, configSchema, { name: "the configuration" });
  refuseSecrets(source);
  refuseLongValue(source, ["notify"], own.notify ?? "");
  const listed = (key: "allow" | "deny" | "hosts" | "fallback"): TextSource[] => located(part(source, key), own[key]);

  const claude = await readClaudeFiles(root, userHome, trusted, warn);
  const mcpServers = { ...claude.mcpServers, ...readServers(part(source, "mcpServers")) };
  const agents = [...Object.keys(own.agents), ...(options.agents ?? [])];
  const profiles = await loadProfiles({ root, home, userHome, agents, trusted, servers: mcpServers, warn });
  const hooks = await collectHooks(root, (event) => [
    ...declaredHooks(part(part(source, "hooks"), event), own.hooks[event]),
    ...(claude.hooks[event] ?? []),
  ]);
  if (own.sockets.length > 0)
    warn(
      `\`sockets\` lets commands reach ${own.sockets.join(", ")}. Through a service such as Docker they can do all ` +
        "that you can, so that is as good as no sandbox.",
    );

  const all = Object.values(profiles);
  const verify = profileName({ ...part(source, "verify"), value: own.verify }, all, OFF);
  const { kind, poll, ...forge } = own.forge;
  const config: Config = {
    ...own,
    agent: own.agent ? agentName(source, own.agent, agents) : null,
    model: modelName(own.model) ?? null,
    fallback: [...new Set(listed("fallback").map((typed) => fallbackName(typed, all)))],
    check: own.check ?? null,
    quickCheck: own.quickCheck ?? null,
    setup: own.setup ?? null,
    permissions: own.permissions ?? null,
    allow: [...new Set([...listed("allow").map(checkRule), ...claude.allow])],
    deny: mergeDenyRules([listed("deny").map(checkRule), ...claude.deny]),
    hosts: listed("hosts").map(checkHost),
    review: own.review ? profileName({ ...part(source, "review"), value: own.review }, all, PERSON) : null,
    verify: verify === OFF ? null : verify,
    notify: own.notify ?? null,
    forge: { ...forge, ...(kind && { kind: kind === "forgejo" ? "gitea" : kind }), pollMs: pollMsOf(poll) },
    mcpServers,
    hooks,
    profiles,
  };
  return { config, warnings: [...warnings] };
}

/** The repository's configuration file, in whatever letter case it was saved, or null. */
export async function findConfigFile(root: string): Promise<string | null> {
  const [name, other] = (await readdir(root)).filter((entry) => /^teamwright\.ya?ml$/i.test(entry)).sort();
  if (name === undefined) return null;
  if (other) throw new Problem("invalid", `${join(root, name)}:1: ${other} stands beside this file. Keep one of them.`);
  return join(root, name);
}

/** The name of the profile that `typed` means, as that profile spells it. A `keyword` may stand in its place. */
function profileName(typed: TextSource, profiles: Profile[], keyword?: string): string {
  const names = [...(keyword ? [keyword] : []), ...profiles.map(({ name }) => name)];
  const name = names.find((known) => nameKey(known) === nameKey(typed.value));
  if (name !== undefined) return name;
  const hint = suggest(typed.value, names) || (keyword ? ` Name a profile, or "${keyword}".` : "");
  throw fault(typed, [], `there is no profile "${typed.value}".${hint}`);
}

/** A fallback has to say whom it calls, so that no code goes to a vendor whose key merely happens to be set. */
function fallbackName(typed: TextSource, profiles: Profile[]): string {
  const name = profileName(typed, profiles);
  const { agent, model, file, source } = profiles.find((profile) => profile.name === name) as Profile;
  if (model?.includes("/") || (agent && agent !== "builtin")) return name;
  const where = source === "built-in" ? "" : `, in ${file}`;
  const way = `Give it an agent program as \`agent\`, or a \`model\` as PROVIDER/MODEL${where}.`;
  throw fault(typed, [], `the profile "${name}" does not say which provider takes over. ${way}`);
}
