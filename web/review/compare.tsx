import type { VNode } from "preact";
import { dollars } from "../../src/faces/text/layout.ts";
import { counted } from "../../src/model/text.ts";
import { formatDuration } from "../../src/model/time.ts";
import type { AskView } from "../../src/views/status.ts";
import type { TaskDetail } from "../../src/views/tasks.ts";
import { call } from "../data/api.ts";
import { readDraft, writeDraft } from "../data/drafts.ts";
import { useVersioned } from "../data/query.ts";
import { ActionButton } from "../parts/form.tsx";
import { Chip, Facts, Loaded, Words } from "../parts/marks.tsx";
import { unfolder } from "./changes.tsx";
import { reviewKey } from "./draft.ts";
import { Counts, Files } from "./files.tsx";

interface CompareProps {
  task: TaskDetail;
  /** The review that waits on the task, if any. */
  ask: AskView | undefined;
}

function Side({ task, ask, attempt }: CompareProps & { attempt: TaskDetail["history"][number] }): VNode {
  const { number, profile, agent, model, passed, status, outcome, summary, reason, durationMs, usage } = attempt;
  const input = { team: task.team, task: task.id, attempt: number ?? 0 };
  const query = useVersioned("team.changes", input, [status, attempt.branch]);
  const canLand = ask && task.race && passed && status !== "ended" && query.data && !query.isPlaceholderData;
  async function choose(id: string): Promise<void> {
    const typed = `${reviewKey(input)} text`;
    const text = readDraft<{ text?: string }>(typed)?.text?.trim() || undefined;
    await call("ask.approve", { id, attempt: input.attempt, commit: query.data?.commit, text });
    writeDraft(typed);
  }
  return (
    <section class="changes" aria-label={`Attempt ${number}`}>
      <div class="row wrap head">
        <h2>
          {number}. {profile ?? attempt.member}
        </h2>
        <Chip state={outcome ?? (passed ? "passed" : status === "running" ? status : "submitted")} />
        {canLand && <ActionButton does={() => choose(ask.id)}>Approve this one</ActionButton>}
      </div>
      <Facts
        of={{
          Agent: [agent, model].filter(Boolean).join(", "),
          Took: [formatDuration(durationMs), usage && dollars(usage)].filter(Boolean).join(", "),
          Summary: summary && <Words text={summary} />,
          Reason: reason && <Words text={reason} />,
        }}
      />
      <Loaded query={query}>
        {(changes) => (
          <>
            <p class="row">
              <b>{counted(changes.files.length, "file")}</b> <Counts files={changes.files} />
            </p>
            <Files key={changes.range?.to} files={changes.files} unfold={unfolder(input, changes)} />
          </>
        )}
      </Loaded>
    </section>
  );
}

/** A task's attempts at the work, side by side. */
export function Compare({ task, ask }: CompareProps): VNode {
  return (
    <div class="pane compare">
      {task.history.map((one) => one.number !== null && <Side key={one.id} task={task} ask={ask} attempt={one} />)}
    </div>
  );
}
