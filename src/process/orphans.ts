import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { cannotStart, type Place } from "./child.ts";
import { liveRunners, markOf, marksVariable, tempPrefix, unmarked } from "./marks.ts";
import { endIdleShells } from "./starter.ts";
import { sweep, sweepProgram } from "./sweep.ts";

// No child outlives its runner. A runner's children carry its mark in their environment, and a helper, the reaper, ends
// all marked processes if the runner dies. The reaper is a shell that reads from a pipe: if that closes before it has read
// "dismissed", the runner has died. Every other line lists the children's process groups, because macOS hides the
// environment, and so the mark, of its own programs, such as /bin/sh. Last, it removes the runner's temporary folders.
const reaperScript = `trap '' HUP INT TERM
while read -r line; do [ "$line" = dismissed ] && exit; groups=$line; done
"$0" -e "$SWEEP" $groups
command -p rm -rf ${tempPrefix}*`;

/**
 * From now on, what `run` and `startChild` start is ended when this process dies, however it dies, with all its
 * descendants. Returns the way to end them earlier and stop guarding. `owner` must be unique to one runner's life.
 */
export async function guardChildren(owner: string): Promise<() => Promise<void>> {
  const mark = markOf(owner);
  const reaper = spawn("/bin/sh", ["-c", reaperScript, process.execPath], {
    cwd: "/",
    env: { SWEEP: sweepProgram(marksVariable, mark) },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  await once(reaper, "spawn");
  reaper.unref();
  // If someone has killed the reaper, there is nobody to dismiss.
  reaper.stdin.on("error", () => {});
  liveRunners.set(mark, reaper.stdin);
  return async () => {
    if (!liveRunners.delete(mark)) return;
    await endIdleShells();
    await endChildrenOf(owner);
    reaper.stdin.end("dismissed\n");
  };
}

/** Ends what a runner left behind. A child that may as well belong to another runner in this process is spared. */
export function endChildrenOf(owner: string): Promise<void> {
  const mark = markOf(owner);
  const others = [...liveRunners.keys()].filter((live) => live !== mark);
  return sweep(marksVariable, mark, others);
}

/** Starts a program that outlives this process, with its output appended to a file. Returns its id. */
export function startDetached(argv: readonly string[], options: Place & { logFile: string; onExit?(): void }): number {
  const [program = "", ...args] = argv;
  mkdirSync(dirname(options.logFile), { recursive: true, mode: 0o700 });
  const log = openSync(options.logFile, "a", 0o600);
  try {
    const env = unmarked(options.env);
    const child = spawn(program, args, { cwd: options.cwd, env, detached: true, stdio: ["ignore", log, log] });
    // Node gives the cause only later, as an event. The missing id says it in time for the caller.
    child.on("error", () => {}).unref();
    if (options.onExit) child.on("exit", options.onExit);
    if (child.pid === undefined) throw cannotStart(argv, options, "it or its folder is missing, or may not be used");
    return child.pid;
  } finally {
    closeSync(log);
  }
}
