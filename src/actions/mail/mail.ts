import * as z from "zod";
import { checkAddress, isRemote } from "../../board/mail/bridge-address.ts";
import { receiveMail } from "../../board/mail/delivery.ts";
import { Receipt, sendMail } from "../../board/mail/mail.ts";
import { findMember, findTask, getMember, settingsOf } from "../../board/records.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { nameKey, USER } from "../../model/names.ts";
import { filledText } from "../../model/plan.ts";
import { isServed } from "../../views/liveness.ts";
import { latestMail, latestMailOf, MessageView, messageView } from "../../views/mail.ts";
import { action, ceilingOf, everyone, teamAction, writers } from "../action.ts";

export const Sent = z.object({
  recipients: z.array(z.string()),
  messages: z.array(Receipt),
  /** The recipient's team, and whether a runner is there to deliver the mail. */
  team: z.string(),
  running: z.boolean(),
});
export type Sent = z.infer<typeof Sent>;

const send = teamAction({
  summary: "Send mail to a member, a task or everyone",
  route: "POST /teams/:team/mail",
  who: writers,
  input: {
    to: z.string().min(1).max(limits.titleLength),
    text: filledText,
    summary: z.string().max(limits.titleLength).optional(),
  },
  output: Sent,
  tool: {
    name: "send_message",
    fields: ["to", "text", "summary"],
    kept: true,
    say: ({ messages }: Sent) =>
      JSON.stringify(
        messages.map(({ id, to, status, followUp }) => ({ id, to, status, followUp: followUp ?? undefined })),
      ),
  },
  handle: ({ write, actor, home, cwd }, { to, text, summary }) =>
    write(async (tx, team): Promise<Sent> => {
      const settings = await settingsOf(tx, team);
      const foreign = actor.session && to.includes("@") && !to.endsWith(`@${team.name}`);
      const ceiling = foreign ? actor.session?.rights : ceilingOf(actor, settings);
      const messages = await sendMail(tx, team, {
        from: actor.name,
        to: isRemote(to) ? checkAddress(settings, to, actor.session?.folder ?? cwd) : to,
        text,
        summary,
        ceiling,
        hops: actor.session?.hops ?? 0,
      });
      const reached = messages[0]?.team ?? team.name;
      const running = actor.session?.team === reached || (await isServed(tx, reached, home));
      return { recipients: messages.map((message) => message.to), messages, team: reached, running };
    }),
});

/** A person who writes to `name@team` needs no team of their own. */
export const mailSend = action({
  ...send,
  handle(context, input) {
    const named = context.actor.session || isRemote(input.to) ? undefined : /@(.+)/s.exec(input.to)?.[1];
    return send.handle(context, {
      ...input,
      team: context.actor.role === "person" ? (named ?? input.team) : (input.team ?? named),
    });
  },
});

export const mailInbox = teamAction({
  summary: "Show the mail of a member, a task or the user",
  route: "POST /teams/:team/inbox",
  who: writers,
  input: { name: z.string().optional(), limit: z.number().int().positive().max(10_000).default(200) },
  output: z.array(MessageView),
  handle: (context, { name = context.actor.name, limit }) =>
    context.write(async (tx, team): Promise<MessageView[]> => {
      const { actor } = context;
      if (actor.role !== "person" && nameKey(name) !== nameKey(actor.name))
        throw new Problem("refused", "you may read only your own mail.");
      const member = await findMember(tx, team.name, name);
      const isUser = nameKey(name) === USER;
      const task = member || isUser ? (member?.task ?? null) : ((await findTask(tx, team.name, name))?.id ?? null);
      if (!isUser && task === null) await getMember(tx, team.name, name);
      const box = { team: team.name, name: member?.name ?? (isUser ? USER : ""), task };
      // A person, an outside worker or a command has no turn that delivers mail, so listing their mail counts as
      // delivery.
      const receives = isUser || (member?.outside && member.role === "worker") || actor.role === "command";
      const received = receives ? await receiveMail(tx, box, limit) : [];
      const latest = await latestMailOf(tx, box, limit);
      // Mail that this call has delivered must be shown, even if it is older than the latest `limit` messages.
      const shown = [...new Map([...received, ...latest].map((message) => [message.id, message])).values()];
      return shown
        .slice(0, limit)
        .sort((a, b) => a.id - b.id)
        .map(messageView);
    }),
});

export const mailList = teamAction({
  summary: "Show a team's mail, with the delivery state of each message",
  route: "GET /teams/:team/mail",
  who: everyone,
  input: { from: z.string().optional(), limit: z.number().int().positive().max(10_000).default(500) },
  output: z.array(MessageView),
  handle: ({ store, team, actor }, { from, limit }) =>
    store.read(
      async (reader): Promise<MessageView[]> =>
        (await latestMail(reader, team.name, actor.session ? actor.name : from, limit)).map(messageView),
    ),
});
