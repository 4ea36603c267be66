import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import { oneLine, plain } from "../../src/faces/text/layout.ts";
import { USER } from "../../src/model/names.ts";
import type { MessageView } from "../../src/views/mail.ts";
import type { MemberView, Status } from "../../src/views/status.ts";
import { call } from "../data/api.ts";
import { useDraft } from "../data/drafts.ts";
import { moment } from "../data/format.ts";
import { useQuery } from "../data/query.ts";
import { ActionButton, Form } from "../parts/form.tsx";
import { Chip, Empty, Loaded, Name } from "../parts/marks.tsx";
import type { ViewProps } from "./view.ts";

const LATEST = 2_000;

/** With `choices`, the reader may change the recipient. */
export function Compose({ team, to, choices }: { team: string; to: string; choices?: string[] }): VNode {
  const list = useId();
  const [receipt, setReceipt] = useState("");
  // The chosen recipient stays for the next message. It is no field of the form, which is emptied after each.
  const [chosen = to, choose] = useDraft<string>(`recipient ${team} ${to}`);
  async function send(fields: Partial<Record<string, string>>): Promise<void> {
    setReceipt("");
    const { messages, running } = await call("mail.send", {
      team,
      to: choices ? chosen.trim() : to,
      text: fields.text ?? "",
    });
    const reached = messages.map(({ to, followUp }) => (followUp ? `a new task, ${followUp}` : to));
    setReceipt(`Sent to ${reached.join(", ")}.${running ? "" : " It waits until a runner is started."}`);
  }
  return (
    <Form class="reply compose" draft={`mail ${team} ${choices ? "" : to}`} submit={send}>
      {choices && (
        <>
          <input
            aria-label="To"
            placeholder="To"
            list={list}
            value={chosen}
            defaultValue={chosen}
            onInput={(event) => choose(event.currentTarget.value)}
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

/** Mail stays unread until the user says otherwise, so that a quick look or a reload cannot make them miss it. */
function MarkRead({ team, mail }: { team: string; mail: MessageView[] }): VNode | null {
  return mail.some(isUnread) ? (
    <ActionButton does={() => call("mail.inbox", { team, limit: LATEST })}>Mark all as read</ActionButton>
  ) : null;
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
        <Chip state={isUnread(message) ? "new" : status} />
      </p>
      {summary && <b class="prose">{plain(summary)}</b>}
      <p class="prose">{plain(text)}</p>
      {reason && <p class="dim prose">{reason}</p>}
    </li>
  );
}

function Messages({ mail, colors }: { mail: MessageView[]; colors: Map<string, string> }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section class="pane from-end" aria-label="Mail" tabIndex={0}>
      <ol class="messages">
        {mail.map((message) => (
          <Message key={message.id} message={message} colors={colors} />
        ))}
      </ol>
    </section>
  );
}

/** What has passed between the user and one member. */
export function MailWith({ team, member: { name, color } }: { team: string; member: MemberView }): VNode | null {
  const { data = [] } = useQuery("mail.list", { team, limit: LATEST });
  const mail = data.filter(({ from, to }) => (from === name && to === USER) || (from === USER && to === name));
  return mail.length > 0 ? <Messages mail={mail} colors={new Map([[name, color]])} /> : null;
}

function Threads({ status: { team, members, lead }, mail }: { status: Status; mail: MessageView[] }): VNode {
  const [chosen, choose] = useState<string>();
  const newestFirst = mail.toReversed();
  const threads = Map.groupBy(newestFirst, threadOf);
  const shown = threads.get(chosen ?? "") ?? newestFirst;
  const colors = new Map(members.map(({ name, color }) => [name, color]));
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
        <MarkRead team={team} mail={mail} />
        {mail.length === 0 ? (
          <Empty title="No mail yet">Write to a member, to a task's id, or to * for everyone.</Empty>
        ) : (
          <Messages mail={shown.toReversed()} colors={colors} />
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
