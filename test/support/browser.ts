import { execFileSync } from "node:child_process";
import { existsSync, globSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { packageFile } from "../../src/prompts/prompt.ts";

export function pathOf(program: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);
}

const executablePath = pathOf("chromium");

/** In CI a missing Chromium fails the tests that need it. */
export const skipBrowser = executablePath === undefined && !process.env.CI;

/** Builds the board where `serve` looks for it, unless it is newer than all that it is made from. */
export function buildBoard(): void {
  const changedAt = (file: string) => statSync(packageFile(file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const sources = globSync(["web/**", "src/{model,views,faces/text,faces/http}/*", "package-lock.json"], {
    cwd: packageFile(),
  });
  if (changedAt("dist/web/index.html") > Math.max(...sources.map(changedAt))) return;
  const vite = packageFile("node_modules/vite/bin/vite.js");
  // Under vitest's NODE_ENV, Vite would make a development build.
  const env = { ...process.env, NODE_ENV: "production" };
  execFileSync(process.execPath, [vite, "build", "web", "--logLevel=warn"], { cwd: packageFile(), env });
}

/** Chromium with a home of its own, in which only loopback names resolve. */
export async function launchBrowser(): Promise<Browser> {
  if (!executablePath) throw new Error("There is no `chromium` on the PATH. Install it, with apt for one.");
  const home = mkdtempSync(join(tmpdir(), "tw-chromium-"));
  process.once("exit", () => rmSync(home, { recursive: true, force: true }));
  const browser = await chromium.launch({
    executablePath,
    env: { PATH: process.env.PATH, HOME: home },
    args: [
      // Chromium's own sandbox does not start as root.
      "--no-sandbox",
      "--disable-background-networking",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost",
    ],
  });
  return browser.on("disconnected", () => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
}
