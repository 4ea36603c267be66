import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { stringify } from "yaml";
import { open } from "../../src/app.ts";
import { selfCommand } from "../../src/process/self.ts";
import { git, sharedCompileCache, write } from "../support/repo.ts";
import { commandOf, kill, processesWith } from "./processes.ts";

/** At the first moment that fits the glob, the process that is there runs the line of shell. See `bin/spring.sh`. */
export type Trap = [moment: string, action?: string];

/** In a trap's action, the id of the runner that was started last. */
export const RUNNER = '"$(cat "$CHAOS/runner")"';
/** The process that strikes then hangs, and is an orphan unless someone ends it. */
export const KILL_RUNNER = `kill -KILL ${RUNNER}; exec sleep 600`;
const RACERS = ["hare", "tortoise"];
const ORPHAN_MS = 5_000;

export interface Job {
  id: string;
  by: "agent" | "command";
  /** The number of a file to which it adds a line, as others do. */
  shares?: number | undefined;
  /** The member to whom an agent writes. */
  tells?: string | undefined;
  /** Megabytes that it prints. */
  prints?: number;
  after?: string[];
  /** An agent's first submission breaks the check. */
  breaks?: boolean;
  /** The profiles "hare" and "tortoise" race for it. */
  races?: boolean;
  review?: string;
}

export type Arena = Awaited<ReturnType<typeof openArena>>;

/** A user's repository with work in progress, and a team "t" whose every process can be trapped or killed. */
export async function openArena(folder: string, config: object = {}) {
  const [repo, home] = [join(folder, "disk-of-repo", "repo"), join(folder, "disk-of-home", "home")];
  const settings = {
    agent: "scripted",
    agents: { scripted: { acp: [process.execPath, join(import.meta.dirname, "agent.ts")] } },
    check: "chaos-check",
    // Traps and journals are outside the workspaces.
    permissions: "bypass",
    budget: { turns: 100_000 },
    ...config,
  };
  makeUsersRepo(repo, stringify(settings));
  mkdirSync(join(folder, "traps"));
  const env = {
    PATH: [join(import.meta.dirname, "bin"), dirname(process.execPath), "/usr/bin", "/bin"].join(":"),
    HOME: folder,
    TEAMWRIGHT_HOME: home,
    ...sharedCompileCache,
    CHAOS: folder,
    CHAOS_GIT: execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim(),
  };
  const app = await open({ cwd: repo, env });
  await app.call("team.create", { name: "t" });
  const jobs: Job[] = [];
  const alive = () => processesWith(`CHAOS=${folder}`);
  let trapsSet = 0;

  return {
    folder,
    repo,
    home,
    app,
    jobs,
    usersStateAtStart: usersState(repo),

    /** Each task has no attempt to spare, so any that a kill spends fails it. An agent's task comes with a letter. */
    async add(...more: Job[]) {
      for (const job of more) {
        jobs.push(job);
        await app.call("task.add", {
          id: job.id,
          title: job.id,
          after: job.after,
          attempts: job.breaks ? 2 : 1,
          ...specOf(job),
        });
        if (job.by === "command") continue;
        const letter = `letter:${randomUUID()}`;
        await app.call("mail.send", { to: job.id, text: letter });
        appendFileSync(join(folder, "sent"), `${letter}\n`);
      }
    },

    /** Traps spring one after the other, in the order in which they were set. */
    set(...traps: Trap[]) {
      for (const [moment, action = ":"] of traps) {
        write(folder, { [`traps/${String(trapsSet++).padStart(6, "0")}`]: `${moment}\n${action}\n` });
      }
    },
    trapsLeft: () =>
      readdirSync(join(folder, "traps")).map((name) => readFileSync(join(folder, "traps", name), "utf8")),

    /** The lines that agents and `add` have written down, as `written`, `sent` or `heard`. */
    journal(name: string) {
      return existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8").trimEnd().split("\n") : [];
    },

    /** Starts `teamwright resume`. */
    resume() {
      const [node = "", ...entry] = selfCommand();
      const child = spawn(node, [...entry, "resume"], { cwd: repo, env, stdio: ["ignore", "pipe", "pipe"] });
      write(folder, { runner: String(child.pid) });
      // Its id may go to another process now.
      child.once("exit", () => rmSync(join(folder, "runner"), { force: true }));
      const ended = Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]).then(
        ([[code, signal], stdout, stderr]) => ({ end: (code ?? signal) as number | string, said: stderr + stdout }),
      );
      return { child, ended };
    },

    /** To be called as the last runner ends. Returns how long the processes that it started outlived it. */
    async noOrphans() {
      const began = performance.now();
      while (alive().length > 0 && performance.now() - began < ORPHAN_MS) await delay(20);
      assert.deepEqual(alive().map(commandOf), [], "these processes outlived their runner");
      return performance.now() - began;
    },

    async close() {
      for (const pid of alive()) kill(pid);
      await app.close();
    },
  };
}

function specOf({ id, by, shares, tells, prints, breaks, races, review }: Job) {
  const shared = shares === undefined ? "" : `shared/${shares}`;
  if (by === "command") {
    return { run: `${prints ? `yes 'A line of output' | head -c ${prints * 1e6}; ` : ""}chaos-work ${id} ${shared}` };
  }
  const orders = [
    shared && `Share ${shared}`,
    tells && `Tell ${tells}`,
    prints && `Print ${prints}`,
    breaks && "Break the check",
  ];
  return { body: orders.filter(Boolean).join("\n"), race: races ? RACERS : undefined, review };
}

function makeUsersRepo(repo: string, settings: string) {
  write(repo, { "teamwright.yaml": settings, "notes.txt": "committed\n", "done/.keep": "", "shared/.keep": "" });
  for (const name of RACERS)
    write(repo, { [`.teamwright/profiles/${name}.md`]: `---\nenv: { RACER: ${name} }\n---\nRace.\n` });
  git(repo, "init", "--quiet", "--initial-branch=main");
  git(repo, "add", "--all");
  git(repo, "commit", "--quiet", "--message=Start");
  git(repo, "branch", "side");
  write(repo, { "notes.txt": "stashed\n" });
  git(repo, "stash", "--quiet");
  write(repo, { "notes.txt": "staged\n" });
  git(repo, "add", "notes.txt");
  write(repo, { "notes.txt": "edited\n", "untracked.txt": "new\n" });
}

/** All of the user's own: files, index, head, configuration, stash and branches. */
export function usersState(repo: string) {
  const files = ["notes.txt", "untracked.txt", ".git/index", ".git/HEAD", ".git/config"];
  const refs = git(repo, "for-each-ref").split("\n");
  return {
    files: files.map((path) => readFileSync(join(repo, path), "base64")),
    status: git(repo, "--no-optional-locks", "status", "--porcelain", "--untracked-files=all"),
    refs: refs.filter((line) => !line.includes("/teamwright/")),
  };
}
