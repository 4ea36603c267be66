import * as z from "zod";
import { getTeam } from "../board/records.ts";
import { Problem } from "../model/errors.ts";
import { nameKey } from "../model/names.ts";
import type { Team } from "../model/team.ts";
import type { Tx } from "../store/store.ts";
import { requireBounded } from "./bounds.ts";
import type { Context, Role } from "./context.ts";
import { leadFromOutside, teamOf } from "./team-of.ts";
import { forTheBoard } from "./typed-secrets.ts";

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
export const doers: Role[] = ["lead", "teammate", "worker", "command"];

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

/** One thing that can be done. Each face (a command, a route, a tool, a library call) is made from this. */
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
      const input = given as z.output<z.ZodObject<Shape>> & { team?: string };
      const found = await teamOf(context, input.team, declared.neverGuess?.(input) ?? false);
      const leading = context.actor.role === "assistant" && !declared.route.startsWith("GET");
      const team = leading ? await leadFromOutside(context, found) : found;
      const actor = leading ? { ...context.actor, name: team.lead ?? context.actor.name } : context.actor;
      const isTyped = !actor.session && !declared.route.startsWith("GET");
      return declared.handle(
        inTeam({ ...context, actor }, team),
        isTyped ? await forTheBoard(context, team, input) : input,
      );
    },
  };
}

export function inTeam(context: Context, team: Team): TeamContext {
  const write: TeamContext["write"] = (work) =>
    context.store.write(team.name, async (tx) => work(tx, await getTeam(tx, team.name)));
  return { ...context, team, write };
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
