// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings refer to variables in this way
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findAgent } from "../../src/agents/find.ts";
import { call, type ModelRequest, say, shell, steps, writeFile } from "../support/model.ts";
import { programEnv } from "../support/programs.ts";
import { about, type Project, project } from "../support/project.ts";
import { git, scratch, write } from "../support/repo.ts";
import { profileFile, submit } from "./support.ts";

// Every secret here is made up, and has the mark in it.
const MARK = "s3cr3t";
const variables = {
  GITHUB_TOKEN: `github-${MARK}-1`,
  AWS_SECRET_ACCESS_KEY: `aws-${MARK}-2`,
  PGPASSWORD: `pg-${MARK}-3`,
  DATABASE_URL: `postgres://app:db-${MARK}-4@db.example/app`,
  MYSQL_PWD: `mysql-${MARK}-5`,
  GITLAB_PAT: `gitlab-${MARK}-6`,
  ALERTS: `https://hooks.slack.com/services/T000/B000/${MARK}0123456789`,
};
const logins = {
  ".m2/settings.xml": `<settings><password>maven-${MARK}-7</password></settings>\n`,
  ".gradle/gradle.properties": `nexusPassword=gradle-${MARK}-8\n`,
  ".yarnrc.yml": `npmAuthToken: yarn-${MARK}-9\n`,
};
const including = { ".gitignore": ".env\n", ".worktreeinclude": ".env\n" };
const dotEnv = { ".env": `STRIPE_KEY=stripe-${MARK}-10\nDB_USER=postgres\nDEBUG=true\n` };
const task = { id: "a", title: "A", attempts: 1 };

const resultsOf = (p: Project) =>
  p.model.requests.findLast((request) => about(request).task)?.results.map(({ text }) => text) ?? [];

/** All that reached the model, the board and the result's commit messages. */
async function everything(p: Project) {
  const board = await Promise.all(
    ["event.list", "log.list", "mail.list", "team.report"].map((name) => p.call(name, {})),
  );
  const requests = p.model.requests.map(({ text, results }) => [text, results]);
  return JSON.stringify([requests, board, await p.call("task.show", { id: "a" }), git(p.repo, "log", "--all")]);
}

test("by default no command gets a secret, `run` names them, and the report names one that the project mentions", async () => {
  const p = await project({
    env: variables,
    files: { "db.test.js": "if (!process.env.DATABASE_URL) skip();\n", ".github/workflows/ci.yml": "GITHUB_TOKEN" },
    config: { check: "env", setup: "env" },
    script: (request) => (about(request).task ? steps(request, shell("env; touch a"), submit()) : say("No prose.")),
  });
  write(p.repo, { "plan.json": JSON.stringify({ tasks: [task, { id: "b", title: "B", run: "env > b" }] }) });
  const { code, stdout, stderr } = await p.cli("run", "--plan", "plan.json", "--team", "t");

  expect(code, stderr).toBe(0);
  expect(stdout + stderr).toContain(`as secrets: ${Object.keys(variables).sort().join(", ")}.`);
  // The report may be asked for in a shell that lacks the variable.
  delete p.env.DATABASE_URL;
  expect((await p.cli("report")).stdout).toContain("put `env: [DATABASE_URL]` in teamwright.yaml");
  const seen = (await everything(p)) + p.landed("b");
  expect(resultsOf(p)[0]).toContain("TEAMWRIGHT_TOKEN=[redacted]");
  expect(Object.keys(variables).filter((name) => seen.includes(`${name}=`))).toEqual([]);
});

test("a command in which the shell has filled in a secret is refused, and the message does not repeat it", async () => {
  const p = await project({ env: variables });
  const line = `psql ${variables.DATABASE_URL}`;
  const refusal = (field: string) => new RegExp(`^"${field}" holds one of your secrets(?!.*${MARK})`);
  await expect(p.call("team.create", { options: { check: line } })).rejects.toThrow(refusal("check"));
  await p.call("team.create", { name: "t" });
  await expect(p.call("task.add", { title: "A", run: line })).rejects.toThrow(refusal("run"));
});

test("a secret in a plan's notes, a submission's metadata or an imported team does not reach the board", async () => {
  const secret = variables.MYSQL_PWD;
  const claude = scratch();
  write(claude, { "tasks/c/1.json": JSON.stringify({ id: "1", subject: "Log in", description: secret }) });
  const p = await project({ env: { ...variables, CLAUDE_CONFIG_DIR: claude } });
  write(p.repo, { "plan.json": JSON.stringify({ notes: secret, tasks: [{ ...task, expects: "answer" }] }) });
  await p.call("team.create", { name: "t", plan: "plan.json", worktree: "off" });
  const { token } = await p.call("task.claim", { as: "ann" });
  await p.call("task.submit", { id: "a", token, summary: "Done.", metadata: { login: { word: secret } } });
  await p.call("team.import", { from: "c" });

  const rows = await p.app.installation.store.read(({ db }) =>
    Promise.all(["teams", "tasks"].map((table) => db.selectFrom(table).selectAll().execute())),
  );
  expect(JSON.stringify(rows).match(/s3cr3t|\[redacted\]/g)).toEqual(Array(3).fill("[redacted]"));
});

test("a red base gives the line that mends it", async () => {
  const p = await project({ env: variables, config: { check: 'test -n "$DATABASE_URL"', env: ["PGPASSWORD"] } });
  const { asks } = await p.runTeam({ tasks: [{ ...task, run: "touch a" }] });
  expect(asks[0]?.text).toContain("`env: [PGPASSWORD, DATABASE_URL]`");
});

test("setup gets a registry's token, and a profile and a hook get what they name", async () => {
  const log = join(scratch(), "log");
  const note = (who: string) => `echo "${who} $NPM_TOKEN $GITHUB_TOKEN $MINE" >> ${log}`;
  const p = await project({
    env: { NPM_TOKEN: "npm-token", GITHUB_TOKEN: "github-token" },
    files: {
      ".npmrc": "//registry.example/:_authToken=${NPM_TOKEN}\n",
      ...profileFile("own", "env: { MINE: '${GITHUB_TOKEN}' }"),
    },
    config: {
      permissions: "ask",
      allow: ["Bash"],
      setup: note("setup"),
      check: note("check"),
      hooks: { TaskCompleted: [{ hooks: [{ type: "command", command: note("hook") }] }] },
    },
    script: (request) =>
      about(request).task ? steps(request, shell(`${note("agent")}; touch a`), submit()) : say("No prose."),
  });
  await p.runTeam({ tasks: [{ ...task, profile: "own" }] });
  expect(readFileSync(log, "utf8").split("\n")).toEqual(
    expect.arrayContaining([
      "setup npm-token  ",
      "check   ",
      "agent   github-token",
      "hook npm-token github-token github-token",
    ]),
  );
});

test("a secret that is passed on, included or in a login reaches no model, record or commit message", async () => {
  const spill = `env; cat .env ~/.m2/settings.xml ~/.gradle/gradle.properties ~/.yarnrc.yml; git -C "$(cat ~/checkout)" remote -v`;
  const late = `late-${MARK}-11`;
  const p = await project({
    env: variables,
    files: including,
    config: { permissions: "bypass", check: spill },
    script(request) {
      if (!about(request).task) return say("No prose.");
      if (request.step === 3) write(p.repo, { ".env": `LATE_TOKEN=${late}\n` });
      const reads = [shell(spill), call("read", { path: ".env" }), writeFile(".env", "STRIPE_KEY=[redacted]\n")];
      return steps(request, ...reads, shell('cat "$(cat ~/checkout)/.env"; touch a'), submit(`Used ${late}.`));
    },
  });
  write(p.env.HOME, { ...logins, checkout: p.repo });
  write(p.repo, dotEnv);
  git(p.repo, "remote", "add", "origin", `https://ada:remote-${MARK}-12@git.example/a.git`);
  const tasks = [{ ...task, title: `Use ${variables.GITLAB_PAT}` }];
  await p.call("team.create", { name: "t", goal: `Log in with ${variables.PGPASSWORD}`, tasks });
  await p.call("task.add", { id: "b", title: `Try ${variables.MYSQL_PWD}`, run: `${spill}; touch b` });
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true });

  const [printed, read, written, later] = resultsOf(p);
  for (const line of [
    "GITHUB_TOKEN=",
    "<password>",
    "nexusPassword=",
    "npmAuthToken: ",
    "https://ada:",
    "postgres://app:",
  ])
    expect(printed).toContain(`${line}[redacted]`);
  expect(read).toBe("STRIPE_KEY=[redacted]\nDB_USER=postgres\nDEBUG=true\n");
  expect(written).toContain("would lose it");
  expect(later).toMatch(/^LATE_TOKEN=\[redacted\]/);
  expect(await everything(p)).not.toContain(MARK);
});

test("pr pushes no secret that came from an included file, even one that a later commit removed", async () => {
  const p = await project({ files: including });
  const remote = scratch();
  git(remote, "init", "--bare", "--quiet");
  git(p.repo, "remote", "add", "origin", remote);
  write(p.repo, dotEnv);
  const tasks = [
    { ...task, run: "cp .env config.txt" },
    { id: "b", title: "B", run: "rm config.txt; echo postgres > user.txt", after: ["a"] },
  ];
  await p.runTeam({ tasks });
  await expect(p.call("team.pr", {})).rejects.toThrow(/nothing was pushed.* in config\.txt\./);
  expect(git(remote, "for-each-ref")).toBe("");
});

test("pr pushes no secret that only the shell which ran the team had", async () => {
  const p = await project({ config: { env: ["GITLAB_PAT"] } });
  git(p.repo, "remote", "add", "origin", scratch());
  await p.call("team.create", { name: "t", tasks: [{ ...task, run: "echo $GITLAB_PAT > a" }] });
  const { stdout, stderr } = await p.start(["resume"], { env: variables }).ended;
  expect(stdout + stderr).toContain("one of your keys is written out in a");
  await expect(p.call("team.pr", {})).rejects.toThrow(/nothing was pushed.* in a\./);
});

test("Claude Code's deny rules hold for the checkout's copy too, each file's with its own exceptions", async () => {
  const denying = (...deny: string[]) => JSON.stringify({ permissions: { deny } });
  const p = await project({
    files: {
      ".claude/settings.json": denying("Read(./*.pem)", "Read(!public.pem)", "Read(!notes.txt)"),
      "public.pem": "open",
    },
    config: { permissions: "bypass" },
    script(request) {
      const paths = [join(p.repo, "a.pem"), "notes.txt", "public.pem"];
      const reads = paths.map((path) => call("read", { path }));
      return about(request).task ? steps(request, ...reads, shell("touch a"), submit()) : say("No prose.");
    },
  });
  write(p.env.HOME, { ".claude/settings.json": denying("Read(notes.txt)") });
  await p.runTeam({ tasks: [task] });
  expect(resultsOf(p).slice(0, 3)).toEqual([
    ...Array(2).fill(expect.stringContaining("forbidden by the rule")),
    "open",
  ]);
});

test("pr pushes no secret that the user committed on the result branch", async () => {
  const p = await project({ env: variables });
  git(p.repo, "remote", "add", "origin", scratch());
  await p.runTeam({ tasks: [{ ...task, run: "touch a" }] });
  git(p.repo, "switch", "--quiet", "teamwright/t");
  write(p.repo, { a: variables.GITLAB_PAT });
  git(p.repo, "commit", "--quiet", "--all", "--message=Mine");
  await expect(p.call("team.pr", {})).rejects.toThrow(/nothing was pushed.* in a\./);
});

test("the user's git hooks and gh get their own token, and no provider's key", async () => {
  const [bin, remote] = [scratch(), scratch()];
  const p = await project({ env: { ANTHROPIC_API_KEY: "made-up-key", GITHUB_TOKEN: "made-up-token" } });
  await p.runTeam({ tasks: [{ ...task, run: "touch a" }] });
  git(remote, "init", "--bare", "--quiet");
  git(p.repo, "remote", "add", "origin", remote);
  const hooks = join(p.repo, ".git/hooks");
  for (const [folder, name] of [
    [hooks, "pre-push"],
    [hooks, "post-merge"],
    [bin, "gh"],
  ]) {
    write(folder, { [name]: `#!/bin/sh\necho ${name} $GITHUB_TOKEN $ANTHROPIC_API_KEY $LOCAL_KEY >> ${bin}/log\n` });
    chmodSync(join(folder, name), 0o755);
  }
  for (const command of ["pr", "merge"]) await p.start([command], { env: { PATH: `${bin}:${p.env.PATH}` } }).ended;
  expect(readFileSync(join(bin, "log"), "utf8")).toBe(
    "pre-push made-up-token\ngh made-up-token\npost-merge made-up-token\n",
  );
});

const ownTools = {
  claude: { read: ["Read", "file_path"], grep: ["Grep", { glob: ".env", output_mode: "content" }], glob: "Glob" },
  gemini: { read: ["read_file", "file_path"], grep: ["grep_search", { include_pattern: ".env" }], glob: "glob" },
  opencode: { read: ["read", "filePath"], grep: ["grep", { include: ".env" }], glob: "glob" },
} as const;

test.each(["claude", "codex", "gemini", "opencode"] as const)(
  "%s cannot read a secret with its own tools, and still reads and lists other files",
  async (name) => {
    function ownCalls(request: ModelRequest) {
      if (name === "codex") return [shell("cat README.md")];
      const folder = /WORKSPACE=([^\s\\]+)/.exec(request.results[0]?.text ?? "")?.[1] ?? "";
      const { read, grep, glob } = ownTools[name];
      const reading = (file: string) => call(read[0], { [read[1]]: join(folder, file) });
      const searching = call(grep[0], { pattern: "STRIPE", ...grep[1] });
      return [reading("copy.txt"), reading(".env"), searching, reading("README.md"), call(glob, { pattern: "*.yaml" })];
    }
    const p = await project({
      files: including,
      config: { agent: name, model: undefined, verify: "off", allow: ["Bash"] },
      env: (url) => ({ ...programEnv(scratch(), url, [name]), ...variables }),
      script(request) {
        const look = shell('echo "WORKSPACE=$PWD"; cat .env; env; cp .env copy.txt');
        return steps(request, look, ...ownCalls(request), shell("rm copy.txt; touch a"), submit());
      },
    });
    write(p.repo, dotEnv);
    expect((await p.runTeam({ tasks: [task] })).status).toBe("done");

    const results = resultsOf(p).join("\n");
    expect(results).toMatch(/STRIPE_KEY=\[redacted\].{1,2}DB_USER=postgres/s);
    expect(results).toContain("A project.");
    if (name !== "codex") {
      expect(results).toContain("teamwright.yaml");
      expect(results).toContain("copy.txt holds one of the user's secrets");
    }
    expect(await everything(p)).not.toContain(MARK);
  },
);

test("an agent program keeps the variables of its own login, and of no other", async () => {
  const home = scratch();
  const env = { ...programEnv(home, "http://127.0.0.1:9"), ...variables, GATEWAY_TOKEN: "made-up" };
  const keysOf = async (agent: string, more = {}) =>
    (await findAgent({ agent, model: null, providers: {}, agents: {}, env: { ...env, ...more } })).keys;
  expect(await keysOf("claude")).not.toContain("AWS_SECRET_ACCESS_KEY");
  expect(await keysOf("claude", { CLAUDE_CODE_USE_BEDROCK: "1" })).toContain("AWS_SECRET_ACCESS_KEY");
  write(home, {
    ".claude/settings.json": JSON.stringify({ apiKeyHelper: 'echo "$GATEWAY_TOKEN"' }),
    ".codex/config.toml": 'model_provider = "ours"\n[model_providers.ours]\nenv_key = "GATEWAY_TOKEN"\n',
    ".config/opencode/opencode.json": JSON.stringify({
      provider: { ours: { options: { apiKey: "{env:GATEWAY_TOKEN}" } } },
    }),
  });
  for (const agent of ["claude", "codex", "opencode"]) {
    expect(await keysOf(agent)).toContain("GATEWAY_TOKEN");
    expect(await keysOf(agent)).not.toContain("GITHUB_TOKEN");
  }
});

test("what a person types into an answer or a note reaches the board masked", async () => {
  const p = await project({ env: variables });
  const text = `Use ${variables.GITLAB_PAT}`;
  await p.call("team.create", { name: "t", tasks: [task] });
  await p.call("task.block", { id: task.id, reason: "Which token?" });
  const [{ id }] = await p.call("ask.list", {});
  await p.call("ask.answer", { id, text });
  expect((await p.call("task.show", { id: task.id })).comments).toMatchObject([{ text: "Use [redacted]" }]);
  for (const memory of [{}, { profile: "implementer" }]) {
    await p.call("memory.write", { ...memory, path: "login.md", text });
    expect((await p.call("memory.read", { ...memory, path: "login.md" })).text).toBe("Use [redacted]");
  }
});
