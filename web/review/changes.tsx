import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { InputOf } from "../../src/actions/index.ts";
import type { Changes as ChangeList } from "../../src/actions/results/diffs.ts";
import type { FileChange } from "../../src/git/inspect/changes.ts";
import { counted } from "../../src/model/text.ts";
import { call } from "../data/api.ts";
import { linkOver } from "../data/place.ts";
import { useVersioned } from "../data/query.ts";
import { type Fields, Form } from "../parts/form.tsx";
import { Empty, Loaded } from "../parts/marks.tsx";
import { reviewKey, type Subject, useReview } from "./draft.ts";
import { Counts, Files } from "./files.tsx";
import { NoteBox } from "./lines.tsx";

type Input = InputOf<"team.changes"> & Subject;

export function unfolder(input: Input, { range }: ChangeList): (file: FileChange) => Promise<FileChange> {
  return async ({ path }) => {
    const now = await call("team.changes", { ...input, file: path });
    if (now.range?.to !== range?.to || !now.files[0]) throw new Error("The work has changed. Show its latest version.");
    return now.files[0];
  };
}

interface ChangesProps {
  of: Input;
  /** Differs whenever the change may have. */
  version: unknown;
  /** An ask waits on this work, and its form sends the comments. */
  asked?: boolean;
  /** Controls that choose what is shown. */
  children?: ComponentChildren;
}

/** A change, to be read and commented on. */
export function Changes({ version, children, ...rest }: ChangesProps): VNode {
  return (
    <section class="changes" aria-label="Changes">
      {children && <div class="row">{children}</div>}
      <Latest key={JSON.stringify(rest.of)} version={version} {...rest} />
    </section>
  );
}

function Latest({ version, ...rest }: ChangesProps): VNode {
  const query = useVersioned("team.changes", rest.of, version);
  return <Loaded query={query}>{(latest) => <Pinned latest={latest} {...rest} />}</Loaded>;
}

/** What is being read stays until the reader asks for newer work, so an approval names what was really seen. */
function Pinned({ of, latest, asked }: Pick<ChangesProps, "of" | "asked"> & { latest: ChangeList }): VNode {
  const [pinned, pin] = useState(latest);
  const review = useReview(of);
  const [sentTo, setSentTo] = useState<string>();
  const isOutdated = pinned.files.length > 0 && JSON.stringify(latest.files) !== JSON.stringify(pinned.files);
  useLayoutEffect(() => {
    if (!isOutdated) pin(latest);
  }, [latest]);
  const shown = isOutdated ? pinned : latest;
  const { files, range, landed } = shown;
  const commit = range?.to ?? shown.commit;
  useLayoutEffect(() => {
    review.markSeen(commit);
  }, [commit, asked]);
  if (files.length === 0) return <Empty title="No changes yet" />;
  const commenting = range ? { ...review, commit: range.to, onOld: !of.sinceReview } : undefined;
  async function send({ text }: Fields): Promise<void> {
    if (!range) return;
    setSentTo((await call("team.review", { team: of.team, task: of.task, range, ...review.toSend(text) })).task);
    review.setNotes([]);
  }
  const earlier = review.notes.filter((note) => note.commit !== commit);
  return (
    <>
      {isOutdated && (
        <p class="banner row tone-warn sticky" role="status">
          The work has changed since you opened this.
          <button type="button" onClick={() => pin(latest)}>
            Show the latest
          </button>
        </p>
      )}
      <p class="row wrap">
        <b>{counted(files.length, "file")}</b> <Counts files={files} />
        <span class="dim">{landed ? "Landed" : "Not landed"}</span>
        <span class="id">{commit?.slice(0, 7)}</span>
        {commenting && <span class="dim">Choose a line's number to comment on it.</span>}
      </p>
      {commenting &&
        earlier.map((note, index) => (
          <div key={index}>
            <span class="id">{`${note.file}:${note.line}, in the earlier version ${note.commit.slice(0, 7)}`}</span>
            <NoteBox note={note} commenting={commenting} />
          </div>
        ))}
      <Files key={commit} files={files} commenting={commenting} unfold={unfolder(of, shown)} />
      {range && !asked && (
        <Form
          class={`reply send${review.notes.length > 0 ? " sticky" : ""}`}
          draft={`${reviewKey(of)} text`}
          submit={send}
        >
          <textarea name="text" rows={1} aria-label="Your review" placeholder="What should change?" />
          {review.notes.length > 0 && <span>with {counted(review.notes.length, "line comment")}</span>}
          <button type="submit">Send review</button>
          <output class="dim">{sentTo && <a href={linkOver({ task: sentTo })}>Sent to task {sentTo}.</a>}</output>
        </Form>
      )}
    </>
  );
}
