import type { VNode } from "preact";
import { call } from "../data/api.ts";
import { writeDraft } from "../data/drafts.ts";
import { linkTo } from "../data/place.ts";
import { useVersioned } from "../data/query.ts";
import { type Fields, Form } from "../parts/form.tsx";
import { Empty, Loaded } from "../parts/marks.tsx";
import { Checkbox, Field } from "../parts/sheet.tsx";

async function start({ folder, goal, issue, accept, name, check, agent, model, usd, readOnly }: Fields): Promise<void> {
  if (!goal && !issue) throw new Error("Say what the team should do, or name an issue.");
  const { team, notes, warnings } = await call("team.create", {
    ...{ folder, goal, issue, name, toRun: true },
    accept: accept?.split("\n").filter((line) => line.trim()),
    options: { check, agent, model, readOnly: readOnly ? true : undefined, budget: usd ? { usd: +usd } : undefined },
  });
  // The team exists now, so its own page shows what went wrong, and offers another try.
  const failure = await call("team.run", { team, planOnly: true }).then(
    () => [],
    (error: Error) => [error.message],
  );
  writeDraft(`notes ${team}`, [...failure, ...warnings, ...notes]);
  location.hash = linkTo({ team, view: "plan" });
}

export function NewGoal(): VNode {
  return (
    <div class="pane home narrow">
      <h1>New goal</h1>
      <Loaded query={useVersioned("board.folders", {})}>
        {(folders) =>
          folders.length === 0 ? (
            <Empty title="The board knows no repository">
              Start <code>teamwright serve</code> in one.
            </Empty>
          ) : (
            <Form class="fields" draft="goal" submit={start}>
              <label>
                Repository
                <select name="folder" aria-label="Repository">
                  {folders.map((folder) => (
                    <option key={folder}>{folder}</option>
                  ))}
                </select>
              </label>
              <Field label="Goal" name="goal" rows={4} placeholder="What should be true when the team is done?" />
              <Field label="Issue" name="issue" placeholder="Its number or address, to take the goal from it" />
              <Field label="Criteria" name="accept" rows={2} placeholder="One a line. Or leave them to the planner" />
              <details>
                <summary>More options</summary>
                <div class="pair">
                  <Field label="Team name" name="name" placeholder="From the goal" />
                  <Field label="Budget in dollars" name="usd" placeholder="The project's" />
                  <Field label="Agent" name="agent" placeholder="The project's" />
                  <Field label="Model" name="model" placeholder="The project's" />
                  <Field label="Check" name="check" class="mono" placeholder="The project's" />
                  <Checkbox name="readOnly">Only answer: change no file</Checkbox>
                </div>
              </details>
              <footer>
                <span class="dim">No work starts until you have confirmed the plan.</span>
                <button type="submit" class="main">
                  Make a plan
                </button>
              </footer>
            </Form>
          )
        }
      </Loaded>
    </div>
  );
}
