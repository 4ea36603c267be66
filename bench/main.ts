import { execFileSync } from "node:child_process";
import { cpus, loadavg, totalmem, type } from "node:os";
import { builds } from "./builds.ts";
import { checks } from "./checks.ts";
import { claims, postgres } from "./claims.ts";
import { commands } from "./commands.ts";
import { type Row, shown, timed } from "./figures.ts";
import { idle } from "./idle.ts";
import { landing } from "./landing.ts";
import { members } from "./members.ts";
import { memory } from "./memory.ts";
import { schedule } from "./schedule.ts";
import { slow } from "./slow-checks.ts";
import { tokens } from "./tokens.ts";
import { wake } from "./wake.ts";
import { web } from "./web.ts";

const benchmarks = [
  slow,
  builds,
  schedule,
  checks,
  landing,
  claims,
  postgres,
  wake,
  commands,
  idle,
  memory,
  tokens,
  web,
  members,
];

function line({ measure, target, figure, beside, met }: Row): string {
  return `| ${[measure, target, figure, beside, met === null ? "" : met ? "met" : "**missed**"].join(" | ")} |`;
}

function machine(): string {
  const git = execFileSync("git", ["version"], { encoding: "utf8" }).trim();
  const hardware = `${cpus().length} cores of ${cpus()[0]?.model}, ${shown(totalmem() / 2 ** 30)} GB`;
  return `${hardware}, ${type()}, Node ${process.version}, ${git}. Load at the start: ${shown(loadavg()[0] ?? 0, 2)}.`;
}

const wanted = process.argv.slice(2);
const names = benchmarks.map(({ name }) => name);
const unknown = wanted.find((name) => !names.includes(name));
if (unknown !== undefined) {
  console.error(`error: there is no benchmark "${unknown}". There are: ${names.join(", ")}.`);
  process.exit(2);
}

await import("../scripts/build.ts");
console.log(`${machine()}\n\n| Measure | Target | Figure | Beside it | |\n|---|---|---|---|---|`);
for (const benchmark of benchmarks.filter(({ name }) => wanted.length === 0 || wanted.includes(name))) {
  try {
    const ms = await timed(async () => console.log((await benchmark()).map(line).join("\n")));
    if (!process.stdout.isTTY) console.error(`${benchmark.name} took ${shown(ms / 1_000)} s`);
  } catch (error) {
    console.error(`error: the benchmark "${benchmark.name}" failed.`, error);
    process.exitCode = 1;
  }
}
