import type { VNode } from "preact";
import type { Status } from "../../src/views/status.ts";
import type { TaskDetail } from "../../src/views/tasks.ts";
import { call } from "../data/api.ts";
import { readDraft, writeDraft } from "../data/drafts.ts";
import { wordsOf } from "../data/format.ts";
import type { Fields } from "../parts/form.tsx";
import { Checkbox, Field, SheetButton } from "../parts/sheet.tsx";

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
      <Checkbox name="triage">A rough idea: let the planner split it first</Checkbox>
      <Checkbox name="review" value="person">
        I review it before it lands
      </Checkbox>
    </SheetButton>
  );
}

export function EditTask({ task, look }: { task: TaskDetail; look?: "quiet" }): VNode {
  const { team, id } = task;
  async function save(fields: Fields): Promise<void> {
    // A task that is under way refuses most fields, so only those that differ are sent.
    const names = ["title", "body", "profile", "run", "check"] as const;
    const edited = names.filter((name) => (fields[name] ?? "") !== (task[name] ?? ""));
    const wanted = wordsOf(fields.after);
    const priority = Number(fields.priority ?? 0);
    if (!Number.isInteger(priority)) throw new Error("The priority must be a whole number.");
    await call("task.edit", {
      ...{ team, id, ...Object.fromEntries(edited.map((name) => [name, fields[name] ?? ""])) },
      after: wanted.filter((other) => !task.after.includes(other)),
      priority: priority === task.priority ? undefined : priority,
    });
    const after = task.after.filter((other) => !wanted.includes(other));
    if (after.length > 0) await call("task.link", { team, id, after, remove: true });
  }
  return (
    <SheetButton
      label={look ? "Edit task" : "Edit"}
      look={look}
      title={`Edit task ${id}`}
      verb="Save"
      draft={`edit ${team} ${id}`}
      submit={save}
    >
      <Field label="Title" name="title" initial={task.title} required autofocus />
      <Field label="Details" name="body" initial={task.body} rows={6} />
      <div class="pair">
        <Field label="After" name="after" initial={task.after.join(", ")} placeholder="Task ids" />
        <Field label="Priority" name="priority" initial={task.priority} />
        <Field label="Profile" name="profile" initial={task.profile} required={task.profile !== null} />
        <Field label="Check" name="check" class="mono" initial={task.check} required={task.check !== null} />
      </div>
      {task.run !== null && <Field label="Command" name="run" class="mono" initial={task.run} required />}
    </SheetButton>
  );
}
