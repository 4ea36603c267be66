import { existsSync } from "node:fs";
import { withheldHint } from "../../actions/withheld.ts";
import { type BaseOutcome, isKnownGreen, recordBase } from "../../board/teams/verification.ts";
import type { Repository } from "../../git/repository.ts";
import { shortHash } from "../../guard/paths.ts";
import type { CheckRequest, CheckResult } from "../../model/checks.ts";
import type { Team } from "../../model/team.ts";
import { downloadsPath, shareDownloads } from "../commands/downloads.ts";
import type { Runner } from "../context.ts";
import { readTeam, runCheckUntilSure } from "./checks.ts";
import { passedOn } from "./tip.ts";

const IN_SANDBOX =
  "It ran in the sandbox. `teamwright doctor` says whether that is the cause, and which of `readable`, `writable`, " +
  "`sockets` and `hosts` mends it.";

/** Starts the result at the base, and tries `setup` and the check there, so that no work waits on a check that cannot pass. */
export async function prepareBase(runner: Runner, team: Team): Promise<void> {
  const { settings, result } = runner;
  const { base, tip } = team;
  if (!result || !base || !tip) {
    // The team works in the user's own folder, which needs no `setup` unless they have given one.
    const setUp = settings.setup !== null && !settings.inferred.setup;
    return tryBase(runner, { folder: team.folder }, setUp ? [null] : []);
  }
  await result.fetch([base]);
  await result.create(base);
  const tree = await result.repository.treeOf(tip);
  const isKnown = tip === base && (await runner.read((reader) => isKnownGreen(reader, tree, settings)));
  // An earlier team's check has passed on the same files, so only `setup` is tried.
  if (isKnown) return tryBase(runner, { commit: tip }, settings.setup === null ? [] : [null], { kind: "remembered" });
  const isFirstCheck = !existsSync(downloadsPath(runner, "checks"));
  await checkBase(runner, tip);
  // No agent's code has touched the packages that this check downloaded, so later teams may start from them.
  if (isFirstCheck && (await ranOnlyUsersCode(runner, result.repository, tip)))
    await shareDownloads(runner, shortHash(JSON.stringify([tree, settings.setup, settings.check])));
}

/** Whether the base's check has passed, with commands that no agent chose, on a commit that the user's checkout holds. */
async function ranOnlyUsersCode(runner: Runner, repository: Repository, commit: string): Promise<boolean> {
  const { gated, creator, base } = await readTeam(runner);
  const head = gated && runner.settings.sandboxed && !creator && commit === base && (await repository.resolve("HEAD"));
  return !!head && repository.isAncestor(commit, head);
}

/** Runs the team's checks on its base, whatever is remembered of it. */
export function checkBase(runner: Runner, commit: string): Promise<void> {
  const { quickCheck, check, setup } = runner.settings;
  const commands = [quickCheck, check].filter((command) => command !== null);
  return tryBase(runner, { commit }, commands.length === 0 && setup !== null ? [null] : commands);
}

/** Runs `commands` until one is red, and tells the board. Null among them stands for `setup` alone. */
async function tryBase(
  runner: Runner,
  on: CheckRequest["on"],
  commands: CheckRequest["command"][],
  ifGreen?: BaseOutcome,
): Promise<void> {
  const { settings } = runner;
  const commit = "commit" in on ? on.commit : null;
  let outcome: BaseOutcome = ifGreen ?? { kind: "green", passed: null };
  let ran: Team["baseCheck"] = null;
  for (const [place, command] of commands.entries()) {
    const result = await runCheckUntilSure(runner, { purpose: "base", command, on, clean: place === 0 });
    const output = runner.redact(result.output).trim().slice(-4_000).toWellFormed();
    if (command !== null) ran = { command: result.command, passed: result.outcome === "passed", output };
    if (result.outcome !== "passed") {
      outcome = settings.allowRed ? { kind: "allowed-red" } : { kind: "red", text: await explain(runner, result) };
      break;
    }
    if (commit && command !== null && command === settings.check)
      outcome = { kind: "green", passed: await passedOn(runner, commit, result) };
  }
  await runner.write((tx, team) => recordBase(tx, team, { commit, commands: settings }, outcome, ran));
}

async function explain(
  { installation, team, settings }: Runner,
  { command, how, output }: CheckResult,
): Promise<string> {
  return [
    `\`${command}\` ${how} before any work was done:\n\n${output.trim().slice(-4_000)}\n`,
    "Mend it and resume, give another with --check or --setup, or pass --allow-red if the goal is to mend it. " +
      "A mend that is a commit needs a new run: this team keeps its base.",
    await withheldHint(installation, team, settings),
    settings.sandboxed && IN_SANDBOX,
  ]
    .filter(Boolean)
    .join("\n");
}
