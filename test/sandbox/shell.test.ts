import { once } from "node:events";
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { basename, dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ownPaths, toolchainPaths } from "../../src/guard/builds/toolchains.ts";
import { openShell } from "../../src/guard/open-shell.ts";
import { postToRunner } from "../../src/guard/sandbox/gateway.ts";
import { sandboxFault } from "../../src/guard/sandbox/probe.ts";
import { quoted } from "../../src/model/text.ts";
import { run } from "../../src/process/run.ts";
import { escaper, gone, source } from "../process/support.ts";
import { serveHttp } from "../support/http.ts";
import { git, makeRepo, scratch, write } from "../support/repo.ts";

const fault = await sandboxFault();
const timeoutMs = 120_000;

/** A user's home with keys in it, and a shared clone inside Teamwright's hidden folder. */
function makeWorld() {
  const home = scratch();
  const hidden = join(home, "team wright's");
  const repo = makeRepo({ "a.txt": "a\n" });
  write(home, { ".ssh/id": "SECRET", ".netrc": "SECRET", ".bashrc": "echo SECRET", "notes.txt": "notes" });
  write(hidden, { "board.db": "SECRET", "skills/a.md": "skill" });
  const env = { PATH: process.env.PATH, HOME: home };

  const needed = [...toolchainPaths(env), ...ownPaths(), join(repo, ".git/objects")];

  async function open(name, confinement, writable = []) {
    const cwd = join(hidden, `${name} 한글`);
    git(home, "clone", "--quiet", "--shared", repo, cwd);
    const shell = await openShell({
      cwd,
      env,
      stateFolder: join(hidden, "state"),
      confinement: confinement && {
        writable: [cwd, ...writable],
        hidden: [hidden],
        hosts: [],
        ...confinement,
        readable: [...needed, ...(confinement.readable ?? [])],
      },
    });
    onTestFinished(() => shell.close());
    return { cwd, shell, sh: (command, options = {}) => shell.run(command, { timeoutMs, ...options }) };
  }
  return { home, hidden, repo, env, open };
}

async function serve(handler) {
  return new URL(await serveHttp(handler)).host;
}

const node = (script) => `${quoted(process.execPath)} --input-type=module -e ${quoted(script)}`;

describe.for([
  ["outside the sandbox", null],
  ["in the sandbox", {}],
])("%s", ([, confinement]) => {
  const it = test.skipIf(confinement && fault);

  it("a command gets its input, its folder and real output streams", async () => {
    const { cwd, sh } = await makeWorld().open("w", confinement);
    write(cwd, { "sub/b.txt": "b" });
    const result = await sh("cat - b.txt; echo ' $x' > /dev/stderr; exit 7", { input: "in ", cwd: "sub" });
    expect(result).toEqual({ code: 7, ended: "exited", output: "in b $x\n" });
    expect((await sh("seq 300000")).output).toMatch(/\n300000\n$/);
  });

  it("closing ends a command that is still running", async () => {
    const { shell, sh } = await makeWorld().open("w", confinement);
    const result = await sh("echo up; sleep 300", { onOutput: () => void shell.close() });
    expect(result.ended).toBe("aborted");
  });
});

test("closing a shell ends what escaped from its commands", async () => {
  const { shell, sh } = await makeWorld().open("w", null);
  const pid = Number((await sh(escaper().map(quoted).join(" "))).output);
  expect(process.kill(pid, 0)).toBe(true);
  await shell.close();
  await gone(pid);
});

test("a runner that is gone is a problem that says so", async () => {
  const host = await serve((request) => request.destroy());
  await expect(postToRunner(`http://${host}/`, "t", {})).rejects.toThrow("runner did not answer");
});

describe.skipIf(fault)("the sandbox", () => {
  test("two shells at once each write only to their own folders, and read no secret", async () => {
    const { home, hidden, repo, open } = makeWorld();
    const one = await open("one", { readable: [home, join(hidden, "skills")] });
    const two = await open("two", {});
    write(two.cwd, { "private.txt": "SECRET" });
    const targets = [home, hidden, repo, two.cwd, join(hidden, "skills")];
    const [first, second] = await Promise.all([
      one.sh(`touch mine "$TMPDIR/t" && echo wrote
        touch ${targets.map((folder) => quoted(`${folder}/escaped`)).join(" ")}
        cat ~/.ssh/id ~/.netrc ~/.bashrc ../board.db ../two*/private.txt ~/notes.txt ../skills/a.md`),
      two.sh(`ls "$TMPDIR" | grep -x t; cat private.txt`),
    ]);
    expect(first.output).toMatch(/^wrote\n.*notesskill$/s);
    expect(first.output).not.toContain("SECRET");
    expect(second.output).toBe("SECRET");
    expect(targets.filter((folder) => existsSync(join(folder, "escaped")))).toEqual([]);
    expect(existsSync(join(one.cwd, "mine"))).toBe(true);
  });

  test("a folder stays writable inside one that may only be read, as a scratch task's does", async () => {
    const { hidden, open } = makeWorld();
    write(hidden, { "outputs/earlier/a.txt": "earlier" });
    const { sh } = await open("outputs/mine", { readable: [join(hidden, "outputs")] });
    const refused = "! touch ../earlier/b.txt && ! git config core.fsmonitor x";
    const { output } = await sh(`cp ../earlier/a.txt copy && { ${refused}; } 2>/dev/null && cat copy`);
    expect(output).toBe("earlier");
  });

  test("git works in a shared clone, its settings and hooks are fixed, and no placeholder appears", async () => {
    const { home, repo, open } = makeWorld();
    write(home, { ".gitconfig": "[user]\nname=A\nemail=a@example.com\n[commit]\ngpgsign=true" });
    const { cwd, sh } = await open("w", {});
    const before = process.cwd();
    process.chdir(cwd);
    onTestFinished(() => process.chdir(before));
    const work = "echo b >> a.txt && git status -s && git diff --quiet; git commit -qam Second && git log --format=%s";
    expect((await sh(`${work}; ls -A`)).output).toBe(" M a.txt\nSecond\nStart\n.git\na.txt\n");

    rmSync(cwd, { recursive: true });
    git(home, "clone", "--quiet", "--shared", "--template=", repo, cwd);
    const config = readFileSync(join(cwd, ".git/config"), "utf8");
    const tried = await sh("git config core.fsmonitor x; touch .git/hooks/pre-commit; mv .git old; echo tried");
    expect(tried.output).toMatch(/tried\n$/);
    expect(readFileSync(join(cwd, ".git/config"), "utf8")).toBe(config);
    expect(readdirSync(join(cwd, ".git/hooks"))).toEqual([]);
  });

  test("a command cannot leave settings behind for git to obey, through commondir or in a submodule", async () => {
    const sub = makeRepo({ "b.txt": "b\n" });
    const { cwd, sh } = await makeWorld().open("w", {});
    git(cwd, "-c", "protocol.file.allow=always", "submodule", "add", sub, "lib/sub");
    const module = join(cwd, ".git/modules/lib/sub");
    const config = readFileSync(join(module, "config"), "utf8");
    expect(await sh("git submodule update --init")).toMatchObject({ code: 0 });

    const victim = join(scratch(), "victim");
    await sh(`echo ../elsewhere | tee .git/commondir .git/modules/lib/sub/commondir
      git -C lib/sub config core.fsmonitor x; cd .git/modules; touch lib/sub/hooks/post-checkout; mv lib moved
      chmod 0 lib; chmod a-w ..`);
    expect([join(cwd, ".git"), dirname(module)].map((folder) => statSync(folder).mode & 0o700)).toEqual([0o700, 0o700]);
    expect([join(cwd, ".git/commondir"), join(module, "commondir")].filter(existsSync)).toEqual([]);
    expect(readFileSync(join(module, "config"), "utf8")).toBe(config);
    expect(existsSync(join(module, "hooks/post-checkout"))).toBe(false);

    await sh(`ln -sf ${victim} .git/modules/lib/sub/config`);
    expect([readFileSync(join(module, "config"), "utf8"), existsSync(victim)]).toEqual([config, false]);

    await sh(`git -C lib/sub config core.worktree ${dirname(victim)}`);
    expect(readFileSync(join(module, "config"), "utf8")).toBe(config);
  });

  test("a submodule that a command has moved keeps working", async () => {
    const { cwd, sh } = await makeWorld().open("w", {});
    git(cwd, "-c", "protocol.file.allow=always", "submodule", "add", makeRepo({ "b.txt": "b\n" }), "sub");
    await sh("git mv sub moved; git -C moved config core.fsmonitor x");
    expect(await sh("git -C moved status -s; git -C moved config core.fsmonitor")).toMatchObject({ output: "" });
  });

  const onLinux = test.skipIf(process.platform !== "linux");

  onLinux("a relative library path counts only inside the sandbox", async () => {
    const { env, open } = makeWorld();
    Object.assign(env, { LD_LIBRARY_PATH: "/no/such/folder:" });
    const { cwd, sh } = await open("w", {});
    // Bubblewrap needs this library, and bash does not.
    write(cwd, { "libcap.so.2": "not a library" });
    expect((await sh("echo $LD_LIBRARY_PATH")).output).toBe("/no/such/folder:\n");
  });

  onLinux("/tmp and the home are private, and last from one command to the next", async () => {
    const { home, open } = makeWorld();
    const [one, two] = [await open("one", {}), await open("two", {})];
    const files = `/tmp/${basename(home)}.txt /var/tmp/${basename(home)}.txt ~/.cache/a ~/.tool`;
    await one.sh(`mkdir ~/.cache; echo mine | tee ${files}`);
    expect((await one.sh(`cat ${files}; echo $TMPDIR`)).output).toBe(`${"mine\n".repeat(4)}/tmp\n`);
    expect((await two.sh(`cat ${files} ~/notes.txt 2>/dev/null`)).output).toBe("");
    expect([`/tmp/${basename(home)}.txt`, join(home, ".cache"), join(home, ".tool")].filter(existsSync)).toEqual([]);
  });

  onLinux("a command can use its own Unix sockets, and of the machine's only those that are listed", async () => {
    const { home, open } = makeWorld();
    const elsewhere = scratch();
    write(home, { "tools/a": "", "shared/a": "" });
    const shut = [join(elsewhere, "s"), join(home, "s"), join(home, "tools/s"), join(home, "shared/s")];
    const abstract = `\0${basename(home)}`;
    for (const path of [...shut, abstract, join(elsewhere, "listed")]) {
      const server = createServer((_, response) => response.end()).listen(path);
      await once(server, "listening");
      onTestFinished(() => void server.close());
    }
    symlinkSync(elsewhere, join(home, "link"));
    const listed = join(home, "link/listed");
    const { sh } = await open("w", { readable: [join(home, "tools")], sockets: [listed] }, [join(home, "shared")]);
    const script = `import { once } from "node:events";
      import { connect, createServer } from "node:net";
      const own = ["/tmp/own", "own", "\\0own"];
      for (const path of own) await once(createServer().listen(path), "listening");
      const reaches = (path) => once(connect(path), "connect").then(() => true, () => false);
      console.log(String(await Promise.all([...own, ...${JSON.stringify([listed, ...shut, abstract])}].map(reaches))));
      process.exit();`;
    expect((await sh(node(script))).output).toBe("true,true,true,true,false,false,false,false,false\n");
  });

  onLinux("a link that a command leaves in its home does not steer a later command's mounts", async () => {
    const { home, hidden, open } = makeWorld();
    const [kept, victim] = [join(hidden, "kept home"), scratch()];
    write(home, { "tools/deep/bin/a": "tool" });
    const first = await open("one", { home: kept });
    await first.sh(`ln -s ${victim} ~/tools`);
    const second = await open("two", { home: kept, readable: [join(home, "tools/deep/bin")] });
    expect((await second.sh("mv ~/tools ~/moved || mv ~/tools/deep ~/moved")).code).toBe(1);
    expect((await second.sh("cat ~/tools/deep/bin/a")).output).toBe("tool");
    expect(readdirSync(victim)).toEqual([]);
  });

  onLinux("a command cannot make a user namespace, in which it could move the mounts", async () => {
    const { sh } = await makeWorld().open("w", {});
    expect((await sh("unshare --user true")).output).toContain("Operation not permitted");
  });

  test("git knows who the user is, also from included files, and none of their logins", async () => {
    const { home, open } = makeWorld();
    write(home, { ".gitconfig": '[url "https://u:SECRET@example.com/"]\r\ninsteadOf = x\r\n[User]\r\nname = Ann\r\n' });
    appendFileSync(join(home, ".gitconfig"), '[include]\r\n\tpath = ~/dotfiles/git # mine\r\n\tpath = "missing"\r\n');
    write(home, {
      "dotfiles/git": '[include] path = "more git"\n[http]\nextraHeader = SECRET',
      "dotfiles/more git": "\uFEFF[init]\ndefaultBranch = trunk",
    });
    const { sh } = await open("w", {});
    expect((await sh("git config --global --list")).output).toBe("user.name=Ann\ninit.defaultbranch=trunk\n");
  });

  test("a project's tests can call their own ports", async () => {
    const { sh } = await makeWorld().open("w", {});
    const script = `import { createServer } from "node:http";
      const server = createServer((_, response) => response.end("own")).listen(0, async () => {
        console.log(await (await fetch("http://127.0.0.1:" + server.address().port)).text());
        process.exit();
      });`;
    expect((await sh(node(script))).output).toBe("own\n");
  });

  test.skipIf(process.platform !== "linux")(
    "of this machine it reaches the runner and the listed port, and no other socket",
    async () => {
      const { home, open } = makeWorld();
      const gateway = await serve((request, response) => {
        response.statusCode = request.headers.authorization === "Bearer t" ? 201 : 401;
        request.pipe(response);
      });
      let reached = 0;
      const count = (_, response) => response.end(String(++reached));
      const other = await serve(count);
      const unix = createServer(count).listen(join(home, "s"));
      onTestFinished(() => void unix.close());
      const listed = await serve((_, response) => response.end());
      const { sh } = await open("w", { hosts: [listed], gateway: Number(gateway.split(":")[1]) });

      const script = `import { get } from "node:http";
      import { postToRunner } from ${source("guard/sandbox/gateway.ts")};
      const ask = (options) => new Promise((done) => get(options, (r) => done(r.resume().statusCode)).on("error", (e) => done(e.code)));
      console.log(JSON.stringify([
        await postToRunner("http://${gateway}/", "t", { a: "한" }),
        await ask("http://${listed}/"),
        await ask("http://${other}/"),
        await ask({ port: new URL(process.env.HTTP_PROXY).port, path: "http://${other}/", headers: { host: "${other}" } }),
        await ask({ socketPath: process.env.HOME + "/s" }),
      ]));`;
      const answer = { status: 201, body: { a: "한" } };
      expect(JSON.parse((await sh(node(script))).output)).toEqual([answer, 200, "ECONNREFUSED", 403, "ENOENT"]);
      expect(reached).toBe(0);
      expect(await postToRunner(`http://${gateway}/`, "t", { a: "한" })).toEqual(answer);
    },
  );

  test("npm installs from the user's private registry, without the token that can publish", async () => {
    const { home, env, open } = makeWorld();
    write(home, {
      "package/package.json": '{"name":"dep","version":"1.0.0"}',
      "package/index.js": "console.log('dep ran')",
    });
    await run(["tar", "czf", "dep.tgz", "package"], { cwd: home, env, timeoutMs });
    const host = await serve((request, response) => {
      const version = { name: "dep", version: "1.0.0", dist: { tarball: `http://${host}/dep.tgz` } };
      if (request.headers.authorization !== "Bearer private") response.writeHead(401).end();
      else if (request.url === "/dep.tgz") response.end(readFileSync(join(home, "dep.tgz")));
      else
        response.end(JSON.stringify({ name: "dep", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } }));
    });
    const npmrc = [
      `registry=http://${host}/`,
      `//${host}/:_authToken=private`,
      "//registry.npmjs.org/:_authToken=SECRET",
    ];
    write(home, { ".npmrc": [...npmrc, "audit=false", "update-notifier=false"].join("\r\n") });
    const { cwd, sh } = await open("w", {});
    write(cwd, { "package.json": '{"dependencies":{"dep":"1"},"scripts":{"test":"node node_modules/dep"}}' });
    const { code, output } = await sh('npm install && npm ci && npm test && cat ~/.npmrc "$npm_config_userconfig"');
    expect({ code, output }).toEqual({ code: 0, output: expect.stringContaining("dep ran") });
    expect(output).not.toContain("SECRET");
  });
});
