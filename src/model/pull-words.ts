import type { Awaited, PullRecord } from "./forge.ts";
import { clip } from "./text.ts";

/** Whom or what a pull request waits for, as the end of the sentence "It waits for …". */
export function awaitedInWords(awaited: Awaited): string {
  switch (awaited.kind) {
    case "team":
      return "the team's work";
    case "ci":
      return "CI";
    case "maintainer":
      return "a maintainer to review or merge it";
    case "unverified":
      return "a person, since the team's latest work has not passed the check";
    case "red-ci":
      return `a person, since the team has no fix for ${clip(awaited.jobs.join(", "), 200)}`;
    case "base-ci":
      return `a fix on the base branch, where ${clip(awaited.jobs.join(", "), 200)} fails too`;
    case "more-rounds":
      return "a person to allow more rounds";
    case "ci-approval":
      return "a person to approve a change to CI's own definition";
    case "ci-refused":
      return "a person, since the team could not take back a change to CI that was refused";
    case "conflict":
      return "a person, since the team could not resolve a conflict with the base branch";
    case "unadopted":
      return "a person, since the team could not take in what was pushed to its branch";
  }
}

const ciInWords = { none: "no CI", pending: "CI is running", passed: "CI has passed", failed: "CI has failed" };

/** Such as `open, CI has passed, waits for a maintainer to review or merge it`. */
export function pullInWords({ state, draft, ci, waitsFor, watched }: PullRecord & { watched: boolean }): string {
  if (state !== "open") return state;
  const now = watched ? [ci && ciInWords[ci], waitsFor && `waits for ${awaitedInWords(waitsFor)}`] : ["not watched"];
  return [draft ? "a draft" : "open", ...now].filter(Boolean).join(", ");
}
