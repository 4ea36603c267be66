import type { VNode } from "preact";
import type { Status } from "../../src/views/status.ts";
import { call } from "../data/api.ts";
import { readDraft, writeDraft } from "../data/drafts.ts";
import { wordsOf } from "../data/format.ts";
import type { Fields } from "../parts/acts.tsx";
import { Field, SheetButton, Tick } from "../parts/sheet.tsx";

export function AddCard({ status: { team, runners } }: { status: Status }): VNode {
  const draft = `card ${team}`;
  async function add({ title = "", after, triage, ...rest }: Fields): Promise<void> {
    // The board remembers the key, so even after a reload or a restart a card that is sent again is not added twice.
    const key = readDraft<string>(`${draft} key`) ?? crypto.randomUUID();
    writeDraft(`${draft} key`, key);
    const card = await call("task.add", { ...rest, team, key, title, after: wordsOf(after), triage: !!triage });
    writeDraft(`${draft} key`);
    if (!card.created && (card.title !== title.trim() || card.body !== (rest.body ?? "")))
      throw new Error(`Your earlier try was added, as task "${card.id}". Edit that, or press Add for a second card.`);
  }
  const note = runners.length === 0 && "It will wait until you start a runner.";
  return (
    <SheetButton label="Add card" title="Add a card" verb="Add" draft={draft} note={note} submit={add}>
      <Field label="Title" name="title" required autofocus />
      <Field label="Details" name="body" rows={4} placeholder="What a fresh agent needs, and how it will be judged" />
      <div class="pair">
        <Field label="After" name="after" placeholder="Task ids" />
        <Field label="Profile" name="profile" placeholder="Any" />
      </div>
      <Field label="Command" name="run" class="mono" placeholder="Runs in place of an agent" />
      <Tick name="triage">A rough idea: let the planner split it first</Tick>
      <Tick name="review" value="person">
        I review it before it lands
      </Tick>
    </SheetButton>
  );
}
