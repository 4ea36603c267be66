import type { Command } from "commander";
import type { Sent } from "../../../actions/mail/mail.ts";
import { USER } from "../../../model/names.ts";
import { drawMail, drawReceipts } from "../../text/mail.ts";
import { handler, type Invocation, sayIfIdle, teamCommand } from "../command.ts";
import { exit, say } from "../output.ts";
import { wholeNumber } from "../values.ts";

export function declare(program: Command): void {
  teamCommand(
    program,
    "send <to> <text>",
    "Send mail to a member, name@team, *, a task's id, uds:PATH or bridge:PEER. With no runner at work, it is queued",
  )
    .option("--summary <text>", "a few words that stand for it in lists")
    .action(handler(send));

  teamCommand(program, "inbox [name]", "Show your mail, or a member's or a task's")
    .option("--sent", "what was sent, with its delivery state")
    .option("--limit <n>", "at most this many, from the newest", wholeNumber(1, 10_000))
    .action(
      handler<{ sent?: boolean; limit?: number }, [string?]>(async ({ call, team, show, options }, name) => {
        const { sent, limit } = options;
        const mail = sent
          ? call("mail.list", { team, limit, from: name ?? USER })
          : call("mail.inbox", { team, limit, name });
        show(await mail, drawMail);
      }),
    );
}

async function send(cli: Invocation<{ summary?: string }>, to: string, text: string): Promise<number> {
  const queued = await cli.call("mail.send", { team: cli.team, to, text, ...cli.options });
  const remote = (await import("../../../board/mail/bridge-address.ts")).isRemote(to);
  // Mail from a member is relayed by its runner.
  const sent = remote && !cli.member ? await relayNow(cli, queued) : queued;
  cli.show(sent, drawReceipts);
  const waits = sent.messages.some(({ status, to }) => status === "queued" && to !== USER);
  if (waits && !sent.running) {
    if (remote) say("It is tried again while `teamwright serve` or the team's runner is running.");
    else await sayIfIdle(cli, sent);
  }
  return sent.messages.some(({ status }) => status === "undeliverable") ? exit.failure : exit.success;
}

/** Tries once to reach the other installation, and returns the receipts as they then stand. */
async function relayNow({ open, call }: Invocation, sent: Sent): Promise<Sent> {
  const { team } = sent;
  await (await import("../../bridge/relay.ts")).flushMail(await open(), team);
  const mail = await call("mail.list", { team, from: USER });
  const messages = sent.messages.map((receipt) => {
    const now = mail.find(({ id }) => id === receipt.id);
    if (now?.reason) say(`${receipt.to}: ${now.reason}`);
    return { ...receipt, status: now?.status ?? receipt.status };
  });
  return { ...sent, messages };
}
