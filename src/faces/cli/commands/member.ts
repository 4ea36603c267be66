import type { Command } from "commander";
import { permissionModes } from "../../../model/keywords.ts";
import type { MemberView } from "../../../views/status.ts";
import { drawMembers } from "../../text/status.ts";
import { calls, group, handler, sayIfIdle, teamCommand } from "../command.ts";
import { keywordArgument } from "../values.ts";

export function declare(program: Command): void {
  const members = group(program, "member", "Spawn, list and stop members");

  teamCommand(members, "spawn <name>", "Add a named teammate")
    .option("--profile <name>", "its role")
    .option("--prompt <text>", "what it should do")
    .option("--propose-first", "it only reads until its proposal is approved")
    .option("--lead", "it leads the team")
    .action(
      calls(
        "member.spawn",
        ({ name }) => `${name} has joined the team.`,
        (cli) => sayIfIdle(cli),
      ),
    );

  teamCommand(members, "list", "List the members, and where each runs").action(calls("member.list", drawMembers));

  teamCommand(members, "shutdown <name>", "Ask a member to shut down, which it may refuse")
    .option("--reason <text>", "why")
    .action(calls("member.shutdown", (member) => drawStopping(member, "was asked to shut down")));

  teamCommand(members, "kill <name>", "Stop a member now, and keep its work").action(
    calls("member.kill", (member) => drawStopping(member, "is being stopped. Its work is kept")),
  );

  teamCommand(members, "cancel <name>", "Cancel a member's turn").action(
    calls("member.cancel", ({ name }) => `The turn of ${name} is being cancelled.`),
  );

  teamCommand(members, "mode <name>", "Change a member's permission mode")
    .addArgument(keywordArgument("<mode>", "what it may do unasked", permissionModes))
    .action(
      handler(async ({ call, team, show }, name: string, mode: string) =>
        show(await call("member.mode", { team, name, mode }), ({ name }) => `The mode of ${name} is ${mode}.`),
      ),
    );
}

function drawStopping({ name, status }: MemberView, meanwhile: string): string {
  return `${name} ${status === "stopped" ? "has stopped" : meanwhile}.`;
}
