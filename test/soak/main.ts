import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { flood } from "./flood.ts";
import { storm } from "./storm.ts";

const defaults = { seed: 1, tasks: 500, kills: 200, workers: 4, megabytes: 1_000 };
const { seed, tasks, kills, workers, megabytes } = readOptions();

function readOptions() {
  try {
    const options = Object.fromEntries(Object.keys(defaults).map((name) => [name, { type: "string" as const }]));
    const given = Object.entries(parseArgs({ options }).values).map(([name, value]) => {
      if (!/^\d+$/.test(String(value))) throw new Error(`--${name} must be a whole number, and is "${value}".`);
      return [name, Number(value)];
    });
    if (process.platform !== "linux") throw new Error("the soak follows processes through /proc, and needs Linux.");
    return { ...defaults, ...Object.fromEntries(given) } as typeof defaults;
  } catch (error) {
    const usage = Object.entries(defaults).map(([name, value]) => `[--${name} ${value}]`);
    console.error(`error: ${(error as Error).message}\nusage: npm run soak -- ${usage.join(" ")}`);
    process.exit(2);
  }
}

/** Runs one part in a folder of its own, which stays if the part fails. */
async function part(title: string, run: (folder: string) => Promise<Record<string, string | number>>) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "tw-soak-")));
  const began = performance.now();
  console.log(`\n${title}`);
  try {
    const figures = { ...(await run(folder)), seconds: Math.round((performance.now() - began) / 1_000) };
    for (const [name, value] of Object.entries(figures)) console.log(`  ${name}: ${value}`);
    rmSync(folder, { recursive: true, force: true });
  } catch (error) {
    console.error(error, `\nFailed. The board and the repository are in ${folder}.`);
    process.exitCode = 1;
  }
}

await import("../../scripts/build.ts");
if (tasks > 0)
  await part(`${kills} kills over ${tasks} tasks, seed ${seed}`, (at) => storm(at, { seed, tasks, kills, workers }));
for (const by of megabytes > 0 ? (["command", "agent"] as const) : [])
  await part(`One ${by} that prints ${megabytes} MB`, (at) => flood(at, by, megabytes));
