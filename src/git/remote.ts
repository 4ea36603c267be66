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

  /** Sets `ref` to `commit`, whatever it held. */
  async put(ref: string, commit: string): Promise<void> {
    await this.uploadLargeFiles(commit);
    this.#expectSuccess(`take ${ref}`, await this.#push([], [`+${commit}:${ref}`]));
  }

  /** Moves `ref` if it is at `from` (null: absent) or already at `to`. False if it is elsewhere. */
  async swap(ref: string, from: string | null, to: string): Promise<boolean> {
    await this.uploadLargeFiles(to);
    const outcome = await this.#push([`--force-with-lease=${ref}:${from ?? ""}`], [`${to}:${ref}`]);
    if (outcome.stdout.includes("(stale info)")) return false;
    this.#expectSuccess(`take ${ref}`, outcome);
    return true;
  }

  async delete(refs: string[]): Promise<void> {
    // In portions that fit a command line.
    for (let first = 0; first < refs.length; first += 500) {
      const refspecs = refs.slice(first, first + 500).map((ref) => `:${ref}`);
      this.#expectSuccess("delete the team's refs", await this.#push([], refspecs));
    }
  }

  /** The commit of each ref that matches. */
  async list(pattern: string): Promise<Map<string, string>> {
    const outcome = await this.#transfer(["ls-remote", "--refs", "--", this.name, pattern]);
    this.#expectSuccess("list its refs", outcome);
    return new Map([...outcome.stdout.matchAll(/^(\w+)\t(.+)$/gm)].map(([, commit = "", ref = ""]) => [ref, commit]));
  }

  async fetch(refspecs: string[]): Promise<void> {
    const onlyThese = ["--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="];
    const args = ["fetch", ...onlyThese, "--stdin", "--", this.name];
    const input = `${refspecs.join("\n")}\n`;
    this.#expectSuccess(
      "send the team's commits",
      await despiteLocks(this.#repository.git, () => this.#transfer(args, input)),
    );
  }

  /** LFS leaves this to a pre-push hook, and the runner runs no hooks. */
  async uploadLargeFiles(commit: string): Promise<void> {
    if (!(await entryAt(join(this.#repository.commonFolder, "lfs", "objects")))) return;
    this.#expectSuccess("take the LFS files", await this.#transfer(["lfs", "push", "--", this.name, commit]));
  }

  #push(flags: string[], refspecs: string[]): Promise<Captured> {
    const onlyThese = ["--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
    return this.#transfer(["push", "--porcelain", ...onlyThese, ...flags, "--", this.name, ...refspecs]);
  }

  /** Runs a command that talks to the remote, and that does no harm if it runs twice. */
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

  #expectSuccess(action: string, outcome: Captured): void {
    if (outcome.code === 0) return;
    const words = [...refusalsIn(outcome), wordsOf(outcome)].join("\n");
    throw new Problem("unavailable", `The remote ${JSON.stringify(this.name)} did not ${action}: ${words}`);
  }
}

function refusalsIn({ stdout }: Captured): string[] {
  return [...new Set(stdout.match(/\[(remote )?rejected\].*/g))];
}
