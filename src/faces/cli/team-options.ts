import { type Command, Option } from "commander";
import type { InputOf } from "../../actions/index.ts";
import { agentNames } from "../../agents/programs/index.ts";
import { permissionModes } from "../../model/keywords.ts";
import { limits } from "../../model/limits.ts";
import type { Budget } from "../../model/schemas.ts";
import { amount, filled, keywordOption, optionFor, wholeNumber } from "./values.ts";

// The options that several commands share, and the inputs that they stand for.

type NewTeam = InputOf<"team.create">;

/** The four `--budget-…` options, which together fill the one field `budget`. */
export function withBudget(command: Command): Command {
  const limit = (measure: keyof Budget, about: string, parse: (typed: string) => number): Option =>
    optionFor("budget", `--budget-${measure} <n>`, about).argParser(
      (typed, earlier?: Budget): Budget => ({ ...earlier, [measure]: parse(typed) }),
    );
  return command
    .addOption(limit("usd", "the most that it may spend, in dollars", amount))
    .addOption(limit("tokens", "the most tokens that it may use", wholeNumber(1)))
    .addOption(limit("turns", "the most turns that it may take", wholeNumber(1)))
    .addOption(limit("minutes", "the most minutes that it may be active", amount));
}

export type SettingFlags = NonNullable<NewTeam["options"]>;

export const workerCount = wholeNumber(1, limits.workers);

/** What can be set when a team is made, and changed later. */
export function withSettings(command: Command): Command {
  command
    .optionsGroup("Settings, over those in teamwright.yaml:")
    .option("--workers <n>", "how many work at once (default: 3)", workerCount)
    .option("--check-workers <n>", "how many checks run at once (default: 1)", workerCount)
    .option("--agent <name>", `${agentNames.join(", ")}, or one of your own`, filled)
    .option("--model <provider/model>", "the agent's model. See docs/agents.md", filled)
    .option("--check <command>", "what must pass before anything lands", filled)
    .option("--setup <command>", "what makes a workspace fit to work in", filled)
    .option("--allow-red", "start although the check fails on the base")
    .option("--read-only", "change nothing, work in any folder, and print the answers")
    .addOption(
      keywordOption("--permissions <mode>", "what agents may do unasked. See docs/security.md", permissionModes),
    )
    .option("--config <file>", "a trusted file, in place of teamwright.yaml", filled);
  return withBudget(command);
}

export function settingsOf(flags: SettingFlags): NewTeam["options"] {
  const { workers, checkWorkers, agent, model, check, setup, allowRed, readOnly, permissions, config, budget } = flags;
  return { workers, checkWorkers, agent, model, check, setup, allowRed, readOnly, permissions, config, budget };
}

export type PlaceFlags = Pick<NewTeam, "base" | "branch" | "includeDirty" | "worktree" | "remote">;

/** Where a new team starts from, and where its result goes. */
export function withPlace(command: Command): Command {
  return command
    .optionsGroup("Where a new team works:")
    .option("--base <ref>", "the commit to start from (default: HEAD)", filled)
    .option("--branch <name>", "the result branch (default: teamwright/TEAM)", filled)
    .option("--include-dirty", "start from your uncommitted files too")
    .addOption(
      keywordOption(
        "--worktree <when>",
        "whether each member gets a workspace; with off, they work in your folder as it is, and nothing lands",
        ["auto", "on", "off"],
      ),
    )
    .option("--remote <name>", "the git remote through which machines share code", filled);
}

export function newTeamOf(flags: SettingFlags & PlaceFlags): NewTeam {
  const { base, branch, includeDirty, worktree, remote } = flags;
  return { base, branch, includeDirty, worktree, remote, options: settingsOf(flags) };
}

export interface RunnerFlags {
  backend?: "auto" | "native" | "tmux" | "iterm2";
  detach?: boolean;
  yes?: boolean;
  /** This is the runner that `--detach` started. */
  stay?: boolean;
}

export function withRunner(command: Command, yes: string): Command {
  return command
    .optionsGroup("How it runs:")
    .addOption(
      keywordOption(
        "--backend <name>",
        "where members' panes open; native opens none. One that is named and missing fails before a team is made",
        ["auto", "native", "tmux", "iterm2"],
      ),
    )
    .option(
      "--detach",
      "run in the background, and wait there for asks. It opens no panes unless --backend says so. The JSON has pid and log too",
    )
    .option("-y, --yes", yes)
    .addOption(new Option("--stay").hideHelp());
}
