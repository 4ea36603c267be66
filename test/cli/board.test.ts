import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { selfCommand } from "../../src/process/self.ts";
import { project } from "../support/project.ts";
import { write } from "../support/repo.ts";

test("a person works the board with no runner alive", async () => {
  const { cli, call } = await project();
  const ok = async (...args: string[]) => {
    const { code, stderr, json } = await cli("--json", ...args);
    expect(code, stderr).toBe(0);
    return json();
  };
  const made = await ok("team", "create", "t", "--permissions", "ASK", "--budget-usd", "2.5");
  expect(made).toMatchObject({ team: "t", status: "created", permissions: "ask", branch: "teamwright/t" });
  expect(made.budget.map(({ limit }: { limit: number }) => limit)).toEqual([2.5, 300, 480]);
  expect((await cli("task", "add", " ")).stderr).toBe("error: title: must not be empty\n");
  await ok("task", "add", "First \x1b[2Jtask", "--id", "a", "--body", "--version");
  const fields = ["--after", "a", "--expects", "Answer", "--priority", "-2", "--touches", "{x,y}/**", "--at", "30m"];
  expect(await ok("task", "add", "Second", "--id", "b", ...fields)).toMatchObject({
    status: "scheduled",
    after: ["a"],
    expects: "answer",
    priority: -2,
    touches: ["{x,y}/**"],
  });
  expect((await cli("task", "link", "a", "--after", "b")).stderr).toMatch(/^error: .*cycle/);
  expect(await ok("task", "link", "a", "b", "--remove")).toMatchObject({ id: "b", after: [] });
  expect(await ok("task", "link", "a", "b")).toMatchObject({ id: "b", after: ["a"] });
  expect((await cli("task", "list")).stdout).toMatch(/^a +ready +First task$/m);

  const blocked = await ok("task", "block", "a", "Which format?");
  expect(blocked).toMatchObject({ status: "blocked", body: "--version" });
  const [ask] = await call("ask.list", {});
  expect((await cli("asks")).stdout).toContain(`teamwright answer ${ask.id} "TEXT"`);
  expect((await cli("answer", ask.id, "CSV")).stderr).toContain("teamwright resume --team t");
  expect(await cli("deny", ask.id)).toMatchObject({ code: 1, stdout: "" });

  const { task, token, workspace } = await ok("task", "claim", "--as", "민수");
  expect(task.id).toBe("a");
  expect(await ok("task", "claim", "--as", "ada")).toEqual({ task: null });
  write(workspace, { "a.txt": "one\r\n" });
  const stale = await cli("task", "submit", "a", "--token", "wrong", "--summary", "Done", "--json");
  expect([stale.code, stale.json().error.code]).toEqual([1, "stale"]);
  const submitted = await ok("task", "submit", "a", "--token", token, "--summary", "Done", "--metadata", '{"n":1}');
  expect(submitted).toMatchObject({ status: "landing", metadata: { n: 1 } });
  expect((await cli("diff", "a")).stdout).toContain("+one\r\n");

  await ok("member", "spawn", "grace", "--profile", "reviewer");
  const sent = await cli("send", "grace@t", "Hello");
  expect(sent).toMatchObject({ code: 0, stdout: expect.stringContaining("queued") });
  expect(sent.stderr).toContain("teamwright resume --team t");
  expect(await cli("send", "grase", "Hello")).toMatchObject({ code: 2, stderr: expect.stringContaining('"grace"') });
  expect(await ok("inbox", "grace")).toContainEqual(expect.objectContaining({ from: "user", text: "Hello" }));

  await ok("memory", "write", "style.md", "Use tabs.");
  expect((await cli("memory")).stdout).toContain("style.md");
  const events = await ok("events");
  expect(await ok("events", "--after", String(events.at(-2).id))).toEqual([events.at(-1)]);
});

test("20 processes that add the same key make one task", async () => {
  const { cli, call } = await project();
  await call("team.create", { name: "t" });
  const adds = await Promise.all(Array.from({ length: 20 }, () => cli("task", "add", "Once", "--key", "k", "--json")));
  expect(adds.map(({ code, stderr }) => [code, stderr])).toEqual(Array(20).fill([0, ""]));
  expect(new Set(adds.map(({ json }) => json().id)).size).toBe(1);
  expect(adds.filter(({ json }) => json().created)).toHaveLength(1);
  expect(await call("task.list", {})).toHaveLength(1);
});

test("large output arrives whole, and a reader that leaves early is no error", async () => {
  const { cli, call, repo, env } = await project();
  const tasks = Array.from({ length: 3_000 }, (_, n) => ({ title: `Task ${n}`, run: "true" }));
  await call("team.create", { name: "t", tasks });
  expect((await cli("status", "--json")).json().tasks).toHaveLength(3_000);
  expect((await cli("events", "--json")).json().length).toBeGreaterThan(3_000);
  const pipe = ["-o", "pipefail", "-c", '"$@" events --follow 2>errors | head -1', "bash", ...selfCommand()];
  expect(execFileSync("bash", pipe, { cwd: repo, env, encoding: "utf8" })).toMatch(/^\d+ .* team\.created.*\n$/);
  expect(readFileSync(`${repo}/errors`, "utf8")).toBe("");
});

test("serve prints where it listens, and ends cleanly on SIGTERM", async () => {
  const { start } = await project();
  const { child, ended } = start(["serve", "--port", "0"]);
  const link = String((await once(child.stdout, "data"))[0]).trim();
  const { port, searchParams } = new URL(link);
  const headers = { authorization: `Bearer ${searchParams.get("token")}` };
  expect(await (await fetch(`http://127.0.0.1:${port}/api/teams`, { headers })).json()).toEqual([]);
  child.kill("SIGTERM");
  expect(await ended).toMatchObject({ code: 0, stderr: "" });
});
