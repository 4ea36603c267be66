import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { wantsTraces } from "../../src/faces/otel/wanted.ts";
import { serveHttp } from "../support/http.ts";
import { call, say, steps, writeFile } from "../support/model.ts";
import { project } from "../support/project.ts";

/** The values of one field of a protobuf message. A varint is given as its number, in one double. */
function field(message: Buffer, wanted: number): Buffer[] {
  const values: Buffer[] = [];
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = message.readUInt8(at++);
      value += (byte & 127) * 2 ** shift;
      if (byte < 128) return value;
    }
  };
  const bytes = (count: number) => {
    at += count;
    return message.subarray(at - count, at);
  };
  while (at < message.length) {
    const tag = varint();
    const type = tag & 7;
    const value = type === 0 ? Buffer.from(Float64Array.of(varint()).buffer) : bytes({ 1: 8, 5: 4 }[type] ?? varint());
    if (tag >> 3 === wanted) values.push(value);
  }
  return values;
}

/** The field numbers are those of OTLP's trace.proto and common.proto. */
function spansOf(request: Buffer) {
  const spans = field(request, 1)
    .flatMap((resource) => field(resource, 2))
    .flatMap((scope) => field(scope, 2));
  return spans.map((span) => {
    const [trace, id, parent] = [1, 2, 4].map((number) => field(span, number)[0]?.toString("hex"));
    const attributes = field(span, 9).map((pair) => {
      const any = field(pair, 2)[0] as Buffer;
      const number = [2, 3, 4].flatMap((kind) => field(any, kind))[0];
      return [String(field(pair, 1)).replace("teamwright.", ""), number?.readDoubleLE() ?? String(field(any, 1))];
    });
    return { trace, id, parent, name: String(field(span, 5)), ...Object.fromEntries(attributes) };
  });
}

async function collector(answers: boolean) {
  const requests: { url?: string; key?: unknown; body: Buffer }[] = [];
  const url = await serveHttp(async (request, response) => {
    requests.push({ url: request.url, key: request.headers["x-key"], body: await buffer(request) });
    if (answers) response.end();
  });
  return { requests, url };
}

test("traces are wanted only when the standard variables ask for them", () => {
  const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:1" };
  const asking = [endpoint, { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "x" }, { OTEL_TRACES_EXPORTER: "console, OTLP" }];
  const silent = [
    {},
    { OTEL_SERVICE_NAME: "ci", TRACEPARENT: "x", OTEL_EXPORTER_OTLP_ENDPOINT: "" },
    { ...endpoint, OTEL_SDK_DISABLED: "TRUE" },
    { ...endpoint, OTEL_TRACES_EXPORTER: "none" },
  ];
  expect([...asking, ...silent].filter(wantsTraces)).toEqual(asking);
});

test("a run is one trace below TRACEPARENT, with tokens and cost and no prompt or key", async () => {
  const { url, requests } = await collector(true);
  const [trace, parent] = ["0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"];
  const { cli } = await project({
    config: { permissions: "ask", check: "true confidential" },
    files: { "plan.yaml": "tasks: [{ id: write, title: A confidential title, body: A confidential body }]" },
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: url,
      OTEL_EXPORTER_OTLP_HEADERS: "x-key=dummy",
      OTEL_EXPORTER_OTLP_TIMEOUT: "60000",
      TRACEPARENT: `00-${trace}-${parent}-01`,
    },
    script: (request) =>
      request.tools.includes("task_submit")
        ? steps(request, writeFile("a.txt", "confidential"), call("task_submit", { summary: "confidential" }))
        : say("A confidential report."),
  });

  expect(await cli("run", "--plan", "plan.yaml", "--team", "t")).toMatchObject({ code: 0 });

  expect(requests[0]).toMatchObject({ url: "/v1/traces", key: "dummy" });
  const spans = requests.flatMap(({ body }) => spansOf(body));
  const find = (name: string, task?: string) => spans.find((span) => span.name === name && span.task === task);
  expect(new Set(spans.map((span) => span.trace))).toEqual(new Set([trace]));
  expect(find("team")).toMatchObject({ parent, team: "t", status: "done" });
  expect(find("attempt", "write")).toMatchObject({ parent: find("team").id, member: "worker-1", outcome: "done" });
  expect(find("turn", "write")).toMatchObject({
    parent: find("attempt", "write").id,
    tokens: 2_200,
    cost_usd: expect.closeTo(0.009, 6),
  });
  expect(spans).toContainEqual(expect.objectContaining({ name: "check", parent: find("team").id, passed: 1 }));
  expect(requests.map(({ body }) => body.toString("latin1")).join()).not.toMatch(/confidential|dummy/);
});

test("a collector that never answers costs a warning, and the run still ends", async () => {
  const { url } = await collector(false);
  const { cli } = await project({
    config: { permissions: "ask" },
    files: { "plan.yaml": "tasks: [{ title: Nothing, run: 'true' }]" },
    env: { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: url },
  });
  expect(await cli("run", "--plan", "plan.yaml")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("the trace did not reach its collector"),
  });
});
