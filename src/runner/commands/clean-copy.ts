import { CHECK } from "../../model/names.ts";
import type { PermissionMode } from "../../model/settings.ts";
import type { Runner } from "../context.ts";
import { openExecutor } from "./executor.ts";
import { admitOnlooker } from "./onlooker.ts";
import { type Ran, runAt, runSetup } from "./run.ts";

interface Run {
  /** The member on whose behalf it runs. Each has a copy of its own, in which it cannot write. */
  member: string;
  task: string;
  command: string;
  /** Null runs it in the team's folder, for a team that has no workspaces. */
  commit: string | null;
  mode: PermissionMode;
}

/** Runs a command on a checkout that holds a commit and what `setup` makes of it, and nothing else. */
export async function runOnCleanCopy(runner: Runner, run: Run, signal: AbortSignal): Promise<Ran> {
  const { task, command, commit, mode } = run;
  const { setup, timeouts } = runner.settings;
  const name = `${CHECK}-${run.member}`;
  const workspace = commit === null ? null : runner.workspace(name);
  if (workspace && commit) {
    const last = await workspace.lastSetup();
    await workspace.reset(commit, { fresh: last.builds && last.commit !== commit });
  }
  const folder = workspace?.folder ?? runner.team.folder;
  const { token, revoke } = admitOnlooker(runner, folder);
  try {
    const executor = await openExecutor(runner, {
      name,
      task,
      folder,
      borrowed: !workspace,
      mode,
      profile: null,
      token,
    });
    try {
      let failure: Ran | undefined;
      if (setup !== null)
        await workspace?.ensureSetup(setup, async () => {
          const ran = await runSetup(runner, executor, setup, signal);
          if (!ran.passed) failure = { ...ran, how: `could not start, since \`setup\` ${ran.how}` };
          return ran.passed;
        });
      await workspace?.scrub();
      return failure ?? (await runAt(runner, executor, command, timeouts.check, signal));
    } finally {
      await executor.shell.close();
    }
  } finally {
    revoke();
  }
}
