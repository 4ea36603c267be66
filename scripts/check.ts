import { spawnSync } from "node:child_process";
import { globSync } from "node:fs";

const checks = [
  "biome check .",
  ...globSync(["tsconfig.json", "web/tsconfig.json"]).map((project) => `tsc --project ${project}`),
];

for (const command of checks) {
  console.log(`$ ${command}`);
  if (spawnSync(command, { shell: true, stdio: "inherit" }).status !== 0) process.exitCode = 1;
}
