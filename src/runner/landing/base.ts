import { withheldHint } from "../../actions/secrets.ts";
import { heldQueue } from "../../board/tasks/landings.ts";
import { changeTeam, pauseTeam } from "../../board/teams/teams.ts";
import { RED_BASE } from "../../model/asks.ts";
import type { Team } from "../../model/state.ts";
import type { Runner } from "../context.ts";
import { type Checked, checkTwice } from "./checks.ts";

const IN_SANDBOX =
  "It ran in the sandbox. `teamwright doctor` says whether that is the cause, and which of `readable`, `writable`, " +
  "`sockets` and `hosts` mends it.";

/** Starts the result, and tries `setup` and the check on it, so that nothing lands on a check that could never pass. */
export async function prepareBase(runner: Runner, team: Team): Promise<void> {
  const { settings, result } = runner;
  const { check, setup } = settings;
  let checked: Checked | undefined;
  if (result && team.base && team.tip) {
    await result.fetch([team.base]);
    await result.create(team.base);
    // What was wrong with an earlier try may have been mended in a file that the workspace copies.
    const trial = { command: check, on: { commit: team.tip }, tasks: [], fresh: true };
    if (check ?? setup) checked = await checkTwice(runner, trial);
  } else if (setup && !settings.inferred.setup) {
    // The user's own folder is set up already, unless they say how.
    checked = await checkTwice(runner, { command: null, on: { folder: team.folder }, tasks: [] });
  }
  const hint = checked?.passed === false ? await withheldHint(runner.installation, team, settings) : null;
  await runner.write(async (tx) => {
    const current = await heldQueue(tx, team.name, runner.id);
    if (current.settingsId !== team.settingsId) return;
    if (checked && !checked.passed && !settings.allowRed) {
      const text =
        `\`${checked.command}\` ${checked.how} before any work was done:\n\n${checked.output.trim().slice(-4_000)}\n\n` +
        "Mend it and resume, give another with --check or --setup, or pass --allow-red if the goal is to mend it. " +
        "A mend that is a commit needs a new run: this team keeps its base." +
        (hint ? `\n${hint}` : "") +
        (settings.sandboxed ? `\n${IN_SANDBOX}` : "");
      await pauseTeam(tx, team.name, { kind: "question", subject: RED_BASE, text });
      return;
    }
    const gated = checked?.passed ?? true;
    const verified = gated && check !== null && result !== null;
    await changeTeam(tx, current, { prepared: true, gated, verified }, `its base is ${gated ? "ready" : "red"}`);
  });
}
