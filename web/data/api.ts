import type { ActionName, InputOf, OutputOf } from "../../src/actions/index.ts";
import { fetchWithPass } from "./access.ts";

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const response = await fetchWithPass(`/api${path}`, init);
  if (response.ok) return response;
  throw new Error(((await response.json()) as { error: { message: string } }).error.message);
}

type Routes = Map<string, { method: string; path: string }>;
let routes: Promise<Routes> | undefined;

/** The page learns each action's route from the API's own description. */
async function readRoutes(): Promise<Routes> {
  const description = await request("/openapi.json");
  const { paths } = (await description.json()) as { paths: Record<string, Record<string, { operationId: string }>> };
  return new Map(
    Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, { operationId }]) => [operationId, { method, path }]),
    ),
  );
}

/** The key of each request that has had no good reply. If it is sent again, the server knows it by that key. */
const unanswered = new Map<string, string>();

async function sendOnce<T>(path: string, method: string, body: string): Promise<T> {
  const deed = `${method} ${path} ${body}`;
  const key = unanswered.get(deed) ?? crypto.randomUUID();
  unanswered.set(deed, key);
  const result = await (await request(path, { method, body, headers: { "idempotency-key": key } })).json();
  unanswered.delete(deed);
  return result;
}

/** Calls an action, with the types that the action itself declares. */
export async function call<Name extends ActionName>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>> {
  routes ??= readRoutes().catch((error) => {
    routes = undefined;
    throw error;
  });
  const route = (await routes).get(name);
  if (!route) throw new Error(`The server has no action ${name}. Load the page again.`);
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = route.path.replace(/\{(\w+)\}/g, (_, field: string) => encodeURIComponent(String(fields.get(field))));
  const rest = [...fields].filter(([field]) => !route.path.includes(`{${field}}`));
  if (route.method !== "get") return sendOnce(path, route.method, JSON.stringify(Object.fromEntries(rest)));
  return (await request(`${path}?${new URLSearchParams(rest as string[][])}`)).json();
}
