import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { scratch, write } from "../support/repo.ts";

const plans = {
  "cycle.yaml": "tasks:\n  - { id: a, title: A, after: [b] }\n  - { id: b, title: B, after: [a] }\n",
  "after.yaml": "tasks:\n  - { id: writer, title: A }\n  - { id: docs, title: B, after: [writter] }\n",
  "profile.yaml": "tasks:\n  - { id: a, title: A, profile: reviwer }\n",
  "key.yaml": "tasks:\n  - id: a\n    title: A\n    aftr: [b]\n",
  "twice.yaml": "tasks:\n  - { id: a, title: A }\n  - { id: a, title: B }\n",
  "broken.yaml": "tasks:\n  - id: [a\n",
};

test("bad input is refused with its cause and status 2, before anything is made or spent", async () => {
  const { start, call, model, repo } = await project({ files: plans });
  write(repo, { "none.yaml": "workers: 2\n" });
  const cases: [args: string[], cause: RegExp, where?: Parameters<typeof start>[1]][] = [
    [["run", "--plan", "cycle.yaml"], /cycle\.yaml:\d+: .*cycle/],
    [["run", "--plan", "after.yaml"], /after\.yaml:3: .*Did you mean "writer"/],
    [["run", "--plan", "profile.yaml"], /profile\.yaml:2: .*"reviewer"/],
    [["run", "--plan", "key.yaml"], /key\.yaml:4: .*"aftr"/],
    [["run", "--plan", "twice.yaml"], /twice\.yaml:3: .*"a"/],
    [["run", "--plan", "broken.yaml"], /broken\.yaml:\d+/],
    [["run", "--plan", "absent.yaml"], /absent\.yaml/],
    [["run", "Do it", "--config", "none.yaml"], /agent/i],
    [["run", "Do it"], /LOCAL_KEY/, { env: { LOCAL_KEY: "" } }],
    [["run", "Do it", "--config", `${repo}/teamwright.yaml`], /not in a git repository/, { cwd: scratch() }],
    [["run", "Do it", "--backend", "TMUX"], /tmux/, { env: { PATH: scratch() } }],
    [["run"], /give a goal/],
    [["run", " "], /goal is empty/],
    [["run", "cycle.yaml"], /--plan cycle\.yaml/],
    [["run", "Do", "it"], /quotes/],
    [["run", "Do it", "--workers", "1.5"], /--workers.*whole number from 1 to 64/],
    [["run", "Do it", "--budget-usd", "-1"], /--budget-usd.*above 0/],
    [["run", "Do it", "--permissions", "all"], /read-only, ask, sandbox, bypass/],
    [["plan", "Do it", "-o", "absent/plan.yaml"], /cannot write the plan to absent/],
    [["stauts"], /Did you mean one of stats, status\?/],
    [["status"], /no team/],
    [["resume", "--team", "absent"], /"absent"/],
  ];
  for (const [args, cause, where] of cases) {
    const { code, stderr, json } = await start([...args, "--json"], where).ended;
    const { message } = json().error;
    expect.soft({ args, code, message }).toEqual({ args, code: 2, message: expect.stringMatching(cause) });
    expect.soft(stderr).toBe(`error: ${message}\n`);
  }
  expect(await call("team.list", {})).toEqual([]);
  expect(model.requests).toEqual([]);
});

test("help explains a command and never runs it, whatever follows its name", async () => {
  const { cli, call } = await project({});
  await call("team.create", { name: "t" });
  for (const rest of [[], ["Foo", "--body"], ["--"]]) {
    const { code, stdout } = await cli("help", "task", "add", ...rest);
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining("Usage: teamwright task add") });
  }
  expect(await call("task.list", { team: "t" })).toEqual([]);
});
