import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { messageOf, Problem } from "../model/errors.ts";
import { awakeTimeout } from "./clock.ts";
import { type Env, isUnmarked, liveRunners, marked } from "./marks.ts";

export interface Place {
  cwd: string;
  env: Env;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** Set if the program never started. */
  problem?: Problem;
}

export interface Child {
  /** Undefined if the program could not be started; `exited` then says why. */
  pid: number | undefined;
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves when the program has ended, its output has been read and its process group is ended. Never rejects. */
  exited: Promise<Exit>;
  stop(): Promise<void>;
}

/** From SIGTERM to SIGKILL. */
const graceMs = 2_000;
/** How long what a program left behind may keep its output open. */
const lingerMs = 500;

/** The process groups of the children that are running and belong to a runner. */
const liveGroups = new Set<number>();

/** Lets the reapers know of a child's group for as long as the child runs. */
function watchGroup(child: ChildProcessWithoutNullStreams, leader: number): void {
  const tell = (): void => liveRunners.forEach((reaper) => void reaper.write(`${[...liveGroups].join(" ")}\n`));
  liveGroups.add(leader);
  tell();
  child.once("exit", () => {
    liveGroups.delete(leader);
    tell();
  });
}

/** Starts a program in a process group of its own, which ends when the program does. */
export function startChild(argv: readonly string[], place: Place): Child {
  const child = spawnGroup(argv, place);
  if (child.pid && !isUnmarked(place.env)) watchGroup(child, child.pid);
  // A program may end without reading its input. Its exit says all there is to say.
  child.stdin.on("error", () => {});
  const exited = new Promise<Exit>((resolve) => {
    child.on("error", (error) => resolve({ code: null, signal: null, problem: cannotStart(argv, place, error) }));
    child.once("exit", (code, signal) => endLeftovers(child, () => resolve({ code, signal })));
  });
  async function stop(): Promise<void> {
    // Once the program has exited, another process may have its id.
    const send = (signal: NodeJS.Signals): boolean =>
      child.exitCode === null && child.signalCode === null && signalGroup(child.pid, signal);
    send("SIGTERM");
    const cancel = awakeTimeout(graceMs, () => send("SIGKILL"));
    await exited;
    cancel();
  }
  return { pid: child.pid, stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, exited, stop };
}

function spawnGroup(argv: readonly string[], place: Place): ChildProcessWithoutNullStreams {
  const [program = "", ...args] = argv;
  try {
    return spawn(program, args, { cwd: place.cwd, env: marked(place.env), detached: true });
  } catch (error) {
    throw cannotStart(argv, place, error);
  }
}

/** Ends what an exited program has left in its process group, and calls `done` once its output has been read. */
function endLeftovers(child: ChildProcessWithoutNullStreams, done: () => void): void {
  const anyLeft = signalGroup(child.pid, "SIGTERM");
  // The extra turn of the event loop reads what the pipes still hold, however late the timer fires.
  const cancel = awakeTimeout(lingerMs, () =>
    setImmediate(() => {
      child.stdout.destroy();
      child.stderr.destroy();
    }),
  );
  child.once("close", () => {
    cancel();
    if (anyLeft) signalGroup(child.pid, "SIGKILL");
    done();
  });
}

/** False if the group is empty. */
function signalGroup(leader: number | undefined, signal: NodeJS.Signals): boolean {
  try {
    return leader !== undefined && process.kill(-leader, signal);
  } catch {
    return false;
  }
}

export function cannotStart([program]: readonly string[], { cwd }: Place, error: unknown): Problem {
  const causes: Record<string, string> = {
    ENOENT: existsSync(cwd) ? "it was not found. Install it, or put it on PATH" : `the folder ${cwd} does not exist`,
    EACCES: "permission was denied. Check that it is executable",
    E2BIG: "its arguments are too long. Put long text in a file",
  };
  const cause = causes[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error);
  return new Problem("unavailable", `cannot run ${program}: ${cause}.`, { cause: error });
}
