import * as z from "zod";
import { Budget } from "./settings.ts";

// Values that the board stores and that actions also return whole, which is why they are schemas. Every other record
// is a plain type, and a view declares the fields of it that it shows. Building a schema costs start-up time.

/** One measure of a budget, and how much of it is gone. */
export const Gauge = z.object({
  measure: Budget.keyof(),
  used: z.number(),
  limit: z.number(),
  /** These tokens have no price, and stand in for the dollars. */
  unpriced: z.literal(true).optional(),
});
export type Gauge = z.infer<typeof Gauge>;

export const Usage = z.object({
  turns: z.number(),
  tokens: z.number(),
  /** Null if the price of any token is not known. */
  costUsd: z.number().nullable(),
  /** Where only some tokens have a price: what those have cost. */
  atLeastUsd: z.number().optional(),
});
export type Usage = z.infer<typeof Usage>;

export const Pane = z.object({
  backend: z.enum(["tmux", "iterm2"]),
  session: z.string(),
  window: z.string(),
  pane: z.string(),
  attach: z.string(),
  log: z.string(),
});
export type Pane = z.infer<typeof Pane>;

/** An agent or a model that a person has put in the place of a profile's own. */
export const AgentOverride = z.object({ agent: z.string().optional(), model: z.string().optional() });
export type AgentOverride = z.infer<typeof AgentOverride>;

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

/** A piece of a transcript. */
export const LogEntry = z.object({
  id: z.number(),
  team: z.string(),
  member: z.string(),
  task: z.string().nullable(),
  kind: z.enum(["prompt", "text", "tool", "result", "output", "note"]),
  text: z.string(),
  at: z.number(),
});
export type LogEntry = z.infer<typeof LogEntry>;

/** A line of a change that lets a suite pass with less. */
export const Weakening = z.object({
  kind: z.enum(["skipped", "focused", "expected to fail", "deleted", "stub"]),
  path: z.string(),
  line: z.number(),
  text: z.string(),
});
export type Weakening = z.infer<typeof Weakening>;

/** What a pull request needs next, as of the last look at it. */
export const Awaited = z.discriminatedUnion("kind", [
  /** The team's own work, the end of CI, or a maintainer's review or merge. */
  z.object({ kind: z.enum(["team", "ci", "maintainer"]) }),
  /** The result has commits that have not passed the check, and so are not pushed. */
  z.object({ kind: z.literal("unverified") }),
  /** These jobs fail, and no task is on its way for them. With `base-ci`, they also fail on the base branch. */
  z.object({ kind: z.enum(["red-ci", "base-ci"]), jobs: z.array(z.string()) }),
  /** A person has to allow more rounds, or the push of a change to CI's own definition. */
  z.object({ kind: z.enum(["more-rounds", "ci-approval"]) }),
  /** A person has refused a change to CI's own definition, and the result still has it. */
  z.object({ kind: z.literal("ci-refused") }),
  /** The team could not join the base branch, or someone's push, with its result. */
  z.object({ kind: z.enum(["conflict", "unadopted"]) }),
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

/** Some fields of a schema, to be spread into another. */
export function pickFields<Shape extends z.ZodRawShape, Key extends keyof Shape>(
  { shape }: { shape: Shape },
  ...keys: Key[]
): Pick<Shape, Key> {
  return Object.fromEntries(keys.map((key) => [key, shape[key]])) as Pick<Shape, Key>;
}

/** A copy of `value` with only the fields that `view` declares. Unlike `parse`, it does not check their values. */
export function narrowTo<View extends z.ZodObject>(view: View, value: z.output<View>): z.output<View> {
  return Object.fromEntries(Object.keys(view.shape).map((key) => [key, value[key]])) as z.output<View>;
}
