import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { vi } from "vitest";
import { findGitea } from "../../scripts/system-programs.ts";
import { freePort } from "../support/postgres.ts";
import { LABEL, type Person, type World } from "./world.ts";

/** In CI a missing Gitea fails the tests that need it. */
export const skipGitea = !findGitea() && !process.env.CI;

const PASSWORD = "made-up-password";

/** Starts a real Gitea in a scratch folder, on loopback. */
export async function startGitea() {
  const folder = mkdtempSync(join(tmpdir(), "teamwright-gitea-"));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const settings = `WORK_PATH = ${folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[log]
logger.router.MODE =
`;
  // Gitea refuses to run as root, and another user may not be able to reach the place where it is installed.
  const idOfNobody = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  const user = process.getuid?.() === 0 ? { uid: idOfNobody("-u"), gid: idOfNobody("-g") } : undefined;
  const [program, ini] = [join(folder, "gitea"), join(folder, "app.ini")];
  copyFileSync(findGitea() ?? "gitea is not installed", program);
  writeFileSync(ini, settings);
  if (user) for (const path of [folder, ini]) chownSync(path, user.uid, user.gid);
  const asOwner = { ...user, cwd: folder, env: { PATH: process.env.PATH, HOME: folder, USER: "gitea" } };
  const run = (args: string) => promisify(execFile)(program, ["--config", ini, ...args.split(" ")], asOwner);

  await run("migrate");
  const tokens: Record<string, string> = {};
  for (const who of ["ada", "mia", "sam"]) {
    const account = `--username ${who} --password ${PASSWORD} --email ${who}@example.invalid`;
    const { stdout } = await run(`admin user create ${account} --must-change-password=false --access-token`);
    tokens[who] = /\b[0-9a-f]{40}\b/.exec(stdout)?.[0] ?? "";
  }
  const server = spawn(program, ["--config", ini, "web"], { ...asOwner, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(server, "exit");
  await new Promise((resolve, reject) => {
    createInterface(server.stdout).on("line", (line) => line.includes("Starting new Web server") && resolve(line));
    exited.then(() => reject(new Error("Gitea has exited.")));
  });
  // It prints that line just before it listens.
  await vi.waitFor(() => fetch(`${url}/api/healthz`), { timeout: 60_000 });

  async function api(who: Person, method: string, path: string, body?: object) {
    const headers = { authorization: `token ${tokens[who]}`, "content-type": "application/json" };
    const reply = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${text}`);
    return text && JSON.parse(text);
  }

  let repositories = 0;
  /** Makes an empty repository. */
  async function world(): Promise<World> {
    const repo = `app${++repositories}`;
    const at = `/repos/ada/${repo}`;
    await api("ada", "POST", "/user/repos", { name: repo, default_branch: "main" });
    await api("ada", "PUT", `${at}/collaborators/mia`, { permission: "write" });
    const label = await api("ada", "POST", `${at}/labels`, { name: LABEL, color: "#000000" });
    return {
      kind: "gitea",
      url,
      name: `ada/${repo}`,
      tokenOf: (who) => tokens[who] ?? "",
      remote: (owner = "ada") => `http://${owner}:${PASSWORD}@127.0.0.1:${port}/${owner}/${repo}.git`,
      fork: () => api("sam", "POST", `${at}/forks`, {}),
      openIssue: async (who, title, body) => (await api(who, "POST", `${at}/issues`, { title, body })).number,
      editIssue: (who, number, change) => api(who, "PATCH", `${at}/issues/${number}`, change),
      setLabel: (who, number, on) =>
        on
          ? api(who, "POST", `${at}/issues/${number}/labels`, { labels: [label.id] })
          : api(who, "DELETE", `${at}/issues/${number}/labels/${label.id}`),
      demoteMia: () => api("ada", "PUT", `${at}/collaborators/mia`, { permission: "read" }),
      comment: (who, number, body) => api(who, "POST", `${at}/issues/${number}/comments`, { body }),
      review: (who, number, body, on) =>
        api(who, "POST", `${at}/pulls/${number}/reviews`, {
          event: "COMMENT",
          body,
          comments: on ? [{ path: on.path, new_position: on.line, body: on.body }] : [],
        }),
      ci: (commit, context, state, description) =>
        api("ada", "POST", `${at}/statuses/${commit}`, { context, state, description }),
      // Gitea refuses to merge until it has looked for conflicts, which it does in the background.
      merge: (number) =>
        vi.waitFor(() => api("mia", "POST", `${at}/pulls/${number}/merge`, { Do: "merge" }), {
          timeout: 120_000,
          interval: 500,
        }),
    };
  }

  async function stop() {
    server.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  }
  return { world, api, stop };
}
