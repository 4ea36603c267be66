import type { VNode } from "preact";
import type { Taken } from "../../src/actions/tasks/takeover.ts";
import { BY_HAND } from "../../src/faces/text/takeover.ts";
import { shellWord } from "../../src/model/text.ts";
import { hasEnded } from "../../src/model/transitions.ts";
import type { TaskDetail } from "../../src/views/tasks.ts";
import { call } from "../data/api.ts";
import { useDraft } from "../data/drafts.ts";
import { linkOver } from "../data/place.ts";
import { ActionButton } from "../parts/form.tsx";
import { Facts } from "../parts/marks.tsx";
import { Checkbox, Field, SheetButton } from "../parts/sheet.tsx";
import { EditTask } from "./task-forms.tsx";

type Folder = Pick<Taken, "workspace" | "conflicts" | "resume" | "setupFailure"> & { attempt: number | undefined };

function isTakenOver({ status, history }: TaskDetail): boolean {
  return status === "running" && !!history.at(-1)?.byHand;
}

/** The folder of a task that the user has taken over, and the action that gets it. */
function useFolder({ team, id, history }: TaskDetail): [Folder | undefined, () => Promise<void>] {
  const [folder, setFolder] = useDraft<Folder>(`folder ${team} ${id}`);
  async function take(): Promise<void> {
    const { task, workspace, conflicts, resume, setupFailure } = await call("task.take", { team, id });
    setFolder({ workspace, conflicts, resume, setupFailure, attempt: task.history.at(-1)?.id });
  }
  return [folder?.attempt === history.at(-1)?.id ? folder : undefined, take];
}

/** Where the user works on a task that they have taken over, and how they give it back. */
export function TakenOver({ task }: { task: TaskDetail }): VNode | null {
  const { team, id } = task;
  const [folder, take] = useFolder(task);
  if (!isTakenOver(task)) return null;
  return (
    <section class="ask" aria-label="Taken over">
      <div>
        <b>This task is yours.</b>
        {folder ? (
          <Facts
            of={{
              Folder: <code>cd {shellWord(folder.workspace)}</code>,
              Conflicts: folder.conflicts.join(", "),
              Conversation: folder.resume && <code>{folder.resume}</code>,
              "Setup failed": folder.setupFailure && <pre class="output">{folder.setupFailure}</pre>,
            }}
          />
        ) : (
          <ActionButton does={take}>Show my folder</ActionButton>
        )}
      </div>
      <div class="row">
        <SheetButton
          label="Submit my work"
          look="main"
          title="Submit your work"
          verb="Submit"
          note="It lands once its checks pass."
          draft={`submit ${team} ${id}`}
          submit={({ summary = BY_HAND }) => call("task.submit", { team, id, summary })}
        >
          <Field label="Summary" name="summary" rows={3} placeholder={BY_HAND} autofocus />
        </SheetButton>
        <SheetButton
          label="Hand back"
          title="Hand it back to the agents"
          verb="Release"
          draft={`release ${team} ${id}`}
          submit={({ note }) => call("task.release", { team, id, note })}
        >
          <Field label="What the next agent should know" name="note" rows={3} autofocus />
        </SheetButton>
      </div>
    </section>
  );
}

function RetryWith({ task: { team, id, profile } }: { task: TaskDetail }): VNode {
  return (
    <SheetButton
      label="Retry with…"
      title="Retry with another agent"
      verb="Retry with these"
      note="It gets the work so far, and why it failed."
      draft={`retry ${team} ${id}`}
      submit={({ profile, agent, model }) => call("task.retry", { team, id, profile, agent, model })}
    >
      <Field label="Profile" name="profile" placeholder={profile ?? "The same"} autofocus />
      <div class="pair">
        <Field label="Agent" name="agent" placeholder="Such as claude or codex" />
        <Field label="Model" name="model" placeholder="The agent's own" />
      </div>
    </SheetButton>
  );
}

function Drop({ task: { team, id } }: { task: TaskDetail }): VNode {
  return (
    <SheetButton
      label="Drop"
      title={`Drop task ${id}`}
      verb="Drop it"
      submit={async ({ all }) => {
        // The task stays done until its reversal has landed, so the page goes to the task that reverts it.
        location.hash = linkOver({ task: (await call("task.drop", { team, id, withDependants: !!all })).task });
      }}
    >
      <p>Its change is taken out of the result, once a runner has checked the result without it.</p>
      <Checkbox name="all">Drop the tasks that come after it too</Checkbox>
    </SheetButton>
  );
}

export function TaskActions({ task, asked }: { task: TaskDetail; asked: boolean }): VNode {
  const { team, id, status, archived, commit, run } = task;
  const [, take] = useFolder(task);
  const ended = status !== "scheduled" && hasEnded(status);
  const canRetry = status === "failed" || status === "cancelled" || status === "interrupted";
  return (
    <div class="row wrap">
      {status === "blocked" && !asked && (
        <ActionButton does={() => call("task.unblock", { team, id })}>Unblock</ActionButton>
      )}
      {canRetry && <ActionButton does={() => call("task.retry", { team, id })}>Retry</ActionButton>}
      {canRetry && run === null && <RetryWith task={task} />}
      {status !== "done" && <EditTask task={task} />}
      {status !== "done" && !isTakenOver(task) && <ActionButton does={take}>Take over</ActionButton>}
      {status === "done" && commit && <Drop task={task} />}
      {!ended && <ActionButton does={() => call("task.cancel", { team, id })}>Cancel task</ActionButton>}
      {ended && (
        <ActionButton does={() => call("task.archive", { team, id, undo: archived })}>
          {archived ? "Restore" : "Archive"}
        </ActionButton>
      )}
    </div>
  );
}
