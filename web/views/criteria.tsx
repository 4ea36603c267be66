import type { VNode } from "preact";
import { literal, plain } from "../../src/faces/text/layout.ts";
import type { AcceptanceView, CriterionView } from "../../src/views/criteria.ts";
import { cautionOf, outcomeOf, unmetFirst } from "../../src/views/criteria-words.ts";
import { call } from "../data/api.ts";
import { Chip, toneOf } from "../parts/marks.tsx";
import { Field, SheetButton } from "../parts/sheet.tsx";

function CriterionFields({ criterion }: { criterion?: CriterionView }): VNode {
  return (
    <>
      <Field label="What must be true" name="text" rows={2} initial={criterion?.text} required autofocus />
      <Field
        label="Command"
        name="run"
        class="mono"
        initial={criterion?.run}
        placeholder="None: a verifier judges it"
      />
    </>
  );
}

function Criterion({ team, criterion }: { team: string; criterion: CriterionView }): VNode {
  const { id, text, command, evidence, met, waived } = criterion;
  const caution = cautionOf(criterion);
  return (
    <li class={toneOf(outcomeOf(criterion))}>
      <Chip state={outcomeOf(criterion)} />
      <div>
        <b class="prose">{plain(text)}</b>
        {command && <code class="prose">{literal(command)}</code>}
        {evidence && <p class="prose">{plain(evidence).trim()}</p>}
        {caution && <p class="dim">{plain(caution)}</p>}
      </div>
      <div class="row">
        <SheetButton
          label="Edit"
          look="quiet"
          title={`Edit criterion ${id}`}
          verb="Save"
          draft={`criterion ${team} ${id}`}
          submit={({ text, run = "" }) => call("criterion.edit", { team, id, text, run })}
        >
          <CriterionFields criterion={criterion} />
        </SheetButton>
        {!waived && !met && (
          <SheetButton
            label="Waive"
            look="quiet"
            title={`Waive criterion ${id}`}
            verb="Set it aside"
            note="The report will say so."
            draft={`waiver ${team} ${id}`}
            submit={({ reason }) => call("criterion.waive", { team, id, reason })}
          >
            <Field label="Reason" name="reason" rows={2} autofocus />
          </SheetButton>
        )}
      </div>
    </li>
  );
}

/** A goal's criteria with their evidence, the unmet ones first. */
export function Criteria({ of: { team, criteria } }: { of: AcceptanceView & { team: string } }): VNode {
  return (
    <ul class="rows items">
      {unmetFirst(criteria).map((criterion) => (
        <Criterion key={criterion.id} team={team} criterion={criterion} />
      ))}
    </ul>
  );
}

export function AddCriterion({ team }: { team: string }): VNode {
  return (
    <SheetButton
      label="Add criterion"
      look="quiet"
      title="Add a criterion"
      verb="Add"
      draft={`criterion ${team}`}
      submit={({ text = "", run }) => call("criterion.add", { team, text, run })}
    >
      <CriterionFields />
    </SheetButton>
  );
}
