import { type Command, Option } from "commander";
import type { InputOf } from "../../actions/index.ts";
import { agentNames } from "../../agents/programs/index.ts";
import { permissionModes } from "../../model/keywords.ts";
import { limits } from "../../model/limits.ts";
import type { Budget } from "../../model/schemas.ts";
import { amount, filled, keywordOption, wholeNumber } from "./values.ts";

// The options that several commands share, and the inputs that they stand for.

type NewTeam = InputOf<"team.create">;

export interface BudgetFlags {
  budgetUsd?: number;
  budgetTokens?: number;
  budgetTurns?: number;
  budgetMinutes?: number;
}

export function withBudget(command: Command): Command {
  return command
    .option("--budget-usd <n>", "the most that it may spend, in dollars", amount)
    .option("--budget-tokens <n>", "the most tokens that it may use", wholeNumber(1))
    .option("--budget-turns <n>", "the most turns that it may take", wholeNumber(1))
    .option("--budget-minutes <n>", "the most minutes that it may be active", amount);
}

export function budgetOf(flags: BudgetFlags): Budget | undefined {
  const { budgetUsd: usd, budgetTokens: tokens, budgetTurns: turns, budgetMinutes: minutes } = flags;
  const given = Object.entries({ usd, tokens, turns, minutes }).filter(([, limit]) => limit !== undefined);
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

export type SettingFlags = Omit<NonNullable<NewTeam["options"]>, "budget"> & BudgetFlags;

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
  const { workers, checkWorkers, agent, model, check, setup, allowRed, readOnly, permissions, config } = flags;
  return {
    workers,
    checkWorkers,
    agent,
    model,
    check,
    setup,
    allowRed,
    readOnly,
    permissions,
    config,
    budget: budgetOf(flags),
  };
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
