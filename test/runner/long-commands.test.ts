import { expect, test } from "vitest";
import { say, shell, steps } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { profileFile, submit } from "./support.ts";

// 150,000 bytes, which is more than Linux allows for one argument or one variable.
const text = "漢".repeat(50_000);

test.each(["sandbox", "bypass"])("in %s mode, any command of 50,000 CJK characters runs", async (permissions) => {
  const long = `: ${text}`;
  const p = await project({
    config: { permissions, setup: long, check: long },
    script: (request) => (about(request).task ? steps(request, shell(`echo ${text} > b`), submit()) : say("No prose.")),
  });
  const tasks = [
    { id: "a", title: "A", run: `echo ${text} > a`, check: long, attempts: 1 },
    { id: "b", title: "B", attempts: 1 },
  ];
  expect(await p.runTeam({ tasks })).toMatchObject({ status: "done", verified: true });
  expect([p.landed("a") === text, p.landed("b") === text]).toEqual([true, true]);
});

test.each([
  ["command", { config: { hooks: { TaskCreated: [{ hooks: [{ type: "command", command: `: ${text}` }] }] } } }],
  ["notify", { config: { notify: `: ${text}` } }],
  ["LONG", { files: profileFile("long", `env: { LONG: ${text} }`) }],
])("a %s that no program could be given is refused when the team is made", async (name, options) => {
  const p = await project(options);
  await expect(p.call("team.create", {})).rejects.toThrow(new RegExp(`:\\d+: "${name}" has 150,00\\d bytes`));
});
