import type { RunOptions, RunResult } from "../process/run.ts";

/** What a sandboxed command may touch. */
export interface Confinement {
  writable: string[];
  /** Folders that stay readable although they lie inside a hidden one. */
  readable: string[];
  /** Hidden as well as the user's keys: Teamwright's home, for one. */
  hidden: string[];
  /** Reachable as well as the package registries. `127.0.0.1:PORT` opens one port of this machine. */
  hosts: string[];
  /** The runner's port, which `postToRunner` reaches. To forward it like the others would slow every command's start. */
  gateway?: number;
  /** Leaves git's settings and hooks writable. The caller must then restore them. */
  opensGit?: boolean;
}

/** Runs shell commands for one member or check, in one folder, with one environment. */
export interface Shell {
  /** Null if commands run outside the sandbox. */
  readonly confinement: Confinement | null;
  run(command: string, options: Omit<RunOptions, "env" | "cwd"> & { cwd?: string }): Promise<RunResult>;
  /** The path of a program that takes bash's arguments and runs them as `run` would, for an agent that starts its own. */
  program(): Promise<string>;
  /** Ends whatever its commands have left running. */
  close(): Promise<void>;
}
