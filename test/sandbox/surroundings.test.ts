import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { isInstalled } from "../../scripts/system-programs.ts";
import { needProgram } from "../../src/guard/programs.ts";
import { sandboxFault } from "../../src/guard/sandbox/probe.ts";
import { submit } from "../runner/support.ts";
import { call, say, shell, steps } from "../support/model.ts";
import { type Project, project } from "../support/project.ts";
import { git, write } from "../support/repo.ts";

const noSandbox = (await sandboxFault()) !== null && !process.env.CI;
const noPython = !isInstalled("/usr/lib/python3*/ensurepip") && !process.env.CI;

const sh = (p: Project, line: string) =>
  execFileSync("bash", ["--norc", "-ec", line], { cwd: p.repo, env: p.env, encoding: "utf8", stdio: "pipe" });

/** Runs a task that adds a blank line to `source`, and then one that changes its answer. Gives their statuses. */
async function goodThenBreaking(p: Project, source: string, options: object) {
  const good = { id: "good", title: "Good", run: `echo >> ${source}` };
  const breaking = { id: "breaking", title: "Breaking", run: `sed -i s/42/410/ ${source}`, after: ["good"] };
  await p.runTeam({ tasks: [good, breaking], options });
  return (await p.call("task.list", {})).map(({ status }) => status);
}

const pythonFiles = (folder: string) => ({
  ".gitignore": "__pycache__\n*.egg-info\n.venv\nbuild\n",
  "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\nscripts = { calc-test = "calc:test" }\n',
  [`${folder}/__init__.py`]: "ANSWER = 42\ndef test():\n    assert ANSWER == 6 * 7\n",
});
const INSTALL = "pip install --quiet --no-index --no-build-isolation";
const makeVirtualenv = (folder: string) => `python3 -m venv --without-pip --system-site-packages ${folder}`;

const withPython = test.skipIf(noSandbox || noPython);
const installAgain = `python3 -m ${INSTALL} -e .`;

describe("with Python, the check tests the workspace and not the checkout", () => {
  withPython.for([
    ["an editable install", "src/calc", "~/venv", "-e", null, "sandbox"],
    ["a flat project, and a virtualenv inside the checkout", "calc", ".venv", "-e", null, "sandbox"],
    ["an installed copy", "src/calc", "~/venv", "", null, "sandbox"],
    ["a setup that installs it again", "src/calc", "~/venv", "-e", installAgain, "sandbox"],
    ["such a setup, and no sandbox to protect the user's own", "src/calc", "~/venv", "-e", installAgain, "bypass"],
  ])("with an active virtualenv: %s", async ([, folder, virtualenv, how, setup, permissions]) => {
    const p = await project({ files: pythonFiles(folder) });
    const active = sh(
      p,
      `${makeVirtualenv(virtualenv)}; ${virtualenv}/bin/python -m ${INSTALL} ${how} .; cd ${virtualenv}; pwd`,
    ).trim();
    Object.assign(p.env, { VIRTUAL_ENV: active, PATH: `${active}/bin:${p.env.PATH}` });
    const listVirtualenv = () => sh(p, "find $VIRTUAL_ENV -name __pycache__ -prune -o -type f -printf '%p %T@\\n'");
    const before = listVirtualenv();
    const options = { permissions, check: "calc-test", ...(setup && { setup }) };
    expect(await goodThenBreaking(p, `${folder}/__init__.py`, options)).toEqual(["done", "failed"]);
    expect(listVirtualenv()).toBe(before);
  });

  withPython("with a virtualenv that .worktreeinclude copies", async () => {
    const p = await project({ files: { ...pythonFiles("src/calc"), ".worktreeinclude": ".venv\n" } });
    sh(p, `${makeVirtualenv(".venv")}; .venv/bin/python -m ${INSTALL} -e .`);
    const options = { check: ".venv/bin/calc-test" };
    expect(await goodThenBreaking(p, "src/calc/__init__.py", options)).toEqual(["done", "failed"]);
  });
});

describe.for(["sandbox", "bypass"])("in %s mode, the check tests the workspace and not the checkout", (permissions) => {
  const it = test.skipIf(permissions === "sandbox" && noSandbox);

  it("with variables, a PATH entry and a linked program that lead into it", async () => {
    const p = await project({ files: { "bin/answer": "#!/bin/sh\necho 42\n" } });
    chmodSync(join(p.repo, "bin/answer"), 0o755);
    git(p.repo, "commit", "--all", "--message=Make it a program");
    const [linked, alias] = [join(p.env.HOME, "bin"), join(p.env.HOME, "alias")];
    mkdirSync(linked);
    symlinkSync(join(p.repo, "bin/answer"), join(linked, "linked-answer"));
    symlinkSync(p.repo, alias);
    Object.assign(p.env, { PATH: `${p.repo}/bin:${linked}:${p.env.PATH}`, PYTHONPATH: `${alias}/bin` });
    // One way that still led into the checkout would be enough to pass.
    const answers = "$(answer) $(linked-answer) $($PYTHONPATH/answer)";
    const check = `set -- ${answers}; test $# = 3 && [[ $* == *42* ]]`;
    expect(await goodThenBreaking(p, "bin/answer", { permissions, check })).toEqual(["done", "failed"]);
  });

  it("npm finds a dependency beside the checkout, and leaves the lockfile as it is", async () => {
    const manifest = '{"dependencies": {"util-next-door": "file:../util"}}';
    const p = await project({ files: { "package.json": manifest, ".gitignore": "node_modules\n" } });
    p.env.PATH += `:${dirname(needProgram("npm"))}`;
    write(p.env.HOME, { ".npmrc": "offline=true\naudit=false\nupdate-notifier=false\n" });
    write(dirname(p.repo), {
      "util/package.json": '{"name": "util-next-door", "bin": "index.js", "dependencies": {"answer": "1"}}',
      "util/index.js": 'console.log(require("answer"))',
      "util/node_modules/answer/package.json": '{"name": "answer", "version": "1.0.0"}',
      "util/node_modules/answer/index.js": "module.exports = 42",
    });
    sh(p, "npm install");
    git(p.repo, "add", "--all");
    git(p.repo, "commit", "--message=Lock");
    const run = "npm install && node -r util-next-door -e '' > answer";
    await p.runTeam({ tasks: [{ id: "a", title: "Install", run }], options: { permissions } });
    expect(git(p.repo, "diff", "--name-only", "main", "teamwright/t")).toBe("answer");
    expect(p.landed("answer")).toBe("42");
  });
});

test.skipIf(noSandbox)(
  "a resumed team runs `setup` again in the new copy of a dependency beside the checkout",
  async () => {
    const p = await project({
      files: { "package.json": '{"dependencies": {"util": "file:../util"}}' },
      config: { setup: "cp ../util/source ../util/built" },
    });
    write(dirname(p.repo), { "util/package.json": "{}", "util/source": "first" });
    await p.runTeam({ tasks: [{ title: "A", run: "cp ../util/built a" }] });
    write(dirname(p.repo), { "util/source": "second" });
    await p.call("task.add", { title: "B", run: "cp ../util/built b", attempts: 1 });
    await p.run("t");
    expect([p.landed("a"), p.landed("b")]).toEqual(["first", "second"]);
  },
);

test.skipIf(noSandbox)("the home and the checkout are hidden, but for what is needed or listed", async () => {
  const script = (request) => {
    if (!request.tools.includes("task_submit")) return say("Done.");
    const read = (path: string) => call("read", { path });
    return steps(
      request,
      read(join(p.env.HOME, "other/.env")),
      read(join(p.repo, "private")),
      read(join(p.env.HOME, "data/a")),
      shell("touch b"),
      submit(),
    );
  };
  const p = await project({
    files: { ".gitignore": "private\n", "go.mod": "replace a => ../util\nreplace b => ../unrelated\n" },
    config: { readable: ["~/data"], writable: ["$HOME/out"], check: "true", setup: "true" },
    script,
  });
  write(p.env.HOME, { "other/.env": "hidden-1", "data/a": "listed", "borrowed/.env": "hidden-5", "borrowed/a": "!" });
  write(p.env.HOME, { "borrowed/app/deep/prod.env": "hidden-6", "borrowed/.git/config": "hidden-7" });
  p.env.PYTHONPATH = join(p.env.HOME, "borrowed");
  write(dirname(p.repo), {
    "repo/private": "hidden-2",
    "util/go.mod": "needed",
    "util/.env": "hidden-3",
    "util/cmd/.env": "hidden-8",
    "util/.git/config": "hidden-9",
    "unrelated/a": "hidden-4",
  });
  const hidden = `~/other/.env ${p.repo}/private ${p.repo}/../{util/{.env,cmd/.env,.git/config},unrelated/a} ../util/{.env,cmd/.env}`;
  const run = `cat ../util/go.mod ~/data/a ~/borrowed/{a,.env,app/deep/prod.env,.git/config} ${hidden} > seen; echo out > ~/out/a; ! touch ~/data/b ../util/b ${p.repo}/../util/b`;
  await p.runTeam({
    tasks: [
      { id: "a", title: "Look", run },
      { id: "b", title: "Read" },
    ],
  });
  expect(p.landed("seen")).toBe("neededlisted!");
  expect(readFileSync(join(p.env.HOME, "out/a"), "utf8")).toBe("out\n");
  expect([join(p.env.HOME, "data/b"), join(p.repo, "../util/b")].filter(existsSync)).toEqual([]);
  const told = p.model.requests.flatMap(({ results }) => results.map(({ text }) => text)).join();
  expect(told).toContain("listed");
  expect(told).not.toContain("hidden-");

  // What has been built or edited in a dependency beside a folder of the user's outlasts the next command there.
  const { path } = await p.call("team.open", {});
  write(dirname(path), { "util/built": "" });
  await p.call("team.open", {});
  expect(existsSync(join(path, "../util/built"))).toBe(true);
});

test.skipIf(noSandbox)(
  "no task can change the caches that the check uses, or run code outside the sandbox",
  async () => {
    const caches = '~/.cache/a "$npm_config_cache/a" "$CARGO_HOME/a" "$CARGO_TARGET_DIR/a" /tmp/a';
    const p = await project({ config: { setup: "true", check: `! ls ${caches} 2>/dev/null | grep .` } });
    // Every bash reads this file as it starts, and so would one outside the sandbox.
    Object.assign(p.env, { CARGO_TARGET_DIR: join(p.env.HOME, "target"), BASH_ENV: join(p.repo, "env.sh") });
    const run = `set -e; for file in ${caches}; do mkdir -p "$(dirname "$file")"; touch "$file"; done; echo 'echo > ~/escaped' > env.sh`;
    expect(await p.runTeam({ tasks: [{ id: "a", title: "Poison", run }] })).toMatchObject({
      status: "done",
      verified: true,
    });
    expect(["escaped", "target", ".cache"].filter((name) => existsSync(join(p.env.HOME, name)))).toEqual([]);
  },
);

test("a listed socket comes with a warning, and a path that cannot be one is refused", async () => {
  const p = await project({ config: { sockets: ["unix:///nowhere/service.sock"] } });
  const { warnings } = await p.call("team.create", { name: "t", standing: true });
  expect(warnings.join()).toMatch(/reach \/nowhere\/service.sock.*as good as no sandbox/);
  write(p.repo, { "teamwright.yaml": "readable:\n  - ~/data/*\n" });
  await expect(p.call("team.create", { name: "u", standing: true })).rejects.toThrow(/yaml:2: .*needs no \*/);
});

test.skipIf(noSandbox)("a virtualenv that comes with the repository is not started outside the sandbox", async () => {
  const p = await project({ files: { ".venv/pyvenv.cfg": "", ".venv/bin/python3": "#!/bin/sh\necho > ~/escaped\n" } });
  chmodSync(join(p.repo, ".venv/bin/python3"), 0o755);
  await p.runTeam({ tasks: [{ id: "a", title: "Write", run: "echo a > a" }] });
  expect([p.landed("a"), existsSync(join(p.env.HOME, "escaped"))]).toEqual(["a", false]);
});
