import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { quoted } from "../model/text.ts";
import { withoutRelativeLibraries } from "../process/library-paths.ts";
import type { Env } from "../process/marks.ts";
import { type RunResult, run } from "../process/run.ts";
import { sweep } from "../process/sweep.ts";
import { realPath } from "./paths.ts";
import { needProgram } from "./programs.ts";
import { providerKeys } from "./secrets/keys.ts";
import type { Confinement, Sandbox, Shell } from "./shell.ts";

export interface ShellOptions {
  cwd: string;
  env: Env;
  confinement: Confinement | null;
  /** Where the shell keeps its program and its temporary files. */
  stateFolder: string;
}

/** Marks all that one shell has started. */
const shellVariable = "TEAMWRIGHT_SHELL";

/** Linux refuses an argument of more than 128 KiB. */
const LONGEST_ARGUMENT_BYTES = 100_000;

const foldersInUse = new Set<string>();

export async function openShell({ cwd, env, confinement, stateFolder }: ShellOptions): Promise<Shell> {
  const bash = needProgram("bash");
  const id = randomBytes(12).toString("hex");
  const folder = takeFolder(stateFolder);
  const closing = new AbortController();
  const running = new Set<Promise<RunResult>>();
  let sandbox: Sandbox | undefined;
  let prepared: Promise<string> | undefined;
  let closed: Promise<void> | undefined;
  let mayLeaveProcesses = false;

  // Node's pipes are sockets, on which `> /dev/stderr` fails. `cat` puts a real pipe in front, and outlasts the
  // SIGTERM at the command's end to pass on the last of the output.
  const throughPipe = `trap '' TERM; exec > >(exec ${quoted(needProgram("cat"))}) 2>&1; trap - TERM; exec "$@"`;

  async function prepare(): Promise<string> {
    await rm(folder, { recursive: true, force: true });
    mkdirSync(join(folder, "bin"), { recursive: true, mode: 0o700 });
    if (confinement) sandbox = await (await import("./sandbox/confine.ts")).confine(confinement, env, folder);
    const lines = [
      `#!${bash}`,
      // An agent program that starts this has its provider's key, which its commands do not need.
      `unset ${providerKeys.filter((name) => env[name] === undefined).join(" ")}`,
      `export ${shellVariable}=${id}`,
      sandbox?.script ?? `exec ${quoted(bash)} --norc "$@"`,
    ];
    // Agent programs tell the kind of a shell by its name.
    const path = join(folder, "bin", "bash");
    writeFileSync(path, `${lines.join("\n")}\n`, { mode: 0o700 });
    return path;
  }

  async function program(): Promise<string> {
    closing.signal.throwIfAborted();
    prepared ??= prepare().catch((error) => {
      prepared = undefined;
      throw error;
    });
    return prepared;
  }

  /** A command that is too long for an argument is read from a file. */
  async function asArgument(command: string): Promise<string> {
    if (Buffer.byteLength(command) <= LONGEST_ARGUMENT_BYTES) return command;
    const file = join(dirname(await program()), randomBytes(12).toString("hex"));
    writeFileSync(file, command, { mode: 0o600 });
    return `eval "$(<${quoted(file)})"`;
  }

  async function start(...[command, options]: Parameters<Shell["run"]>): Promise<RunResult> {
    if (closing.signal.aborted) return { code: null, ended: "aborted", output: "" };
    // Without --norc, bash takes a socket on its input for a remote login, and reads the user's .bashrc.
    const shell = confinement ? [await program()] : [bash, "--norc"];
    return run([bash, "--norc", "-c", throughPipe, "bash", ...shell, "-c", await asArgument(command)], {
      ...options,
      cwd: resolve(cwd, options.cwd ?? "."),
      env: { ...env, ...(confinement && withoutRelativeLibraries(env)), [shellVariable]: id },
      signal: AbortSignal.any([closing.signal, ...(options.signal ? [options.signal] : [])]),
    });
  }

  async function close(): Promise<void> {
    closing.abort();
    await Promise.allSettled([prepared, ...running]);
    if (mayLeaveProcesses) await sweep(shellVariable, id, []);
    await sandbox?.close();
    // A command may have left files that cannot be removed. The folder is then not used again.
    await rm(folder, { recursive: true, force: true }).then(
      () => foldersInUse.delete(folder),
      () => {},
    );
  }

  return {
    confinement,
    program() {
      mayLeaveProcesses = true;
      return program();
    },
    run(command, options) {
      // On Linux a sandbox ends with its command, and takes all within it along. One that an agent starts may run on.
      mayLeaveProcesses ||= !confinement || process.platform !== "linux";
      const result = start(command, options).finally(() => running.delete(result));
      running.add(result);
      return result;
    },
    close: () => (closed ??= close()),
  };
}

function takeFolder(stateFolder: string): string {
  const parent = realPath(stateFolder);
  let number = 1;
  while (foldersInUse.has(join(parent, `shell-${number}`))) number++;
  const folder = join(parent, `shell-${number}`);
  foldersInUse.add(folder);
  return folder;
}
