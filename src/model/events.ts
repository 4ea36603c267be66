import * as z from "zod";
import { askKinds, askStatuses } from "./ask.ts";
import { outcomes } from "./attempt.ts";
import { messageKinds } from "./message.ts";
import { jobs } from "./task.ts";
import { memberStatuses, messageStatuses, taskStatuses, teamStatuses } from "./transitions.ts";

/** Every kind of event. The schema is lazy, since only the OpenAPI document needs it built. */
export const EventData = z.lazy(() =>
  z.union([
    z.object({ type: z.literal("team.created"), goal: z.string() }),
    z.object({
      type: z.literal("team.moved"),
      from: z.enum(teamStatuses),
      to: z.enum(teamStatuses),
      reason: z.string().nullable(),
    }),
    z.object({ type: z.literal("team.changed"), what: z.string() }),
    z.object({ type: z.literal("team.deleted") }),
    z.object({
      type: z.enum(["runner.joined", "runner.left", "runner.lost"]),
      runner: z.string(),
      host: z.string(),
      /** As a runner joins: the names of the secret variables that it keeps from agents and checks. */
      withheld: z.array(z.string()).optional(),
    }),
    z.object({ type: z.literal("task.created"), title: z.string(), status: z.enum(taskStatuses) }),
    z.object({
      type: z.literal("task.moved"),
      from: z.enum(taskStatuses),
      to: z.enum(taskStatuses),
      reason: z.string().nullable(),
    }),
    z.object({ type: z.literal("task.changed"), what: z.string() }),
    z.object({ type: z.literal("task.planned"), rationale: z.string(), parts: z.array(z.string()) }),
    z.object({ type: z.literal("criterion.judged"), criterion: z.string(), met: z.boolean(), evidence: z.string() }),
    z.object({ type: z.literal("task.landed"), commit: z.string() }),
    z.object({ type: z.literal("attempt.started"), attempt: z.number(), job: z.enum(jobs) }),
    z.object({
      type: z.literal("attempt.ended"),
      attempt: z.number(),
      outcome: z.enum(outcomes),
      reason: z.string().nullable(),
    }),
    z.object({ type: z.literal("member.joined"), role: z.string(), profile: z.string().nullable() }),
    z.object({
      type: z.literal("member.moved"),
      from: z.enum(memberStatuses),
      to: z.enum(memberStatuses),
      reason: z.string().nullable(),
    }),
    z.object({ type: z.literal("member.changed"), what: z.string() }),
    /** What a member is doing now. It comes often, and only a live view has use for it. */
    z.object({ type: z.literal("member.acted"), activity: z.string() }),
    z.object({ type: z.literal("turn.started"), agent: z.string() }),
    z.object({ type: z.literal("turn.ended"), stop: z.string(), tokens: z.number(), costUsd: z.number().nullable() }),
    z.object({
      type: z.literal("message.sent"),
      message: z.number(),
      kind: z.enum(messageKinds),
      from: z.string(),
      to: z.string(),
    }),
    z.object({
      type: z.literal("message.moved"),
      message: z.number(),
      to: z.enum(messageStatuses),
      reason: z.string().nullable(),
    }),
    z.object({ type: z.literal("ask.opened"), ask: z.number(), kind: z.enum(askKinds), text: z.string() }),
    z.object({ type: z.literal("ask.closed"), ask: z.number(), status: z.enum(askStatuses) }),
    /** `workspace` tells checks that run at once apart. */
    z.object({
      type: z.literal("check.started"),
      command: z.string(),
      tasks: z.array(z.string()),
      workspace: z.string().optional(),
    }),
    z.object({
      type: z.literal("check.ended"),
      command: z.string(),
      tasks: z.array(z.string()),
      workspace: z.string().optional(),
      passed: z.boolean(),
      flaky: z.boolean(),
      /** It failed in a workspace that `setup` had made from other code or, if it passed, its last run failed in one. */
      staleSetup: z.boolean().optional(),
      /** It was ended early, and says nothing of the code. */
      cancelled: z.boolean().optional(),
      ms: z.number(),
    }),
    z.object({ type: z.literal("provider.paused"), provider: z.string(), until: z.number(), reason: z.string() }),
    z.object({ type: z.literal("provider.resumed"), provider: z.string() }),
    /** Work that belongs to no task was saved, on a ref or in a folder. `edits` marks what its member may go on from. */
    z.object({ type: z.literal("work.kept"), where: z.string(), reason: z.string(), edits: z.boolean().optional() }),
    z.object({ type: z.literal("secret.landed"), files: z.array(z.object({ path: z.string(), blob: z.string() })) }),
    /** Edits that were kept have been submitted or undone since. */
    z.object({ type: z.literal("work.released"), where: z.string() }),
    z.object({
      type: z.literal("notice"),
      level: z.enum(["info", "warning"]),
      text: z.string(),
      topic: z.literal("commit-hook").optional(),
    }),
  ]),
);
export type EventData = z.infer<typeof EventData>;

/** What an event is about. */
export interface EventSubject {
  team: string;
  task?: string | null;
  member?: string | null;
}

/** One line of the log. `id` is the cursor. */
export const Event = z
  .object({
    id: z.number(),
    at: z.number(),
    team: z.string(),
    task: z.string().nullable(),
    member: z.string().nullable(),
  })
  .and(EventData);
export type Event = z.infer<typeof Event>;

/** A piece of a transcript. */
export const LogEntry = z.object({
  id: z.number(),
  team: z.string(),
  member: z.string(),
  task: z.string().nullable(),
  kind: z.enum(["prompt", "text", "tool", "result", "output", "note"]),
  text: z.string(),
  at: z.number(),
});
export type LogEntry = z.infer<typeof LogEntry>;
