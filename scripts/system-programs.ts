import { spawnSync } from "node:child_process";
import { existsSync, globSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The programs that tests run, by name or by a path, each with its Debian package. */
const packageOf = {
  bwrap: "bubblewrap",
  chromium: "chromium",
  "firefox-esr": "firefox-esr",
  "git-lfs": "git-lfs",
  initdb: "postgresql",
  ip: "iproute2",
  nft: "nftables",
  openssl: "openssl",
  pgbouncer: "pgbouncer",
  ps: "procps",
  rg: "ripgrep",
  socat: "socat",
  "ssh-keygen": "openssh-client",
  tmux: "tmux",
  // For the sample projects. They run as another user, who may not reach a toolchain in this user's home.
  "/usr/bin/cargo": "cargo",
  "/usr/bin/javac": "default-jdk-headless",
  "/usr/bin/make": "make",
  "/usr/lib/python3/dist-packages/pytest": "python3-pytest",
  "/usr/lib/python3/dist-packages/setuptools": "python3-setuptools",
  "/usr/lib/python3/dist-packages/wheel": "python3-wheel",
  "/usr/lib/python3*/ensurepip": "python3-venv",
  "/usr/share/java/junit4.jar": "junit4",
};

export function isInstalled(program: string): boolean {
  if (program.startsWith("/")) return globSync(program).length > 0;
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", ...globSync("/usr/lib/postgresql/*/bin")];
  return folders.some((folder) => existsSync(join(folder, program)));
}

function missingPackages(): string[] {
  return Object.entries(packageOf).flatMap(([program, name]) => (isInstalled(program) ? [] : [name]));
}

/** Installs what the tests need, where that can be done. Returns the packages that are still missing. */
export function installSystemPrograms(): string[] {
  return [...installWithApt(), ...installGitea()];
}

const giteaPrefix = join(import.meta.dirname, "..", "node_modules", ".cache", "gitea");

/** The Gitea that `npm test` has installed, or else one on PATH. */
export function findGitea(): string | undefined {
  const folders = [join(giteaPrefix, "bin"), ...(process.env.PATH ?? "").split(delimiter)];
  return folders.map((folder) => join(folder, "gitea")).find((file) => existsSync(file));
}

/** Debian has no Gitea, so it comes from conda-forge. It needs nothing of that channel's but itself. */
function installGitea(): string[] {
  if (!findGitea() && isInstalled("micromamba")) {
    console.error("Installing with micromamba: gitea");
    const from = ["--override-channels", "--channel", "conda-forge", "--no-deps"];
    spawnSync("micromamba", ["create", "--yes", "--quiet", "--prefix", giteaPrefix, ...from, "gitea=1.25"], {
      stdio: ["ignore", "ignore", "inherit"],
    });
  }
  return findGitea() ? [] : ["gitea (from conda-forge, with micromamba)"];
}

/** Uses apt only if that needs no password. */
function installWithApt(): string[] {
  const missing = missingPackages();
  if (missing.length === 0 || !isInstalled("apt-get")) return missing;
  const asRoot = process.getuid?.() === 0 ? [] : ["sudo", "--non-interactive"];
  function succeeds(...command: string[]): boolean {
    const [program = "", ...args] = [...asRoot, "env", "DEBIAN_FRONTEND=noninteractive", ...command];
    return spawnSync(program, args, { stdio: ["ignore", "ignore", "inherit"] }).status === 0;
  }
  if (!succeeds("true")) return missing;

  console.error(`Installing with apt: ${missing.join(" ")}`);
  const apt = ["apt-get", "--yes", "--option=DPkg::Lock::Timeout=300"];
  succeeds(...apt, "update");
  // One at a time, so that a package which this distribution lacks does not hold back the others.
  for (const name of missing) succeeds(...apt, "install", "--no-install-recommends", name);
  return missingPackages();
}
