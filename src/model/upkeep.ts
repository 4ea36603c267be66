import type { Task } from "./state.ts";

/** The commit that an upkeep task starts from. Without it the task would land as if it had been done, and change nothing. */
export function firstWorkOf({ upkeep, merges }: Pick<Task, "upkeep" | "merges">): string | null {
  return upkeep?.work ?? merges;
}

/** Whether this work of a task is a branch to merge whole. Any other work is one commit, of which only the change counts. */
export function isBranchWork(task: Pick<Task, "upkeep" | "merges">, commit: string | undefined): boolean {
  return task.merges !== null && commit === firstWorkOf(task);
}
