import * as z from "zod";
import { checkAddress, isRemote } from "../../board/mail/bridge-address.ts";
import { type Mailbox, receiveMail } from "../../board/mail/delivery.ts";
import { Receipt, sendMail } from "../../board/mail/mail.ts";
import { findMember, findTask, getMember, settingsOf } from "../../board/records.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { nameKey, USER } from "../../model/names.ts";
import { filledText } from "../../model/plan.ts";
import type { Reader } from "../../store/store.ts";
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
    say: ({ messages }) =>
      JSON.stringify(
        messages.map(({ id, to, status, followUp }) => ({ id, to, status, ...(followUp && { followUp }) })),
      ),
  },
  handle: ({ write, actor, home, cwd }, { to, text, summary }) =>
    write(async (tx, team): Promise<Sent> => {
      const settings = await settingsOf(tx, team);
      // Mail can become a task. Another team may have a freer mode than this one, so there the sender's own is the limit.
      const leavesTeam = to.includes("@") && !to.endsWith(`@${team.name}`);
      const ceiling = actor.session && leavesTeam ? actor.session.rights : ceilingOf(actor, settings);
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
    const team = context.actor.role === "person" ? (named ?? input.team) : (input.team ?? named);
    return send.handle(context, { ...input, team });
  },
});

export const mailInbox = teamAction({
  summary: "Show the mail of a member, a task or the user",
  route: "POST /teams/:team/inbox",
  who: writers,
  input: { name: z.string().optional(), limit: z.number().int().positive().max(10_000).default(200) },
  output: z.array(MessageView),
  handle: ({ write, actor }, { name = actor.name, limit }) =>
    write(async (tx, team) => {
      if (actor.role !== "person" && nameKey(name) !== nameKey(actor.name))
        throw new Problem("refused", "you may read only your own mail.");
      const { box, hasTurns } = await mailboxNamed(tx, team.name, name);
      // For a reader that has no turns to deliver its mail, listing the mail counts as delivery.
      const received = hasTurns && actor.role !== "command" ? [] : await receiveMail(tx, box, limit);
      // Mail that this call has delivered must be shown, even if it is older than the latest `limit` messages.
      const all = new Map(
        [...received, ...(await latestMailOf(tx, box, limit))].map((message) => [message.id, message]),
      );
      const shown = [...all.values()].slice(0, limit);
      return shown.sort((a, b) => a.id - b.id).map(messageView);
    }),
});

/** The mailbox of the user, a member or a task. The user and outside workers have no turns. */
async function mailboxNamed(reader: Reader, team: string, name: string): Promise<{ box: Mailbox; hasTurns: boolean }> {
  if (nameKey(name) === USER) return { box: { team, name: USER, task: null }, hasTurns: false };
  if (!(await findMember(reader, team, name)) && (await findTask(reader, team, name)))
    return { box: { team, name: "", task: name }, hasTurns: true };
  const member = await getMember(reader, team, name);
  return {
    box: { team, name: member.name, task: member.task },
    hasTurns: !(member.outside && member.role === "worker"),
  };
}

export const mailList = teamAction({
  summary: "Show a team's mail, with the delivery state of each message",
  route: "GET /teams/:team/mail",
  who: everyone,
  input: { from: z.string().optional(), limit: z.number().int().positive().max(10_000).default(500) },
  output: z.array(MessageView),
  handle: async ({ store, team, actor }, { from, limit }) =>
    (await store.read((reader) => latestMail(reader, team.name, actor.session ? actor.name : from, limit))).map(
      messageView,
    ),
});
