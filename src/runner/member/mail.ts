import type { Tool } from "../../agents/agent.ts";
import { putBackUnread, takeMail, unreadMail } from "../../board/mail/delivery.ts";
import type { MemberSession } from "./session.ts";

// The two ways in which mail reaches a member in the middle of a turn.

/** Adds the mail that has come during the turn to the tool's result. */
export function withMail(session: MemberSession, tool: Tool): Tool {
  return {
    ...tool,
    async call(input, signal) {
      const result = await tool.call(input, signal);
      if (result.last || signal.aborted || !session.operation?.turn || session.attempt?.handingIn) return result;
      const unread = await session.runner.read((reader) => unreadMail(reader, session.mailbox));
      if (unread.length === 0) return result;
      const mail = await session.write((tx) => takeMail(tx, session.mailbox));
      return { ...result, text: `${result.text}\n${session.inbox.read(mail)}` };
    },
  };
}

/** Passes mail into the running turn, if the agent can take it there. What the agent does not read is queued again. */
export function steer(session: MemberSession): void {
  const { operation } = session;
  const turn = operation?.turn;
  const conversation = session.conversation.current?.conversation;
  if (!operation || !turn?.steerable || !conversation?.steer) return;
  if (turn.steering || operation.calls.size > 0 || operation.isWaiting || session.attempt?.handingIn) return;
  const deliver = async (): Promise<void> => {
    const mail = await session.write((tx) => takeMail(tx, session.mailbox));
    if (mail.length === 0) return;
    const text = session.inbox.read(mail);
    if (await conversation.steer?.(text).catch(() => false)) return turn.transcript.add("prompt", text);
    turn.steerable = false;
    await session.write((tx) => putBackUnread(tx, mail));
  };
  turn.steering = deliver().finally(() => {
    turn.steering = null;
    session.runner.wake();
  });
  session.runner.background(async () => turn.steering);
}
