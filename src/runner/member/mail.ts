import type { Conversation, Tool } from "../../agents/agent.ts";
import { putBackUnread, takeMail, unreadMail } from "../../board/mail/delivery.ts";
import type { Operation, Steering } from "./operation.ts";
import type { MemberSession } from "./session.ts";
import type { Transcript } from "./transcript.ts";

// The two ways in which mail reaches a member in the middle of a turn.

/** Adds the mail that has come during the turn to the tool's result. */
export function withMail(session: MemberSession, tool: Tool): Tool {
  return {
    ...tool,
    async call(input, signal) {
      const result = await tool.call(input, signal);
      if (result.last || signal.aborted || !session.operation?.steering || session.attempt?.handingIn) return result;
      const unread = await session.runner.read((reader) => unreadMail(reader, session.mailbox));
      if (unread.length === 0) return result;
      const mail = await session.write((tx) => takeMail(tx, session.mailbox));
      return { ...result, text: `${result.text}\n${session.readMail(mail)}` };
    },
  };
}

/** Passes mail straight into the running turn, if the agent can take it there. What it does not read is queued again. */
export function steeringFor(
  session: MemberSession,
  operation: Operation,
  conversation: Conversation,
  transcript: Transcript,
): Steering {
  let isRefused = false;
  async function deliver(): Promise<void> {
    const mail = await session.write((tx) => takeMail(tx, session.mailbox));
    if (mail.length === 0) return;
    const text = session.readMail(mail);
    if (await conversation.steer?.(text).catch(() => false)) return transcript.add("prompt", text);
    isRefused = true;
    await session.write((tx) => putBackUnread(tx, mail));
  }
  const steering: Steering = {
    underWay: null,
    start() {
      // While one of Teamwright's tools runs, mail comes with that tool's result instead.
      const isInTool = operation.calls.size > 0 || operation.isWaiting || session.attempt?.handingIn;
      if (!conversation.steer || isRefused || isInTool || steering.underWay) return;
      steering.underWay = deliver().finally(() => {
        steering.underWay = null;
        session.runner.wake();
      });
      session.runner.background(steering.underWay);
    },
  };
  return steering;
}
