import { existsSync } from "node:fs";
import * as z from "zod";
import { countRefusals } from "../board/members/roster.ts";
import { warn } from "../board/teams/teams.ts";
import { userCommandEnv } from "../guard/secrets/environment.ts";
import { secretVariables } from "../guard/secrets/variables.ts";
import type { HookInput } from "../hooks/run.ts";
import { Problem } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import type { TaskSpec } from "../model/plan.ts";
import type { Settings } from "../model/settings.ts";
import type { Team } from "../model/team.ts";
import type { Context, Session } from "./context.ts";
import { teamPath } from "./places.ts";
import { teamSecrets } from "./secrets.ts";

/**
 * A hook refused an action. It is `final` if the hook allows no further try, or hooks have refused this member too
 * often.
 */
class HookRefusal extends Problem {
  readonly final: boolean;

  constructor(message: string, final: boolean) {
    super("refused", message);
    this.final = final;
  }
}

const verdict = z.strictObject({ ok: z.boolean(), reason: z.string().optional() });

interface HookCall {
  team: Pick<Team, "name" | "folder" | "base" | "remote">;
  settings: Settings;
  input: HookInput;
  /** Where the hooks run. Default: the actor's folder. */
  folder?: string | null;
}

/** Runs the team's hooks for an event, and returns their refusal, if any. */
export async function fireHooks(
  context: Context,
  { team, settings, input, ...where }: HookCall,
): Promise<HookRefusal | null> {
  if (!settings.hooks.handlers[input.hook_event_name]?.length) return null;
  const { actor, store, signal } = context;
  const folder = where.folder ?? actor.session?.folder ?? (existsSync(team.folder) ? team.folder : context.cwd);
  const named = { team_name: team.name, teammate_name: actor.name, ...input };
  const add = {
    TEAMWRIGHT_TEAM: team.name,
    TEAMWRIGHT_MEMBER: named.teammate_name,
    TEAMWRIGHT_TASK: input.task_id,
    TEAMWRIGHT_WORKSPACE: folder,
    TEAMWRIGHT_HOOK: input.hook_event_name,
  };
  using _ = enterHooks(context, input.hook_event_name);
  const { runHooks } = await import("../hooks/run.ts");
  const { refusal, warnings, stop } = await runHooks(settings.hooks, named, {
    folder,
    signal,
    copyFolder: teamPath(context, team, "hooks"),
    env: hookEnv(userCommandEnv(context.env, settings, add), actor.session),
    consult: ({ prompt: text, model, tools, signal }) =>
      context.consult({
        settings,
        team: team.name,
        name: "_hook",
        folder: tools ? folder : null,
        model,
        text,
        tool: "verdict_submit",
        answer: verdict,
        signal,
      }),
  });
  const redact = (await teamSecrets(context, team, settings).findFiles()).mask;
  const refusals = await store.write(team.name, async (tx) => {
    for (const text of warnings) warn(tx, team.name, redact(text), input.task_id);
    return actor.session ? countRefusals(tx, team.name, actor.name, !!refusal) : 0;
  });
  return refusal ? new HookRefusal(redact(refusal), stop !== undefined || refusals >= limits.hookRefusals) : null;
}

/** The member and the event of each run of hooks that is under way in this process. */
const running: string[] = [];

/** A model may add many tasks in one reply, and their hooks then run side by side. */
const CREATIONS_AT_ONCE = 16;

/** Refuses a hook that does what sets it off, such as `task submit` in a `TaskCompleted` hook. It would never end. */
function enterHooks({ actor: { name, session }, env }: Context, event: string): Disposable {
  const run = `${event} ${name} ${session?.env.TEAMWRIGHT_TOKEN}`;
  const count = running.filter((other) => other === run).length;
  if (session ? count >= (event === "TaskCreated" ? CREATIONS_AT_ONCE : 1) : env.TEAMWRIGHT_HOOK === event)
    throw new Problem("refused", `the ${event} hooks are running already, and a hook may not set itself off.`);
  running.push(run);
  return { [Symbol.dispose]: () => void running.splice(running.indexOf(run), 1) };
}

/** Hooks are the user's own commands, so a member's hook gets back the secrets that are withheld from that member. */
function hookEnv(ofUser: Record<string, string>, session: Session | undefined): Record<string, string> {
  if (!session) return ofUser;
  const names = secretVariables(ofUser).filter((name) => !Object.hasOwn(session.profile?.env ?? {}, name));
  return { ...session.env, ...Object.fromEntries(names.map((name) => [name, ofUser[name] ?? ""])) };
}

export function taskInput(
  event: "TaskCreated" | "TaskCompleted",
  task: Pick<TaskSpec, "id" | "title" | "body">,
): HookInput {
  return { hook_event_name: event, task_id: task.id, task_subject: task.title, task_description: task.body ?? "" };
}

/** Refuses new tasks if a `TaskCreated` hook refuses one of them. */
export async function runTaskCreatedHooks(
  context: Context,
  team: HookCall["team"],
  settings: Settings,
  specs: readonly TaskSpec[],
): Promise<void> {
  for (const spec of specs) {
    const refusal = await fireHooks(context, { team, settings, input: taskInput("TaskCreated", spec) });
    if (!refusal) continue;
    if (specs.length > 1) refusal.message = `task "${spec.id ?? spec.title}": ${refusal.message}`;
    throw refusal;
  }
}
