import type { VNode } from "preact";
import { dollars, literal, plain } from "../../src/faces/text/layout.ts";
import { counted } from "../../src/model/text.ts";
import type { TaskDetail } from "../../src/views/tasks.ts";
import { call } from "../data/api.ts";
import { moment, number } from "../data/format.ts";
import { linkOver } from "../data/place.ts";
import { useQuery } from "../data/query.ts";
import { Form } from "../parts/form.tsx";
import { Dot, Facts, Loaded } from "../parts/marks.tsx";
import { Waits } from "./why.tsx";

function code(text: string | null | undefined): VNode | null {
  return text ? <code>{literal(text)}</code> : null;
}

function link(task: string | null): VNode | null {
  return task ? <a href={linkOver({ task })}>{task}</a> : null;
}

function TaskWhy({ team, id }: { team: string; id: string }): VNode {
  return (
    <Loaded query={useQuery("team.why", { team, task: id })}>{({ chain }) => <Waits waits={chain} of={id} />}</Loaded>
  );
}

export function Details({ task }: { task: TaskDetail }): VNode {
  const { team, id, usage, prerequisites, comments } = task;
  return (
    <>
      <div class="pane">
        {task.body && <p class="prose">{plain(task.body)}</p>}
        {task.summary && (
          <>
            <h3>Summary</h3>
            <p class="prose">{plain(task.summary)}</p>
          </>
        )}
        {task.status !== "done" && (
          <>
            <h3>Why it is not done</h3>
            <TaskWhy team={team} id={id} />
          </>
        )}
        <Facts
          of={{
            After:
              prerequisites.length > 0 &&
              prerequisites.map(({ id, title, status }) => (
                <a key={id} class="row" href={linkOver({ task: id })} title={status}>
                  <Dot state={status} /> {title}
                </a>
              )),
            "Part of": link(task.partOf),
            Follows: link(task.follows),
            Command: code(task.run),
            Check: code(task.check),
            Touches: code(task.touches.join(" ")),
            Profile: task.profile,
            Assignee: task.assignee,
            Review: task.review,
            Priority: task.priority,
            Commit: code(task.commit?.slice(0, 12)),
            "Saved work": code(task.branch),
            Output: code(task.output),
            Pane: code(task.pane?.attach),
            Cost:
              usage.turns > 0 && `${dollars(usage)}, ${counted(usage.turns, "turn")}, ${number(usage.tokens)} tokens`,
            "Added by": task.createdBy,
          }}
        />
        {comments.length > 0 && <h3>Comments</h3>}
        <ol class="messages">
          {comments.map(({ author, text, createdAt }, index) => (
            <li key={index}>
              <p class="row">
                <b>{author}</b> <time>{moment(createdAt)}</time>
              </p>
              <p class="prose">{plain(text)}</p>
            </li>
          ))}
        </ol>
      </div>
      <Form
        class="reply compose"
        draft={`comment ${team} ${id}`}
        submit={({ text = "" }) => call("task.comment", { team, id, text })}
      >
        <textarea name="text" rows={1} required aria-label="Your comment" placeholder="Add a comment" />
        <button type="submit">Comment</button>
      </Form>
    </>
  );
}
