import { existsSync } from "node:fs";
import { isIP } from "node:net";
import { join } from "node:path";
import { cleanEnvironment } from "../git/command.ts";
import type { Repository } from "../git/repository.ts";
import type { Env } from "../process/marks.ts";
import { capture } from "../process/run.ts";
import { ownerAndRepo } from "./forge.ts";

/** Where a git remote is on the web. */
export interface Address {
  /** Such as `https://github.com`, without the login that the remote's URL may hold. Null for a folder. */
  origin: string | null;
  /** The rest of the address of the repository's page. */
  path: string;
}

const SSH_MS = 10_000;

export async function addressOf(repository: Repository, remote: string, env: Env): Promise<Address> {
  const { git } = repository;
  const used = parseRemote(await git.line(["remote", "get-url", "--", remote]));
  // `insteadOf` may have turned the address into that of a local mirror.
  const written = used.url ? used : parseRemote((await git.answer(["config", `remote.${remote}.url`])) ?? "");
  const { url, path } = written.url ? written : used;
  if (!url) return { origin: null, path };
  if (url.protocol.startsWith("http")) return { origin: url.origin, path };
  const host = url.protocol.includes("ssh") ? await hostBehind(repository, url.hostname, env) : url.hostname;
  return { origin: `https://${host}`, path };
}

function parseRemote(text: string): { url: URL | null; path: string } {
  const url = URL.parse(text.includes("://") ? text : text.replace(/^([^/:]+):\/?/, "ssh://$1/"));
  return { url: url?.hostname ? url : null, path: (url?.pathname ?? text).replace(/(\.git)?\/?$/, "") };
}

/** The host that an alias of the user's SSH configuration stands for. `ssh -G` prints it, and connects to nothing. */
async function hostBehind({ git, root }: Repository, alias: string, env: Env): Promise<string> {
  const own = env.GIT_SSH_COMMAND ?? (await git.answer(["config", "core.sshCommand"]));
  const file = join(env.HOME ?? "", ".ssh", "config");
  const args = [...(!own && existsSync(file) ? ["-F", file] : []), "-G", "--", alias];
  const options = { cwd: root, env: cleanEnvironment(), timeoutMs: SSH_MS };
  const { stdout } = await capture(["sh", "-c", `${own ?? "ssh"} "$@"`, "ssh", ...args], options);
  const host = /^hostname (\S+)$/m.exec(stdout)?.[1] ?? alias;
  // A real name may be pinned to an IP address, or sent to the host that serves SSH on port 443.
  return isIP(host) && alias.includes(".") ? alias : host.replace(/^(alt)?ssh\./, "");
}

/** `owner/name`. */
export function nameOf({ path }: Address): string {
  return path.split("/").slice(-2).join("/");
}

export function pageOf({ origin, path }: Address): string | null {
  return origin && origin + path;
}

/** The page that opens a pull request from `branch` in `from` into `base` in `into`. */
export function compareLink(into: Address, base: string, from: Address, branch: string): string | null {
  if (!into.origin) return null;
  if (/^https?:\/\/gitlab\./.test(into.origin)) {
    const query = { "merge_request[source_branch]": branch, "merge_request[target_branch]": base };
    return `${pageOf(from)}/-/merge_requests/new?${new URLSearchParams(query)}`;
  }
  const inPath = (name: string): string => name.split("/").map(encodeURIComponent).join("/");
  return `${pageOf(into)}/compare/${inPath(base)}...${headName(into, from, inPath(branch))}?expand=1`;
}

/** A branch in a fork is named with the fork's owner. */
export function headName(into: Address, from: Address, branch: string): string {
  return from.path === into.path ? branch : `${ownerAndRepo(nameOf(from)).owner}:${branch}`;
}
