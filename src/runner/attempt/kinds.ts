import type { Role } from "../../actions/context.ts";
import type { Claim } from "../../board/tasks/claims.ts";
import { isRevision } from "../../board/tasks/revision-requests.ts";
import { type Brief, planBrief, reviewBrief, workBrief } from "./brief.ts";
import { revisionBrief } from "./revision-brief.ts";
import { verifyBrief } from "./verifier-brief.ts";

/** All that sets one kind of attempt apart from another. To add a kind, add a row to `kinds`, with its brief. */
export interface Kind {
  /** The role that the member takes on, which decides its instructions and tools. Null keeps the member's own. */
  role: Role | null;
  /** The tool that hands the attempt in. */
  submitTool: string;
  brief: Brief;
  /** It works in the task's own folder after `setup`. Otherwise it only looks at the team's code. */
  inTaskFolder: boolean;
  /** What the folder holds on top of the base: nothing, the task's work so far, or a submission that must be there. */
  startsWith: "base" | "earlier-work" | "submission";
  /** It does the task itself, so the task's commands are vetted first, and what it leaves is saved as the task's work. */
  doesTask: boolean;
  /** Mail to the task reaches it. */
  readsMail: boolean;
}

const work: Kind = {
  role: null,
  submitTool: "task_submit",
  brief: workBrief,
  inTaskFolder: true,
  startsWith: "earlier-work",
  doesTask: true,
  readsMail: true,
};

const kinds = {
  work,
  command: { ...work, role: "command", startsWith: "base" },
  plan: {
    role: "planner",
    submitTool: "plan_submit",
    brief: planBrief,
    inTaskFolder: false,
    startsWith: "base",
    doesTask: false,
    readsMail: true,
  },
  review: {
    role: "reviewer",
    submitTool: "task_review",
    brief: reviewBrief,
    inTaskFolder: true,
    startsWith: "submission",
    doesTask: false,
    readsMail: false,
  },
  verify: {
    role: "verifier",
    submitTool: "verdict_submit",
    brief: verifyBrief,
    inTaskFolder: true,
    startsWith: "base",
    doesTask: false,
    readsMail: false,
  },
} satisfies Record<string, Kind>;

export function kindOf({ task, attempt }: Claim): Kind {
  if (isRevision(task)) return { ...kinds.plan, brief: revisionBrief };
  return kinds[attempt.job === "work" && task.run ? "command" : attempt.job];
}
