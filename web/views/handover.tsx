import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { plain } from "../../src/faces/text/layout.ts";
import { shellWord } from "../../src/model/text.ts";
import type { Report } from "../../src/views/report.ts";
import type { Status } from "../../src/views/status.ts";
import { call } from "../data/api.ts";
import { ActionButton, type Fields } from "../parts/form.tsx";
import { Checkbox, Field, SheetButton } from "../parts/sheet.tsx";
import { useReview } from "../review/draft.ts";

interface Outcome {
  text: ComponentChildren;
  warnings: string[];
}

/** What a person should know before they take the result. */
function warningsOf({ missing, verified, accepted, verification }: Report): string[] {
  return [
    missing.length > 0 && "Some tasks are not done.",
    !verified && "The result is not verified.",
    accepted === false && "It does not meet its criteria.",
    verification.filesWithKeys.length > 0 && "It holds one of your keys.",
  ].filter((doubt) => doubt !== false);
}

function goToChanges(): void {
  document.querySelector(".changes")?.scrollIntoView();
  document.querySelector<HTMLElement>(".changes select")?.focus();
}

/** The ways to take a result: merge it, propose it, try it out, or first bring it up to date. */
export function Handover({ status, report }: { status: Status; report: Report }): VNode {
  const { team, branch, folder, pr, runners } = status;
  const [outcome, setOutcome] = useState<Outcome>();
  // The diff on this page stays as it is until the reader asks for newer work, and only what it shows may be merged.
  const read = useReview({ team }).seen ?? report.tip ?? undefined;
  const doubts = warningsOf(report);
  const caution = doubts.length > 0 && <p class="banner tone-warn">{doubts.join(" ")}</p>;
  async function merge(): Promise<void> {
    const { into, how, commit, warnings } = await call("team.merge", { team, commit: read });
    const target = into ?? "the detached head";
    const text =
      how === "up-to-date" ? `${target} has it already.` : `Merged into ${target}, at ${commit.slice(0, 7)}.`;
    setOutcome({ text, warnings });
  }
  async function propose({ title, base, draft, watch }: Fields): Promise<void> {
    const proposed = await call("team.pr", { team, title, base, draft: !!draft, watch: !!watch });
    const { url, remote, opened, reason, warnings } = proposed;
    if (opened) return setOutcome({ text: `Pushed to ${remote}. ${url ?? ""}`, warnings });
    const way = `Open one into ${proposed.base}${url ? `: ${url}` : "."}`;
    setOutcome({
      text: `Pushed to ${remote}, but no pull request was opened.`,
      warnings: [...(reason ? [reason] : []), way, ...warnings],
    });
  }
  async function sync(): Promise<void> {
    const { task, baseRef } = await call("team.sync", { team });
    if (task && runners.length === 0) await call("team.run", { team });
    const text = task ? `Task ${task} brings in ${baseRef}.` : `The result has all of ${baseRef} already.`;
    setOutcome({ text, warnings: [] });
  }
  async function open(): Promise<void> {
    const { path, setupFailure } = await call("team.open", { team });
    const warnings = setupFailure === null ? [] : [`Setup failed there: ${setupFailure}`];
    setOutcome({ text: <code>cd {shellWord(path)}</code>, warnings });
  }
  return (
    <>
      <div class="row wrap">
        <button type="button" onClick={goToChanges}>
          Read the changes
        </button>
        <SheetButton label="Merge" look="main" title="Merge the result" verb="Merge it" submit={merge}>
          <p>
            This merges <code>{branch}</code>, at <code>{read?.slice(0, 7)}</code>, into the branch that is checked out
            in <code>{folder}</code>.
          </p>
          {read !== report.tip && (
            <p class="banner tone-warn">More has landed since. Show the latest changes of all tasks first.</p>
          )}
          {caution}
        </SheetButton>
        <SheetButton
          label={pr?.state === "open" ? "Update pull request" : "Open pull request"}
          title="Push the result, and propose it"
          verb="Push"
          draft={`pr ${team}`}
          submit={propose}
        >
          <Field label="Title" name="title" placeholder="From the goal" autofocus />
          <Field label="Into the branch" name="base" placeholder="The one that the team started from" />
          <Checkbox name="draft">As a draft</Checkbox>
          <Checkbox name="watch">Tend it: answer reviews and mend CI until it is merged</Checkbox>
          {caution}
        </SheetButton>
        <ActionButton does={sync}>Sync with base</ActionButton>
        <ActionButton does={open}>Open in a folder</ActionButton>
      </div>
      {outcome && (
        <div class={`banner ${outcome.warnings.length > 0 ? "tone-warn" : "tone-good"}`} role="status">
          <b>{outcome.text}</b>
          {outcome.warnings.map((warning) => (
            <p key={warning} class="prose">
              {plain(warning)}
            </p>
          ))}
        </div>
      )}
    </>
  );
}
