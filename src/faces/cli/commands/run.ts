import { type Command, Option } from "commander";
import { drawStatus } from "../../text/status.ts";
import { calls, command, lazyHandler, teamCommand } from "../command.ts";
import { withPlace, withRunner, withSettings, workerCount } from "../team-options.ts";
import { filled, keywordOption, repeated } from "../values.ts";

const yesAdopts = "take changed configuration files without asking; it approves no ask";

export function declare(program: Command): void {
  const run = command(program, "run [goal]", "Make a team, and run it to its end. A planner splits the goal into tasks")
    .option("--team <name>", "a name for the new team")
    .option("--plan <file>", "a plan in YAML or JSON, in place of the planner's. See docs/plans.md", filled)
    .option(
      "--accept <text>",
      "a criterion that the result must meet; may be repeated. See docs/plans.md#criteria",
      repeated,
    )
    .option("--issue <number|url>", "take the goal and its criteria from an issue. See docs/forge.md", filled)
    .option("--lead", "let a lead steer the team, in place of a one-off plan. See docs/teams.md");
  withRunner(withPlace(withSettings(run)), "start without asking; it approves no ask").action(
    lazyHandler("run", () => import("../handlers/start.ts")),
  );

  const plan = command(
    program,
    "plan <goal>",
    "Write the plan for a goal, and stop. It leaves no team behind, unless planning fails: then the team stays for its logs",
  )
    .option("--team <name>", "a name for the team that plans")
    .option(
      "-o, --output <file>",
      "write it here, in place of standard output; as JSON if the name ends in .json",
      filled,
    )
    .option("-y, --yes", "replace that file if it exists");
  withPlace(withSettings(plan)).action(lazyHandler("plan", () => import("../handlers/plan.ts")));

  const resume = teamCommand(
    program,
    "resume",
    "Run a team that exists, to its end. Of a team that is done, it prints the report. A standing team works off the tasks that it has",
  ).addOption(
    keywordOption("--mode <mode>", "run interrupted work again (the default), or only save and mark it, and exit 130", [
      "retry-stale",
      "mark-interrupted",
    ]),
  );
  // The web board starts its planning runner with this.
  resume.addOption(new Option("--plan-only").hideHelp());
  withRunner(withPlace(withSettings(resume)), yesAdopts).action(
    lazyHandler("resume", () => import("../handlers/start.ts")),
  );

  const up = command(
    program,
    "up",
    "Keep a standing team working until it is stopped. It then exits 0. See docs/board.md",
  )
    .option("--team <name>", "the team, which is made if need be (default: this folder's standing team)")
    .option(
      "--issues <label>",
      "work each issue that has the label, to a pull request of its own. See docs/forge.md",
      filled,
    );
  withRunner(withPlace(withSettings(up)), yesAdopts).action(lazyHandler("up", () => import("../handlers/start.ts")));

  teamCommand(
    program,
    "stop",
    "Stop a team, and save all its work. This works for any team: its runners save first, and then leave",
  ).action(calls("team.stop", drawStatus));

  const worker = teamCommand(
    program,
    "worker",
    "Lend this machine to a team that others run. SIGTERM lets it finish what it holds, and Ctrl+C saves that and leaves. See docs/machines.md",
  )
    .optionsGroup("For this machine, in place of the team's:")
    .option("--workers <n>", "how many work at once on this machine", workerCount)
    .option("--agent <name>", "the agent, where a profile names none", filled)
    .option("--model <provider/model>", "the model, where a profile names none", filled);
  withRunner(worker, "accepted, though a worker never asks").action(
    lazyHandler("worker", () => import("../handlers/start.ts")),
  );
}
