import { expect, test } from "vitest";
import { project } from "../support/project.ts";

test("an outsider hears of its mail, and of why its task came back", async () => {
  const p = await project();
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "A", expects: "answer", review: "person" }] });
  const { token, setback } = await p.call("task.claim", { as: "ada" });
  await p.call("mail.send", { to: "a", text: "Mind the gap" });
  expect([setback, (await p.call("task.heartbeat", { id: "a", token })).unread]).toEqual([null, 1]);
  await p.call("task.submit", { id: "a", token, summary: "Done." });
  const [ask] = (await p.call("team.status", {})).asks;
  await p.cli("deny", ask.id, "Too short");
  expect((await p.cli("task", "claim", "--as", "ada")).stdout).toMatch(/rejected it in review\s+Too short/);
});
