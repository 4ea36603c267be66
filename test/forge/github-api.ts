import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { buildClientSchema, graphql } from "graphql";

// GitHub's own descriptions of its APIs. The stand-in takes no request and sends no reply that they do not allow.

function load(file: string) {
  return JSON.parse(readFileSync(new URL(`../../node_modules/@octokit/${file}`, import.meta.url), "utf8"));
}

/** OpenAPI 3.0 has `nullable` where JSON Schema has a type. A reviver for `JSON.parse` would take seconds. */
function withNullTypes(node) {
  if (typeof node !== "object" || node === null) return node;
  for (const key in node) node[key] = withNullTypes(node[key]);
  return node.nullable === true ? { anyOf: [{ type: "null" }, { ...node, nullable: undefined }] } : node;
}

const description = withNullTypes(load("openapi/generated/api.github.com.json"));
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, inlineRefs: false });
ajv.addSchema({ components: { schemas: description.components.schemas } }, "github");

function resolved(node) {
  return node?.$ref
    ? resolved(
        node.$ref
          .split("/")
          .slice(1)
          .reduce((at, key) => at[key], description),
      )
    : node;
}

const validators = new Map();

function insist(schema, value, what: string) {
  const source = JSON.stringify(schema).replaceAll('"#/components', '"github#/components');
  if (!validators.has(source)) validators.set(source, ajv.compile(JSON.parse(source)));
  const fits = validators.get(source);
  if (!fits(value)) throw new Error(`${what} does not fit GitHub's description: ${ajv.errorsText(fits.errors)}`);
}

/** `given`, with a blank value for each further field that the schema requires. A field that it lacks is refused. */
function completed(node, given) {
  const schema = resolved(node);
  const choices = (schema.anyOf ?? schema.oneOf)?.map(resolved);
  if (given === null || (given === undefined && choices?.[0].type === "null")) return null;
  if (choices) {
    const keys = typeof given === "object" ? Object.keys(given) : [];
    const fitting = (one) =>
      one.type !== "null" && keys.every((key) => !one.type || one.type === "array" || one.properties?.[key]);
    return completed(choices.find(fitting), given);
  }
  if (schema.type === "array") return (given ?? []).map((item) => completed(schema.items, item));
  if (schema.type !== "object") return given ?? schema.enum?.[0] ?? { string: "", boolean: false }[schema.type] ?? 0;
  const fields = [...new Set([...(schema.required ?? []), ...Object.keys(given ?? {})])].map((key) => {
    if (!schema.properties?.[key]) throw new Error(`GitHub's ${schema.title} has no field "${key}".`);
    return [key, completed(schema.properties[key], given?.[key])];
  });
  return Object.fromEntries(fields);
}

/** The operation of a route such as `GET /user`. */
export function operation(route: string) {
  const [method = "", path = ""] = route.split(" ");
  const { parameters = [], requestBody, responses } = description.paths[path][method.toLowerCase()];
  return {
    checkRequest(query: URLSearchParams, body: object | undefined) {
      for (const [name, text] of query) {
        const schema = resolved(
          parameters.map(resolved).find((one) => one.in === "query" && one.name === name)?.schema,
        );
        if (!schema) throw new Error(`${route} has no parameter "${name}".`);
        insist(schema, schema.type === "integer" ? Number(text) : text, `${name} of ${route}`);
      }
      const schema = requestBody?.content["application/json"].schema;
      if (schema) insist({ ...schema, additionalProperties: false }, body, `The body of ${route}`);
    },
    reply(given: unknown) {
      const status = responses[200] ? 200 : 201;
      const { schema } = resolved(responses[status]).content["application/json"];
      const body = completed(schema, given);
      insist(schema, body, `The reply to ${route}`);
      return { status, body };
    },
  };
}

let schema: ReturnType<typeof buildClientSchema> | undefined;

/** Carries a query out against GitHub's schema, with the fields of `rootValue`. */
export async function answerQuery({ query, variables }, rootValue: object) {
  schema ??= buildClientSchema(load("graphql-schema/schema.json"), { assumeValid: true });
  const result = await graphql({ schema, source: query, variableValues: variables, rootValue });
  if (result.errors) throw result.errors[0];
  return result;
}
