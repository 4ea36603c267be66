import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** An empty folder that is removed when the current test finishes. */
export function scratch(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "tw-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** Writes files below `folder`, making the folders on the way. */
export function write(folder: string, files: Record<string, string>): void {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/** Runs git as a user with a fixed identity and none of the machine's configuration. Throws if git fails. */
export function git(folder: string, ...args: string[]): string {
  const env = {
    PATH: process.env.PATH,
    GIT_CONFIG_GLOBAL: "/dev/null",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_AUTHOR_NAME: "Test",
    GIT_AUTHOR_EMAIL: "test@example.com",
    GIT_COMMITTER_NAME: "Test",
    GIT_COMMITTER_EMAIL: "test@example.com",
  };
  return execFileSync("git", args, { cwd: folder, env, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 28 }).trim();
}

/** A repository in a scratch folder, with `files` as the one commit of its branch `main`. */
export function makeRepo(files: Record<string, string>): string {
  const folder = join(scratch(), "repo");
  mkdirSync(folder);
  write(folder, files);
  git(folder, "init", "--quiet", "--initial-branch=main");
  git(folder, "add", "--all");
  git(folder, "commit", "--quiet", "--allow-empty", "--message=Start");
  return folder;
}

/** Variables that let the programs which tests start share what Node has compiled. That halves their start-up time. */
export const sharedCompileCache = { NODE_COMPILE_CACHE: join(import.meta.dirname, "../../node_modules/.cache/node") };
