import { chmodSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fetchProgram, findInstalled, locate } from "../../src/agents/acp/install.ts";
import { programs } from "../../src/agents/programs/index.ts";
import { programEnv } from "../support/programs.ts";
import { scratch, write } from "../support/repo.ts";

const wanted = { program: "helper", package: "@acme/helper@2.13.0" };

function script(folder: string, name: string, body: string) {
  write(folder, { [name]: `#!/bin/sh\n${body}\n` });
  chmodSync(join(folder, name), 0o755);
}

function packageIn(folder: string, name: string, version: string) {
  write(folder, { "package.json": JSON.stringify({ name, version, bin: { helper: "dist/main" } }) });
  script(folder, "dist/main", "exit 1");
}

test.each([
  ["@acme/helper", "2.13.0", undefined],
  ["@acme/helper", "2.100.0", undefined],
  ["@acme/helper", "2.9.9", "is version 2.9.9"],
  ["@acme/helper", "3.0.0", "is version 3.0.0"],
  ["@other/helper", "2.13.0", "is from @other/helper"],
])("a program on PATH must be the pinned package or a later minor version (%s@%s)", async (name, version, why) => {
  const root = scratch();
  const path = join(root, "bin/helper");
  packageIn(join(root, "lib"), name, version);
  mkdirSync(join(root, "bin"));
  symlinkSync("../lib/dist/main", path);

  expect(await findInstalled(wanted, { PATH: join(root, "bin") })).toEqual({ path, misfit: why && `${path} ${why}` });
});

test.each([
  ["echo helper 2.14.0 $SECRET_KEY", undefined],
  ["echo $SECRET_KEY", "does not tell its version"],
  ["echo 0.9.0", "is version 0.9.0"],
])("one that is in no package is asked for its version, with no keys (%s)", async (body, why) => {
  const PATH = scratch();
  script(PATH, "helper", body);

  const found = await findInstalled(wanted, { PATH, SECRET_KEY: "2.14.0" });

  expect(found?.misfit).toBe(why && `${found?.path} ${why}`);
});

test.each(programs)("the $name that the tests run is the pinned one", async (preset) => {
  expect(await findInstalled(preset, programEnv(scratch(), "", []))).toEqual({ path: expect.any(String) });
});

test("members that start together share one npx, which obeys yes=false", async () => {
  const home = scratch();
  packageIn(join(home, "source"), "helper", "1.0.0");
  script(home, "npx", `echo run >> "$HOME/runs"; exec ${locate("npx", process.env)} "$@"`);
  const local = { program: "helper", package: join(home, "source") };
  const place = { cwd: scratch(), env: { PATH: process.env.PATH, HOME: home, npm_config_offline: "true" } };
  const fetch = () => fetchProgram(join(home, "npx"), local, place);

  write(home, { ".npmrc": "yes=false\n" });
  await expect(fetch()).rejects.toThrow(/npm install --global.*no YES option/s);

  write(home, { ".npmrc": "" });
  const paths = await Promise.all([fetch(), fetch(), fetch()]);
  expect(paths).toEqual(Array(3).fill(expect.stringMatching(/_npx\/.*\/helper$/)));
  expect(readFileSync(join(home, "runs"), "utf8")).toBe("run\nrun\n");
});
