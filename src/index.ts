/**
 * Teamwright as a library. `open` gives a board, on which `call` does all that the commands do, `run` runs a team and
 * `events` follows it. An `Agent` of your own goes into `open`'s options.
 *
 * @module
 */

export type { ActionName, Call, InputOf, OutputOf } from "./actions/index.ts";
export type {
  Ability,
  Agent,
  AgentEvent,
  Conversation,
  ConversationOptions,
  Tool,
  ToolResult,
  TurnEnd,
} from "./agents/agent.ts";
export { type OpenOptions, open, type Teamwright } from "./app.ts";
export type { Shell } from "./guard/shell.ts";
export { isProblem, Problem, type ProblemCode } from "./model/errors.ts";
export type { Event } from "./model/events.ts";
export type { TaskSpec } from "./model/plan.ts";
export type { Permission, PermissionRequest } from "./model/rights.ts";
export type { MemberStatus, TaskStatus, TeamStatus } from "./model/transitions.ts";
export type { RunOptions } from "./runner/options.ts";
export type { EventQuery } from "./views/events.ts";
export type { AskView, MemberView, Status } from "./views/status.ts";
export type { TaskView } from "./views/tasks.ts";
