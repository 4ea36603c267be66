import { randomBytes } from "node:crypto";
import { rmdir } from "node:fs/promises";
import { dirname } from "node:path";
import type { Installation } from "../../actions/context.ts";
import { teamPath, workspacesFolder } from "../../actions/places.ts";
import { workspaceOf } from "../../actions/work.ts";
import { removeAll } from "../../git/files.ts";
import type { Repository } from "../../git/repository.ts";
import { Result } from "../../git/result/result.ts";
import type { Confinement, Shell } from "../../guard/shell.ts";
import { CHECK } from "../../model/names.ts";
import type { Settings } from "../../model/settings.ts";
import { type ExecutorHost, openExecutor, openForSetup } from "../../runner/commands/executor.ts";

export interface Failure {
  command: string;
  /** How it ended, such as "exited with 1". */
  how: string;
  output: string;
  /** Each `host:port` that the sandbox's proxy refused. */
  refused: string[];
  fence: Confinement;
}

/** Runs `setup` and the check in a new workspace, as a team does with its base. Null if both pass. */
export type Trial = (settings: Settings) => Promise<Failure | null>;

export interface TrialPlace {
  installation: Pick<Installation, "home" | "env" | "cwd">;
  repository: Repository;
  base: string;
  signal: AbortSignal;
}

/** Gives `work` a way to run trials, in the folders of a team that is on no board. They are removed afterwards. */
export async function withTrials<T>(place: TrialPlace, work: (trial: Trial) => Promise<T>): Promise<T> {
  const { installation, repository, base, signal } = place;
  const team = { name: `_doctor-${randomBytes(3).toString("hex")}`, folder: repository.root, base, remote: null };
  const path = (...parts: string[]): string => teamPath(installation, team, ...parts);
  const result = new Result({ repository, team: team.name, branch: team.name, remote: null, stateFolder: path("git") });
  const workspaces = workspacesFolder(installation, team);

  async function trial(settings: Settings): Promise<Failure | null> {
    for (const folder of [workspaces, path("git"), path("cache", "folders"), path("cache", "homes")])
      await removeAll(folder);
    const workspace = workspaceOf(installation, team, result, CHECK);
    await workspace.reset(base);
    const refused = new Set<string>();
    const host: ExecutorHost = { installation, team, settings, result, onRefused: (name) => refused.add(name) };
    const executor = await openExecutor(host, { name: CHECK, folder: workspace.folder, mode: settings.permissions });
    let failure: Failure | null = null;

    async function passes(shell: Shell, command: string, minutes: number): Promise<boolean> {
      const { code, ended, output } = await shell
        .run(command, { timeoutMs: minutes * 60_000, signal })
        .finally(() => shell.close());
      signal.throwIfAborted();
      const how = ended === "exited" ? `exited with ${code}` : ended === "timeout" ? "ran out of time" : "was killed";
      if (code !== 0) failure = { command, how, output, refused: [...refused], fence: executor.access };
      return code === 0;
    }
    const { setup, check, timeouts } = settings;
    if (setup !== null)
      await workspace.ensureSetup(setup, async () =>
        passes((await openForSetup(host, executor)).shell, setup, timeouts.setup),
      );
    if (failure === null && check !== null) await passes(executor.shell, check, timeouts.check);
    return failure;
  }

  try {
    return await work(trial);
  } finally {
    for (const folder of [workspaces, path()]) await removeAll(folder);
    // Remove the parent folder only if it is empty: real teams' workspaces may be in it.
    await rmdir(dirname(workspaces)).catch(() => {});
  }
}
