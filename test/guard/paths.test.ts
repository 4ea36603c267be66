import { mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { workspaceFolder, workspaceName } from "../../src/actions/places.ts";
import { privateFilesIn, toolchainPaths } from "../../src/guard/builds/toolchains.ts";
import { isWithin, pathReplacer } from "../../src/guard/paths.ts";
import { gitFoldersIn, keepingGitSettings } from "../../src/guard/sandbox/git.ts";
import { scratch, write } from "../support/repo.ts";

test.each([
  ["/u/app:/u/app/src:/u/app2:/u/app.old:/x/u/app", "/w:/w/src:/u/app2:/u/app.old:/x/u/app"],
  ["--require /u/app/a.js -I/u/app/include --x='/u/app'", "--require /w/a.js -I/w/include --x='/w'"],
  ["sqlite:////u/app/dev.db file:///u/app/a.js", "sqlite:////w/dev.db file:///w/a.js"],
  ["/u/app/.venv/bin:/u/app/.venv2", "/u/app/.venv/bin:/w/.venv2"],
])("in %s, only the paths into the checkout are redirected", (text, redirected) => {
  expect(pathReplacer(["/u/app"], "/w", ["/u/app/.venv"])(text)).toBe(redirected);
});

test("a folder is redirected whatever characters its name has", async () => {
  const folder = fc.string({ unit: "grapheme", minLength: 1 }).map((name) => `/${name}`);
  const isRedirected = (from: string, to: string) => pathReplacer([from], to)(`${from}/src`) === `${to}/src`;
  await fc.assert(fc.property(folder, folder, isRedirected), { seed: 1 });
  expect(isRedirected("/a+(b)[c]$", "/$&")).toBe(true);
});

test("of the home, a build may read its programs with what they load, and nothing beside them", () => {
  const home = scratch();
  const needed = [
    ".local/bin/own .local/share/pipx/venvs/tool/pyvenv.cfg .local/share/pipx/venvs/tool/bin/tool .rustup/settings.toml",
    "project/bin/script project/lib/code .cache/ms-playwright/chromium/chrome jdk/release",
  ].flatMap((line) => line.split(" "));
  const others = [
    "notes",
    "project/.env",
    ".local/share/chat/history",
    ".cache/other/file",
    ".gradle/gradle.properties",
  ];
  write(home, Object.fromEntries([...needed, ...others].map((path) => [path, ""])));
  symlinkSync("../share/pipx/venvs/tool/bin/tool", join(home, ".local/bin/tool"));
  const PATH = `${home}/.local/bin:${home}/project/bin:${home}:/tmp:.`;
  const open = toolchainPaths({ HOME: home, PATH, JAVA_HOME: join(home, "jdk"), PYTHONPATH: home });
  const isOpen = (path: string) => open.some((folder) => isWithin(join(home, path), folder));
  expect([...needed, ...others].filter(isOpen)).toEqual(needed);
  expect(toolchainPaths({ HOME: home, PATH }, [join(home, ".local/bin")]).join()).not.toContain("pipx");
});

test("a borrowed project's secrets are private at any depth, and a toolchain keeps the files that it needs", () => {
  const folder = scratch();
  const [atTop, deeper] = [
    [".env", ".git/config", ".git/modules/a/b/config"],
    ["app/.env.local", "go.env"],
  ];
  const open = [".git/HEAD", "app/.env.example", "node_modules/a/.env"];
  write(folder, Object.fromEntries([...atTop, ...deeper, ...open].map((path) => [path, ""])));
  const found = (isProject: boolean) =>
    privateFilesIn(folder, isProject)
      .map((path) => relative(folder, path))
      .sort();
  expect(found(true)).toEqual([...atTop, ...deeper]);
  expect(found(false)).toEqual(atTop);
});

test("a workspace has the checkout's name and no dotted folder above it, and an old team keeps its own", () => {
  const userHome = scratch();
  const installation = { home: join(userHome, ".teamwright"), env: { HOME: userHome } };
  const team = { name: "t", folder: "/u/.code/app" };
  const folderWith = (env = {}) =>
    relative(userHome, workspaceFolder({ ...installation, env: { ...installation.env, ...env } }, team, "worker-1"));
  expect(folderWith()).toBe("teamwright-workspaces/t/worker-1/code/app");
  expect(workspaceName(installation, team, join(userHome, folderWith()))).toBe("worker-1");
  expect(folderWith({ TEAMWRIGHT_HOME: installation.home })).toBe(".teamwright/teams/t/work/worker-1/code/app");
  mkdirSync(join(installation.home, "teams/t/workspaces"), { recursive: true });
  expect(folderWith()).toBe(".teamwright/teams/t/workspaces/worker-1");
});

test("a linked program's new version is found, though its folder on PATH has not changed", () => {
  const home = scratch();
  write(home, {
    "bin/other": "",
    "tool/1/bin/tool": "",
    "tool/1/lib/a": "",
    "tool/2/bin/tool": "",
    "tool/2/lib/a": "",
  });
  symlinkSync("../tool/current/bin/tool", join(home, "bin/tool"));
  for (const version of ["1", "2"]) {
    rmSync(join(home, "tool/current"), { force: true });
    symlinkSync(version, join(home, "tool/current"));
    expect(toolchainPaths({ HOME: home, PATH: join(home, "bin") })).toContain(join(home, "tool", version, "lib"));
  }
});

test("git settings that one shell's command has written are not taken for the originals by another shell", async () => {
  const folder = scratch();
  const config = ".git/modules/sub/config";
  write(folder, { ".git/config": "", [config]: "original" });
  const [first, second] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const firstCommand = keepingGitSettings(gitFoldersIn(folder), () => first.promise);
  write(folder, { [config]: "changed" });
  const secondCommand = keepingGitSettings(gitFoldersIn(folder), () => second.promise);
  first.resolve();
  await firstCommand;
  second.resolve();
  await secondCommand;
  expect(readFileSync(join(folder, config), "utf8")).toBe("original");
});
