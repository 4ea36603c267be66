import { once } from "node:events";
import { type IncomingMessage, type RequestOptions, request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { loadAllActions } from "../../src/actions/index.ts";
import { serve } from "../../src/faces/http/serve.ts";
import { limits } from "../../src/model/limits.ts";
import { project } from "../support/project.ts";

async function served() {
  const { app, call } = await project();
  await call("team.create", { name: "t" });
  const server = await serve(app, { port: 0 });
  onTestFinished(() => server.close());

  async function open(route: string, body?: string, headers: RequestOptions["headers"] = {}) {
    const [method, path] = route.split(" ");
    const options = { method, headers: { authorization: `Bearer ${server.token}`, ...headers }, agent: false };
    const sent = request(server.url + path, options).end(body);
    return (await once(sent, "response"))[0] as IncomingMessage;
  }
  async function send(...args: Parameters<typeof open>) {
    const response = await open(...args);
    return { status: response.statusCode, headers: response.headers, body: JSON.parse(await text(response)) };
  }
  return { call, server, open, send };
}

test("an action is called through its route, with input from the path, the query and the body", async () => {
  const { send } = await served();
  const id = "port:src/한글%.js";
  const path = `/api/teams/t/tasks/${encodeURIComponent(id)}`;
  const chunked = { "transfer-encoding": "chunked" };
  const added = await send("POST /api/teams/t/tasks", `\uFEFF${JSON.stringify({ id, title: "Port it" })}`, chunked);
  expect(added).toMatchObject({ status: 200, body: { id, status: "ready", createdBy: "user" } });
  const second = await send(`POST /api/teams/t/tasks?title=12&priority=-3&after=${encodeURIComponent(id)}`);
  expect(second.body).toMatchObject({ title: "12", priority: -3, after: [id] });
  expect((await send(`POST ${path}/cancel`)).body.status).toBe("cancelled");
  await send(`POST ${path}/archive`);
  expect((await send("GET /api/teams/t/tasks?archived=false")).body).toHaveLength(1);
  expect((await send("GET /api/teams/t/tasks?archived=true")).body).toHaveLength(2);
  expect((await send("GET /api/teams/t/events?limit=1")).body).toMatchObject([{ type: "team.created" }]);
  expect((await send("GET /api/teams")).body).toMatchObject([{ team: "t" }]);
});

test("bad input gets a status and a message that names the cause", async () => {
  const { send, call } = await served();
  await call("task.add", { id: "a", title: "A" });
  const cases = [
    ["GET /api/teams/tt", undefined, 404, "unknown", '"tt"'],
    ["GET /api/teams/t/events?limit=many", undefined, 400, "invalid", "limit"],
    ["GET /api/teams/t/events?limt=1", undefined, 400, "invalid", "limt"],
    ["GET /api/events?after=-1", undefined, 400, "invalid", "cursor"],
    ["GET /api/events?team=tt", undefined, 404, "unknown", '"tt"'],
    ["POST /api/teams/t/tasks", "{", 400, "invalid", "not JSON"],
    ["POST /api/teams/t/tasks", "[]", 400, "invalid", "object"],
    ["POST /api/teams/t/tasks", '{"title":"B","team":"u"}', 400, "invalid", "two different values"],
    ["POST /api/teams/t/tasks/a/retry", undefined, 409, "refused", "is ready"],
    ["POST /api/teams/t/tasks", '{"title":"T","team":{"toString":1}}', 400, "invalid", "two different values"],
    ["POST /api/teams/t/tasks", '{"title":"T","id":".."}', 400, "invalid", "no URL can hold"],
    ["POST /api/teams/t/verdict", '{"approve":true}', 404, "unknown", "openapi.json"],
  ] as const;
  for (const [route, body, status, code, words] of cases) {
    const error = { code, message: expect.stringContaining(words) };
    expect(await send(route, body), route).toMatchObject({ status, body: { error } });
  }
  const huge = await send("POST /api/teams/t/tasks", undefined, { "content-length": limits.fileBytes + 1 });
  expect(huge).toMatchObject({ status: 413, body: { error: { code: "too-large" } } });
  expect(await call("task.list", {})).toHaveLength(1);
});

test("only the token's holder gets in, and no page from elsewhere", async () => {
  const { send, server } = await served();
  const status = async (route: string, headers: object) => (await send(route, undefined, { ...headers })).status;
  expect(server.link).toMatch(/^http:\/\/\w{16}\.localhost:\d+\/\?token=\w{64}$/);
  for (const route of ["GET /api/teams", "GET /api/events", "GET /api/openapi.json", "POST /api/teams/t/stop"]) {
    expect(await status(`${route}?token=${server.token}`, { authorization: "" })).toBe(401);
    expect(await status(route, { authorization: `Bearer ${server.token}x` })).toBe(401);
  }
  for (const route of ["GET /", "GET /api/teams"]) {
    expect(await status(route, { host: "localhost.example.com" })).toBe(403);
    for (const origin of ["https://example.com", "http://127.0.0.1:1", "null"])
      expect(await status(route, { origin })).toBe(403);
  }
  const tunnelled = await send("GET /api/teams", undefined, { host: "localhost:9", origin: "http://localhost:9" });
  expect(tunnelled.status).toBe(200);
  expect(tunnelled.headers["content-security-policy"]).toContain("default-src 'none'; script-src 'self';");
  expect(tunnelled.headers["cache-control"]).toBe("no-store");
});

test("the OpenAPI description has every action that a person may call, and no other", async () => {
  const { paths } = (await (await served()).send("GET /api/openapi.json")).body;
  const described = Object.values(paths).flatMap((path) => Object.values(path).map(({ operationId }) => operationId));
  const mine = (await loadAllActions()).filter(([, { who }]) => who.includes("person"));
  expect(described.sort()).toEqual(["event.follow", ...mine.map(([name]) => name)].sort());
  const { get, post } = paths["/teams/{team}/tasks"];
  expect(get.parameters).toContainEqual({ name: "team", in: "path", required: true, schema: { type: "string" } });
  expect(get.parameters).toContainEqual(expect.objectContaining({ name: "archived", in: "query" }));
  expect(post.requestBody.content["application/json"].schema.required).toEqual(["title"]);
});

test("the event stream resumes from a cursor, and skips nothing", async () => {
  const { open, call } = await served();
  async function follow(query: string, headers = {}) {
    const response = await open(`GET /api/events?${query}`, undefined, headers);
    const lines = createInterface({ input: response })[Symbol.asyncIterator]();
    async function next(field: string): Promise<string> {
      const { value } = await lines.next();
      return value.startsWith(`${field}: `) ? value.slice(field.length + 2) : next(field);
    }
    return {
      cursor: await next("id"),
      next: async () => JSON.parse(await next("data")),
      close: () => response.destroy(),
    };
  }
  const fresh = await follow("team=t");
  await call("team.create", { name: "other" });
  await call("task.add", { team: "t", id: "a", title: "Two\nlines" });
  const first = await fresh.next();
  expect(first).toMatchObject({ type: "task.created", team: "t", task: "a", title: expect.stringContaining("lines") });
  fresh.close();

  await call("task.add", { team: "t", id: "b", title: "Missed" });
  const resumed = await follow("after=0", { "last-event-id": first.id });
  expect(await resumed.next()).toMatchObject({ type: "task.created", task: "b" });
  const everyTeam = await follow(`after=${fresh.cursor}`);
  expect(await everyTeam.next()).toMatchObject({ type: "team.created", team: "other" });
  const ahead = await follow("after=999999");
  await call("task.add", { team: "t", id: "c", title: "Next" });
  expect(await ahead.next()).toMatchObject({ task: "c" });
  for (const stream of [resumed, everyTeam, ahead]) stream.close();
});

test("a request that is sent again with its Idempotency-Key is carried out once, unless it had failed", async () => {
  const { call, send } = await served();
  const add = (key: string, after: string[] = []) =>
    send("POST /api/teams/t/tasks", JSON.stringify({ title: "A", after }), { "idempotency-key": key });
  expect((await add("two", ["1"])).status).not.toBe(200);
  const [first, repeated] = await Promise.all([add("one"), add("one")]);
  expect(repeated.body).toEqual(first.body);
  expect((await add("two", ["1"])).body).toMatchObject({ id: "2" });
  expect(await call("task.list", {})).toHaveLength(2);
});
