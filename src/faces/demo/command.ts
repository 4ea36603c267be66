import type { Command } from "commander";
import { command, handler } from "../cli/command.ts";
import type { DemoOptions } from "./demo.ts";

export function declare(program: Command): void {
  command(
    program,
    "demo",
    "Run a whole team on a scratch copy of a sample project. Its model is scripted, unless you name a real one",
  )
    .option("--web", "show it on the web board, at a pace that can be watched")
    .option("--agent <name>", "work the goal with a real agent, in place of the scripted model")
    .option("--model <provider/model>", "work the goal with a real model")
    .option("-y, --yes", "with a real agent, do not ask before the work starts")
    .action(handler<DemoOptions>(async (invocation) => (await import("./demo.ts")).runDemo(invocation)));
}
