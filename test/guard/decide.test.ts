import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { decide } from "../../src/guard/permissions/decide.ts";
import { ruleFault } from "../../src/guard/permissions/rules.ts";
import { scratch, write } from "../support/repo.ts";

let home: string;
let workspace: string;

beforeEach(() => {
  home = scratch();
  workspace = join(home, ".teamwright/work/한 글");
  vi.stubEnv("HOME", home);
  write(home, { ".ssh/id": "key", ".teamwright/board.db": "", ".teamwright/skills/a.md": "", "notes.txt": "" });
  write(workspace, { "a.txt": "", "src/b.ts": "", ".env": "", ".git/config": "", "odd/--output=x": "" });
  mkdirSync(join(workspace, "links"));
  symlinkSync(join(home, ".ssh"), join(workspace, "links/keys"));
  symlinkSync(join(home, "new.txt"), join(workspace, "links/dangling"));
});
afterEach(() => void vi.unstubAllEnvs());

const judge = (request, policy = {}) =>
  decide(request, {
    mode: "ask",
    workspace,
    writable: [],
    readable: [join(home, ".teamwright/skills")],
    hidden: [join(home, ".teamwright")],
    allow: [],
    deny: [],
    trusted: ["npm test", "npm ci && make"],
    hosts: [],
    ...policy,
  });
const command = (text, confined = false) => ({ kind: "command", command: text, confined });
const kindOf = async (request, policy = {}) => (await judge(request, policy)).kind;
const lines = (text) => text.trim().split(/\n\s*/);

async function expectAll(kind, commands, policy = {}, confined = false) {
  const got = await Promise.all(commands.map(async (one) => [one, await kindOf(command(one, confined), policy)]));
  expect(got.filter(([, verdict]) => verdict !== kind)).toEqual([]);
}

const harmless = lines(`
  ls -la && cat a.txt | head -n 5
  cd src && cat ../a.txt; pwd
  (cd src; ls); cat a.txt
  grep -rn "a.*b" src --include='*.ts' 2>/dev/null | sort | uniq -c
  rg -n TODO
  wc -l src/*.ts
  find . -name '*.ts' -not -path './node_modules/*'
  sed -n '1,20p' a.txt
  git status --short && git diff HEAD~1 -- src && git --no-pager log --oneline -5
  git branch -a
  echo "in $(pwd): $?" >&2
  timeout 5 cat < a.txt
  bash -lc 'ls src'
  set -euo pipefail; if test -f a.txt; then cat a.txt; fi
  npm test
  CI=1 npm test 2>&1 | tail -20
  npm ci && make
  teamwright send lead "done: $(git rev-parse HEAD)"`);

const risky = lines(`
  ls && rm -rf ~
  ls; touch x
  ls | sh
  echo $(touch x)
  echo "\${X:-\`touch x\`}"
  cat <(touch x)
  echo hi > a.txt
  echo hi >& a.txt
  ls "unclosed
  echo $(ls; fi)
  $CMD a.txt
  cat $FILE
  cat < $FILE
  cat {a,b}.txt
  ./ls
  PATH=. ls
  PATH=.; ls
  for PATH in .; do ls; done
  ls() { touch x; }; ls
  echo $((x))
  printf -v PATH .
  env -i ls
  find . -delete
  find . -exec touch {} +
  sort -ro x a.txt
  sort --out=x a.txt
  cd odd && sort *
  uniq a.txt x
  sed -i s/a/b/ a.txt
  sed -n '1w x' a.txt
  sed 's/a/b/e' a.txt
  rg --pre ./x a
  grep -R key links
  git -c core.pager=x log
  git diff --output=x
  git branch new
  git branch --list -D main
  git stash
  ls | xargs cat
  cd "$DIR" && ls
  cd /usr && npm test
  npm test --prefix /usr
  TEAMWRIGHT_TOKEN= teamwright approve 1`).concat("cat <<EOF\n$(touch x)\nEOF", "ls\ntouch x");

test("commands that only read, the check and teamwright run unasked", async () => {
  for (const mode of ["read-only", "ask", "sandbox"]) await expectAll("allow", harmless, { mode });
});

test("any other command is an ask, which read-only denies and the sandbox and bypass allow", async () => {
  await expectAll("ask", risky);
  await expectAll("ask", risky, { mode: "sandbox" });
  await expectAll("ask", risky, { mode: "ask" }, true);
  await expectAll("deny", risky, { mode: "read-only", allow: ["Bash"] }, true);
  await expectAll("allow", risky, { mode: "sandbox" }, true);
  await expectAll("allow", risky, { mode: "bypass" });
});

test("no spelling of a path lets a command read keys or the board", async () => {
  const commands = lines(`
    cat ~/.ssh/id
    cat "$HOME"/.s*/id
    cat links/keys/id
    cat links/*/id
    cat links/keys/../.ssh/id
    cat ../../board.db
    cat .*/.*/board.db
    cd src; cd ../..; cd ..; cat board.db
    false && cd src; cat ../other
    grep -flinks/keys/id a.txt
    grep --file=links/keys/id a.txt
    grep -r key ~
    cd ~ && rg key
    wc < ~/.ssh/id
    cat /proc/self/environ
    echo x > ../../board.db`);
  await expectAll("deny", commands, { allow: ["Bash"] });
  await expectAll("allow", commands, { mode: "bypass" });
});

test("an allow rule must cover every part of a command", async () => {
  const allow = ["Bash(npm run *)", "Bash(make:*)", "Bash(find *)", "Bash(git commit -m *)"];
  const covered = ["npm run", "npm run a && make", "timeout 9 make -j2 > out.log", `git commit -m "$(cat a.txt)"`];
  await expectAll("allow", covered, { allow });
  const uncovered = lines(`
    npm run a && touch x
    npm run $(touch x)
    npm runx
    maker
    make > ~/notes.txt
    make > .git/config
    make > $OUT
    NODE_OPTIONS=x npm run a
    sudo make
    find . -exec touch {} ';'`);
  await expectAll("ask", uncovered, { allow });
});

test("a deny rule holds for every part, in every mode", async () => {
  const commands = lines(`
    git push
    ls && git  "push" origin
    echo $(git push)
    X=1 /usr/bin/git push
    sudo -u me env -i git push
    ls | xargs -I{} git push {}
    timeout -s KILL 5 bash -euc 'ls; git push'
    eval "git push"
    find . -exec git push ';'
    f() { git push; }
    ls "unclosed
    cat .env
    cat .e*
    sed -i s/a/b/ src/b.ts
    cp README.md src
    cd src && rm b.ts
    git mv src/b.ts c.ts
    echo x | tee -a src/b.ts
    echo x >> src/b.ts`);
  const deny = ["Bash(git push *)", "Read(.env)", "Edit(/src/**)"];
  for (const mode of ["sandbox", "bypass"]) {
    await expectAll("deny", commands, { mode, deny, allow: ["Bash"] }, true);
    await expectAll(
      "allow",
      ["git pull", "echo git push", "cat src/b.ts", "sed 1p src/b.ts", "cp src/b.ts c.ts"],
      { mode, deny },
      true,
    );
  }
});

test("the rules of an ask are sound, allow that command, and allow no other", async () => {
  const one = fc.constantFrom(...risky, ...harmless, "rm *.txt", "touch 'a*'", "make > ~/notes.txt", "rm a:*");
  const compound = fc.tuple(one, fc.constantFrom(" && ", "\n", " | "), one).map((words) => words.join(""));
  const property = fc.asyncProperty(compound, async (text) => {
    const verdict = await judge(command(text));
    fc.pre(verdict.kind === "ask");
    const allow = verdict.rules;
    expect(allow.map(ruleFault).filter(Boolean)).toEqual([]);
    expect(await kindOf(command(text), { allow })).toBe("allow");
    expect(await kindOf(command("rm other.txt"), { allow })).toBe("ask");
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test.each([
  "python3 - <<'EOF'\nprint(1)\nEOF",
  "python3 <<< 'print(1)'",
  "echo 'print(1)' | python3",
  "python3 < 'print(1)'",
])("the rule for a script that is fed to an interpreter allows no other script: %s", async (text) => {
  const { rules: allow } = await judge(command(text));
  expect(await kindOf(command(text), { allow })).toBe("allow");
  expect(await kindOf(command(text.replace("print(1)", "print(2)")), { allow })).toBe("ask");
});

test("a command that is too long or too deep is never allowed", async () => {
  await expectAll("deny", [`echo ${"x".repeat(100_001)}`]);
  await expectAll("ask", [`${"echo $(".repeat(5_000)}ls${")".repeat(5_000)}`, `${"eval ".repeat(5_000)}ls`]);
});

test("files are judged by where they really are", async () => {
  const table = [
    ["a.txt", "allow", "allow"],
    ["new/deep/file", "allow", "allow"],
    [".gitignore", "allow", "allow"],
    [".git/config", "allow", "ask"],
    ["src/.GIT/hooks/x", "allow", "ask"],
    [".claude/settings.json", "allow", "ask"],
    ["~/notes.txt", "allow", "ask"],
    ["links/dangling", "allow", "ask"],
    ["../../skills/a.md", "allow", "deny"],
    ["links/keys/id", "deny", "deny"],
    ["../../board.db", "deny", "deny"],
    [`${workspace}-2/a.txt`, "deny", "deny"],
    ["~", "deny", "ask"],
  ];
  for (const [path, read, edit] of table) {
    const got = [await kindOf({ kind: "read", paths: [path] }), await kindOf({ kind: "edit", paths: ["a.txt", path] })];
    expect([path, ...got]).toEqual([path, read, edit]);
  }
  expect(await kindOf({ kind: "edit", paths: ["a.txt"] }, { mode: "read-only", allow: ["Edit"] })).toBe("deny");
  expect(await kindOf({ kind: "edit", paths: [] })).toBe("ask");
});

test("path rules are anchored as in Claude Code", async () => {
  const table = [
    ["Read(*.ts)", "src/b.ts", "deny"],
    ["Read(/*.ts)", "src/b.ts", "allow"],
    ["Read(./src/**)", "src/b.ts", "deny"],
    ["Read(src/)", "src/b.ts", "deny"],
    ["Read(.env)", "src/.env", "deny"],
    ["Read(~/*.txt)", "~/notes.txt", "deny"],
    [`Read(/${home}/notes.txt)`, "~/notes.txt", "deny"],
    ["Read(notes.txt)", "~/notes.txt", "allow"],
  ];
  for (const [rule, path, kind] of table) {
    expect([rule, await kindOf({ kind: "read", paths: [path] }, { deny: [rule] })]).toEqual([rule, kind]);
  }
  const edit = { kind: "edit", paths: ["~/[id] (1)*.txt"] };
  const { rules: allow } = await judge(edit);
  expect(await kindOf(edit, { allow })).toBe("allow");
  expect(await kindOf({ kind: "edit", paths: ["~/i (1)x.txt"] }, { allow })).toBe("ask");
});

test("a deny rule for a path is at least as strong as in Claude Code", async () => {
  const table = [
    [["Read(./.env)"], "~/checkout/.env", "deny"],
    [["Read(/src/**)"], "~/checkout/src/b.ts", "deny"],
    [["Read(secrets/**)"], "vendor/pkg/secrets/a/b", "deny"],
    [["Read(./secrets/**)"], "vendor/pkg/Secrets/a", "deny"],
    [["Read(/secrets/**)"], "vendor/pkg/secrets/a", "allow"],
    [["Read(src/keys/**)"], "vendor/src/keys/a", "allow"],
    [["Read(//**/*.pem)"], "/srv/a.pem", "deny"],
    [["Read(./[draft] notes/**)"], "[draft] notes/a", "deny"],
    [[["Read(*.env)", "Read(!sample.env)"]], "a/prod.env", "deny"],
    [[["Read(*.env)", "Read(!sample.env)"]], "a/sample.env", "allow"],
    [[["Read(!sample.env)", "Read(*.env)"]], "sample.env", "deny"],
    [["Read(*.env)", ["Read(*.pem)", "Read(!sample.env)"]], "sample.env", "deny"],
    [[["Read(/*.env)", "Read(!sample.env)"]], "sample.env", "deny"],
    [[["Read(~/notes/**)", "Read(!~/notes/public/**)"]], "~/notes/public/a", "deny"],
    [[["Read(secrets/**)", "Read(!secrets/public/**)"]], "secrets/public/a", "deny"],
    [[["Read(*.env)", "Read(!public)"]], "public/a.env", "deny"],
  ];
  for (const [deny, path, kind] of table) {
    const policy = { deny, checkout: join(home, "checkout"), mode: "bypass" };
    const got = await Promise.all(["read", "edit"].map((use) => kindOf({ kind: use, paths: [path] }, policy)));
    expect([deny, path, ...got]).toEqual([deny, path, kind, kind]);
  }
  expect(await kindOf({ kind: "edit", paths: ["a.txt"] }, { deny: ["Grep"] })).toBe("allow");
  expect(await kindOf(command("echo x > .env.local", true), { mode: "sandbox", deny: ["Read(.env.*)"] })).toBe("deny");
  const outside = { kind: "edit", paths: ["lib/.claude/settings.json"] };
  expect(await kindOf(outside, { allow: ["Edit(.claude/**)"] })).toBe("ask");
});

test("a folder that holds a denied file can be listed, and not searched", async () => {
  const policy = { deny: ["Read(b.ts)"] };
  expect(await kindOf({ kind: "read", paths: ["."] }, policy)).toBe("allow");
  expect(await kindOf({ kind: "read", paths: ["."], searches: true }, policy)).toBe("deny");
  expect(await kindOf({ kind: "read", paths: ["odd"], searches: true }, policy)).toBe("allow");
});

test("a rule for commands does not match the text of a here-document, unless a shell runs it", async () => {
  const policy = { mode: "sandbox", deny: ["Bash(cat *.env*)"] };
  const writes = ["cat > README.md <<'EOF'\nCopy .env.example\nEOF", "cat <<-EOF >> a.txt\n\tSee .env\n\tEOF"];
  await expectAll("allow", writes, policy, true);
  const reads = ["cat .env", "cat < .env", "cat <<EOF\n$(cat .env)\nEOF", "bash <<'EOF'\ncat .env\nEOF"];
  await expectAll("deny", reads, policy, true);
});

test("another project's .env and the logins of build tools are closed to file tools", async () => {
  write(home, { "other/.env": "", "other/.env.example": "", ".m2/settings.xml": "" });
  const paths = ["~/other/.env", "~/.m2/settings.xml", "~/other/.env.example", ".env"];
  const got = await Promise.all(paths.map((path) => kindOf({ kind: "read", paths: [path] })));
  expect(got).toEqual(["deny", "deny", "allow", "allow"]);
});

test("fetches and other tools are asks until a rule or a host names them", async () => {
  const fetch = (url) => ({ kind: "fetch", url });
  const allow = ["WebFetch(domain:example.com)", "mcp__docs"];
  expect(await kindOf(fetch("https://EXAMPLE.com/a"), { allow })).toBe("allow");
  expect(await kindOf(fetch("https://example.com@example.org/"), { allow })).toBe("ask");
  expect(await kindOf(fetch("https://a.example.org/"), { hosts: ["*.example.org"] })).toBe("allow");
  expect(await kindOf(fetch("https://example.com./"), { mode: "bypass", deny: allow })).toBe("deny");
  expect(await kindOf(fetch("file:///etc/hosts"), { allow: ["WebFetch"] })).toBe("deny");
  expect(await kindOf({ kind: "tool", name: "mcp__docs__find" }, { allow })).toBe("allow");
  expect(await kindOf({ kind: "tool", name: "mcp__docs2__find" }, { allow })).toBe("ask");
  expect(await kindOf({ kind: "tool", name: "mcp__docs__find" }, { allow, deny: ["mcp__docs__*"] })).toBe("deny");
});

test("a rule that could never match is a fault", () => {
  const sound = ["Bash", "Bash(npm run *)", "Bash(git:*)", "Write(src/**)", "WebFetch(domain:a.com)", "mcp__a__b"];
  expect(sound.map(ruleFault).filter(Boolean)).toEqual([]);
  const faulty = ["", "npm run *", "npm", "Bash(ls", "Bash()", "Bash(git:* push)", "WebFetch(a.com)", "Bsh(ls)"];
  expect(faulty.filter((rule) => ruleFault(rule) === null)).toEqual([]);
  expect(["Bsh", "Bsah(rm *)"].map(ruleFault)).toEqual(Array(2).fill(expect.stringContaining("Did you mean Bash?")));
  expect(["Task", "WebSearch", "Agent", "Skill", "TodoWrite", "*"].map(ruleFault).filter(Boolean)).toEqual([]);
});

test("a read-only member that may experiment is free in its sandboxed workspace, and nowhere else", async () => {
  const policy = { mode: "read-only", mayExperiment: true, writable: [home], allow: ["Bash", "Edit"] };
  const edit = (path) => kindOf({ kind: "edit", paths: [path] }, policy);
  await expectAll("allow", ["node try.js > out"], policy, true);
  await expectAll("deny", ["node try.js"], policy, false);
  await expectAll("deny", ["node try.js"], { ...policy, deny: ["Bash(node *)"] }, true);
  expect(await edit("try.js")).toBe("allow");
  for (const path of [".git/config", "links/dangling", join(home, "notes.txt")]) expect(await edit(path)).toBe("deny");
});
