import { basename } from "node:path";
import { expect, test } from "vitest";
import type { Multiplexer } from "../../src/faces/panes/backend.ts";
import { MemberPanes } from "../../src/faces/panes/member-panes.ts";
import { StartScripts } from "../../src/faces/panes/start-scripts.ts";
import { project } from "../support/project.ts";

test("past 32 panes, a new member gets the place of one that has stopped", async () => {
  const { app, call } = await project();
  await call("team.create", { name: "t" });
  for (let n = 10; n < 43; n++) await call("member.spawn", { name: `m${n}` });
  // A list stands for the terminal, since each real pane is a process.
  const open = new Set<string>();
  const multiplexer: Multiplexer = {
    attach: null,
    async open(pane) {
      open.add(pane);
      return { backend: "tmux", session: "", window: "", pane, attach: "" };
    },
    async close(panes) {
      for (const pane of panes) open.delete(pane);
    },
    opened: async () => [...open],
  };
  const memberPanes = new MemberPanes(app.installation, "t", multiplexer, new StartScripts(app.installation, "t"));

  await memberPanes.catchUp();
  expect([open.size, open.has("m42@t")]).toEqual([32, false]);
  await call("member.kill", { name: "m11" });
  await memberPanes.catchUp();
  expect([open.size, open.has("m11@t"), open.has("m42@t")]).toEqual([32, false, true]);
  expect(basename((await call("member.list", {})).at(-1)?.pane?.log ?? "")).toBe("m42.log");
});
