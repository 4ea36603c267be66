import * as z from "zod";
import { filledText } from "../../model/plan.ts";
import { teamAction } from "../action.ts";
import { Proposed } from "./proposed.ts";

export const teamPr = teamAction({
  summary: "Push the result, and open a pull request or bring it up to date",
  route: "POST /teams/:team/pr",
  who: ["person"],
  input: {
    task: z.string().optional().describe("Only this task and its prerequisites, checked by themselves on the base"),
    title: filledText.optional(),
    draft: z.boolean().optional().describe("A partial result is always a draft"),
    remote: z.string().min(1).optional().describe("The remote to push to"),
    upstream: z.string().min(1).optional().describe("The remote whose repository gets the pull request"),
    base: z.string().min(1).optional().describe("The branch that it is to be merged into"),
    watch: z.boolean().optional().describe("Also start a process that tends it until it is merged or closed"),
  },
  output: Proposed,
  neverGuess: () => true,
  // All that talks to a forge is loaded only now, so that no other command starts more slowly for it.
  handle: async (context, input): Promise<Proposed> => (await import("./propose.ts")).propose(context, input),
});
