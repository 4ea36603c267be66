import { chmodSync, existsSync, globSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { sandboxFault } from "../../src/guard/sandbox/probe.ts";
import { serveHttp } from "../support/http.ts";
import { git, write } from "../support/repo.ts";
import { skipTmux } from "../support/tmux.ts";
import { machine } from "./machine.ts";

async function diagnose({ cli }: Awaited<ReturnType<typeof machine>>, ...args: string[]) {
  const { code, stdout } = await cli(["doctor", "--json", ...args]);
  const { ok, findings } = JSON.parse(stdout);
  const lines = findings.map(({ name, status, detail }: Record<string, string>) => [name, `${status}: ${detail}`]);
  return { code, ok, ...Object.fromEntries(lines) };
}

const like = (pattern: RegExp) => expect.stringMatching(pattern);

function script(bin: string, name: string, line: string) {
  rmSync(join(bin, name), { force: true });
  write(bin, { [name]: `#!/bin/sh\n${line}\n` });
  chmodSync(join(bin, name), 0o755);
}

test.skipIf(skipTmux)(
  "missing optional pieces are warnings with a fix, and no program is fetched unasked",
  async () => {
    const here = await machine({ programs: ["codex-acp", "tmux"], logins: ["codex", "gemini"] });
    script(here.bin, "npx", `echo "$@" > "$HOME/fetched"; echo "no network" >&2; exit 1`);
    expect(await diagnose(here)).toMatchObject({
      code: 0,
      ok: true,
      git: like(/^ok: git version/),
      board: like(/^ok: .*sqlite, schema \d/),
      check: like(/^warning: .*Set `check`/),
      tmux: like(/^ok: tmux/),
      gh: like(/^warning: gh was not found. Install/),
      agent: "ok: teams use codex",
      codex: like(/^ok: .*OPENAI_API_KEY. It answered the handshake/),
      gemini: like(/^ok: .*Not started/),
      claude: like(/^warning: .*Run `claude` and log in/),
    });
    expect(existsSync(join(here.home, "fetched"))).toBe(false);
    // Codex has had its handshake, which is slow, so the second look does without it.
    script(here.bin, "codex-acp", "exit 1");
    expect(await diagnose(here, "--download")).toMatchObject({ gemini: like(/^warning: .*no network/s) });
    expect(here.model.requests).toEqual([]);
  },
);

test("each piece that a team needs fails on its own, with its cause, whatever else is broken", async () => {
  const here = await machine({ files: { "teamwright.yaml": "workers: 2\nchek: true\n" } });
  expect(await diagnose(here)).toMatchObject({
    code: 1,
    ok: false,
    configuration: like(/^failed: .*teamwright.yaml:2: .*Did you mean "check"/),
    agent: like(/^failed: None is ready/),
    board: like(/^ok/),
  });

  const [board = ""] = globSync(join(here.home, ".teamwright", "*.{db,sqlite}"));
  const database = new DatabaseSync(board);
  expect(database.prepare("select * from notes").all()).toEqual([]);
  database.exec("pragma user_version = 999");
  database.close();
  script(here.bin, "git", "echo git version 2.30.1");
  script(here.bin, "mine", "echo Out of order. >&2; exit 7");
  write(here.home, { "trusted.yaml": "agent: mine\nagents: { mine: { acp: [mine] } }\n" });
  expect(await diagnose(here, "--config", join(here.home, "trusted.yaml"))).toMatchObject({
    code: 1,
    configuration: like(/^ok/),
    git: like(/^failed: .*2.30.1.*needs 2.38/),
    board: like(/^failed: .*schema 999.*Upgrade/),
    mine: like(/^failed: .*status 7.*Out of order/s),
  });

  rmSync(join(here.bin, "git"));
  const { code, stdout } = await here.cli(["doctor"], { TEAMWRIGHT_HOME: join(board, "below") });
  expect(code).toBe(1);
  expect(stdout).toMatch(/failed +git +git was not found.*failed +board .*Set TEAMWRIGHT_HOME.*cannot work here/s);
});

test("the programs that are tried do not get the board's address", async () => {
  const here = await machine();
  script(here.bin, "gh", 'echo "gh got [$TEAMWRIGHT_DB]"');
  const { stdout } = await here.cli(["doctor"], { TEAMWRIGHT_DB: "not-a-url-with-s3cret" });
  expect(stdout).toContain("gh got []");
  expect(stdout).not.toContain("s3cret");
});

const noSandbox = (await sandboxFault()) !== null && !process.env.CI;

test.skipIf(noSandbox)("the check is run in the sandbox, and each key that it lacks is named", async () => {
  const host = new URL(await serveHttp((_, response) => response.end())).host;
  const suite = `const fs = require("node:fs");
    fs.readFileSync("made-by-setup");
    fs.readFileSync(process.env.HOME + "/data/set.csv");
    fs.writeFileSync(process.env.HOME + "/data/out/result", "");
    require("node:http").get("http://${host}/", (response) => response.resume());`;
  const config = "check: node suite.js\nsetup: echo > made-by-setup\nreadable: [~/data/out]\n";
  const here = await machine({ files: { "suite.js": suite, "teamwright.yaml": config } });
  write(here.home, { "data/set.csv": "", "data/out/.keep": "" });

  const { check } = await diagnose(here);
  expect(check).toMatch(/^failed: `node suite.js` exited with 1.*The sandbox is the cause.*It passes in the sandbox/s);
  const lines = check.split("teamwright.yaml:\n")[1].replace(/^ +/gm, "");
  expect(parse(lines)).toEqual({ hosts: [host], readable: ["~/data/set.csv"], writable: ["~/data/out"] });
  expect(git(here.repo, "for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
  expect(readdirSync(here.home)).not.toContain("teamwright-workspaces");

  write(here.repo, { "teamwright.yaml": config.replace(/readable.*/, lines) });
  expect((await diagnose(here)).check).toBe("ok: node suite.js. It passes in the sandbox");
});

test.skipIf(noSandbox)("a check that fails anywhere is not blamed on the sandbox", async () => {
  const here = await machine({ files: { "teamwright.yaml": "check: echo > ~/ran; test -f uncommitted\n" } });
  write(here.repo, { uncommitted: "" });
  const trusted = ["--config", join(here.repo, "teamwright.yaml")];
  expect((await diagnose(here, "--no-check")).check).toMatch(/^ok/);
  expect((await diagnose(here, ...trusted)).check).toMatch(/^failed: .*not run outside the sandbox/s);
  expect(existsSync(join(here.home, "ran"))).toBe(false);
  expect((await diagnose(here)).check).toMatch(/^failed: .*The sandbox is not the cause.*commit what it needs/s);
});

test.skipIf(process.platform !== "linux")("in a container, the advice is how to start the container", async () => {
  const here = await machine();
  script(here.bin, "bwrap", "echo No permissions to create new namespace >&2; exit 1");
  script(here.bin, "socat", "");
  const { stdout } = await here.cli(["doctor"], { container: "podman" });
  expect(stdout).toMatch(/warning +sandbox .*No permissions.*--security-opt.*--permissions bypass/);
  expect(stdout).not.toContain("sysctl");
});
