import { html } from "hono/html";
import { plain } from "../text/layout.ts";

/** Made by `html`, which escapes every value that is not markup itself. */
export type Markup = ReturnType<typeof html>;

/** Running text, with what stands between backticks as code. */
export function words(text: string): Markup {
  const pieces = plain(text).split(/`([^`\n]+)`/);
  return html`${pieces.map((piece, index) => (index % 2 === 1 ? html`<code>${piece}</code>` : piece))}`;
}

export function section(title: string, body: Markup | null): Markup | null {
  return body && html`<section><h2>${title}</h2>${body}</section>`;
}

export function badge(status: string): Markup {
  return html`<span class="badge" data-is="${status}">${status}</span>`;
}
