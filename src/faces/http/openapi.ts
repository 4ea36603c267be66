import { readFileSync } from "node:fs";
import * as z from "zod";
import { Event } from "../../model/events.ts";
import { Usage } from "../../model/schemas.ts";
import { Profile } from "../../model/settings.ts";
import { packageFile } from "../../prompts/prompt.ts";
import { MessageView } from "../../views/mail.ts";
import { AskView, MemberView, Status, TeamView } from "../../views/status.ts";
import { TaskCard, TaskView } from "../../views/tasks.ts";
import type { Endpoint, Schema } from "./endpoints.ts";
import { statuses } from "./failure.ts";

/** The shapes that several results share. They get names, which a generated client gives its types. */
const shared = { Status, TeamView, TaskView, TaskCard, MemberView, AskView, MessageView, Event, Profile, Usage };

function reference(name: string): string {
  return `#/components/schemas/${name}`;
}

const failed = { $ref: "#/components/responses/Failure" };

function json(schema: Schema): object {
  return { "application/json": { schema } };
}

function operation({ name, summary, method, path, fields, required }: Endpoint, result: Schema): object {
  const inPath = (field: string): boolean => path.split("/").includes(`:${field}`);
  const inBody = (field: string): boolean => method === "POST" && !inPath(field);
  const body: Schema = {
    type: "object",
    properties: Object.fromEntries(Object.entries(fields).filter(([field]) => inBody(field))),
    required: required.filter(inBody),
    additionalProperties: false,
  };
  return {
    operationId: name,
    summary,
    tags: name.split(".", 1),
    parameters: Object.entries(fields)
      .filter(([field]) => !inBody(field))
      .map(([field, schema]) => ({
        name: field,
        in: inPath(field) ? "path" : "query",
        required: inPath(field) || required.includes(field),
        schema,
      })),
    ...(method === "POST" && { requestBody: { required: required.some(inBody), content: json(body) } }),
    responses: { 200: { description: "The action's result", content: json(result) }, default: failed },
  };
}

const cursor: Schema = { type: "integer", minimum: 0 };

const stream = {
  operationId: "event.follow",
  summary: "Follow events as they happen, from a cursor or from now",
  tags: ["event"],
  parameters: [
    { name: "team", in: "query", schema: { type: "string" } },
    { name: "after", in: "query", schema: cursor },
    { name: "Last-Event-ID", in: "header", schema: cursor },
  ],
  responses: {
    200: {
      description: "Server-sent events, each with an Event as its data",
      content: { "text/event-stream": { schema: { type: "string" } } },
    },
    default: failed,
  },
};

const error: Schema = {
  type: "object",
  properties: { code: { enum: Object.keys(statuses) }, message: { type: "string" } },
  required: ["code", "message"],
};

/** The API in OpenAPI 3.1, whose schemas are plain JSON Schema. */
export function openApi(endpoints: Endpoint[]): object {
  const paths: Record<string, Record<string, object>> = { "/events": { get: stream } };
  const results = z.registry<{ id: string }>();
  for (const [id, schema] of Object.entries(shared)) results.add(schema, { id });
  for (const endpoint of endpoints) {
    const { id } = results.get(endpoint.output) ?? { id: endpoint.name };
    results.add(endpoint.output, { id });
    const path = endpoint.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [endpoint.method.toLowerCase()]: operation(endpoint, { $ref: reference(id) }) };
  }
  // With `io: "input"`, zod allows further fields, so a generated client accepts those that a later version adds.
  const { schemas } = z.toJSONSchema(results, { io: "input", uri: reference });
  const { version } = JSON.parse(readFileSync(packageFile("package.json"), "utf8")) as { version: string };
  return {
    openapi: "3.1.0",
    info: { title: "Teamwright", version },
    servers: [{ url: "/api" }],
    security: [{ token: [] }],
    paths,
    components: {
      schemas: Object.fromEntries(Object.entries(schemas).map(([name, { $id, $schema, ...schema }]) => [name, schema])),
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      responses: {
        Failure: {
          description: "What went wrong",
          content: json({ type: "object", properties: { error }, required: ["error"] }),
        },
      },
    },
  };
}
