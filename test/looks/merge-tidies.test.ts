import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { write } from "../support/repo.ts";
import { setUp } from "./support.ts";

test.each([
  ["removes a workspace whose work is saved", {}, false],
  ["keeps a workspace that holds unsaved work", { "unsaved.txt": "Typed by hand.\n" }, true],
])("the merge of a finished team %s", async (_name, files, stays) => {
  const p = await setUp();
  await p.runTeam({ tasks: [{ id: "lands", title: "Lands", run: "pwd > folder.txt" }] });
  const workspace = p.landed("folder.txt").trim();
  write(workspace, files);
  expect(existsSync(workspace)).toBe(true);
  expect(await p.call("team.merge", {})).toMatchObject({ how: "fast-forward" });
  expect(existsSync(workspace)).toBe(stays);
});
