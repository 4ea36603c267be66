import { randomUUID } from "node:crypto";
import type { CommandOutcome, Installation, MemberCommand } from "../../actions/context.ts";
import { teamSecrets } from "../../actions/secrets.ts";
import { maskTail } from "../../agents/masked.ts";
import { removeAll } from "../../git/files.ts";
import { type ExecutorHost, openExecutor, openForSetup } from "./executor.ts";

/** Runs a command for an action, with no runner, in the same sandbox and environment as a member would have there. */
export async function runAsMember(installation: Installation, place: MemberCommand): Promise<CommandOutcome> {
  const { team, settings, result, folder, command, isSetup, signal } = place;
  const host: ExecutorHost = { installation, team, settings, result, keepsCopies: true };
  // The name is that of its folder of temporary files. Other processes run such commands too, so each has its own.
  const name = `_action-${randomUUID().slice(0, 8)}`;
  const inCheckout = { name, folder: result.repository.root, mode: "read-only", borrowed: true } as const;
  const executor = await openExecutor(host, folder ? { name, folder, mode: settings.permissions } : inCheckout);
  const variables = executor.changes;
  try {
    if (command === null) return { code: 0, output: "", variables };
    await using used = isSetup ? await openForSetup(host, executor) : executor;
    const timeoutMs = settings.timeouts[isSetup ? "setup" : "command"] * 60_000;
    const { code, output } = await used.shell.run(command, { timeoutMs, signal });
    signal?.throwIfAborted();
    const { mask } = await teamSecrets(installation, team, settings).findFiles();
    return { code, output: maskTail(output, mask), variables };
  } finally {
    await executor.shell.close();
    await removeAll(executor.stateFolder);
  }
}
