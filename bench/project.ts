import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempDisposableSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { open, type Teamwright } from "../src/app.ts";
import { getTeam, readSettings } from "../src/board/records.ts";
import { waitFor } from "../src/board/waiting.ts";
import type { Event } from "../src/model/events.ts";
import { packageFile } from "../src/prompts/prompt.ts";
import { readEvents } from "../src/views/events.ts";
import { git, write } from "../test/support/repo.ts";

export interface Scratch extends Disposable {
  path: string;
  /** Holds nothing of this machine's but its programs. */
  env: Record<string, string>;
}

export function scratch(): Scratch {
  const folder = mkdtempDisposableSync(join(tmpdir(), "teamwright-bench-"));
  const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: folder.path, LANG: "C.UTF-8" };
  return { ...folder, env };
}

export interface Started {
  child: ChildProcess;
  /** Gives what it printed. Rejects if it ends with a status other than the one expected. */
  ended: Promise<string>;
}

export function startNode(args: string[], place: { cwd: string; env: Record<string, string> }, status = 0): Started {
  const child = spawn(process.execPath, args, { ...place, stdio: ["ignore", "pipe", "pipe"] });
  const ended = Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]).then(
    ([[code], out, err]) => {
      assert.equal(code, status, `node ${args.join(" ")} exited with ${code}:\n${(out + err).slice(-3_000)}`);
      return out;
    },
  );
  return { child, ended };
}

/** A repository and a board of its own, and the team that its methods are about. */
export class Project {
  team = "t";
  readonly home: string;
  readonly repo: string;
  readonly env: Record<string, string>;
  readonly app: Teamwright;
  readonly #folder: Scratch;
  readonly #started: Started[] = [];
  readonly #failed = new AbortController();

  static async with(files: Record<string, string> = {}): Promise<Project> {
    const folder = scratch();
    const cwd = join(folder.path, "repo");
    mkdirSync(cwd);
    write(cwd, { "README.md": "A project.\n", ...files });
    git(cwd, "init", "--quiet", "--initial-branch=main");
    git(cwd, "add", "--all");
    git(cwd, "commit", "--quiet", "--message=Start");
    git(cwd, "gc", "--quiet");
    folder.env.LOCAL_KEY = "dummy-key-for-benchmarks";
    return new Project(folder, cwd, await open({ cwd, env: folder.env }));
  }

  private constructor(folder: Scratch, repo: string, app: Teamwright) {
    this.#folder = folder;
    this.home = folder.path;
    this.env = folder.env;
    this.repo = repo;
    this.app = app;
  }

  /** Starts the bundled program, as a user would. */
  start(args: string[], status = 0): Started {
    const place = { cwd: this.repo, env: this.env };
    const started = startNode([packageFile("bin", "teamwright.js"), ...args, "--team", this.team], place, status);
    started.ended.catch((error) => this.#failed.abort(error));
    this.#started.push(started);
    return started;
  }

  runPlan(plan: object, status = 0, flags: string[] = []): Started {
    write(this.home, { "plan.json": JSON.stringify(plan) });
    return this.start(["run", "--plan", join(this.home, "plan.json"), ...flags], status);
  }

  /** Waits on the board until `look` finds something. Throws if a program fails first. */
  async until(look: () => Promise<boolean>): Promise<void> {
    const signal = AbortSignal.any([this.#failed.signal, AbortSignal.timeout(120_000)]);
    if (!(await waitFor(this.app.installation.store, null, signal, look))) signal.throwIfAborted();
  }

  async events<Type extends Event["type"]>(type: Type): Promise<(Event & { type: Type })[]> {
    const all = await readEvents(this.app.installation.store, { team: this.team, limit: 1e6 });
    return all.filter((event): event is Event & { type: Type } => event.type === type);
  }

  /** Throws unless the commands ran in the sandbox, and the result branch has gained just the file of each task. */
  async mustHaveLanded(ids: string[]): Promise<void> {
    const { store } = this.app.installation;
    const { sandboxed } = await readSettings(store, await store.read((reader) => getTeam(reader, this.team)));
    assert(sandboxed, "The sandbox does not work here. `teamwright doctor` says why.");
    const landed = git(this.repo, "diff", "--name-only", "main", `teamwright/${this.team}`).split("\n");
    assert.deepEqual(landed.sort(), ids.map((id) => `${id}.txt`).sort());
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const { child } of this.#started) child.kill("SIGINT");
    await Promise.allSettled(this.#started.map(({ ended }) => ended));
    await this.app.close();
    this.#folder[Symbol.dispose]();
  }
}

/** The `teamwright.yaml` of a team of built-in agents whose model is at `url`. */
export function builtinAt(url: string): Record<string, string> {
  const local = { api: "openai-chat", baseUrl: `${url}/v1`, apiKeyEnv: "LOCAL_KEY", price: { input: 3, output: 15 } };
  return { "teamwright.yaml": JSON.stringify({ agent: "builtin", model: "local/coder", providers: { local } }) };
}

/** Resident memory, now or at its peak, in units of 2²⁰ bytes. Null once the process has ended. */
export function megabytes({ pid, exitCode }: ChildProcess, field: "VmRSS" | "VmHWM"): number | null {
  const status = exitCode === null ? readFileSync(`/proc/${pid}/status`, "utf8") : "";
  const kilobytes = new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1];
  return kilobytes ? Number(kilobytes) / 1_024 : null;
}
