import type { RunningCheck } from "./checks.ts";
import { clip } from "./text.ts";

/** What a check is being run on, in the words that every view uses. */
export function checkSubject({ purpose, tasks }: Pick<RunningCheck, "purpose" | "tasks">): string {
  if (purpose === "base" || purpose === "result") return `the ${purpose}`;
  return clip(tasks.join(", "), 80) + (purpose === "task" ? " (its own check)" : "");
}
