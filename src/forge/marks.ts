// The token is often a person's own, so its user's name cannot tell Teamwright's comments from that person's. Each
// comment therefore ends with a mark, which a page does not show.

export function withMark(text: string, key: string): string {
  return `${text}\n\n<!-- teamwright ${key} -->`;
}

/** The key of a comment's mark. A comment that only quotes one of Teamwright's has none. */
export function markOf(body: string): string | null {
  return /(?:^|\n)<!-- teamwright (\S+) -->\s*$/.exec(body)?.[1] ?? null;
}
