import type { ComponentChildren, InputHTMLAttributes, VNode } from "preact";
import { useState } from "preact/hooks";
import { type Fields, Form } from "./acts.tsx";
import { Dialog } from "./dialog.tsx";

export interface SheetProps {
  title: string;
  /** The words on the button that sends it. */
  verb: string;
  draft?: string;
  /** Stands beside that button. */
  note?: ComponentChildren;
  submit(fields: Fields): Promise<unknown>;
  children?: ComponentChildren;
}

/** A form in a dialog, which closes once its action has succeeded. */
export function Sheet({
  title,
  verb,
  draft,
  note,
  submit,
  children,
  onClose,
}: SheetProps & { onClose(): void }): VNode {
  return (
    <Dialog kind="sheet" title={title} onClose={onClose}>
      <Form class="fields" draft={draft} submit={(fields) => submit(fields).then(onClose)}>
        {children}
        <footer>
          <span class="dim">{note}</span>
          <button type="submit" class="main">
            {verb}
          </button>
        </footer>
      </Form>
    </Dialog>
  );
}

/** A button that opens a sheet. */
export function SheetButton({ label, look, ...sheet }: SheetProps & { label: string; look?: "main" | "quiet" }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={look} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && <Sheet {...sheet} onClose={() => setOpen(false)} />}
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

export function Tick({ name, value, children }: { name: string; value?: string; children: ComponentChildren }): VNode {
  return (
    <label class="tick">
      <input type="checkbox" name={name} value={value ?? "on"} /> {children}
    </label>
  );
}
