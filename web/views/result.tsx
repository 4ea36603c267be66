import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { verdictText } from "../../src/views/criteria-words.ts";
import type { Report } from "../../src/views/report.ts";
import { caveatsOf, costText } from "../../src/views/report-markdown.ts";
import type { Status } from "../../src/views/status.ts";
import { linkOver } from "../data/place.ts";
import { useVersioned } from "../data/query.ts";
import { Chip, Loaded, Section, Words } from "../parts/marks.tsx";
import { Changes } from "../review/changes.tsx";
import { Criteria } from "./criteria.tsx";
import { Handover } from "./handover.tsx";
import type { ViewProps } from "./view.ts";

const LISTED = 200;

function Points({ texts }: { texts: string[] }): VNode {
  return (
    <ul class="points">
      {texts.map((text) => (
        <li key={text}>
          <Words text={text} />
        </li>
      ))}
    </ul>
  );
}

type Row = Pick<Status["tasks"][number], "id" | "title" | "status"> & { text: string | null; where: string | null };

function Tasks({ rows }: { rows: Row[] }): VNode {
  return (
    <ul class="rows items">
      {rows.slice(0, LISTED).map(({ id, title, status, text, where }) => (
        <li key={id}>
          <Chip state={status} />
          <div>
            <a href={linkOver({ task: id })}>{title}</a>
            {text && <Words text={text.trim()} />}
            {where && <code>{where}</code>}
          </div>
        </li>
      ))}
      {rows.length > LISTED && <li>and {rows.length - LISTED} more</li>}
    </ul>
  );
}

function Findings({ status, report }: { status: Status; report: Report }): VNode {
  const { accepted, summary, verification, verified, risks, missing, outputs, kept, readOnly, scratchTests } = report;
  const isEmpty = report.tip === report.base;
  const verdict = verdictText(report);
  const caveats = caveatsOf(report);
  const done = outputs.map((task): Row => ({ ...task, status: "done", text: task.summary, where: task.output }));
  return (
    <div class="report">
      <div class="verdict">
        <h2 class={accepted === null ? undefined : accepted ? "tone-good" : "tone-bad"}>
          {verdict ?? "The goal has not been judged."}
        </h2>
        {!isEmpty && <Handover status={status} report={report} />}
      </div>
      {report.criteria.length > 0 && <Criteria of={report} />}
      {scratchTests && (
        <p class="dim">
          The commands run with the verifier's scratch files ({scratchTests.files.join(", ")}), which are kept on{" "}
          <code>{scratchTests.ref}</code>.
        </p>
      )}
      <Section title="Verification">
        <p class={`banner ${verified && !isEmpty ? "tone-good" : "tone-calm"}`}>
          <Words text={verification.text} />
        </p>
        {caveats.length > 0 && (
          <div class={`banner ${verification.filesWithKeys.length > 0 ? "tone-bad" : "tone-warn"}`}>
            <Points texts={caveats} />
          </div>
        )}
      </Section>
      <Section title="Summary">
        <Words text={summary} />
        {isEmpty && report.tip !== null && !readOnly && <p>No change has landed, so there is nothing to merge.</p>}
      </Section>
      <Section title="Risks">{risks.length > 0 && <Points texts={risks} />}</Section>
      <Section title="Missing">
        {missing.length > 0 && (
          <Tasks rows={missing.map((task) => ({ ...task, text: task.reason, where: task.work }))} />
        )}
      </Section>
      <Section title={readOnly ? "Answers" : "Outputs"}>{done.length > 0 && <Tasks rows={done} />}</Section>
      <Section title="Work that was kept">
        {kept.length > 0 && <Points texts={kept.map(({ where, reason }) => `\`${where}\`: ${reason}`)} />}
      </Section>
      <Section title="Cost">
        <p>{costText(report.usage)}</p>
      </Section>
    </div>
  );
}

/** The whole result's changes, or those of one task that has landed. */
function Review({ status: { team, tip, tasks } }: { status: Status }): VNode {
  const [task, setTask] = useState("");
  const landed = tasks.filter(({ commit, status }) => commit && status === "done");
  return (
    <Changes of={{ team, task: task || undefined }} version={tip}>
      <h3>Changes</h3>
      <select aria-label="Changes of" value={task} onChange={(event) => setTask(event.currentTarget.value)}>
        <option value="">All tasks</option>
        {landed.map(({ id, title }) => (
          <option key={id} value={id}>
            {id}: {title}
          </option>
        ))}
      </select>
    </Changes>
  );
}

export function Result({ status }: ViewProps): VNode {
  const { team, tip, base, passing, criteria, tasks, usage } = status;
  // The report searches the whole change for keys, so it is read again only when something in it may differ.
  const version = [status.status, tip, passing, criteria, usage.turns, tasks.map((task) => task.status).join()];
  return (
    <div class="pane result">
      <Loaded query={useVersioned("team.report", { team }, version)}>
        {(report) => <Findings status={status} report={report} />}
      </Loaded>
      {tip !== base && <Review status={status} />}
    </div>
  );
}
