import type { VNode } from "preact";
import { literal, plain } from "../../src/faces/text/layout.ts";
import { counted } from "../../src/model/text.ts";
import type { TaskView } from "../../src/views/tasks.ts";
import { readDraft } from "../data/drafts.ts";
import { awaitsConfirmation } from "../data/needs.ts";
import { linkOver, linkTo } from "../data/place.ts";
import { useQuery } from "../data/query.ts";
import { Chip, Empty, Facts, Section } from "../parts/marks.tsx";
import { AddCriterion, Criteria } from "./criteria.tsx";
import { EditTask } from "./task-forms.tsx";
import type { ViewProps } from "./view.ts";

const SHOWN_TASKS = 50;

function Heading({ task: { id, title, after, profile, race } }: { task: TaskView }): VNode {
  const notes = [after.length > 0 && `after ${after.join(", ")}`, race?.join(" vs ") ?? profile];
  return (
    <p class="row wrap">
      <a href={linkOver({ task: id })}>
        <b>{title}</b>
      </a>
      <span class="id">{id}</span> <span class="dim">{notes.filter(Boolean).join(" · ")}</span>
    </p>
  );
}

/** A task that is yet to be confirmed, with all that it will be told and all that it will run. */
function Proposed({ team, task }: { team: string; task: TaskView }): VNode {
  const { data } = useQuery("task.show", { team, id: task.id });
  return (
    <>
      <div>
        <Heading task={task} />
        {data?.body && <p class="prose">{plain(data.body)}</p>}
        {data?.run && <code class="prose">Runs: {literal(data.run)}</code>}
        {data?.check && <code class="prose">Check: {literal(data.check)}</code>}
      </div>
      {data && <EditTask task={data} look="quiet" />}
    </>
  );
}

export function Plan({ status }: ViewProps): VNode {
  const { team, goal, tasks, criteria, unconfirmed, runners, branch, baseRef, folder, check, setup } = status;
  return (
    <div class="pane report">
      {awaitsConfirmation(status) && (
        <p class="banner tone-busy">Read the plan, and change what you like. No work starts until you confirm it.</p>
      )}
      {unconfirmed !== null &&
        readDraft<string[]>(`notes ${team}`)?.map((note) => (
          <p key={note} class="banner tone-calm">
            {plain(note)}
          </p>
        ))}
      <Section title="Goal">{goal && <p class="prose">{plain(goal)}</p>}</Section>
      <Section title="Criteria" beside={<AddCriterion team={team} />}>
        {criteria.length > 0 ? <Criteria of={status} /> : <p class="dim">None yet, so the goal itself is judged.</p>}
      </Section>
      <Section title="Tasks">
        {tasks.length === 0 && (
          <Empty title={unconfirmed && runners.length > 0 ? "The planner is at work" : "No tasks yet"}>
            {goal && <a href={linkOver({ member: "planner" })}>See what the planner has said</a>}
          </Empty>
        )}
        <ul class="rows items">
          {tasks.slice(0, SHOWN_TASKS).map((task) => (
            <li key={task.id}>
              <Chip state={task.status} />
              {unconfirmed ? <Proposed team={team} task={task} /> : <Heading task={task} />}
            </li>
          ))}
        </ul>
        {tasks.length > SHOWN_TASKS && (
          <a href={linkTo({ team, view: "board" })}>{counted(tasks.length - SHOWN_TASKS, "more task")} on the board</a>
        )}
      </Section>
      <Section title="Terms">
        <Facts
          of={{
            Repository: <code>{folder}</code>,
            Result: branch ? `The branch ${branch}, from ${baseRef}` : "None to land: members work in the folder",
            Check: check ? <code>{literal(check)}</code> : "None, so nothing will be verified",
            Setup: setup && <code>{literal(setup)}</code>,
            Permissions: status.permissions,
            Workers: status.workers,
          }}
        />
      </Section>
    </div>
  );
}
