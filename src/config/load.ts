import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type * as z from "zod";
import { Problem } from "../model/errors.ts";
import { nameKey, suggest } from "../model/names.ts";
import { PERSON } from "../model/rights.ts";
import { type Config, type ForgeSettings, type Hooks, hookEvents, type Profile } from "../model/settings.ts";
import { readClaudeFiles } from "./claude.ts";
import { conform } from "./conform.ts";
import { pinScripts } from "./hook-scripts.ts";
import { declaredHooks } from "./hooks.ts";
import { refuseLongValue } from "./long-values.ts";
import { readServer, serverEntries } from "./mcp.ts";
import { agentName, modelName } from "./profile.ts";
import { loadProfiles } from "./profiles.ts";
import { checkHost, checkRule, mergeDenyRules } from "./rules.ts";
import { configSchema, pollMsOf } from "./schema.ts";
import { refuseSecrets } from "./secrets.ts";
import { fault, parseSource, part, readText, type Source } from "./source.ts";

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
  const rules = (key: "allow" | "deny"): string[] =>
    own[key].map((value, index) => checkRule({ value, at: () => source.at([key, index]) }));

  const claude = await readClaudeFiles(root, userHome, trusted, warn);
  const ownServers = serverEntries(part(source, "mcpServers")).map(([name, server]) => [
    name,
    readServer(name, server),
  ]);
  const mcpServers = { ...claude.mcpServers, ...Object.fromEntries(ownServers) };
  const agents = [...Object.keys(own.agents), ...(options.agents ?? [])];
  const profiles = await loadProfiles({ root, home, userHome, agents, trusted, servers: mcpServers, warn });

  const hooks: Hooks = { handlers: {}, files: {} };
  for (const event of hookEvents) {
    const all = [
      ...declaredHooks(part(part(source, "hooks"), event), own.hooks[event]),
      ...(claude.hooks[event] ?? []),
    ];
    // A handler that two files declare runs once, as in Claude Code.
    for (const hook of new Map(all.map((hook) => [JSON.stringify(hook.handler), hook])).values()) {
      hooks.handlers[event] ??= [];
      hooks.handlers[event].push(await pinScripts(hook, root, hooks.files));
    }
  }

  if (own.sockets.length > 0)
    warn(
      `\`sockets\` lets commands reach ${own.sockets.join(", ")}. Through a service such as Docker they can do all ` +
        "that you can, so that is as good as no sandbox.",
    );

  const verify = profileOr(OFF, "verify", source, own.verify, profiles);
  const config: Config = {
    ...own,
    agent: own.agent ? agentName(source, own.agent, agents) : null,
    model: modelName(own.model) ?? null,
    fallback: [...new Set(own.fallback.map((typed, index) => fallbackName(source, index, typed, profiles)))],
    check: own.check ?? null,
    quickCheck: own.quickCheck ?? null,
    setup: own.setup ?? null,
    permissions: own.permissions ?? null,
    allow: [...new Set([...rules("allow"), ...claude.allow])],
    deny: mergeDenyRules([rules("deny"), ...claude.deny]),
    hosts: own.hosts.map((value, index) => checkHost({ value, at: () => source.at(["hosts", index]) })),
    review: own.review ? profileOr(PERSON, "review", source, own.review, profiles) : null,
    verify: verify === OFF ? null : verify,
    notify: own.notify ?? null,
    forge: forgeSettings(own.forge),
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

/** A fallback has to say whom it calls, so that no code goes to a vendor whose key merely happens to be set. */
function fallbackName(source: Source, index: number, typed: string, profiles: Record<string, Profile>): string {
  const all = Object.values(profiles);
  const profile = all.find(({ name }) => nameKey(name) === nameKey(typed));
  const refuse = (text: string): Error => fault(source, ["fallback", index], text);
  if (!profile)
    throw refuse(
      `there is no profile "${typed}".${suggest(
        typed,
        all.map(({ name }) => name),
      )}`,
    );
  const { name, agent, model, file } = profile;
  if (model?.includes("/") || (agent && agent !== "builtin")) return name;
  const way = `Give it an agent program as \`agent\`, or a \`model\` as PROVIDER/MODEL`;
  throw refuse(
    `the profile "${name}" does not say which provider takes over. ${way}${profile.source === "built-in" ? "" : `, in ${file}`}.`,
  );
}

/** The value of `key`, which names a profile or is `keyword`. */
function profileOr(
  keyword: string,
  key: string,
  source: Source,
  typed: string,
  profiles: Record<string, Profile>,
): string {
  const names = [keyword, ...Object.values(profiles).map(({ name }) => name)];
  const name = names.find((known) => nameKey(known) === nameKey(typed));
  if (name !== undefined) return name;
  throw fault(
    source,
    [key],
    `there is no profile "${typed}".${suggest(typed, names) || ` Name a profile, or "${keyword}".`}`,
  );
}

function forgeSettings({ kind, poll, ...rest }: z.output<typeof configSchema>["forge"]): ForgeSettings {
  return { ...rest, ...(kind && { kind: kind === "forgejo" ? "gitea" : kind }), pollMs: pollMsOf(poll) };
}
