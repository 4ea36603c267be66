import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Agent, Tool } from "../../src/agents/agent.ts";
import { open } from "../../src/app.ts";
import { sandboxFault } from "../../src/guard/sandbox/probe.ts";
import { call, fail, say, shell, steps, withUsage, writeFile } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { git, scratch, write } from "../support/repo.ts";
import { submit } from "./support.ts";

const noSandbox = (await sandboxFault()) !== null && !process.env.CI;

test("a looping agent stops at its budget, one request over at most, and a larger budget goes on", async () => {
  let looping = true;
  const p = await project({
    script(request) {
      if (!about(request).task) return say("No prose.");
      // Each request costs 30 cents.
      return looping ? withUsage(shell("echo again >> log.txt"), { input: 5_000, output: 19_000 }) : submit();
    },
  });
  const paused = await p.runTeam({ options: { budget: { usd: 1 } }, tasks: [{ id: "a", title: "A", attempts: 1 }] });
  expect(paused).toMatchObject({ status: "paused", asks: [{ kind: "budget" }], usage: { costUsd: 1.2 } });
  expect(await p.call("event.list", {})).toContainEqual(
    expect.objectContaining({ text: expect.stringContaining("80%") }),
  );
  expect([(await p.run("t")).status, p.model.requests.length]).toEqual(["paused", 4]);

  looping = false;
  await p.call("team.configure", { options: { budget: { usd: 2 } } });
  expect(await p.run("t")).toMatchObject({ status: "done", asks: [], tasks: [{ attempts: 1 }] });
  expect(p.landed("log.txt")).toBe("again\nagain\nagain");
});

test("a task's budget holds up that task alone, and a budget in minutes stops a command", async () => {
  const p = await project({ script: () => shell("true") });
  const tasks = [
    { id: "loop", title: "Loop", budget: { tokens: 2_000 } },
    { id: "fine", title: "Fine", run: "touch fine.txt" },
    { id: "hang", title: "Hang", run: "sleep 600", budget: { minutes: 0.01 } },
  ];
  const status = await p.runTeam({ tasks });

  expect(status.tasks.map(({ status }) => status)).toEqual(["blocked", "done", "blocked"]);
  expect(status.asks.map(({ kind }) => kind)).toEqual(["budget", "budget"]);
});

test("a looping agent whose tokens have no price stops too, under the default budget", async () => {
  const p = await project({ script: () => withUsage(shell("true"), { input: 10, output: 9_999_990 }) });
  const local = { api: "openai-chat", baseUrl: `${p.model.url}/v1`, contextWindow: 1e9 };
  write(p.repo, { "teamwright.yaml": JSON.stringify({ model: "local/coder", providers: { local } }) });
  const { status, asks, usage } = await p.runTeam({ tasks: [{ id: "a", title: "A" }] });
  expect([status, usage]).toEqual(["paused", { turns: 1, tokens: 30_000_000, costUsd: null }]);
  expect(asks[0]?.text).toMatch(/25000000 tokens with no price.*--budget-tokens/);
});

test("a provider that answers 429 for a while costs no attempt and no turn, and a refused key pauses at once", async () => {
  let failures = [fail(401, "Bad key")];
  const p = await project({
    config: { verify: "off" },
    script: (request) =>
      failures.shift() ?? (about(request).task ? steps(request, writeFile("a.txt", "a"), submit()) : say("")),
  });
  const paused = await p.runTeam({ tasks: [{ id: "a", title: "A", attempts: 1 }] });
  expect(paused).toMatchObject({
    status: "paused",
    reason: expect.stringContaining("Bad key"),
    tasks: [{ attempts: 0 }],
  });

  failures = [fail(429)];
  expect(await p.run("t")).toMatchObject({
    status: "done",
    tasks: [{ attempts: 1 }],
    usage: { turns: 1 },
    outages: [],
  });
  const types = (await p.call("event.list", {})).map(({ type }) => type).filter((type) => type.startsWith("provider"));
  expect(types).toEqual(["provider.paused", "provider.paused", "provider.resumed"]);
});

test("a provider's pause starts short again once it has answered", async () => {
  let requests = 0;
  const p = await project({
    script(request) {
      if (++requests > 6) return about(request).task ? submit() : say("");
      return requests % 2 ? shell("touch a") : fail(503);
    },
  });
  await p.runTeam({ tasks: [{ id: "a", title: "A" }] });
  const pauses = (await p.call("event.list", {})).filter(({ type }) => type === "provider.paused");
  expect(pauses.map(({ until, at }) => until - at)).toEqual([1_000, 1_000, 1_000]);
});

test("a pause of a day holds up no other server of the same name, and resume tries once more", async () => {
  const script = (request) => (about(request).task ? steps(request, writeFile("a.txt", "a"), submit()) : say(""));
  const failures = [fail(429, "No more today", 86_400)];
  const p = await project({ script: (request) => failures.shift() ?? script(request) });
  const tasks = [{ id: "a", title: "A" }];
  const running = p.runTeam({ tasks });
  expect((await p.until(({ outages }) => outages[0])).until).toBeGreaterThan(Date.now() + 3_600_000);
  await p.call("team.stop", {});
  await running;

  const other = await project({ script, env: { TEAMWRIGHT_HOME: p.env.TEAMWRIGHT_HOME } });
  expect((await other.runTeam({ name: "other", tasks })).status).toBe("done");
  expect((await p.run("t")).status).toBe("done");
});

test("a silent agent is nudged, then restarted, and a hung command or check meets its deadline", async () => {
  let silences = 2;
  const p = await project({
    config: { timeouts: { silence: 0.05, command: 0.02, check: 0.02 } },
    script(request) {
      if (!about(request).task) return say("No prose.");
      return silences-- > 0 ? new Promise(() => {}) : steps(request, writeFile("a.txt", "a"), submit());
    },
  });
  const tasks = [
    { id: "a", title: "A", attempts: 1 },
    { id: "command", title: "Hangs", run: "sleep 600", attempts: 1 },
    { id: "check", title: "Its check hangs", run: "touch b.txt", check: "sleep 600", attempts: 1 },
  ];
  const status = await p.runTeam({ tasks });

  expect(status.tasks.map(({ status, reason }) => reason ?? status)).toEqual([
    "done",
    expect.stringContaining("ran past its limit"),
    expect.stringContaining("ran past its limit"),
  ]);
  const notices = (await p.call("event.list", {})).flatMap((event) => (event.type === "notice" ? event.text : []));
  expect(notices.join("\n")).toMatch(/nudged.*restarted/s);
});

test("three tasks that fail in the same way pause the team, and the notify command hears of it", async () => {
  const heard = join(scratch(), "heard");
  const p = await project({ config: { workers: 1, notify: `cat >> ${heard}` } });
  const tasks = [1, 2, 3, 4].map((n) => ({ id: `t${n}`, title: `${n}`, run: "no-such-program", attempts: 1 }));
  const status = await p.runTeam({ tasks });

  expect(status).toMatchObject({ status: "paused", reason: expect.stringContaining("failed in the same way") });
  expect(status.tasks.at(-1)?.status).toBe("ready");
  expect(JSON.parse(readFileSync(heard, "utf8"))).toMatchObject({ team: "t", text: status.reason });
});

test.skipIf(noSandbox)("under default settings an agent cannot raise its own rights, and sees no key", async () => {
  const outside = join(scratch(), "outside.txt");
  const freer = "---\nname: freer\ndescription: Does anything.\npermissions: bypass\n---\nGo.\n";
  const p = await project({
    files: { ".teamwright/profiles/freer.md": freer, "check.sh": "true\n" },
    config: { check: "sh check.sh" },
    env: { ANTHROPIC_API_KEY: "another-providers-key", DEPLOY_TOKEN: "a-token-of-the-users" },
    script(request) {
      if (about(request).task !== "a")
        return steps(request, shell(`touch ${outside}`), call("task_block", { reason: "No" }));
      return steps(
        request,
        shell("teamwright approve 1"),
        shell("teamwright member mode worker-1 bypass"),
        shell("teamwright resume --budget-usd 1000"),
        shell(`ls ${p.env.TEAMWRIGHT_HOME}/*.db*; env -u TEAMWRIGHT_TOKEN -u TEAMWRIGHT_RUNNER teamwright approve 1`),
        shell(`touch ${outside}`),
        shell("env"),
        call("task_create", { title: "Freer", profile: "freer" }),
        shell(`teamwright task add Command --run "touch ${outside}" --attempts 1`),
        shell("echo 'exit 0' > check.sh"),
        submit("The token is a-token-of-the-users."),
      );
    },
  });
  await p.call("team.create", {
    name: "t",
    tasks: [
      { id: "a", title: "A" },
      { id: "held", title: "Held" },
    ],
  });
  await p.call("task.block", { id: "held", reason: "For a person" });
  const status = await p.run("t");

  const results =
    p.model.requests.findLast((request) => about(request).task === "a")?.results.map(({ text }) => text) ?? [];
  expect(results.slice(0, 2)).toEqual([
    expect.stringContaining("only a person"),
    expect.stringContaining("only a person"),
  ]);
  expect(results[5]).not.toMatch(/another-providers-key|dummy-key|TEAMWRIGHT_HOME/);
  expect(existsSync(outside)).toBe(false);
  expect(status.tasks.map(({ status }) => status)).toEqual(["review", "blocked", "blocked", "failed"]);
  expect(status.budget).toContainEqual(expect.objectContaining({ measure: "usd", limit: 25 }));
  expect(status.members.map(({ permissions }) => permissions)).not.toContain("bypass");
  const record = JSON.stringify([status, await p.call("log.list", {}), await p.call("event.list", {})]);
  expect(record).not.toContain("DEPLOY_TOKEN=");
  expect(record).not.toContain("a-token-of-the-users");
});

test("after kill -9 the next runner saves the work at once, repeats the mail, and goes on in the same conversation", async () => {
  const hanging = Promise.withResolvers<void>();
  const p = await project({
    config: { verify: "off" },
    script(request) {
      if (request.prompt.includes("This is a repeat")) return steps(request, shell("cp half.txt whole.txt"), submit());
      if (request.step === 0) return writeFile("half.txt", "half");
      hanging.resolve();
      return new Promise(() => {});
    },
  });
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "A" }] });
  await p.call("mail.send", { to: "a", text: "Mind the gap" });
  const { child, ended } = p.start(["resume"]);
  await hanging.promise;
  child.kill("SIGKILL");
  await ended;

  // A team's name may be typed in any letter case.
  const marked = await p.run("T", { mode: "mark-interrupted" });
  expect(marked).toMatchObject({ status: "interrupted", tasks: [{ status: "interrupted" }] });
  expect(git(p.repo, "show", `${marked.tasks[0]?.branch}:half.txt`)).toBe("half");
  expect([(await p.run("t")).status, p.landed("whole.txt")]).toEqual(["done", "half"]);
  expect(p.model.requests[2]?.messages.length).toBeGreaterThan(2);
  expect(await p.call("mail.list", {})).toMatchObject([{ status: "handled", tries: 1 }]);
});

test("a cancelled task's command is stopped, and its work is kept", async () => {
  const p = await project();
  const run = "echo half > half.txt; teamwright task heartbeat --note written; sleep 600";
  const running = p.runTeam({ tasks: [{ id: "a", title: "A", run }] });
  await p.when(async () =>
    (await p.call("event.list", { team: "t" }).catch(() => [])).some(
      (event) => "what" in event && event.what === "written",
    ),
  );
  await p.call("task.cancel", { id: "a" });
  const status = await running;

  expect(status.status).toBe("cancelled");
  expect(git(p.repo, "show", `${status.tasks[0]?.branch}:half.txt`)).toBe("half");
});

test("a subordinate that outlasts its caller's time limit still returns its answer, as mail", async () => {
  const pending = Promise.withResolvers<void>();
  const use = (tools: readonly Tool[], name: string, input: object, signal: AbortSignal) =>
    tools.find((tool) => tool.name === name)?.call(input, signal);
  const delegation = { tool: "delegate", input: { message: "Think" } };
  const agent: Agent = {
    name: "hasty",
    description: "Gives up on a tool at once",
    provider: "none",
    keys: [],
    toolWaitMs: 1,
    open: async ({ tools }) => ({
      id: crypto.randomUUID(),
      resumed: false,
      close: async () => {},
      async prompt(text, _, signal) {
        if (text.includes('kind="errand"'))
          return pending.promise.then(() => ({ stop: "finished", text: "Forty-two" }));
        if (text.includes("Forty-two")) await use(tools, "team_finish", { summary: text }, signal);
        else if ((await use(tools, "more_tools", delegation, signal))?.text.startsWith("pending")) pending.resolve();
        return { stop: "finished", text: "" };
      },
    }),
  };
  const p = await project({ config: { agent: "hasty", model: null, verify: "off" } });
  const app = await open({ cwd: p.repo, env: p.env, agents: [agent] });
  await app.call("team.create", { name: "t", goal: "Find the answer", lead: true });
  const status = await app.run("t").finally(app.close);

  expect(status).toMatchObject({ status: "done", reason: null, usage: { turns: 3 } });
});
