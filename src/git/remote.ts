import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Problem } from "../model/errors.ts";
import type { Captured } from "../process/run.ts";
import { wordsOf } from "./command.ts";
import { entryAt } from "./files.ts";
import { despiteLocks } from "./refs.ts";
import type { Repository } from "./repository.ts";

/** How often a slow transfer's remote is asked whether it is still there, and how long it has to answer. */
const PROBE_MS = 10_000;
const RETRY_PAUSES_MS = [500, 2_000];

// Whatever the user's settings are, these move only the refs that they are given.
const PUSH = ["push", "--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
const FETCH = ["fetch", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="];
/** How a push says that the ref was not where `--force-with-lease` expected it. */
const STALE = "(stale info)";

/** How git, ssh and curl say that the fault is the network's or the server's, and not the request's. */
const networkFault =
  /Could not resolve host|[Uu]nable to (look up|connect)|Failed to connect|Connection (refused|reset|timed out)|Operation too slow|No route to host|Network is unreachable|returned error: 5\d\d/;

/** The remote cannot be reached. Unlike a refusal, that may pass by itself. */
class RemoteAway extends Problem {}

export function isRemoteAway(error: unknown): error is Problem {
  return error instanceof RemoteAway || (error instanceof Problem && isRemoteAway(error.cause));
}

/** A remote of the user's repository, through which commits travel between machines. */
export class Remote {
  readonly name: string;
  readonly #repository: Repository;

  constructor(repository: Repository, name: string) {
    this.#repository = repository;
    this.name = name;
  }

  /** Sets `ref` to `commit`. Given `from` (null: absent), it does so only if the ref is there, and otherwise returns false. */
  async put(ref: string, commit: string, from?: string | null): Promise<boolean> {
    await this.uploadLargeFiles(commit);
    const force = from === undefined ? "--force" : `--force-with-lease=${ref}:${from ?? ""}`;
    return !(await this.#run(`take ${ref}`, [...PUSH, force, "--", this.name, `${commit}:${ref}`])).includes(STALE);
  }

  async delete(refs: string[]): Promise<void> {
    // In portions that fit a command line.
    for (let first = 0; first < refs.length; first += 500) {
      const refspecs = refs.slice(first, first + 500).map((ref) => `:${ref}`);
      await this.#run("delete the team's refs", [...PUSH, "--", this.name, ...refspecs]);
    }
  }

  /** The commit of each ref that matches. */
  async list(pattern: string): Promise<Map<string, string>> {
    const rows = await this.#run("list its refs", ["ls-remote", "--refs", "--", this.name, pattern]);
    return new Map([...rows.matchAll(/^(\w+)\t(.+)$/gm)].map(([, commit = "", ref = ""]) => [ref, commit]));
  }

  async fetch(refspecs: string[]): Promise<void> {
    await this.#run("send the team's commits", [...FETCH, "--stdin", "--", this.name], `${refspecs.join("\n")}\n`);
  }

  /** LFS leaves this to a pre-push hook, and the runner runs no hooks. */
  async uploadLargeFiles(commit: string): Promise<void> {
    if (await entryAt(join(this.#repository.commonFolder, "lfs", "objects")))
      await this.#run("take the LFS files", ["lfs", "push", "--", this.name, commit]);
  }

  /** The output of a command that asks the remote to do `action`. */
  async #run(action: string, args: string[], input?: string): Promise<string> {
    const outcome = await despiteLocks(this.#repository.git, () => this.#transfer(args, input));
    if (outcome.code === 0 || outcome.stdout.includes(STALE)) return outcome.stdout;
    const words = [...refusalsIn(outcome), wordsOf(outcome)].join("\n");
    throw new Problem("unavailable", `The remote ${JSON.stringify(this.name)} did not ${action}: ${words}`);
  }

  /** Runs a command, and tries again after a fault of the network. None of them does harm if it runs twice. */
  async #transfer(args: string[], input?: string): Promise<Captured> {
    for (let tries = 0; ; tries++) {
      const over = new AbortController();
      const end = (): void => over.abort();
      this.#untilSilent(over.signal).then(end, () => {});
      const outcome = await this.#repository.git.run(args, { input, signal: over.signal }).finally(end);
      if (outcome.ended === "aborted") throw this.#away("it has stopped answering");
      if (outcome.code === 0 || refusalsIn(outcome).length > 0 || !networkFault.test(outcome.stderr)) return outcome;
      if (tries === RETRY_PAUSES_MS.length) throw this.#away(wordsOf(outcome));
      await delay(RETRY_PAUSES_MS[tries]);
    }
  }

  /** Resolves once the remote has missed two probes. Over a cut link git waits for hours, as silently as in a long transfer. */
  async #untilSilent(signal: AbortSignal): Promise<void> {
    for (let misses = 0; misses < 2; ) {
      await delay(PROBE_MS, undefined, { signal });
      const probe = await this.#repository.git.run(["ls-remote", "--heads", "--", this.name, "HEAD"], {
        signal: AbortSignal.any([signal, AbortSignal.timeout(PROBE_MS)]),
      });
      misses = probe.code === 0 ? 0 : misses + 1;
    }
  }

  #away(why: string): RemoteAway {
    return new RemoteAway("unavailable", `The remote ${JSON.stringify(this.name)} cannot be reached: ${why}`);
  }
}

function refusalsIn({ stdout }: Captured): string[] {
  return [...new Set(stdout.match(/\[(remote )?rejected\].*/g))];
}
