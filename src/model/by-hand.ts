import { RUNTIME } from "./names.ts";
import type { Attempt } from "./state.ts";

/** Whether a person took the task over for this attempt. No runner covers such an attempt, and it never expires. */
export function isByHand({ runner, expiresAt, member }: Pick<Attempt, "runner" | "expiresAt" | "member">): boolean {
  return runner === null && expiresAt === null && member !== RUNTIME;
}
