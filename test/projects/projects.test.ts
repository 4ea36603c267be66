import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { isInstalled } from "../../scripts/system-programs.ts";
import { sandboxFault } from "../../src/guard/sandbox/probe.ts";
import { submit } from "../runner/support.ts";
import { say, shell, startModel, steps } from "../support/model.ts";
import { samples } from "./samples.ts";
import { installTools, userWith } from "./user.ts";

const tools = installTools();
const noSandbox = (await sandboxFault()) !== null;

test.for(Object.entries(samples))(
  "with default settings, a good task lands and a breaking one does not: %s",
  { timeout: 900_000 },
  async ([, { needs, files, beside = {}, once = "", profile = "", check, source }], { skip }) => {
    if (!process.env.CI && (noSandbox || !needs.every(isInstalled))) skip();
    const work = `echo >> ${source} && ${check} && echo "suite $((1 + 1)) green"`;
    const model = await startModel((request) =>
      request.tools.includes("task_submit") ? steps(request, shell(work), submit()) : say("Done."),
    );
    onTestFinished(() => model.close());
    const local = { api: "openai-chat", baseUrl: `${model.url}/v1`, apiKeyEnv: "LOCAL_KEY" };
    const tasks = [
      { id: "good", title: "Add a line" },
      // Each further attempt would run the suite twice more, and show nothing new.
      { id: "breaking", title: "Change the answer", run: `sed -i s/42/41/ ${source}`, after: ["good"], attempts: 1 },
    ];
    const all = {
      ...files,
      "teamwright.yaml": stringify({ agent: "builtin", model: "local/coder", providers: { local } }),
      "../plan.yaml": stringify({ tasks }),
    };
    const within = (folder: string, paths: Record<string, string>) =>
      Object.fromEntries(Object.entries(paths).map(([path, value]) => [join(folder, path), value]));
    const { sh } = userWith(tools(), within("code/calc", all), "code/calc", within("code", beside));
    await sh(`${once}\ngit init -q; git add .; git commit -qm Start`);
    const usersFiles =
      "find ~ -path ~/.teamwright -prune -o -path '*/teamwright-workspaces' -prune -o -name .git -prune";
    const listUsersFiles = () => sh(`${usersFiles} -o ! -type d -printf '%p %T@\\n' | sort`);
    const before = await listUsersFiles();

    const printed = await sh(`${profile}\nteamwright run --plan ../plan.yaml --team t 2>&1 || true`);

    const status = JSON.parse(await sh("teamwright status --json"));
    const outcomes = status.tasks.map(({ id, status }) => [id, status]);
    expect(Object.fromEntries(outcomes), printed).toEqual({ good: "done", breaking: "failed" });
    expect(status.verified).toBe(true);
    expect(model.requests.flatMap(({ results }) => results.map(({ text }) => text)).join()).toContain("suite 2 green");
    expect(await sh("git diff --numstat main teamwright/t")).toBe(`1\t0\t${source}\n`);
    expect(await listUsersFiles()).toBe(before);
  },
);
