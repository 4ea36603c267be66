import type { Attempt } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import type { Task } from "../../model/task.ts";
import type { Reader } from "../../store/store.ts";
import { attemptsOf } from "../records.ts";

/** A submission that the reviewer of a race may choose. `number` is its place among the task's attempts at the work. */
export type Choice = Attempt & { number: number };

/** The submissions of a race that have passed their checks, and still wait. */
export async function choicesOf(reader: Reader, task: Task): Promise<Choice[]> {
  const attempts = task.race ? (await attemptsOf(reader, task)).filter(({ job }) => job === "work") : [];
  return attempts.flatMap((attempt, index) =>
    attempt.passed && attempt.status !== "ended" ? { ...attempt, number: index + 1 } : [],
  );
}

export async function getChoice(reader: Reader, task: Task, number: number): Promise<Choice> {
  const choices = await choicesOf(reader, task);
  const chosen = choices.find((choice) => choice.number === number);
  if (chosen) return chosen;
  const way =
    choices.length > 0
      ? `Choose one of ${choices.map((choice) => choice.number).join(", ")}.`
      : "It has only one submission to judge.";
  throw new Problem("invalid", `attempt ${number} of task "${task.id}" is not there to be chosen. ${way}`);
}
