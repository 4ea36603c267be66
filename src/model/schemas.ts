import * as z from "zod";

// Values that the board stores and that actions also return whole, which is why they are schemas. Every other record
// is a plain type, and a view declares the fields of it that it shows. Building a schema costs start-up time.

/** A measure that is left out has no limit. */
export const Budget = z.strictObject({
  usd: z.number().positive().optional(),
  tokens: z.number().int().positive().optional(),
  turns: z.number().int().positive().optional(),
  minutes: z.number().positive().optional(),
});
export type Budget = z.infer<typeof Budget>;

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
