import type { Teamwright } from "../../app.ts";
import { crosses, hasCrossingMail } from "../../board/mail/bridge-out.ts";
import { messageOf } from "../../model/errors.ts";
import type { Event } from "../../model/events.ts";
import { warn } from "./output.ts";

export interface Relay {
  notice(event: Event): void;
  close(): Promise<void>;
}

/**
 * Relays mail to other installations while a runner works. The relay's code is loaded only once the team has such mail.
 */
export async function relayOnDemand(app: Teamwright, team: string): Promise<Relay> {
  const closed = new AbortController();
  let relaying: Promise<void> | undefined;
  const relay = async (): Promise<void> => (await import("../bridge/relay.ts")).relayMail(app, team, closed.signal);
  const start = (): void => {
    relaying ??= relay().catch((error) => warn([`mail to other installations stays queued: ${messageOf(error)}`]));
  };
  if (await app.installation.store.read((reader) => hasCrossingMail(reader, team))) start();
  return {
    notice(event) {
      if (event.type === "message.sent" && crosses(event)) start();
    },
    async close() {
      closed.abort();
      await relaying;
    },
  };
}
