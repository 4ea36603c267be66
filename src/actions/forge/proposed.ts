import * as z from "zod";

/** What `pr` has done. */
export const Proposed = z.object({
  /** With `task`, the team that was made for the pull request. */
  team: z.string(),
  branch: z.string(),
  remote: z.string(),
  base: z.string(),
  draft: z.boolean(),
  /** The pull request, or the page that opens one. Null if the remote has no web address. */
  url: z.string().nullable(),
  number: z.number().nullable(),
  opened: z.boolean(),
  /** Why none was opened. */
  reason: z.string().optional(),
  warnings: z.array(z.string()),
});
export type Proposed = z.infer<typeof Proposed>;
