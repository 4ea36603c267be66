import { Problem } from "../model/errors.ts";
import type { ForgeSettings } from "../model/settings.ts";
import type { Env } from "../process/marks.ts";
import type { Address } from "./address.ts";
import type { Access, Forge } from "./forge.ts";
import { tokenFromGh } from "./gh.ts";

export interface Login {
  kind: NonNullable<ForgeSettings["kind"]>;
  url: string;
  token: string;
  /** The variable that holds the token. Undefined if it came from `gh`. */
  tokenEnv: string | undefined;
}

const knownHosts: Record<string, Login["kind"]> = {
  "github.com": "github",
  "codeberg.org": "gitea",
  "gitea.com": "gitea",
};

export function kindOf({ kind, url }: ForgeSettings, { origin }: Address): Login["kind"] | undefined {
  return kind ?? knownHosts[URL.parse(url ?? origin ?? "")?.host ?? ""];
}

/** Works out which forge a remote is on, and finds a token for it. Throws what is missing. */
export async function findLogin(settings: ForgeSettings, remote: Address, cwd: string, env: Env): Promise<Login> {
  const url = (settings.url ?? remote.origin)?.replace(/\/+(api\/v[13]\/*)?$/, "");
  const way = "Set `forge: { kind, url, tokenEnv }` in teamwright.yaml, as docs/forge.md shows.";
  if (!url) throw new Problem("invalid", `the remote is on no known forge. ${way}`);
  const { host } = new URL(url);
  const kind = kindOf(settings, remote);
  const variables = settings.tokenEnv ? [settings.tokenEnv] : usualVariables(kind, host);
  const tokenEnv = variables.find((name) => env[name]?.trim());
  const mayUseGh = !tokenEnv && !settings.tokenEnv && (kind ?? "github") === "github";
  const token = tokenEnv ? env[tokenEnv]?.trim() : mayUseGh && (await tokenFromGh(host, cwd, env));
  // A host for which `gh` has a login is GitHub Enterprise.
  const found = kind ?? (token && !tokenEnv ? "github" : undefined);
  if (!found) throw new Problem("invalid", `${host} is no known forge. ${way}`);
  if (!token) {
    const login = mayUseGh ? `, or run \`gh auth login --hostname ${host}\`` : "";
    throw new Problem("invalid", `there is no token for ${host}. Set ${variables[0]}${login}.`);
  }
  // The error for a header that cannot be sent would show the token.
  if (!/^[!-~]+$/.test(token)) throw new Problem("invalid", `${tokenEnv} holds more than a token. Set it anew.`);
  return { kind: found, url, token, tokenEnv };
}

function usualVariables(kind: Login["kind"] | undefined, host: string): string[] {
  if (kind === undefined) return [];
  if (kind !== "github") return ["GITEA_TOKEN", "FORGEJO_TOKEN"];
  const isCloud = host === "github.com" || host.endsWith(".ghe.com");
  return isCloud ? ["GH_TOKEN", "GITHUB_TOKEN"] : ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
}

/** Loads the client of a login's forge, for one repository there. */
export async function openForge({ kind, url, token }: Login, repository: string, signal: AbortSignal): Promise<Forge> {
  const access: Access = { url, token, repository, signal };
  return kind === "github" ? (await import("./github.ts")).github(access) : (await import("./gitea.ts")).gitea(access);
}
