import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { serveHttp } from "../support/http.ts";
import { call, fail, shell, steps } from "../support/model.ts";
import { programEnv } from "../support/programs.ts";
import { about, type ProjectOptions, project } from "../support/project.ts";
import { scratch, write } from "../support/repo.ts";
import { gate, profileFile, submit } from "./support.ts";

const FIVE_HOURS = 5 * 3_600;
const limitReached = () => fail(429, "Usage limit reached", FIVE_HOURS);

/** The scripted server under two providers' names. The team's own model is "coder", and its fallback's is "spare". */
async function twoProviders(options: ProjectOptions) {
  const p = await project(options);
  const provider = { api: "openai-chat", baseUrl: `${p.model.url}/v1`, price: { input: 3, output: 15 } };
  const config = {
    agent: "builtin",
    model: "local/coder",
    providers: { local: provider, other: provider },
    fallback: ["Spare"],
    verify: "off",
  };
  write(p.repo, {
    "teamwright.yaml": stringify({ ...config, ...options.config }),
    ...profileFile("spare", "model: other/spare\npermissions: read-only"),
  });
  return p;
}

test("a five-hour limit in mid-task hands the work to the fallback, with its rights and at no cost in attempts", async () => {
  const p = await twoProviders({
    script(request) {
      if (request.model === "coder") return request.step === 0 ? shell("echo first > a.txt") : limitReached();
      const { task } = about(request);
      return steps(request, shell(`echo second >> ${task}.txt`), submit());
    },
  });

  const status = await p.runTeam({
    tasks: [
      { id: "a", title: "A", attempts: 1 },
      { id: "b", title: "B", after: ["a"] },
    ],
  });

  expect(status).toMatchObject({
    status: "done",
    tasks: [{ attempts: 1 }, { attempts: 1 }],
    outages: [{ lasting: true }],
  });
  expect([p.landed("a.txt"), p.landed("b.txt")]).toEqual(["first\nsecond", "second"]);
  expect(p.model.requests.filter(({ model }) => model === "coder")).toHaveLength(2);
  expect((await p.call("task.show", { id: "a" })).history).toMatchObject([
    { profile: "implementer", model: "other/spare", outcome: "done" },
  ]);
  const { models, total } = await p.call("board.stats", {});
  expect(Object.fromEntries(models.map(({ name, landed }) => [name, landed]))).toEqual({
    "local/coder": 0,
    "other/spare": 2,
  });
  expect(total).toMatchObject({ costUsd: status.usage.costUsd, tokens: status.usage.tokens, firstTryShare: 1 });
});

test("an expired login goes to the fallback and pauses no team, and `why` says who works", async () => {
  const held = gate();
  const p = await twoProviders({
    async script(request) {
      if (request.model === "coder") return fail(401);
      await held.pass();
      return steps(request, shell("echo a > a.txt"), submit());
    },
  });

  const running = p.runTeam({ tasks: [{ id: "a", title: "A" }] });
  await held.reached;

  expect((await p.call("team.why", { task: "a" })).chain).toMatchObject([
    { text: expect.stringContaining('on the fallback "spare"') },
  ]);
  held.open();
  expect(await running).toMatchObject({ status: "done", asks: [] });
});

test("Codex goes on in the folder of Claude Code, whose subscription is used up for five hours", async () => {
  // Stands in for Anthropic: it passes on the first request of the task, and refuses the one with that reply's result.
  const anthropic = await serveHttp(async (request, response) => {
    const body = await text(request);
    if (!body.includes('"tool_result"')) {
      const reply = await fetch(p.model.url + request.url, { method: request.method, body: body || null });
      return void response.writeHead(reply.status, { "content-type": "text/event-stream" }).end(await reply.text());
    }
    response.writeHead(429, {
      "content-type": "application/json",
      "anthropic-ratelimit-unified-status": "rejected",
      "anthropic-ratelimit-unified-reset": String(Math.round(Date.now() / 1000) + FIVE_HOURS),
      "anthropic-ratelimit-unified-representative-claim": "five_hour",
      "anthropic-ratelimit-unified-overage-status": "rejected",
    });
    response.end(JSON.stringify({ type: "error", error: { type: "rate_limit_error", message: "Limit reached" } }));
  });
  // With a subscription it would also look up the account, so all but the model goes to a proxy that serves nothing.
  const nowhere = await serveHttp((_, response) => void response.writeHead(404).end());
  const subscription = {
    ANTHROPIC_BASE_URL: anthropic,
    ANTHROPIC_API_KEY: "",
    CLAUDE_CODE_OAUTH_TOKEN: "dummy-token",
    HTTPS_PROXY: nowhere,
    NO_PROXY: "127.0.0.1",
  };
  const p = await project({
    config: { agent: "claude", model: undefined, fallback: ["spare"], permissions: "bypass", verify: "off" },
    files: profileFile("spare", "agent: codex"),
    env: (url) => ({ ...programEnv(scratch(), url, ["claude", "codex"]), ...subscription }),
    script: (request) =>
      steps(request, shell(`echo ${request.api === "anthropic" ? "claude" : "codex"} >> a.txt`), submit()),
  });

  const status = await p.runTeam({ tasks: [{ id: "a", title: "Write the file", attempts: 1 }] });

  expect(status).toMatchObject({ status: "done", tasks: [{ attempts: 1 }] });
  expect(status.outages).toMatchObject([{ provider: "anthropic", tries: 1, lasting: true }]);
  expect(p.landed("a.txt")).toBe("claude\ncodex");
  const { text: brief } = p.model.requests.find(({ api }) => api === "openai-responses");
  expect(brief).toContain("Write the file");
  expect(brief).toContain("Another agent did this job until now");
});

test("a failed task is retried with another model, from its work so far, and stats outlive its team", async () => {
  const p = await twoProviders({
    config: { fallback: [], check: "! grep -qs bad a.txt" },
    script: (request) =>
      steps(request, shell(request.model === "coder" ? "echo bad > a.txt" : "sed -i s/bad/good/ a.txt"), submit()),
  });
  expect(await p.runTeam({ tasks: [{ id: "a", title: "A", attempts: 1 }] })).toMatchObject({ status: "failed" });
  await expect(p.call("task.retry", { id: "a", model: "nowhere/x" })).rejects.toThrow(/nowhere/);
  await expect(p.call("task.retry", { id: "a", profile: "spare" })).rejects.toThrow(/can only read/);

  expect(await p.cli("task", "retry", "a", "--model", "other/better")).toMatchObject({ code: 0 });
  const { usage } = await p.run("t");

  expect(p.landed("a.txt")).toBe("good");
  expect(await p.call("team.diff", { task: "a", attempt: 1 })).toMatchObject({
    landed: false,
    diff: expect.stringContaining("+bad"),
  });
  expect(await p.call("team.diff", { task: "a", attempt: 2 })).toMatchObject({
    landed: true,
    diff: expect.stringContaining("+good"),
  });
  await expect(p.call("team.diff", { task: "a", attempt: 3 })).rejects.toThrow(/it has had 2/);
  await p.call("team.clean", {});
  await p.call("team.delete", { team: "t" });
  const stats = (await p.cli("stats", "--since", "7d", "--team", "T", "--json")).json();
  expect(stats.teams).toMatchObject([{ name: "t", landed: 1, firstTryShare: 0, costUsd: usage.costUsd }]);
  expect(stats.models.map(({ name }) => name).sort()).toEqual(["local/coder", "other/better"]);
  expect((await p.call("board.stats", { since: "2100-01-01" })).days).toEqual([]);
});

test.each([
  ["spear", /teamwright.yaml:\d+: there is no profile "spear".*"spare"/],
  ["implementer", /does not say which provider takes over/],
  ["keyless", /the fallback "keyless" has no agent here/],
])("a team whose fallback is %s does not start", async (name, words) => {
  const p = await twoProviders({
    config: { fallback: [name] },
    files: profileFile("keyless", "model: openai/gpt-5.5"),
  });

  await expect(p.runTeam({ toRun: true, tasks: [{ id: "a", title: "A" }] })).rejects.toThrow(words);
});

test("with no fallback, a race is reviewed without the profile that meets a five-hour limit, and its work is kept", async () => {
  const p = await twoProviders({
    config: { fallback: [], check: "true" },
    files: { ...profileFile("steady", "model: local/steady"), ...profileFile("limited", "model: other/limited") },
    script(request) {
      if (about(request).role === "reviewer") return call("task_review", { approve: true });
      if (request.model === "limited" && request.step > 0) return limitReached();
      return steps(request, shell(`echo ${request.model} > a.txt`), submit());
    },
  });

  const tasks = [{ id: "a", title: "A", race: ["steady", "limited"], review: "reviewer" }];
  expect(await p.runTeam({ tasks })).toMatchObject({ status: "done", verified: true, tasks: [{ attempts: 1 }] });
  expect(p.landed("a.txt")).toBe("steady");
  const lost = (await p.call("task.show", { id: "a" })).history.find(({ outcome }) => outcome === "lost");
  expect((await p.call("team.diff", { task: "a", attempt: lost.number })).diff).toContain("+limited");
});
