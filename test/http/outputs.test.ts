import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { loadAction } from "../../src/actions/index.ts";
import { endpoints } from "../../src/faces/http/endpoints.ts";
import { openApi } from "../../src/faces/http/openapi.ts";
import { project } from "../support/project.ts";

const document = JSON.parse(JSON.stringify(openApi(await endpoints())));
const ajv = new Ajv2020({ strictSchema: false }).addSchema(document, "api");
const operations = Object.values(document.paths).flatMap((path) => Object.values(path));

/** What the document says is wrong with an action's result, as it arrives in JSON. */
function faults(name, result) {
  const { responses } = operations.find(({ operationId }) => operationId === name);
  const fits = ajv.getSchema(`api${responses[200].content["application/json"].schema.$ref}`);
  return fits(JSON.parse(JSON.stringify(result))) ? [] : fits.errors;
}

test("the results of a team's whole life fit the OpenAPI document, and have no field that it leaves out", async () => {
  const team = await project({ config: { check: "true", permissions: "bypass" } });
  async function call(name, input = {}) {
    const result = await team.call(name, input);
    expect(faults(name, result), name).toEqual([]);
    expect((await loadAction(name)).output.parse(result), name).toEqual(result);
    return result;
  }
  await call("team.create", { name: "t", tasks: [{ id: "a", title: "A", run: "echo a > a.txt" }] });
  await call("task.add", { id: "b", title: "B", run: "echo no; false", attempts: 1, after: ["a"] });
  await team.run("t");
  await call("team.configure", { options: { workers: 2 } });
  await call("task.comment", { id: "b", text: "Why?" });
  await call("task.retry", { id: "b" });
  await call("team.open");
  await call("task.take", { id: "b" });
  await call("task.release", { id: "b", note: "Yours again" });
  const { token } = await call("task.claim", { as: "ada" });
  await call("task.claim", { as: "bob" });
  await call("task.heartbeat", { id: "b", token });
  await call("task.block", { id: "b", token, reason: "Which one?" });
  await call("member.spawn", { name: "eve" });
  await call("mail.send", { to: "eve", text: "Hello" });
  await call("memory.write", { path: "a.md", text: "A note" });
  await call("profile.add", { name: "tester", prompt: "Test it." });
  for (const look of ["list", "status", "why", "report", "timeline", "diff"]) await call(`team.${look}`);
  for (const list of ["task", "member", "mail", "event", "log", "profile"])
    expect(await call(`${list}.list`), list).not.toEqual([]);
  for (const look of ["attention", "folders"]) expect(await call(`board.${look}`), look).not.toEqual([]);
  const { range } = await call("team.changes");
  await call("criterion.add", { text: "It works" });
  await call("criterion.edit", { id: "goal", run: "true" });
  await call("criterion.waive", { id: "2", reason: "Too vague" });
  await call("criterion.list");
  await call("task.show", { id: "b" });
  await call("mail.inbox", { name: "eve" });
  await call("memory.read");
  const [ask] = await call("ask.list");
  await call("ask.answer", { id: ask.id, text: "That one" });
  await call("team.review", { task: "b", range, lines: [{ file: "a.txt", line: 1, text: "Why a?" }] });
  await call("task.cancel", { id: "b" });
  await call("member.kill", { name: "eve" });
  await call("task.drop", { id: "a" });
  for (const step of ["sync", "merge", "stop", "clean"]) await call(`team.${step}`);
  await call("team.delete", { discard: true });
  expect(await call("board.stats", { since: "1d" })).toMatchObject({ total: { landed: 1 } });
  await call("team.prune", { olderThan: "1d" });
  await call("board.backup", { file: "board.copy" });
});

test("the document refuses a result of another shape", () => {
  expect(faults("team.delete", { team: "t", branch: null })).toEqual([]);
  expect(faults("team.delete", { team: "t" })).not.toEqual([]);
  expect(faults("team.status", { team: "t", branch: null })).not.toEqual([]);
  const event = { id: 1, at: 1, team: "t", task: null, member: null, type: "task.landed" };
  expect(faults("event.list", [{ ...event, commit: "abc" }])).toEqual([]);
  expect(faults("event.list", [event])).not.toEqual([]);
});
