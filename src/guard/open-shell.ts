import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { quoted } from "../model/text.ts";
import { withoutRelativeLibraries } from "../process/environment.ts";
import type { Env } from "../process/marks.ts";
import { type RunResult, run } from "../process/run.ts";
import { sweep } from "../process/sweep.ts";
import { realPath } from "./paths.ts";
import { needProgram } from "./programs.ts";
import type { Sandbox } from "./sandbox/confine.ts";
import type { Confinement, Shell } from "./shell.ts";

interface ShellOptions {
  cwd: string;
  env: Env;
  confinement: Confinement | null;
  /** Where the shell makes a folder for its scripts and temporary files. */
  stateFolder: string;
}

/** Every process that a shell starts inherits this variable, by which it is found when the shell closes. */
const SHELL_VARIABLE = "TEAMWRIGHT_SHELL";

/** Linux refuses an argument of more than 128 KiB. */
const LONGEST_ARGUMENT_BYTES = 100_000;

const foldersInUse = new Set<string>();

/** Opens a shell. Its sandbox is prepared at its first command, so a shell that runs none costs nothing. */
export async function openShell({ cwd, env, confinement, stateFolder }: ShellOptions): Promise<Shell> {
  const bash = needProgram("bash");
  const id = randomBytes(12).toString("hex");
  const folder = takeFolder(stateFolder);
  const closing = new AbortController();
  const running = new Set<Promise<RunResult>>();
  let prepared: Promise<Sandbox | null> | undefined;
  let closed: Promise<void> | undefined;
  let mayLeaveProcesses = false;

  // Node's pipes are sockets, on which `> /dev/stderr` fails. `cat` puts a real pipe in front, and outlasts the
  // SIGTERM at the command's end to pass on the last of the output.
  const throughPipe = `trap '' TERM; exec > >(exec ${quoted(needProgram("cat"))}) 2>&1; trap - TERM`;

  async function makeFolderAndSandbox(): Promise<Sandbox | null> {
    await rm(folder, { recursive: true, force: true });
    mkdirSync(join(folder, "bin"), { recursive: true, mode: 0o700 });
    return confinement && (await import("./sandbox/confine.ts")).confine(confinement, env, folder);
  }

  function prepare(): Promise<Sandbox | null> {
    prepared ??= makeFolderAndSandbox().catch((error) => {
      prepared = undefined;
      throw error;
    });
    return prepared;
  }

  /** A command that is too long for an argument is read from a file. */
  async function asArgument(command: string): Promise<string> {
    if (Buffer.byteLength(command) <= LONGEST_ARGUMENT_BYTES) return command;
    await prepare();
    const file = join(folder, "bin", randomBytes(12).toString("hex"));
    writeFileSync(file, command, { mode: 0o600 });
    return `eval "$(<${quoted(file)})"`;
  }

  async function start(...[command, options]: Parameters<Shell["run"]>): Promise<RunResult> {
    if (closing.signal.aborted) return { code: null, ended: "aborted", output: "" };
    // On Linux a sandbox ends with its command, and takes all its processes along.
    mayLeaveProcesses ||= !confinement || process.platform !== "linux";
    const sandbox = confinement && (await prepare());
    // Without --norc, bash takes a socket on its input for a remote login, and reads the user's .bashrc.
    const enter = sandbox ? `. ${quoted(sandbox.script)}` : `exec ${quoted(bash)} --norc "$@"`;
    const argv = [bash, "--norc", "-c", `${throughPipe}; ${enter}`, "bash", "-c", await asArgument(command)];
    const runOptions = {
      ...options,
      cwd: resolve(cwd, options.cwd ?? "."),
      env: { ...env, ...(confinement && withoutRelativeLibraries(env)), [SHELL_VARIABLE]: id },
      signal: AbortSignal.any([closing.signal, ...(options.signal ? [options.signal] : [])]),
    };
    return sandbox ? sandbox.keepingGitSettings(() => run(argv, runOptions)) : run(argv, runOptions);
  }

  async function close(): Promise<void> {
    closing.abort();
    await Promise.allSettled(running);
    if (mayLeaveProcesses) await sweep(SHELL_VARIABLE, id, []);
    await (await prepared)?.close();
    // A command may have left files that cannot be removed. The folder is then not used again.
    await rm(folder, { recursive: true, force: true }).then(
      () => foldersInUse.delete(folder),
      () => {},
    );
  }

  return {
    confinement,
    run(command, options) {
      const result = start(command, options).finally(() => running.delete(result));
      running.add(result);
      return result;
    },
    close: () => (closed ??= close()),
  };
}

/** The names are used again and again, so that what a killed runner left is cleared by the next. */
function takeFolder(stateFolder: string): string {
  const parent = realPath(stateFolder);
  let number = 1;
  while (foldersInUse.has(join(parent, `shell-${number}`))) number++;
  const folder = join(parent, `shell-${number}`);
  foldersInUse.add(folder);
  return folder;
}
