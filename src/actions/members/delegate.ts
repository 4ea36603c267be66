import * as z from "zod";
import { takeMail, unreadMail } from "../../board/mail/delivery.ts";
import { delegateJob } from "../../board/members/delegation.ts";
import { getMember, readSettings, settingsOf } from "../../board/records.ts";
import { waitFor } from "../../board/waiting.ts";
import type { Message } from "../../model/message.ts";
import { filledText } from "../../model/plan.ts";
import { findProfile } from "../../model/rights.ts";
import type { Profile, Settings } from "../../model/settings.ts";
import { prompt } from "../../prompts/prompt.ts";
import { mailForModel } from "../../views/mail.ts";
import { ceilingOf, teamAction } from "../action.ts";
import { pickAgent } from "./agents.ts";

export const Delegated = z.object({
  subordinate: z.string(),
  status: z.enum(["answered", "pending", "background"]),
  /** The answer, labelled with its sender. */
  answer: z.string().nullable(),
});
export type Delegated = z.infer<typeof Delegated>;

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
  output: Delegated,
  tool: {
    name: "delegate",
    fields: ["message", "profile", "reset", "background", "isolation"],
    say: ({ subordinate, status, answer }: Delegated) =>
      answer ?? prompt(`replies#delegate-${status}`, { subordinate }),
  },
  async handle(context, { message, reset, background, ...input }): Promise<Delegated> {
    const { store, actor, team, write } = context;
    const profileIn = (settings: Settings): Profile | undefined =>
      input.profile ? findProfile(settings, input.profile) : undefined;
    const known = await readSettings(store, team);
    await pickAgent(context, known, profileIn(known) ?? {});
    const member = await write(async (tx, team) => {
      const settings = await settingsOf(tx, team);
      const isolated = !!input.isolation && team.branch !== null;
      const rights = { profile: profileIn(settings), ceiling: ceilingOf(actor, settings) };
      const caller = await getMember(tx, team.name, actor.name);
      return delegateJob(tx, team, caller, { message, reset, background, isolated, ...rights });
    });
    const { session } = actor;
    if (background || !session) return { subordinate: member.name, status: "background", answer: null };
    const box = { team: team.name, name: actor.name, task: session.ticket?.task ?? null };
    const isAnswer = ({ data }: Message): boolean => data?.errand === member.errand?.message;
    const signal = AbortSignal.any([context.signal, AbortSignal.timeout(session.waitMs)]);
    const arrived = (): Promise<boolean> =>
      store.read(async (reader) => (await unreadMail(reader, box)).some(isAnswer));
    await session.wait(`for ${member.name}`, () => waitFor(store, team.name, signal, arrived));
    // If the caller has stopped waiting, the answer stays unread and reaches it later as mail.
    context.signal.throwIfAborted();
    const answer = await write((tx) => takeMail(tx, box, isAnswer));
    return {
      subordinate: member.name,
      status: answer.length > 0 ? "answered" : "pending",
      answer: mailForModel(answer) || null,
    };
  },
});
