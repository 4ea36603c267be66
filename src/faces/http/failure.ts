import type { ContentfulStatusCode } from "hono/utils/http-status";
import { isProblem, messageOf, type ProblemCode } from "../../model/errors.ts";

/** Beside a `Problem`'s codes, those that only HTTP has. */
type FailureCode = ProblemCode | "unauthorized" | "forbidden" | "too-large" | "internal";

export const statuses: Record<FailureCode, ContentfulStatusCode> = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  unknown: 404,
  refused: 409,
  stale: 409,
  "too-large": 413,
  internal: 500,
  unavailable: 503,
};

export function failure(code: FailureCode, message: string): Response {
  const headers = code === "unauthorized" ? { "www-authenticate": "Bearer" } : undefined;
  return Response.json({ error: { code, message } }, { status: statuses[code], headers });
}

export function failureOf(error: unknown): Response {
  return failure(isProblem(error) ? error.code : "internal", messageOf(error));
}
