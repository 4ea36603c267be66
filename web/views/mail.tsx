import type { VNode } from "preact";
import { useEffect, useId, useState } from "preact/hooks";
import { oneLine, plain } from "../../src/faces/text/plain.ts";
import { USER } from "../../src/model/names.ts";
import type { MessageView } from "../../src/views/mail.ts";
import type { Status } from "../../src/views/status.ts";
import { call } from "../data/api.ts";
import { moment } from "../data/format.ts";
import { useQuery } from "../data/query.ts";
import { Form } from "../parts/acts.tsx";
import { Chip, Empty, Loaded, Name } from "../parts/marks.tsx";
import type { ViewProps } from "./view.ts";

const LATEST = 2_000;

/** With `choices`, the reader may change the recipient. */
export function Compose({ team, to, choices }: { team: string; to: string; choices?: string[] }): VNode {
  const list = useId();
  const [receipt, setReceipt] = useState("");
  async function send(fields: Partial<Record<string, string>>): Promise<void> {
    setReceipt("");
    const { messages, running } = await call("mail.send", { team, to: fields.to ?? to, text: fields.text ?? "" });
    const reached = messages.map(({ to, followUp }) => (followUp ? `a new task, ${followUp}` : to));
    setReceipt(`Sent to ${reached.join(", ")}.${running ? "" : " It waits until a runner is started."}`);
  }
  return (
    <Form class="reply compose" submit={send}>
      {choices && (
        <>
          <input
            key={to}
            name="to"
            aria-label="To"
            placeholder="To"
            list={list}
            defaultValue={to}
            required
            autocomplete="off"
          />
          <datalist id={list}>
            {choices.map((choice) => (
              <option key={choice} value={choice} />
            ))}
          </datalist>
        </>
      )}
      <textarea
        name="text"
        rows={1}
        required
        aria-label="Message"
        placeholder={choices ? "Message" : `Write to ${to}`}
      />
      <button type="submit" class="main">
        Send
      </button>
      <output class="dim">{receipt}</output>
    </Form>
  );
}

function isUnread({ to, status }: MessageView): boolean {
  return to === USER && status === "queued";
}

/** How many of the latest messages wait for the user. */
export function Unread({ team }: { team: string }): VNode | null {
  const count = useQuery("mail.list", { team, limit: 200 }).data?.filter(isUnread).length;
  return count ? <b class="badge">{count}</b> : null;
}

/** A thread is all that passed between two addresses. */
function threadOf({ from, to }: MessageView): string {
  return [from, to].sort().join(" · ");
}

function Message({ message, colors }: { message: MessageView; colors: Map<string, string> }): VNode {
  const { from, to, kind, text, summary, status, reason, createdAt } = message;
  return (
    <li class={from === USER ? "own" : undefined}>
      <p class="row">
        <Name name={from} color={colors.get(from)} /> <span class="dim">→ {to}</span>
        {kind !== "text" && <span class="id">{kind}</span>}
        <time>{moment(createdAt)}</time>
        <Chip state={status} />
      </p>
      {summary && <b class="prose">{plain(summary)}</b>}
      <p class="prose">{plain(text)}</p>
      {reason && <p class="dim prose">{reason}</p>}
    </li>
  );
}

function Threads({ status: { team, members, lead }, mail }: { status: Status; mail: MessageView[] }): VNode {
  const [chosen, choose] = useState<string>();
  const newestFirst = mail.toReversed();
  const threads = Map.groupBy(newestFirst, threadOf);
  const shown = threads.get(chosen ?? "") ?? newestFirst;
  const colors = new Map(members.map(({ name, color }) => [name, color]));
  const unread = newestFirst.find(isUnread)?.id;
  useEffect(() => {
    // For a person, to look is to receive. If this fails, the mail still shows as queued.
    if (unread && !document.hidden) call("mail.inbox", { team }).catch(() => {});
  }, [unread, document.hidden]);
  const first = chosen ? shown.at(-1) : undefined;
  const to = first ? (first.from === USER ? first.to : first.from) : (lead ?? "");
  return (
    <div class="mail">
      <nav aria-label="Threads">
        <button type="button" aria-current={!chosen} onClick={() => choose(undefined)}>
          <b>All mail</b> <small>{mail.length < LATEST ? mail.length : `last ${LATEST}`}</small>
        </button>
        {[...threads].map(([name, messages]) => (
          <button key={name} type="button" aria-current={name === chosen} onClick={() => choose(name)}>
            <b>{name}</b> <small>{messages.length}</small>
            <span class="dim">{oneLine(messages[0]?.text ?? "", 80)}</span>
          </button>
        ))}
      </nav>
      <div>
        {mail.length === 0 ? (
          <Empty title="No mail yet">Write to a member, to a task's id, or to * for everyone.</Empty>
        ) : (
          <div class="pane from-end">
            <ol class="messages">
              {shown.toReversed().map((message) => (
                <Message key={message.id} message={message} colors={colors} />
              ))}
            </ol>
          </div>
        )}
        <Compose team={team} to={to} choices={["*", ...colors.keys()]} />
      </div>
    </div>
  );
}

export function Mail({ status }: ViewProps): VNode {
  const query = useQuery("mail.list", { team: status.team, limit: LATEST });
  return <Loaded query={query}>{(mail) => <Threads status={status} mail={mail} />}</Loaded>;
}
