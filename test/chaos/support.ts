import { expect, onTestFinished } from "vitest";
import { scratch } from "../support/repo.ts";
import { type Arena, openArena, type Trap } from "./arena.ts";

/** Processes are followed through /proc. */
export const notLinux = process.platform !== "linux";

/** An arena that lasts as long as the current test. Its agent gives no verdicts, so a verifier would only cost time. */
export async function arena(config: object = {}) {
  const opened = await openArena(scratch(), { verify: "off", ...config });
  onTestFinished(opened.close);
  return opened;
}

/** Runs `teamwright resume` through these traps. Each must spring, and the runner must end as said, with no orphan. */
export async function runThrough(a: Arena, traps: Trap[], expected: number | string) {
  a.set(...traps);
  const { end, said } = await a.resume().ended;
  expect({ end, left: a.trapsLeft() }, said).toEqual({ end: expected, left: [] });
  await a.noOrphans();
}
