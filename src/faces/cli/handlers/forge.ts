import type { InputOf } from "../../../actions/index.ts";
import type { Teamwright } from "../../../app.ts";
import { forgeOf } from "../../../model/forge.ts";
import { workIssues } from "../../../runner/forge/issues.ts";
import { watchTeam } from "../../../runner/forge/watch.ts";
import { drawProposed } from "../../text/result.ts";
import { drawStatus } from "../../text/status.ts";
import type { Invocation } from "../command.ts";
import { exit, say, warn } from "../output.ts";
import { followProgress } from "../progress.ts";
import { untilStopped } from "../signals.ts";
import { keepHeapSmall } from "../supervise.ts";
import { teamContext } from "../team-context.ts";

export type PrFlags = Omit<InputOf<"team.pr">, "team" | "task">;

/** `pr --watch`. */
export async function watchPullRequest(cli: Invocation<PrFlags>, task: string | undefined): Promise<number> {
  const { watch: _watch, ...options } = cli.options;
  const app = await cli.open();
  let context = await teamContext(app, cli.team, true);
  // A plain `pr --watch` of an open pull request only goes on watching. The watcher pushes what passes the check.
  if (task !== undefined || Object.keys(options).length > 0 || !forgeOf(context.team).pull) {
    const proposed = await cli.call("team.pr", { team: context.team.name, task, ...options });
    warn(proposed.warnings);
    say(drawProposed(proposed));
    context = await teamContext(app, proposed.team);
  }
  const team = context.team.name;
  keepHeapSmall();
  const signal = untilStopped();
  say("Watching it until it is merged or closed. Ctrl+C stops that, and the same command goes on.");
  await showing(app, team, "", () => watchTeam({ ...context, signal }, { run: (signal) => app.run(team, { signal }) }));
  const status = await app.call("team.status", { team });
  cli.show(status, drawStatus);
  if (status.pr?.state === "merged") return exit.success;
  return status.pr?.state === "closed" ? exit.failure : exit.interrupted;
}

/** The part of `up --issues` that goes on beside the standing team's own runner. */
export async function workLabel(app: Teamwright, team: string, signal: AbortSignal): Promise<void> {
  await workIssues(
    { ...(await teamContext(app, team)), signal },
    { run: app.run, showing: (name, work) => showing(app, name, `${name}: `, work) },
  );
}

/** Prints a team's progress for as long as `work` takes. */
async function showing(app: Teamwright, team: string, prefix: string, work: () => Promise<void>): Promise<void> {
  const progress = await followProgress(app, team, (line) => say(line && prefix + line));
  await work().finally(() => progress.close());
}
