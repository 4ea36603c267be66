import type { Command } from "commander";
import type { InputOf } from "../../../actions/index.ts";
import { permissionModes } from "../../../model/keywords.ts";
import { drawMembers } from "../../text/status.ts";
import { group, handler, teamCommand } from "../command.ts";
import { sayIfIdle } from "../idle.ts";
import { keywordArgument } from "../values.ts";

export function declare(program: Command): void {
  const members = group(program, "member", "Spawn, list and stop members");

  teamCommand(members, "spawn <name>", "Add a named teammate")
    .option("--profile <name>", "its role")
    .option("--prompt <text>", "what it should do")
    .option("--propose-first", "it only reads until its proposal is approved")
    .option("--lead", "it leads the team")
    .action(
      handler<Omit<InputOf<"member.spawn">, "name">, [string]>(async (cli, name) => {
        const { call, team, show, options } = cli;
        show(await call("member.spawn", { team, name, ...options }), ({ name }) => `${name} has joined the team.`);
        await sayIfIdle(cli, team);
      }),
    );

  teamCommand(members, "list", "List the members, and where each runs").action(
    handler(async ({ call, team, show }) => show(await call("member.list", { team }), drawMembers)),
  );

  teamCommand(members, "shutdown <name>", "Ask a member to shut down, which it may refuse")
    .option("--reason <text>", "why")
    .action(
      handler<{ reason?: string }, [string]>(async ({ call, team, show, options }, name) =>
        show(await call("member.shutdown", { team, name, ...options }), ({ name, status }) =>
          status === "stopped" ? `${name} has stopped.` : `${name} was asked to shut down.`,
        ),
      ),
    );

  teamCommand(members, "kill <name>", "Stop a member now, and keep its work").action(
    handler(async ({ call, team, show }, name: string) =>
      show(await call("member.kill", { team, name }), ({ name, status }) =>
        status === "stopped" ? `${name} has stopped.` : `${name} is being stopped. Its work is kept.`,
      ),
    ),
  );

  teamCommand(members, "cancel <name>", "Cancel a member's turn").action(
    handler(async ({ call, team, show }, name: string) =>
      show(await call("member.cancel", { team, name }), ({ name }) => `The turn of ${name} is being cancelled.`),
    ),
  );

  teamCommand(members, "mode <name>", "Change a member's permission mode")
    .addArgument(keywordArgument("<mode>", "what it may do unasked", permissionModes))
    .action(
      handler(async ({ call, team, show }, name: string, mode: string) =>
        show(await call("member.mode", { team, name, mode }), ({ name }) => `The mode of ${name} is ${mode}.`),
      ),
    );
}
