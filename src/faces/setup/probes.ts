import { connect, siteOf } from "../../actions/forge/site.ts";
import { locate } from "../../agents/acp/install.ts";
import type { Teamwright } from "../../app.ts";
import { writeNote } from "../../board/teams/notes.ts";
import { nameOf } from "../../forge/address.ts";
import { unlessRefused } from "../../forge/http.ts";
import { kindOf } from "../../forge/login.ts";
import { cleanEnvironment, Git } from "../../git/command.ts";
import { type Repository, refuseOldGit } from "../../git/repository.ts";
import { sandboxFault } from "../../guard/sandbox/probe.ts";
import { isProblem, messageOf, orProblem, Problem } from "../../model/errors.ts";
import { RUNTIME } from "../../model/names.ts";
import type { ForgeSettings } from "../../model/settings.ts";
import { run } from "../../process/run.ts";
import { schemaVersion } from "../../store/migrations.ts";

/** What `doctor` has found out about one piece. */
export interface Finding {
  name: string;
  /** `failed` means that no team can work, and `warning` that a team can do without this piece. */
  status: "ok" | "warning" | "failed";
  /** What was found or, unless it is `ok`, what is wrong and how to mend it. */
  detail: string;
}

/** `probe` says what it found, or throws what is wrong. */
export async function tryPiece(name: string, needed: boolean, probe: () => Promise<string>): Promise<Finding> {
  try {
    return { name, status: "ok", detail: await probe() };
  } catch (error) {
    return { name, status: needed ? "failed" : "warning", detail: messageOf(error) };
  }
}

// Each probe below returns what it found, or throws an error that says what is wrong and how to mend it.

function unavailable(message: string): Problem {
  return new Problem("unavailable", message);
}

export async function tryGit(): Promise<string> {
  if (!locate("git", process.env)) throw unavailable("git was not found. Install git 2.38 or later.");
  const version = await new Git(process.cwd()).line(["version"]);
  refuseOldGit(version);
  return version;
}

export async function tryRepository(repository: Repository | null): Promise<string> {
  const without = "Until then a team needs --worktree off or --read-only.";
  if (!repository) throw unavailable(`This folder is in no git repository. Run \`git init\` and commit. ${without}`);
  if (!(await repository.resolve("HEAD"))) throw unavailable(`${repository.root} has no commit. Make one. ${without}`);
  return repository.root;
}

export async function trySandbox(): Promise<string> {
  const fault = await sandboxFault();
  if (fault) throw unavailable(`${fault}\nWithout it, a team needs the mode \`ask\`, where you approve its commands.`);
  return "it starts";
}

/** Opening a board brings its schema up to date, and refuses a newer one. */
export async function tryBoard({ installation: { store } }: Teamwright): Promise<string> {
  await store.verify();
  const note = { scope: "(doctor)", path: "probe.md", author: RUNTIME };
  for (const text of ["Written.", ""]) await store.write(note.scope, (tx) => writeNote(tx, { ...note, text }, false));
  return `${store.location} is sound and can be written (${store.kind}, schema ${schemaVersion})`;
}

export function tryTmux(): Promise<string> {
  return firstLineOf(["tmux", "-V"], "Install tmux to give each member a pane.");
}

export async function tryGh(): Promise<string> {
  const without = "Without it or a token, `teamwright pr` pushes and prints a link.";
  const version = await firstLineOf(["gh", "--version"], `Install it from https://cli.github.com. ${without}`);
  await firstLineOf(["gh", "auth", "status"], `Run \`gh auth login\`. ${without}`);
  return `${version}, logged in`;
}

async function firstLineOf([program = "", ...args]: string[], fix: string): Promise<string> {
  const env = cleanEnvironment();
  if (!locate(program, env)) throw unavailable(`${program} was not found. ${fix}`);
  const { code, output } = await run([program, ...args], { cwd: process.cwd(), env, timeoutMs: 30_000 });
  if (code !== 0) throw unavailable(`\`${[program, ...args].join(" ")}\` failed. ${fix}`);
  return output.trim().split("\n")[0] ?? "";
}

/** Tries the login to the repository's forge, and its rights. A repository that is on no known forge has no finding. */
export async function tryForge(settings: ForgeSettings, repository: Repository | null): Promise<Finding[]> {
  const caller = { env: process.env, signal: new AbortController().signal };
  const site = repository && (await orProblem(siteOf(caller, repository, {}, await repository.currentBranch())));
  if (!site || isProblem(site) || !kindOf(settings, site.from)) return [];
  const finding = await tryPiece("forge", false, async () => {
    const { forge, login, pushedTo, into } = await connect(caller, site, settings);
    // The forge answers 403 for an app's token, which belongs to no user.
    const user = (await unlessRefused([403], forge.user())) ?? "an app";
    const who = `${user}, by ${login.tokenEnv ?? "gh's login"},`;
    if (!pushedTo.writable) throw unavailable(`${who} may not push to ${pushedTo.name} on ${login.url}.`);
    // These fail if the token's scopes leave out issues or pull requests.
    await forge.pullsFrom({ repository: pushedTo.name, branch: pushedTo.defaultBranch });
    await forge.openIssues("teamwright");
    const upstream = await forge.repository();
    if (!upstream.writable && login.kind === "github") {
      const effect = "GitHub then does not tell who its maintainers are, so only its owner's comments are acted on.";
      throw unavailable(`${who} may open pull requests in ${upstream.name}, and may not push to it. ${effect}`);
    }
    return `${who} may push to ${pushedTo.name} on ${login.url}. Pull requests go to ${nameOf(into)}`;
  });
  return [finding];
}
