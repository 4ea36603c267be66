import { useMutation } from "@tanstack/preact-query";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { readDraft, writeDraft } from "../data/drafts.ts";
import { changed } from "../data/live.ts";
import { Failure } from "./marks.tsx";

/** The fields of a form that are filled in, with the name and value of the button that was pressed. */
export type Fields = Partial<Record<string, string>>;

/** A double click's second half would act on whatever has taken the place of the thing that was clicked. */
function dropSecondClick(event: MouseEvent): void {
  if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.preventDefault();
}

interface ActionButtonProps {
  does(): Promise<unknown>;
  main?: boolean;
  /** It keeps its place and can be focused, but does nothing. */
  off?: boolean;
  children: ComponentChildren;
}

/** A button that calls an action, and says so if that fails. */
export function ActionButton({ does, main, off, children }: ActionButtonProps): VNode {
  return (
    <Form class="act" submit={async () => off || does()}>
      <button type="submit" class={main ? "main" : undefined} aria-disabled={off}>
        {children}
      </button>
    </Form>
  );
}

type Draft = Record<string, string | boolean>;

function remember(key: string, { name, type, value, checked }: HTMLInputElement): void {
  if (name) writeDraft(key, { ...readDraft<Draft>(key), [name]: type === "checkbox" ? checked : value });
}

function restore(key: string, form: HTMLFormElement): void {
  for (const [name, value] of Object.entries(readDraft<Draft>(key) ?? {})) {
    const field = form.elements.namedItem(name);
    if (field) Object.assign(field, typeof value === "boolean" ? { checked: value } : { value });
  }
}

interface FormProps {
  class?: string;
  /** The name under which what is typed is kept until it has been sent. */
  draft?: string;
  submit(fields: Fields): Promise<unknown>;
  children: ComponentChildren;
}

/** It is emptied only once its action has succeeded, so a refusal loses nothing that was typed. */
export function Form({ submit, draft, children, ...rest }: FormProps): VNode {
  const ref = useRef<HTMLFormElement>(null);
  const { mutate, isPending, error } = useMutation({
    networkMode: "always",
    async mutationFn(fields: Fields) {
      await submit(fields);
      if (draft) writeDraft(draft);
      ref.current?.reset();
    },
    onSettled: () => changed.set(null),
  });
  useLayoutEffect(() => {
    if (draft && ref.current) restore(draft, ref.current);
  }, [draft]);
  return (
    <form
      {...rest}
      ref={ref}
      aria-busy={isPending}
      onClick={dropSecondClick}
      onInput={({ target }) => draft && remember(draft, target as HTMLInputElement)}
      onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
        // With a choice of buttons, a shortcut must not make it.
        const single = currentTarget.querySelectorAll("[type=submit]").length === 1;
        if (key === "Enter" && (ctrlKey || metaKey) && single) currentTarget.requestSubmit();
      }}
      onSubmit={(event) => {
        event.preventDefault();
        const fields = [...new FormData(event.currentTarget, event.submitter)];
        if (!isPending) mutate(Object.fromEntries(fields.filter(([, value]) => String(value).trim())) as Fields);
      }}
    >
      {children}
      <Failure error={error?.message} />
    </form>
  );
}
