import { startCommand } from "../../views/command-line.ts";
import type { Invocation } from "./command.ts";
import { say } from "./output.ts";

/** If the team has no runner to act on what was just written, says how to start one. */
export async function sayIfIdle({ member, open }: Invocation, named: string | undefined): Promise<void> {
  if (member) return;
  const { hasRunner, teamContext } = await import("./team-context.ts");
  const context = await teamContext(await open(), named);
  const { name, mode } = context.team;
  if (await hasRunner(context)) return;
  say(`No runner is at work for team "${name}". To run it: ${startCommand(name, mode === "standing")}`);
}
