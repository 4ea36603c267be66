// Keywords that the command line's help lists. This file imports nothing, so that help starts without loading zod.

/** From the fewest rights to the most. */
export const permissionModes = ["read-only", "ask", "sandbox", "bypass"] as const;

/** What a task must hand in: changed files, only an answer, or either. */
export const expectations = ["change", "answer", "either"] as const;
