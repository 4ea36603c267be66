import * as z from "zod";
import { expectations } from "./keywords.ts";
import { limits } from "./limits.ts";
import { nameKey, nearest } from "./names.ts";
import { Budget } from "./schemas.ts";

export const text = z.string().max(limits.textLength);
export const filledText = text.refine((value) => value.trim() !== "", "must not be empty");

/** Commas separate ids on the command line, and `@` and `*` belong to addresses. */
export const taskId = z
  .string()
  .max(limits.idLength)
  .refine((id) => /^[^\p{C}\s,@*(-][^\p{C}\s,@*]*$/u.test(id), {
    message: 'must be one word, with no ",", "@" or "*", that does not start with "-" or "("',
  })
  .refine((id) => id !== "." && id !== "..", 'cannot be "." or "..", which no URL can hold');

const workspaceKinds = ["repository", "scratch"];

const workspace = z
  .string()
  .min(1)
  .refine((name) => name.includes("/") || workspaceKinds.includes(nameKey(name)) || !nearest(name, workspaceKinds), {
    message: 'looks like a slip of "repository" or "scratch". For a folder of that name, put ./ before it',
  });

/** A task as a person or an agent writes it. */
export const taskSpec = z.strictObject({
  id: taskId.optional(),
  title: z.string().trim().min(1).max(limits.titleLength),
  body: text.optional().describe("Goal, approach and acceptance, for a reader who knows nothing else"),
  profile: z.string().optional(),
  race: z
    .array(z.string().trim())
    .min(2, "must name at least two profiles")
    .max(limits.racers)
    .optional()
    .describe(
      "Profiles that each attempt it at once, of which one lands. It multiplies the cost, so only where the user asks",
    ),
  run: filledText.optional().describe("A shell command that does the task in place of an agent"),
  after: z.array(taskId).optional().describe("Ids of its prerequisites"),
  touches: z.array(z.string().min(1).max(1_000)).max(1_000).optional().describe("Globs of the files it will change"),
  expects: z.enum(expectations).optional(),
  check: filledText.optional().describe("A command that must pass for this task, beside the team's check"),
  attempts: z.number().int().min(1).max(100).optional(),
  priority: z.number().int().min(-1_000_000).max(1_000_000).optional().describe("Higher goes first"),
  review: z.string().optional().describe('"person", or the profile that reviews it before it lands'),
  workspace: workspace.optional().describe('"repository" (the default), "scratch", or a folder'),
  at: z.string().optional().describe('Not before this ISO time, or a delay such as "30m"'),
  budget: Budget.optional(),
});
export type TaskSpec = z.infer<typeof taskSpec>;

/** A criterion as a person or a planner writes it: its text alone, or with an id or a command. */
const criterionSpec = z.union([
  filledText,
  z
    .strictObject({
      id: taskId.optional(),
      text: filledText.optional(),
      run: filledText.optional().describe("A shell command that exits with 0 only if the criterion is met"),
    })
    .refine(({ text, run }) => text !== undefined || run !== undefined, 'needs a "text" or a "run"'),
]);
export type CriterionSpec = z.infer<typeof criterionSpec>;

export const criterionSpecs = z
  .array(criterionSpec)
  .max(limits.criteria)
  .describe("The criteria that the finished result must meet");

export const planNotes = text
  .optional()
  .describe("What every worker should know, such as key files, conventions and the interfaces between tasks");

export interface Plan {
  goal?: string;
  notes?: string;
  accept?: CriterionSpec[];
  check?: string;
  setup?: string;
  workers?: number;
  tasks: TaskSpec[];
}
