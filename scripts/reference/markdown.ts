/** A help text or a description as Markdown: options become code, and `docs/PAGE.md` becomes a link. */
export function prose(text: string): string {
  return text
    .split(/(`[^`]*`)/)
    .map((piece) =>
      piece.startsWith("`")
        ? piece
        : piece
            .replace(/[*<]/g, "\\$&")
            .replace(/(?<![\w-])--[a-z][a-z-]*/g, "`$&`")
            .replace(/docs\/(([\w-]+)\.md(#[\w-]+)?)/g, "[$2]($1)"),
    )
    .join("");
}

export function table(heads: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(heads), `|${"---|".repeat(heads.length)}`, ...rows.map(line)].join("\n");
}

const region = /(<!-- generated: (.+?) -->\n)[\s\S]*?(<!-- end -->)/g;

/** The names of a page's generated regions. Each starts with `<!-- generated: NAME -->` and ends with `<!-- end -->`. */
export function regionsOf(page: string): string[] {
  return [...page.matchAll(region)].map(([, , name = ""]) => name);
}

/** The page, with each generated region written anew. */
export function fillRegions(page: string, content: (name: string) => string): string {
  return page.replace(region, (_, start: string, name: string, end: string) => `${start}${content(name)}\n\n${end}`);
}
