import * as z from "zod";
import { Budget } from "./settings.ts";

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
