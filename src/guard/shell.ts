import type { RunOptions, RunResult } from "../process/run.ts";

/**
 * What a sandboxed command may touch, beside the system's own folders. Of the lists below, the innermost path decides:
 * a workspace inside a hidden folder is open, and a hidden folder inside a readable one is closed.
 */
export interface Confinement {
  writable: string[];
  readable: string[];
  /** Hidden in addition to the user's keys, which always are. */
  hidden: string[];
  /** Reachable as well as the package registries. `127.0.0.1:PORT` opens one port of this machine. */
  hosts: string[];
  /** Unix sockets of this machine that a command may connect to, or folders of them. */
  sockets?: string[];
  /** The folder that stands in for the user's home. Without one, the shell gets an empty home that ends with it. */
  home?: string;
  /**
   * Variables that are set only once a command is in the sandbox. They may lead to files that agents can write, which
   * no program outside the sandbox may load.
   */
  env?: Record<string, string>;
  /** The runner's port. `postToRunner` reaches it through the proxy, which spares each command a relay for it. */
  gateway?: number | undefined;
  /** Is told each `host:port` that a command was not allowed to reach. */
  onRefused?: ((host: string) => void) | undefined;
  /** Leaves git's settings and hooks writable. The caller must then restore them. */
  opensGit?: boolean;
}

/** Runs shell commands for one member or check, in one folder, with one environment. */
export interface Shell {
  /** Null if commands run outside the sandbox. */
  readonly confinement: Confinement | null;
  run(command: string, options: Omit<RunOptions, "env" | "cwd"> & { cwd?: string }): Promise<RunResult>;
  /** Ends whatever its commands have left running. */
  close(): Promise<void>;
}

/** A confinement, worked out in full for the sandbox of either system. */
export interface SandboxPlan {
  /** The shell's own folder. Commands can read its `bin`, and nothing else of it. */
  folder: string;
  userHome: string;
  privateHome: string;
  /** These three lists may have paths that lead through links. */
  writable: string[];
  readable: string[];
  sockets: string[];
  /** These two lists have only real paths that exist. */
  hidden: string[];
  keys: string[];
  /** Real paths inside writable folders that stay read-only. */
  fixed: string[];
  /** For a path of the user's, the file that commands see in its place. */
  replaced: Record<string, string>;
  /** The ports of this machine that commands may connect to. */
  ports: number[];
  /** The path of a Unix socket on Linux, and a loopback port on macOS. */
  proxy: string | number;
  env: Record<string, string>;
  /** Lines of bash that end with the start of the command. They run in the sandbox, once `env` is set. */
  start: string[];
}
