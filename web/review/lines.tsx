import { Fragment, type VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { literal } from "../../src/faces/text/layout.ts";
import type { FileChange } from "../../src/git/inspect/changes.ts";
import { number } from "../data/format.ts";
import type { Note } from "./draft.ts";
import { highlight } from "./highlight.ts";
import { type Line, linesOf } from "./patch.ts";

/** Lines that are drawn before the reader asks for more. */
export const LINES = 1_500;

/** How comments are made on the change that is shown. */
export interface Commenting {
  commit: string;
  /** Whether removed lines can be commented on. */
  onOld: boolean;
  notes: Note[];
  setNotes(notes: Note[]): void;
}

const signs = { added: "+", removed: "−", same: " ", hunk: "", note: "" };

/** Each key that is pressed is saved, so a comment needs no button to keep it. */
export function NoteBox({ note, commenting }: { note: Note; commenting: Commenting }): VNode {
  const { notes, setNotes } = commenting;
  const ref = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (note.text === "") ref.current?.focus();
  }, []);
  const remove = (): void => setNotes(notes.filter((other) => other !== note));
  return (
    <div class="remark">
      <textarea
        ref={ref}
        rows={1}
        aria-label={`Your comment on ${note.file}:${note.line}`}
        placeholder="It is sent with your review"
        value={note.text}
        onInput={({ currentTarget: { value } }) =>
          setNotes(notes.map((other) => (other === note ? { ...note, text: value } : other)))
        }
      />
      <button type="button" class="quiet" onClick={remove}>
        Remove
      </button>
    </div>
  );
}

/** Tab stops once in a file, and the arrow keys lead from line to line. */
function moveFocus(event: KeyboardEvent & { currentTarget: HTMLButtonElement }): void {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const buttons = [...(event.currentTarget.closest(".lines")?.querySelectorAll<HTMLElement>("button.numbers") ?? [])];
  buttons[buttons.indexOf(event.currentTarget) + step]?.focus();
}

function placeOf({ path, oldPath }: FileChange, line: Line): Pick<Note, "file" | "line" | "side"> | null {
  if (line.new !== undefined) return { file: path, line: line.new, side: "new" };
  return line.old === undefined ? null : { file: oldPath, line: line.old, side: "old" };
}

export function Lines({ file, commenting }: { file: FileChange; commenting: Commenting | undefined }): VNode {
  const [limit, setLimit] = useState(LINES);
  const all = useMemo(() => linesOf(file.patch ?? ""), [file.patch]);
  const rows = useMemo(() => {
    const lines = all.slice(0, limit);
    const tokens = highlight(file.path, lines);
    return lines.map((line) => ({
      line,
      at: placeOf(file, line),
      code: (
        <code>
          <i>{signs[line.kind]}</i>
          {tokens.get(line)?.map(({ text, kind }) => <span class={kind}>{literal(text)}</span>) ?? literal(line.text)}
        </code>
      ),
    }));
  }, [all, limit]);
  const notes = commenting?.notes.filter(({ commit }) => commit === commenting.commit) ?? [];
  const canComment = (at: Pick<Note, "side"> | null): boolean => !!at && (at.side === "new" || !!commenting?.onOld);
  const first = rows.findIndex(({ at }) => canComment(at));
  return (
    <div class="lines">
      {rows.map(({ line, at, code }, index) => {
        const note = notes.find(({ file, line, side }) => line === at?.line && side === at.side && file === at.file);
        const numbers = [line.old, line.new].map((value) => <span>{value}</span>);
        return (
          <Fragment key={index}>
            <div class={`line ${line.kind}`}>
              {commenting && at && canComment(at) ? (
                <button
                  type="button"
                  class="numbers"
                  tabIndex={index === first ? 0 : -1}
                  aria-label={`Comment on ${at.side === "old" ? "removed " : ""}line ${at.line}`}
                  onKeyDown={moveFocus}
                  onClick={() =>
                    note || commenting.setNotes([...commenting.notes, { ...at, commit: commenting.commit, text: "" }])
                  }
                >
                  {numbers}
                </button>
              ) : (
                <span class="numbers">{numbers}</span>
              )}
              {code}
            </div>
            {commenting && note && <NoteBox note={note} commenting={commenting} />}
          </Fragment>
        );
      })}
      {all.length > limit && (
        <p class="folded">
          <button type="button" onClick={() => setLimit(limit * 4)}>
            Show more of the other {number(all.length - limit)} lines
          </button>
        </p>
      )}
    </div>
  );
}
