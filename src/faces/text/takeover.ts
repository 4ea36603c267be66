import type { Opened, SetUp } from "../../actions/results/open.ts";
import type { Taken } from "../../actions/tasks/takeover.ts";
import { shellWord } from "../../model/text.ts";
import { fields, indent, paragraphs } from "./layout.ts";
import { drawTask } from "./tasks.ts";

/** The summary of a person's submission, if they give none. */
export const BY_HAND = "Finished by hand.";

/** What the user must know before working in a folder that has just been set up. */
function drawSetUp({ setupFailure, variables: { VIRTUAL_ENV } }: SetUp): string {
  return paragraphs(
    setupFailure !== null ? `Setup failed in this folder:\n${indent(setupFailure.trim())}` : "",
    VIRTUAL_ENV ? `Its Python packages are in ${VIRTUAL_ENV}. \`--run "$SHELL"\` starts a shell that uses them.` : "",
  );
}

export function drawOpened(opened: Opened): string {
  const { task, commit } = opened;
  const what = task ? `the work on task "${task}"` : "the result";
  const about = `This folder is yours, with ${what} at ${commit.slice(0, 7)}. Edits there do not land, and stay.`;
  return paragraphs(drawSetUp(opened), about);
}

export function drawTaken(taken: Taken): string {
  const { task, workspace, conflicts, resume } = taken;
  const next = fields({
    "Your folder": `cd ${shellWord(workspace)}`,
    Conflicts: conflicts.join("\n"),
    "Its conversation": resume,
    "To land it": 'teamwright task submit --summary "TEXT"',
    "To hand it back": `teamwright task release ${shellWord(task.id)} "NOTE"`,
  });
  return paragraphs(drawTask(task), drawSetUp(taken), next);
}
