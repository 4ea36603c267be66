import { flushAndExit, surviveClosedPipes } from "./output.ts";
import { runProgram } from "./program.ts";

surviveClosedPipes();
await flushAndExit(await runProgram(process.argv.slice(2)));
