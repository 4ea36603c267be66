import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { linkOver } from "../data/place.ts";

export function closePanel(): void {
  location.hash = linkOver({});
}

interface DialogProps {
  /** A `panel` stands at the side, and a `sheet` in the middle. */
  kind: "panel" | "sheet";
  title: string;
  /** For a panel that shows code. */
  wide?: boolean;
  above?: ComponentChildren;
  onClose(): void;
  children: ComponentChildren;
}

/** The browser's own modal dialog, which holds the focus, closes on Escape and gives the focus back. */
export function Dialog({ kind, title, wide, above, onClose, children }: DialogProps): VNode {
  const ref = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      class={wide ? `${kind} wide` : kind}
      aria-labelledby={heading}
      onCancel={onClose}
      onMouseDown={({ target, currentTarget }) => {
        if (target === currentTarget && kind === "panel") onClose();
      }}
    >
      <header>
        <div>
          {above && <p class="row">{above}</p>}
          <h2 id={heading}>{title}</h2>
        </div>
        <button type="button" class="quiet" aria-label="Close" onClick={onClose}>
          ✕
        </button>
      </header>
      {children}
    </dialog>
  );
}
