import { locate } from "../../agents/acp/install.ts";
import type { Teamwright } from "../../app.ts";
import { writeNote } from "../../board/teams/notes.ts";
import { cleanEnvironment, Git } from "../../git/command.ts";
import { type Repository, refuseOldGit } from "../../git/repository.ts";
import { needProgram } from "../../guard/programs.ts";
import { sandboxFault } from "../../guard/sandbox/probe.ts";
import { Problem } from "../../model/errors.ts";
import { RUNTIME } from "../../model/names.ts";
import { run } from "../../process/run.ts";
import { schemaVersion } from "../../store/migrations.ts";

// Each of these says what it found, or throws what is wrong with the fix.

function unavailable(message: string): Problem {
  return new Problem("unavailable", message);
}

export async function tryNode(): Promise<string> {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return process.version;
  throw unavailable(`This is ${process.version}, and Teamwright needs 22.19 or later. Install a newer Node.`);
}

export async function tryGit(): Promise<string> {
  if (!locate("git", process.env)) throw unavailable("git was not found. Install git 2.38 or later.");
  const version = await new Git(process.cwd()).line(["version"]);
  refuseOldGit(version);
  return version;
}

export async function tryBash(): Promise<string> {
  return needProgram("bash");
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
