import type { ComponentChildren, InputHTMLAttributes, VNode } from "preact";
import { useState } from "preact/hooks";
import { Dialog } from "./dialog.tsx";
import { type Fields, Form } from "./form.tsx";

interface SheetProps {
  /** The words on the button that opens it. */
  label: string;
  look?: "main" | "quiet" | undefined;
  title: string;
  /** The words on the button that sends it. */
  verb: string;
  draft?: string;
  /** Stands beside that button. */
  note?: ComponentChildren;
  submit(fields: Fields): Promise<unknown>;
  children?: ComponentChildren;
}

/** A button that opens a form in a dialog, which closes once its action has succeeded. */
export function SheetButton({ label, look, title, verb, draft, note, submit, children }: SheetProps): VNode {
  const [open, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <button type="button" class={look} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && (
        <Dialog kind="sheet" title={title} onClose={close}>
          <Form class="fields" draft={draft} submit={(fields) => submit(fields).then(close)}>
            {children}
            <footer>
              <span class="dim">{note}</span>
              <button type="submit" class="main">
                {verb}
              </button>
            </footer>
          </Form>
        </Dialog>
      )}
    </>
  );
}

type Common = "required" | "autofocus" | "placeholder" | "class";
interface FieldProps extends Pick<InputHTMLAttributes, Common> {
  label: string;
  name: string;
  /** What it holds at first. */
  initial?: string | number | null | undefined;
  /** Makes it a field of several lines. */
  rows?: number;
}

export function Field({ label, initial, rows, ...rest }: FieldProps): VNode {
  // A later `initial` must not replace what the user is typing.
  const [defaultValue] = useState(String(initial ?? ""));
  const props = { ...rest, defaultValue, "aria-label": label };
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: either branch is a control
    <label>
      {label}
      {rows ? <textarea {...props} rows={rows} /> : <input {...props} autocomplete="off" />}
    </label>
  );
}

export function Checkbox({
  name,
  value,
  children,
}: {
  name: string;
  value?: string;
  children: ComponentChildren;
}): VNode {
  return (
    <label class="tick">
      <input type="checkbox" name={name} value={value ?? "on"} /> {children}
    </label>
  );
}
