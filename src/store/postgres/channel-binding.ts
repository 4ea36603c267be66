import type pg from "pg";

export class NoChannelBinding extends Error {
  constructor() {
    super("channel_binding is required, and the server does not offer it");
  }
}

/**
 * `pg` uses channel binding where the server offers it, but cannot insist. This fails the login, before any password
 * is sent, if the server asks for it in another way or not at all.
 */
export function requireChannelBinding({ connection }: pg.Client): void {
  let hasProvedItself = false;
  function refuse(): void {
    connection.stream.destroy();
    connection.emit("error", new NoChannelBinding());
  }
  connection
    .on("authenticationCleartextPassword", refuse)
    .on("authenticationMD5Password", refuse)
    .on("authenticationSASL", ({ mechanisms }) => mechanisms.includes("SCRAM-SHA-256-PLUS") || refuse())
    // `pg` fails the login itself if the proof in this message is wrong.
    .on("authenticationSASLFinal", () => {
      hasProvedItself = true;
    })
    .once("readyForQuery", () => hasProvedItself || refuse());
}
