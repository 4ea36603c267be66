import type { VNode } from "preact";
import type { TaskDetail } from "../../src/views/tasks.ts";
import { call } from "../data/api.ts";
import { wordsOf } from "../data/format.ts";
import type { Fields } from "../parts/acts.tsx";
import { Field, SheetButton } from "../parts/sheet.tsx";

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
