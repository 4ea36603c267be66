import * as z from "zod";
import { joinAsOutsideLead } from "../board/members/outsiders.ts";
import { getTeam } from "../board/records.ts";
import type { Origin } from "../board/tasks/new-tasks.ts";
import { Problem } from "../model/errors.ts";
import { nameKey } from "../model/names.ts";
import type { TaskSpec } from "../model/plan.ts";
import { ceilingFor } from "../model/rights.ts";
import type { PermissionMode, Settings } from "../model/settings.ts";
import type { Team } from "../model/team.ts";
import type { Tx } from "../store/store.ts";
import { requireBounded } from "./bounds.ts";
import type { Actor, Context, Role } from "./context.ts";
import { maskTyped } from "./secrets.ts";
import { teamOf } from "./team-of.ts";

export const everyone: Role[] = [
  "person",
  "assistant",
  "lead",
  "teammate",
  "worker",
  "subordinate",
  "planner",
  "reviewer",
  "verifier",
  "command",
  "check",
];
export const leads: Role[] = ["assistant", "lead"];
/** The roles that can hold a task and work on it. */
export const holders: Role[] = ["lead", "teammate", "worker", "command"];
/** The check and `setup` may only read. */
export const writers = everyone.filter((role) => role !== "check");

/** How an action appears to a model. Its description is the part of `prompts/tools.md` that has the action's name. */
export interface ToolFace<Output> {
  name: string;
  /** The fields of the input that a model is shown. */
  fields: string[];
  /** Further fields that a lead is shown. */
  leadFields?: string[];
  /** The roles in `who` that get the tool. The other roles can still use the `teamwright` command. */
  shownTo?: Role[];
  /** A profile's `tools` and `disallowedTools` cannot take this tool away. */
  kept?: boolean;
  /** A successful call ends the agent's turn. */
  last?: boolean;
  /** Words the result for the model. Without this, the model gets the result as JSON. */
  say?(output: Output): string;
}

/** One thing that a person or an agent can do. Its command, HTTP route, tool and library call all run this. */
export interface Action<Input extends z.ZodType = z.ZodType, Output = unknown> {
  summary: string;
  /**
   * The HTTP route, below `/api`. Only an action that changes nothing may use `GET`. `:name` stands for that input
   * field.
   */
  route: `${"GET" | "POST" | "DELETE"} /${string}`;
  who: Role[];
  input: Input;
  /** The source of the result's type in the library and the web board, and of its schema in the OpenAPI document. */
  output: z.ZodType<Output>;
  tool?: ToolFace<NoInfer<Output>>;
  /** Another action whose tool covers this one. A member that is denied that tool is denied this action too. */
  partOf?: Action;
  handle(context: Context, input: z.output<Input>): Promise<NoInfer<Output>>;
}

export function action<Input extends z.ZodType, Output>(declared: Action<Input, Output>): Action<Input, Output> {
  return declared;
}

export interface TeamContext extends Context {
  team: Team;
  /** Runs `work` in one transaction, and gives it the team as read inside that transaction. */
  write<T>(work: (tx: Tx, team: Team) => Promise<T>): Promise<T>;
}

interface TeamAction<Shape extends z.ZodRawShape, Output> extends Omit<Action<z.ZodType, Output>, "input" | "handle"> {
  input: Shape;
  /** Whether the team must be named when the folder has several, because the action is hard to undo. */
  neverGuess?(input: z.output<z.ZodObject<Shape>>): boolean;
  handle(context: TeamContext, input: z.output<z.ZodObject<Shape>>): Promise<NoInfer<Output>>;
}

const teamField = { team: z.string().optional() };

/** An action on one team: the one that is named, or else the caller's own, or else the current folder's newest. */
export function teamAction<Shape extends z.ZodRawShape, Output>(
  declared: TeamAction<Shape, Output>,
): Action<z.ZodObject<Shape & typeof teamField, z.core.$strict>, Output> {
  return {
    ...declared,
    input: z.strictObject({ ...declared.input, ...teamField }),
    async handle(context, given) {
      const { team, ...rest } = given as { team?: string };
      const input = rest as z.output<z.ZodObject<Shape>>;
      const found = await teamOf(context, team, declared.neverGuess?.(input));
      if (declared.route.startsWith("GET")) return declared.handle(inTeam(context, found), input);
      const acting = await actingIn(context, found);
      // A runner has already masked what its own members write.
      return declared.handle(acting, context.actor.session ? input : await maskTyped(context, found, input));
    },
  };
}

export function inTeam(context: Context, team: Team): TeamContext {
  const write: TeamContext["write"] = (work) =>
    context.store.write(team.name, async (tx) => work(tx, await getTeam(tx, team.name)));
  return { ...context, team, write };
}

/** The context in which the caller changes a team. The user's own agent does that as the team's lead, which it becomes. */
export async function actingIn(context: Context, team: Team): Promise<TeamContext> {
  const { actor } = context;
  if (actor.role !== "assistant") return inTeam(context, team);
  const led = await inTeam(context, team).write((tx, team) => joinAsOutsideLead(tx, team, actor.name));
  return inTeam({ ...context, actor: { ...actor, name: led.lead ?? actor.name } }, led);
}

/** The highest permission mode for a task or member that this actor creates. Null means the team's mode. */
export function ceilingOf({ session }: Actor, settings: Settings): PermissionMode | null {
  return session ? ceilingFor(settings, session.rights) : null;
}

/** Marks new tasks as this actor's, and refuses what only a person may write in one. */
export function originOf(actor: Actor, settings: Settings, specs: readonly TaskSpec[] = []): Origin {
  if (actor.role !== "person" && specs.some((spec) => spec.budget))
    throw new Problem("refused", "only a person may set a task's budget.");
  return { createdBy: actor.name, ceiling: ceilingOf(actor, settings) };
}

/** One of some keywords, in any letter case. */
export function keyword<const Words extends readonly [string, ...string[]]>(
  words: Words,
): z.ZodType<Words[number], string> {
  return z.preprocess((word: string) => (typeof word === "string" ? nameKey(word) : word), z.enum(words));
}

/** Checks the caller's role and the input, and then runs the action. */
export async function perform<Input extends z.ZodType, Output>(
  declared: Action<Input, Output>,
  context: Context,
  input: unknown,
): Promise<Output> {
  const { role } = context.actor;
  if (!declared.who.includes(role)) {
    const who = declared.who.length === 1 && declared.who[0] === "person" ? "only a person may" : `a ${role} may not`;
    throw new Problem("refused", `${who} do this: ${declared.summary.replace(/^./, (first) => first.toLowerCase())}.`);
  }
  requireBounded(input);
  // Compiling a schema costs a short command more than it saves.
  const parsed = declared.input.safeParse(input ?? {}, { error: lengthFault, jitless: true });
  if (parsed.success) return declared.handle(context, parsed.data);
  const faults = parsed.error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  throw new Problem("invalid", faults.join("; "));
}

/** The message for a text of the wrong length. zod's own is written for programmers. */
function lengthFault(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.origin !== "string") return undefined;
  if (issue.code === "too_big") return `must be at most ${issue.maximum} characters`;
  return issue.code === "too_small" && issue.minimum === 1 ? "must not be empty" : undefined;
}

/** Some fields of a result. */
export function pick<T, Key extends keyof T>(value: T, ...keys: Key[]): Pick<T, Key> {
  return Object.fromEntries(keys.map((key) => [key, value[key]])) as Pick<T, Key>;
}
