import type { ActionName, InputOf, OutputOf } from "../../src/actions/index.ts";
import { fetchWithToken, routeOf } from "./access.ts";

async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const response = await fetchWithToken(`/api${path}`, init);
  if (response.ok) return response;
  throw new Error(((await response.json()) as { error: { message: string } }).error.message);
}

/** The key of each request that has had no good reply. If it is sent again, the server knows it by that key. */
const unanswered = new Map<string, string>();

async function sendOnce<T>(path: string, method: string, body: string): Promise<T> {
  const sent = `${method} ${path} ${body}`;
  const key = unanswered.get(sent) ?? crypto.randomUUID();
  unanswered.set(sent, key);
  const result = await (await request(path, { method, body, headers: { "idempotency-key": key } })).json();
  unanswered.delete(sent);
  return result;
}

/** Calls an action, with the types that the action itself declares. */
export async function call<Name extends ActionName>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>> {
  const [method, route] = routeOf(name)?.split(" ") ?? [];
  if (!method || !route) throw new Error(`The server has no action ${name}. Load the page again.`);
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = route.replace(/:(\w+)/g, (_, field: string) => encodeURIComponent(String(fields.get(field))));
  const rest = [...fields].filter(([field]) => !route.split("/").includes(`:${field}`));
  if (method !== "GET") return sendOnce(path, method, JSON.stringify(Object.fromEntries(rest)));
  return (await request(`${path}?${new URLSearchParams(rest as string[][])}`)).json();
}
