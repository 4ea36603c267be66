import { delimiter, isAbsolute, resolve } from "node:path";
import { isProblem, Problem } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import { boardVariables, withoutRelativeLibraries } from "../process/environment.ts";
import { type Captured, capture } from "../process/run.ts";
import { captureQuickly } from "../process/starter.ts";

interface GitOptions {
  input?: string;
  env?: Record<string, string>;
  signal?: AbortSignal;
  /** Runs with the user's hooks and settings, as if they had typed it. Only `merge` and `pr` do that. */
  asUser?: boolean;
  /** Variables that it does not inherit. */
  withheld?: readonly string[];
}

/** Of git's variables, these say who the user is and how to reach remotes. The rest could point at another repository. */
const harmless = /^GIT_(CONFIG_(?!PARAMETERS)|AUTHOR_[NE]|COMMITTER_[NE]|SSH|SSL_|ASKPASS|EXEC_PATH|PROXY_|HTTP_|LFS_)/;

const runnerSettings = configFlags([
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.untrackedCache=false",
  "core.splitIndex=false",
  "core.safecrlf=false",
  // The board outlives a power cut, so the commits that it names must too.
  "core.fsync=loose-object,reference",
  "gc.auto=0",
  "maintenance.auto=false",
  "submodule.recurse=false",
  // A transfer over a dead connection ends after a minute.
  "http.lowSpeedLimit=1",
  "http.lowSpeedTime=60",
  "i18n.commitEncoding=UTF-8",
]);

/** Runs git in one folder, shielded from the hooks, signers and variables around it. */
export class Git {
  readonly folder: string;
  readonly #env: Record<string, string>;
  readonly #flags: string[];

  constructor(folder: string, env: Record<string, string> = {}, flags: string[] = []) {
    this.folder = folder;
    this.#env = env;
    this.#flags = flags;
  }

  /** Runs a command, and leaves its exit status to the caller. */
  run(args: string[], { input, env, signal, asUser, withheld }: GitOptions = {}): Promise<Captured> {
    const argv = ["git", ...(asUser ? [] : runnerSettings), ...this.#flags, ...args];
    const own = { ...this.#env, ...env };
    const options = { cwd: this.folder, env: cleanEnvironment(withheld), timeoutMs: limits.gitMs, input };
    // A command that reaches a remote or runs the user's hooks may leave a process behind, so it gets a group of its own.
    if (signal || asUser) return capture(argv, { ...options, env: { ...options.env, ...own }, signal });
    return captureQuickly(argv, { ...options, own });
  }

  /** The output as git printed it. A failure is a Problem. */
  async text(args: string[], options?: GitOptions): Promise<string> {
    const outcome = await this.run(args, options);
    if (outcome.code !== 0) throw this.failure(args, outcome);
    return outcome.stdout;
  }

  /** The output without its last newline. */
  async line(args: string[], options?: GitOptions): Promise<string> {
    return (await this.text(args, options)).replace(/\n$/, "");
  }

  async lines(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.text(args, options)).split("\n").filter(Boolean);
  }

  /** The fields of a command run with `-z`. */
  async fields(args: string[], options?: GitOptions): Promise<string[]> {
    return splitFields(await this.text(args, options));
  }

  /** For commands that say "no" with status 1: their output, or null for no. */
  async answer(args: string[], options?: GitOptions): Promise<string | null> {
    const outcome = await this.run(args, options);
    if (outcome.code !== 0 && outcome.code !== 1) throw this.failure(args, outcome);
    return outcome.code === 0 ? outcome.stdout.replace(/\n$/, "") : null;
  }

  failure(args: string[], outcome: Captured): Problem {
    const command = args.find((arg) => /^[a-z-]+$/.test(arg) && !arg.startsWith("-"));
    return new Problem("unavailable", `git ${command} failed in ${this.folder}: ${wordsOf(outcome)}`, {
      cause: outcome.ended,
    });
  }
}

/** Whether an error is that of a git that was killed, and so says nothing of the repository. */
export function wasKilled(error: unknown): boolean {
  return isProblem(error) && error.cause === "killed";
}

/** This process's variables, for git or a program like it: none that opens the board, or points at another repository. */
export function cleanEnvironment(without: readonly string[] = []): Record<string, string> {
  const withheld = [...boardVariables(process.env), ...without];
  const inherited = Object.entries(process.env).filter(
    ([name]) => !withheld.includes(name) && (!name.startsWith("GIT_") || harmless.test(name)),
  );
  const env = { ...Object.fromEntries(inherited), ...withoutRelativeLibraries(process.env) };
  // Messages are matched in English, and nobody is there to type a password.
  return { ...env, LANGUAGE: "en", GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0" };
}

/**
 * For a program that runs in a workspace: PATH with its relative folders taken from the user's `checkout`. Through a folder
 * such as `./node_modules/.bin`, an agent's own `git` would otherwise run outside the sandbox.
 */
export function pathFrom(checkout: string, path = process.env.PATH): Record<string, string> {
  const folders = path?.split(delimiter) ?? [];
  if (folders.every((folder) => isAbsolute(folder))) return {};
  return { PATH: folders.map((folder) => resolve(checkout, folder)).join(delimiter) };
}

/** What a failed program said, less any password in a URL. */
export function wordsOf({ ended, stderr, output }: Captured): string {
  const words = (stderr.trim() || output.trim()).slice(-2_000).replace(/(:\/\/)[^/@\s]+@/g, "$1");
  if (ended === "exited") return words;
  return `${ended === "timeout" ? "it ran out of time" : "it was killed"}. ${words}`.trim();
}

/** The flags that give git these `key=value` settings. */
export function configFlags(settings: string[]): string[] {
  return settings.flatMap((setting) => ["-c", setting]);
}

/** Splits the output of a command that was run with `-z`. */
export function splitFields(text: string): string[] {
  return text.split("\0").slice(0, -1);
}

export function joinFields(fields: string[]): string {
  return fields.map((field) => `${field}\0`).join("");
}
