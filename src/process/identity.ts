import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, readlinkSync, realpathSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join, resolve } from "node:path";

/** When a process started, which tells it from any later one with the same id. Null if it is gone, or is a zombie. */
export function processStart(pid: number): string | null {
  return process.platform === "linux" ? startFromProc(pid) : startFromPs(pid);
}

/** How a lease names the process that holds it. */
export function thisProcess(): { pid: number; started: string } {
  return { pid: process.pid, started: processStart(process.pid) ?? "" };
}

function startFromProc(pid: number): string | null {
  const stat = readIfThere(`/proc/${pid}/stat`);
  // The program's name comes before these fields, in brackets, and may hold anything.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (stat === "" || fields[0] === "Z" || fields[0] === "X") return null;
  return `${readIfThere("/proc/sys/kernel/random/boot_id")}/${fields[19]}`;
}

function startFromPs(pid: number): string | null {
  const env = { LC_ALL: "C", TZ: "UTC" };
  const ps = spawnSync("/bin/ps", ["-o", "state=,lstart=", "-p", String(pid)], { env, encoding: "utf8" });
  if (ps.error) throw ps.error;
  const [state, ...start] = ps.stdout.trim().split(/\s+/);
  return !state || state.startsWith("Z") ? null : start.join(" ");
}

/** An id that two processes share only if they use this home and can see each other's process ids. It survives a reboot. */
export function machineId(home: string): string {
  const parts = [hostName(home), existsSync(home) ? realpathSync(home) : resolve(home)];
  if (process.platform === "linux") parts.push(readIfThere("/etc/machine-id"), readlinkSync("/proc/self/ns/pid"));
  return createHash("sha256").update(parts.join("\0")).digest("hex").slice(0, 16);
}

/**
 * The name by which this machine goes. A laptop's own name changes with the network, so the first one is noted in the
 * home and kept. The note says which machine wrote it, since a home may be shared or copied.
 */
export function hostName(home: string, current: string = hostname()): string {
  const note = join(home, "host");
  const [writer, name] = readIfThere(note).split("\n");
  thisMachine ??= currentMachineKey();
  if (writer === thisMachine && name) return name;
  try {
    if (thisMachine) writeFileSync(note, `${thisMachine}\n${current}\n`);
  } catch {
    // The home has not been made yet, or is read-only. The current name will do.
  }
  return current;
}

let thisMachine: string | undefined;

/** Tells this machine from a copy of it. On Linux, containers and clones share every lasting id, so it holds only until the next boot. */
function currentMachineKey(): string {
  if (process.platform === "linux")
    return `${readIfThere("/proc/sys/kernel/random/boot_id")} ${readlinkSync("/proc/self/ns/pid")}`;
  const { stdout } = spawnSync("/usr/sbin/ioreg", ["-rd1", "-c", "IOPlatformExpertDevice"], { encoding: "utf8" });
  return /"IOPlatformUUID" = "(.+)"/.exec(stdout ?? "")?.[1] ?? "";
}

function readIfThere(path: string): string {
  try {
    return readFileSync(path, "utf8").trim();
  } catch (error) {
    // Any other error, such as running out of descriptors, must not pass for a death.
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return "";
    throw error;
  }
}
