import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, globSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { packageFile } from "../../src/prompts/prompt.ts";
import { git, makeRepo, scratch, write } from "../support/repo.ts";

const checkout = packageFile();

/** With the user's own settings, which say how to reach the registry, and none that `npm test` made. */
const forNpm = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cafile|.*proxy)$)/.test(name)),
);

function bare(home: string) {
  return { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: home, TMPDIR: home };
}

async function run(cwd: string, env: NodeJS.ProcessEnv, program: string, ...args: string[]) {
  return promisify(execFile)(program, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
}

async function installInto(folder: string, source: string) {
  write(folder, { "package.json": '{ "type": "module" }' });
  // As variables, these also reach the install with which npm prepares a package from git.
  const quick = { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_fund: "false" };
  await run(folder, { ...forNpm, ...quick }, "npm", "install", source);
}

describe("installed from npm pack", () => {
  let folder: string;
  let installed: string;
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "tw-installed-"));
    installed = join(folder, "node_modules", "teamwright");
    const { stdout } = await run(checkout, forNpm, "npm", "pack", "--pack-destination", folder);
    await installInto(folder, `./${stdout.trim()}`);
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  test("it runs the demo", async () => {
    const { stdout } = await run(folder, bare(scratch()), "node_modules/.bin/teamwright", "demo", "--json");
    expect(JSON.parse(stdout)).toMatchObject({ status: "done", verified: true });
  });

  test("every part that is loaded late does load, and the board and the licences are there", async () => {
    const { pi } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
    const chunks = readdirSync(join(installed, "dist/chunks")).map((name) => `./dist/chunks/${name}`);
    const imports = [...pi.extensions, ...chunks].map((file) => `import "${file}";`).join("");
    await run(installed, bare(scratch()), "node", "--input-type=module", "--eval", imports);
    expect(chunks.join()).toContain("bedrock-converse-stream");
    expect(existsSync(join(installed, "dist/web/index.html"))).toBe(true);
    expect(readFileSync(join(installed, "dist/LICENSES.txt"), "utf8")).toMatch(/^commander .*\n\n.*MIT/m);
  });

  test("the library's example runs, and its types catch a wrong call", async () => {
    cpSync(join(installed, "examples/library"), join(folder, "library"), { recursive: true });
    const { stdout } = await run(folder, bare(scratch()), "node", "library/own-agent.mjs");
    expect(stdout).toContain("Hello, moon!\nHello, world!");

    write(folder, {
      "use.ts": `import { open } from "teamwright";
        const app = await open();
        const { status } = await app.call("task.add", { title: "Write it" });
        // @ts-expect-error
        status === "no such status";
        // @ts-expect-error
        await app.call("task.add", { title: 7 });`,
    });
    const types = ["--types", "node", "--typeRoots", packageFile("node_modules/@types")];
    const tsc = packageFile("node_modules/.bin/tsc");
    await run(folder, bare(scratch()), tsc, "use.ts", "--noEmit", "--strict", "--module", "nodenext", ...types);
  });

  test("on an old Node it runs again through npx, and passes on signals and the exit status", async () => {
    const home = scratch();
    const repo = makeRepo({ "README.md": "A project.\n" });
    const waiting = createServer().listen(0, "127.0.0.1");
    onTestFinished(() => waiting.close().closeAllConnections());
    await once(waiting, "listening");
    const wait = `node -e 'fetch("http://127.0.0.1:${waiting.address().port}")'`;
    write(home, {
      "plan.json": JSON.stringify({ tasks: [{ title: "Wait", run: wait }] }),
      "old.cjs": 'Object.defineProperty(process.versions, "node", { value: "20.19.0" });',
    });
    const places = { TEAMWRIGHT_HOME: home, XDG_CACHE_HOME: home, npm_config_cache: join(home, "npm") };
    const start = (npm_config_yes: string, ...args: string[]) =>
      spawn("node", ["--require", join(home, "old.cjs"), join(installed, "bin/teamwright.js"), ...args], {
        cwd: repo,
        env: { ...forNpm, ...places, npm_config_yes },
      });
    const outcome = async (child: ReturnType<typeof start>) => {
      const [[code], stdout, stderr] = await Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
      return { code, stdout, stderr };
    };

    expect(await outcome(start("false", "--version"))).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(
        /npx did not provide.*run this once: env npm_config_yes=true .*teamwright.js' --version/,
      ),
    });
    const wrong = await outcome(start("true", "status", "--team", "none", "--json"));
    expect(wrong.stderr).toMatch(/^Teamwright needs Node 22.19 or later/);
    expect([wrong.code, JSON.parse(wrong.stdout).error.code]).toEqual([2, "unknown"]);

    // From here on npx would refuse, and is not needed.
    for (const signal of ["SIGINT", "SIGKILL"] as const) {
      const child = start("false", "run", "--plan", join(home, "plan.json"), "--permissions", "bypass");
      const ended = outcome(child);
      await once(waiting, "request");
      child.kill(signal);
      // The outcome comes only when the second process has closed its output too.
      expect(await ended).toMatchObject({ code: signal === "SIGINT" ? 130 : null });
    }
  });

  test("installed from a git URL, it builds itself and has the same files", { timeout: 900_000 }, async () => {
    const source = makeRepo({});
    for (const file of git(checkout, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")) {
      if (file && existsSync(join(checkout, file))) cpSync(join(checkout, file), join(source, file));
    }
    git(source, "add", "--all");
    git(source, "commit", "--message=Copy");
    const folder = scratch();
    await installInto(folder, `git+file://${source}`);
    await run(folder, bare(scratch()), "node_modules/.bin/teamwright", "team", "list");
    // A name's hash may depend on where the bundle was made.
    const filesIn = (root: string) =>
      globSync("**", { cwd: root, exclude: ["node_modules"] })
        .map((file) => file.replace(/-[\w-]{8}\.(js|css)$/, ""))
        .sort();
    expect(filesIn(join(folder, "node_modules", "teamwright"))).toEqual(filesIn(installed));
  });
});

test("npm start runs a command where it was typed, with clean output and none of the checkout's tools", async () => {
  const plan = { tasks: [{ title: "Look", run: 'echo "$PATH" "$npm_config_loglevel" "$npm_package_name"' }] };
  const repo = makeRepo({ "plan.json": JSON.stringify(plan) });
  const env = {
    ...bare(scratch()),
    PATH: `${dirname(process.env.npm_node_execpath ?? process.execPath)}:/usr/bin:/bin`,
  };
  const start = (...args: string[]) => run(repo, env, "npm", "--prefix", checkout, "start", "--", ...args);

  await start("--version");
  const built = statSync(packageFile("dist/cli.js")).mtimeMs;
  const { stdout } = await start("run", "--plan", "plan.json", "--json");
  const [{ summary }] = JSON.parse(stdout).tasks;
  expect(summary.trim().slice(-env.PATH.length)).toBe(env.PATH);
  expect(summary).not.toContain("node_modules/.bin");
  expect(statSync(packageFile("dist/cli.js")).mtimeMs).toBe(built);
  await expect(start("status", "--team", "none")).rejects.toThrow(/none/);
});

test("no lock file names a registry", () => {
  for (const file of ["package-lock.json", "test/programs/package-lock.json"]) {
    expect(readFileSync(packageFile(file), "utf8")).not.toContain('"resolved"');
  }
});
