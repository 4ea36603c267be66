import { getMember } from "../../board/records.ts";
import { isProblem } from "../../model/errors.ts";
import type { Invocation } from "../cli/command.ts";
import { teamContext } from "../cli/team-context.ts";
import { display, type View } from "../terminal/display.ts";
import { Footer } from "../terminal/footer.ts";
import { runKey } from "../terminal/keys.ts";
import { addressOf, sendMail } from "../terminal/steer.ts";
import { TRANSCRIPT_POLL_MS, TranscriptPage } from "../terminal/transcript.ts";

/** Follows one member's transcript and takes lines of mail for it, until Ctrl+C or until its team is deleted. */
export async function showPane(cli: Invocation, memberName: string): Promise<void> {
  const app = await cli.open();
  const context = await teamContext(app, cli.team);
  const { store } = context;
  const { team, name } = await store.read((reader) => getMember(reader, context.team.name, memberName));
  const subject = { kind: "member", id: name } as const;
  const footer = new Footer();
  const controls = { app, team, footer };
  const transcript = new TranscriptPage(controls, subject);
  const closed = new AbortController();
  footer.prompt({
    label: "›",
    placeholder: `mail to ${name}`,
    stays: true,
    submit: (text) => sendMail(controls, addressOf(subject, team), text),
  });
  const view: View = {
    footer,
    async refresh() {
      await transcript.refresh();
      const status = transcript.member?.status;
      return status === "working" || status === "waiting" ? TRANSCRIPT_POLL_MS : null;
    },
    draw(width, height) {
      const below = footer.draw(width, []);
      return [...transcript.draw(width, height - below.length), ...below];
    },
    press(key) {
      if (!footer.press(key) && !runKey(transcript.keys(), key)) transcript.pager.press(key);
    },
    interrupt: () => closed.abort(),
  };
  await display(store, team, view, closed.signal).catch((error) => {
    if (!isProblem(error, "unknown")) throw error;
  });
}
