import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { packageFile } from "../src/prompts/prompt.ts";

/** Only this benchmark needs the tokenizer, which is large, so it is installed on first use. */
export function loadTokenizer(): { countTokens(text: string): number } {
  const folder = packageFile("node_modules", ".cache", "bench-tokenizer");
  if (!existsSync(join(folder, "package-lock.json"))) {
    mkdirSync(folder, { recursive: true });
    const flags = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    execFileSync("npm", ["install", ...flags, "gpt-tokenizer@4.1.2"], { cwd: folder, stdio: ["ignore", 2, 2] });
  }
  return createRequire(join(folder, "package.json"))("gpt-tokenizer/encoding/o200k_base");
}
