import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { tally } from "./scripts/tally.ts";

/** The tests of `npm run test:quick`. They need git, and no other system package or agent program. */
const quick = ["test/{model,board,config,guard,memory}/**/*.test.ts"];

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === "quick" ? quick : ["test/**/*.test.ts"],
    exclude: ["**/node_modules/**"],
    reporters: ["default", tally],
    // Many tests spend their time waiting for another process, so there are more workers than cores.
    maxWorkers: availableParallelism() + (mode === "quick" ? 1 : 3),
    // A backstop for a hung test. No test asserts on time.
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
}));
