import assert from "node:assert/strict";
import { type Job, openArena } from "../chaos/arena.ts";
import { audit } from "../chaos/audit.ts";
import { procFile } from "../chaos/processes.ts";

const LIMIT_MB = 300;

/** Measures the runner's peak memory while one worker prints as fast as it can. */
export async function flood(folder: string, by: Job["by"], megabytes: number) {
  // What an agent prints is charged by estimate, at four characters a token.
  const budget = { tokens: megabytes * 1e6 };
  const arena = await openArena(folder, { budget });
  try {
    await arena.add({ id: "flood", by, prints: megabytes });
    const { child, ended } = arena.resume();
    let peakMb = 0;
    // The kernel keeps the peak, so none falls between two looks.
    const looking = setInterval(() => {
      const kibibytes = /VmHWM:\s*(\d+)/.exec(procFile(child.pid as number, "status"))?.[1];
      peakMb = Math.max(peakMb, Math.ceil((Number(kibibytes ?? 0) * 1_024) / 1e6));
    }, 20);
    const { end, said } = await ended.finally(() => clearInterval(looking));
    assert.equal(end, 0, said);
    await audit(arena);
    assert.ok(peakMb > 0 && peakMb < LIMIT_MB, `the runner took ${peakMb} MB, and must stay under ${LIMIT_MB}`);
    return { "runner's peak memory, MB": peakMb };
  } finally {
    await arena.close();
  }
}
