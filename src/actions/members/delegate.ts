import * as z from "zod";
import { takeMail, unreadMail } from "../../board/mail/delivery.ts";
import { delegateJob } from "../../board/members/delegation.ts";
import { getMember, readSettings } from "../../board/records.ts";
import { waitFor } from "../../board/waiting.ts";
import type { Message } from "../../model/message.ts";
import { filledText } from "../../model/plan.ts";
import { findProfile } from "../../model/rights.ts";
import { prompt } from "../../prompts/prompt.ts";
import { mailForModel } from "../../views/mail.ts";
import { ceilingOf, teamAction } from "../action.ts";
import { pickAgent } from "./agents.ts";

export const delegate = teamAction({
  summary: "Give a job to a subordinate, and wait for its answer",
  route: "POST /teams/:team/delegate",
  who: ["lead", "teammate", "worker", "subordinate"],
  input: {
    message: filledText,
    profile: z.string().optional(),
    reset: z.boolean().default(false).describe("Start with a fresh subordinate"),
    background: z.boolean().default(false),
    isolation: z
      .union([z.boolean(), z.literal("worktree")])
      .default(false)
      .describe("It works in a copy, and returns a branch"),
  },
  output: z.object({
    subordinate: z.string(),
    status: z.enum(["answered", "pending", "background"]),
    /** The answer, labelled with its sender. */
    answer: z.string().nullable(),
  }),
  tool: {
    name: "delegate",
    fields: ["message", "profile", "reset", "background", "isolation"],
    say: ({ subordinate, status, answer }) => answer ?? prompt(`replies#delegate-${status}`, { subordinate }),
  },
  async handle(context, { message, reset, background, ...input }) {
    const { store, actor, team, write } = context;
    const settings = await readSettings(store, team);
    const profile = input.profile ? findProfile(settings, input.profile) : undefined;
    // An agent that is missing is refused now, while the caller can still choose another profile.
    await pickAgent(context, settings, profile ?? {});
    const isolated = !!input.isolation && team.branch !== null;
    const job = { message, reset, background, isolated, profile, ceiling: ceilingOf(actor, settings) };
    const member = await write(async (tx, team) =>
      delegateJob(tx, team, await getMember(tx, team.name, actor.name), job),
    );
    const { session } = actor;
    if (background || !session) return { subordinate: member.name, status: "background" as const, answer: null };
    const box = { team: team.name, name: actor.name, task: session.ticket?.task ?? null };
    const isAnswer = ({ data }: Message): boolean => data?.errand === member.assignment?.message;
    const signal = AbortSignal.any([context.signal, AbortSignal.timeout(session.waitMs)]);
    const arrived = (): Promise<boolean> =>
      store.read(async (reader) => (await unreadMail(reader, box)).some(isAnswer));
    await session.wait(`for ${member.name}`, () => waitFor(store, team.name, signal, arrived));
    // If the caller has stopped waiting, the answer stays unread and reaches it later as mail.
    context.signal.throwIfAborted();
    const answer = await write((tx) => takeMail(tx, box, isAnswer));
    const status = answer.length > 0 ? ("answered" as const) : ("pending" as const);
    return { subordinate: member.name, status, answer: mailForModel(answer) || null };
  },
});
