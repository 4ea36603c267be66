import { existsSync } from "node:fs";
import { wasKilled } from "../../git/command.ts";
import { isRemoteAway } from "../../git/remote.ts";
import { messageOf, Problem } from "../../model/errors.ts";
import type { Runner } from "../context.ts";

// What a machine must have before its runner joins a team.

/** The team may have been made on a machine where the sandbox works. */
export async function needSandbox({ settings, options }: Runner): Promise<void> {
  if (!settings.sandboxed) return;
  const fault = options.joins && (await (await import("../../guard/sandbox/probe.ts")).sandboxFault());
  if (fault) throw new Problem("invalid", `this team runs its commands in the sandbox, and ${fault}`);
}

/** A runner that cannot get at the team's code would only set back the tasks that it took. */
export async function needCode({ team, result, options }: Runner): Promise<void> {
  if (!result && !existsSync(team.folder)) {
    throw new Problem("unavailable", `team "${team.name}" works in ${team.folder} as it is, and that is not here.`);
  }
  if (!result || team.tip === null || options.mode === "mark-interrupted") return;
  await (team.remote ? result.fetch([team.tip]) : result.repository.treeOf(team.tip)).catch((cause) => {
    if (isRemoteAway(cause) || wasKilled(cause)) throw cause;
    const way = team.remote
      ? `Run this in a clone whose remote "${team.remote}" is the team's.`
      : "The team has no remote, so it runs only on the machine that made it.";
    const what = `${result.repository.root} lacks the code of team "${team.name}". ${way}`;
    throw new Problem("unavailable", `${what}\n${messageOf(cause)}`, { cause });
  });
}
