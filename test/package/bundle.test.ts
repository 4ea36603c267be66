import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageFile } from "../../src/prompts/prompt.ts";
import { project } from "../support/project.ts";
import { scratch, write } from "../support/repo.ts";

/** Reports, as the process exits, the files that it has loaded and the programs that it has started. */
const SPY = `
  const [files, programs] = [[], []];
  require("node:module").registerHooks({ load: (url, context, next) => (files.push(url), next(url, context)) });
  require("node:diagnostics_channel").subscribe("child_process", (started) => programs.push(started.process));
  process.on("exit", () => console.error("SPY", JSON.stringify({ files, programs: programs.length })));`;

async function spyOnCommands() {
  const folder = scratch();
  write(folder, { "spy.cjs": SPY });
  const { start, call } = await project({ env: { NODE_OPTIONS: `--require ${join(folder, "spy.cjs")}` } });
  await call("team.create", { name: "t" });
  await call("member.spawn", { name: "ada" });
  return async (...args: string[]) => {
    const { code, stderr } = await start(args).ended;
    expect(code, stderr).toBe(0);
    const { files, programs } = JSON.parse(stderr.split("SPY")[1]);
    const chunks = files.filter((url) => url.includes("/dist/")).map((url) => readFileSync(new URL(url), "utf8"));
    return { chunks: chunks.length, code: chunks.join(""), programs };
  };
}

test("a short command loads little code, from few files, and starts no program", async () => {
  const run = await spyOnCommands();
  expect((await run("--help")).code.includes("ZodObject")).toBe(false);
  for (const args of [
    ["task", "add", "A title"],
    ["send", "ada", "Hello"],
  ]) {
    const { chunks, code, programs } = await run(...args);
    expect(code.includes("ZodObject")).toBe(true);
    // The route of an action that it does not call, and a word from the YAML parser.
    for (const word of ["/teams/:team/merge", "YAMLParseError"]) expect(code.includes(word), word).toBe(false);
    expect(code.length).toBeLessThan(900_000);
    expect(chunks).toBeLessThan(12);
    expect(programs).toBe(0);
  }
});

test("the web page holds no zod, although the types that it uses come from its schemas", () => {
  const scripts = globSync(packageFile("dist/web/assets/*.js"));
  expect(scripts.map((file) => readFileSync(file, "utf8").includes("ZodObject"))).toEqual([false]);
});
