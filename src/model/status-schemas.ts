import * as z from "zod";
import { Budget } from "./schemas.ts";

// Like `schemas.ts`, for values that only the status and the report show, so that other commands do not build them.

/** One measure of a budget, and how much of it is gone. */
export const Gauge = z.object({
  measure: Budget.keyof(),
  used: z.number(),
  limit: z.number(),
  /** These tokens have no price, and stand in for the dollars. */
  unpriced: z.literal(true).optional(),
});
export type Gauge = z.infer<typeof Gauge>;

/** A provider that no team may call for now. */
export const Outage = z.object({
  provider: z.string(),
  reason: z.string(),
  tries: z.number(),
  until: z.number(),
  /** It is out for over five minutes or refuses its login, so a team that has a `fallback` does not wait for it. */
  lasting: z.boolean(),
});
export type Outage = z.infer<typeof Outage>;

/** A line of a change that lets a suite pass with less. */
export const Weakening = z.object({
  kind: z.enum(["skipped", "focused", "expected to fail", "deleted", "stub"]),
  path: z.string(),
  line: z.number(),
  text: z.string(),
});
export type Weakening = z.infer<typeof Weakening>;

/** What a pull request needs next, as of the last look at it. `awaitedInWords` says what each kind means. */
export const Awaited = z.discriminatedUnion("kind", [
  z.object({ kind: z.enum(["team", "ci", "maintainer", "unverified", "conflict", "unadopted"]) }),
  z.object({ kind: z.enum(["more-rounds", "ci-approval", "ci-refused"]) }),
  z.object({ kind: z.enum(["red-ci", "base-ci"]), jobs: z.array(z.string()) }),
]);
export type Awaited = z.infer<typeof Awaited>;

export const PullRecord = z.object({
  number: z.number(),
  url: z.string(),
  state: z.enum(["open", "merged", "closed"]),
  draft: z.boolean(),
  /** The branch that it is to be merged into. */
  base: z.string(),
  /** Null until a watcher has looked at the commit that was pushed last. */
  ci: z.enum(["none", "pending", "passed", "failed"]).nullable(),
  waitsFor: Awaited.nullable(),
});
export type PullRecord = z.infer<typeof PullRecord>;
