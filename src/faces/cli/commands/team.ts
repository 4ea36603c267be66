import { type Command, Option } from "commander";
import { Problem } from "../../../model/errors.ts";
import { paragraphs } from "../../text/layout.ts";
import { drawPlan, drawTerms } from "../../text/plan.ts";
import { drawStatus, drawTeams } from "../../text/status.ts";
import { calls, command, group, handler, sureTeamCommand, teamCommand } from "../command.ts";
import { warn } from "../output.ts";
import { newTeamOf, type PlaceFlags, type SettingFlags, withPlace, withSettings } from "../team-options.ts";
import { filled } from "../values.ts";

interface CreateFlags extends SettingFlags, PlaceFlags {
  plan?: string;
  goal?: string;
  lead?: boolean;
  standing?: boolean;
  backend?: string;
}

export function declare(program: Command): void {
  const teams = group(program, "team", "Create, list, show and delete teams");

  const create = command(teams, "create <name>", "Write a team to the board, and run nothing")
    .option("--plan <file>", "its tasks, from a plan in YAML or JSON", filled)
    .option("--goal <text>", "its goal, which a planner splits if there is no plan or lead", filled)
    .option("--lead", "let a lead steer it")
    .option("--standing", "it goes on when its tasks have ended")
    // Scripts pass the same options here as to `run`.
    .addOption(new Option("-y, --yes").hideHelp())
    .addOption(new Option("--backend <kind>").hideHelp())
    .addOption(new Option("--team <name>").hideHelp());
  withPlace(withSettings(create)).action(
    handler<CreateFlags, [string]>(async ({ call, team, show, options }, given) => {
      const { plan, goal, lead, standing, backend } = options;
      const name = oneName(given, team);
      if (backend) warn(["a team does not keep --backend. Give it to `resume` or `up`."]);
      const made = await call("team.create", { ...newTeamOf(options), name, plan, goal, lead, standing });
      warn(made.warnings);
      const next = `To run it: teamwright ${standing ? "up" : "resume"} --team ${made.team}`;
      show(made, () => paragraphs(drawTerms(made), drawPlan(made).trim(), next));
    }),
  );

  command(teams, "list", "List the teams, newest first")
    .option("--here", "only this folder's")
    .action(calls("team.list", drawTeams));

  teamCommand(teams, "show [name]", "Show a team, as `status` does").action(
    handler(async ({ call, team, show }, name?: string) =>
      show(await call("team.status", { team: oneName(name, team) }), drawStatus),
    ),
  );

  sureTeamCommand(teams, "delete [name]", "Delete a team, but not its branch. It is refused while a member is active")
    .option("--discard", "although it has work that has not landed")
    .action(
      handler<{ discard?: boolean }, [string?]>(async ({ call, team, show, options }, name) =>
        show(
          await call("team.delete", { team: oneName(name, team), ...options }),
          ({ team, branch }) => `Deleted team "${team}".${branch ? ` Its branch ${branch} stays.` : ""}`,
        ),
      ),
    );
}

/** A team may be named by the argument or by `--team`. */
function oneName(argument: string | undefined, option: string | undefined): string | undefined {
  if (argument === undefined || option === undefined || argument === option) return argument ?? option;
  throw new Problem("invalid", `two teams are named, "${argument}" and "${option}". Name one.`);
}
