import { existsSync } from "node:fs";
import { run } from "../../process/run.ts";
import { findProgram, needProgram } from "../programs.ts";
import { isolation } from "./bubblewrap.ts";
import { hasSeccompFilter } from "./seccomp.ts";

/** Null if commands can be sandboxed on this machine. Otherwise why not, and what would mend it. */
export function sandboxFault(): Promise<string | null> {
  if (process.platform === "linux") return linuxFault();
  if (process.platform !== "darwin") return Promise.resolve("the sandbox needs Linux or macOS. On Windows, use WSL 2.");
  const probe = ["/usr/bin/sandbox-exec", "-p", "(version 1)(allow default)", "/usr/bin/true"];
  return failure(probe, "It cannot start inside another sandbox.");
}

async function linuxFault(): Promise<string | null> {
  const packages = { bwrap: "bubblewrap", socat: "socat" };
  const missing = Object.entries(packages).flatMap(([program, name]) => (findProgram(program) ? [] : [name]));
  if (missing.length > 0) return `the sandbox needs ${missing.join(" and ")}. ${installAdvice(missing)}`;
  if (!hasSeccompFilter) return `the sandbox needs an x64 or arm64 processor, and this one is ${process.arch}.`;
  const options = `--ro-bind / / --dev /dev --proc /proc ${isolation}`;
  const probe = [needProgram("bwrap"), ...options.split(" "), "--", needProgram("true")];
  return failure(probe, isInContainer() ? adviceInContainer : adviceOnHost);
}

const adviceOnHost =
  "It needs user namespaces. On Ubuntu 24.04 and later, allow them: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0";

/** Docker's defaults refuse user namespaces (seccomp), mounts (AppArmor) and a new /proc (its masked paths). */
const adviceInContainer =
  "This is a container, and nothing inside it can allow the sandbox. Start it with `--security-opt seccomp=unconfined " +
  "--security-opt apparmor=unconfined --security-opt systempaths=unconfined` (with Podman, `--security-opt unmask=ALL`). " +
  "Or, if the container holds nothing that agents must not have, let it be the sandbox: --permissions bypass.";

function isInContainer(): boolean {
  const { container, KUBERNETES_SERVICE_HOST } = process.env;
  return !!(container || KUBERNETES_SERVICE_HOST) || ["/.dockerenv", "/run/.containerenv"].some(existsSync);
}

/** The command that installs packages here. A container's user is often root, with no sudo and no package lists. */
function installAdvice(packages: string[]): string {
  const sudo = process.geteuid?.() !== 0 && findProgram("sudo") ? "sudo " : "";
  const commands = {
    "apt-get": `apt-get update && ${sudo}apt-get install`,
    dnf: "dnf install",
    apk: "apk add",
    pacman: "pacman -S",
    zypper: "zypper install",
  };
  const command = Object.entries(commands).find(([manager]) => findProgram(manager))?.[1];
  if (!command) return "Install that with this system's package manager.";
  return `${sudo || process.geteuid?.() === 0 ? "Run" : "As root, run"}: ${sudo}${command} ${packages.join(" ")}`;
}

async function failure(probe: string[], advice: string): Promise<string | null> {
  const { code, ended, output } = await run(probe, { cwd: "/", env: {}, timeoutMs: 20_000 });
  return code === 0 ? null : `the sandbox does not start here (${output.trim() || ended}). ${advice}`;
}
