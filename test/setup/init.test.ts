import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { findProgram, needProgram } from "../../src/guard/programs.ts";
import { quoted } from "../../src/model/text.ts";
import { selfCommand } from "../../src/process/self.ts";
import { programNames } from "../support/programs.ts";
import { write } from "../support/repo.ts";
import { machine } from "./machine.ts";

const read = (...path: string[]) => readFileSync(join(...path), "utf8");

test("init writes what it finds into a file that loads, asks nothing without a terminal, and overwrites nothing", async () => {
  const files = { "package.json": '{"scripts":{"test":"node t.js"}}', "package-lock.json": "{}", "src/a.js": "" };
  const { cli, repo, home } = await machine({ files, programs: ["codex", "codex-acp"], logins: ["codex"] });
  const first = await cli(["init"], {}, join(repo, "src"));
  expect(first).toMatchObject({ code: 0, stderr: "" });
  expect(first.stdout).toMatch(/Agent +Codex.*Check +npm test.*codex mcp add teamwright -- .* mcp\n/s);
  expect(read(home, ".codex/config.toml")).not.toContain("mcp_servers");

  const text = read(repo, "teamwright.yaml");
  const schema = JSON.parse(readFileSync(new URL(/\$schema=(.*)/.exec(text)?.[1] ?? ""), "utf8"));
  expect(schema.title).toBe("Teamwright configuration");
  const load = () => loadConfig({ root: repo, home, userHome: home });
  const plain = await load();
  expect(plain).toMatchObject({ config: { agent: "codex", check: "npm test", setup: "npm ci" }, warnings: [] });
  write(repo, { "teamwright.yaml": text.replace(/^# (?=\w+: )/gm, "") });
  expect((await load()).config).toEqual({ ...plain.config, permissions: "sandbox", protect: [".github/**"] });

  write(repo, { "teamwright.yaml": "check: mine\n" });
  renameSync(join(repo, "teamwright.yaml"), join(repo, "Teamwright.YML"));
  const second = await cli(["init", "--json"]);
  expect(JSON.parse(second.stdout)).toMatchObject({ written: false, mcp: [{ agent: "codex", registered: false }] });
  expect([read(repo, "Teamwright.YML"), existsSync(join(repo, "teamwright.yaml"))]).toEqual(["check: mine\n", false]);
});

test("with nothing to find the file still loads, and a bad --register writes none", async () => {
  const { cli, repo, home } = await machine();
  expect(await cli(["init", "--register", "cluade"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`mean "claude"`),
  });
  expect(existsSync(join(repo, "teamwright.yaml"))).toBe(false);
  const { code, stdout, stderr } = await cli(["init", "--register", "Claude"]);
  expect(code).toBe(1);
  expect(stderr).toContain('"claude" is not on PATH');
  expect(stdout).toMatch(/none is logged in.*unverified.*claude mcp add.*doctor/s);
  expect((await loadConfig({ root: repo, home, userHome: home })).config).toMatchObject({ agent: null, check: null });
});

test("each real program takes the registration, twice, and still works as a member afterwards", async () => {
  const programs = [...programNames, "claude-agent-acp", "codex-acp"];
  const { cli, home, model } = await machine({ programs, logins: [...programNames] });
  for (const agents of [programNames.join(","), "claude"]) {
    const { code, stdout, stderr } = await cli(["init", "--json", "--register", agents]);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    expect(JSON.parse(stdout).mcp).toMatchObject(agents.split(",").map((agent) => ({ agent, registered: true })));
  }
  const [command, ...args] = [...selfCommand(), "mcp"];
  expect(JSON.parse(read(home, ".claude.json")).mcpServers.teamwright).toMatchObject({ command, args });
  expect(JSON.parse(read(home, ".gemini/settings.json")).mcpServers.teamwright).toMatchObject({ command, args });
  expect(JSON.parse(read(home, ".config/opencode/opencode.json")).mcp.teamwright.command).toEqual([command, ...args]);
  expect(read(home, ".codex/config.toml")).toContain(`[mcp_servers.teamwright]\ncommand = "${command}"`);

  // `opencode mcp add` exits while it holds a lock, and the next OpenCode would wait a minute for that to expire.
  rmSync(join(home, ".local/state/opencode/locks"), { recursive: true, force: true });
  const { findings } = JSON.parse((await cli(["doctor", "--json"])).stdout);
  for (const name of programNames) {
    expect(findings).toContainEqual({ name, status: "ok", detail: expect.stringContaining("answered the handshake") });
  }
  expect(model.requests).toEqual([]);
});

// The terminal comes from util-linux's `script`.
const skipTerminal = process.platform !== "linux" || (!findProgram("script") && !process.env.CI);

test.skipIf(skipTerminal)("on a terminal it registers only where the person agrees", async () => {
  const { repo, home, env } = await machine({ programs: ["claude", "codex"] });
  const line = [...selfCommand(), "init"].map(quoted).join(" ");
  const terminal = spawn(needProgram("script"), ["-qec", `${needProgram("stty")} cols 200; ${line}`, "/dev/null"], {
    cwd: repo,
    env: { ...env, TERM: "xterm" },
  });
  const answers = new Map([
    ["Let claude", "n"],
    ["Let codex", "y"],
  ]);
  let screen = "";
  terminal.stdout.on("data", (text) => {
    screen += text;
    for (const [question, key] of answers)
      if (screen.includes(question) && answers.delete(question)) terminal.stdin.write(key);
  });
  expect(await once(terminal, "close")).toEqual([0, null]);
  expect(screen).toMatch(/is registered with codex\..*claude mcp add/s);
  expect(read(home, ".codex/config.toml")).toContain("[mcp_servers.teamwright]");
  expect(existsSync(join(home, ".claude.json"))).toBe(false);
});
