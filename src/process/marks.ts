import { hash, randomBytes } from "node:crypto";

export type Env = Readonly<Record<string, string | undefined>>;

/** Lists the marks of the runners that a process descends from. A daemon keeps it when it leaves its parent and its group. */
export const marksVariable = "TEAMWRIGHT_RUNNERS";

/** The runners that live in this process, by their marks, each with the pipe to its reaper. */
export const liveRunners = new Map<string, NodeJS.WritableStream>();

/** For `mkdtemp`. If this process is killed, a runner's reaper removes the folders whose paths start so. */
export const tempPrefix = `/tmp/tw-${randomBytes(4).toString("hex")}-`;

const exempt = Symbol("unmarked");

export function markOf(owner: string): string {
  return hash("sha256", owner).slice(0, 24);
}

/** The environment for a child that belongs to no runner, such as one that may start the user's tmux server. */
export function unmarked(env: Env): Record<string, string> {
  const kept = Object.entries(env).flatMap(([name, value]) =>
    value === undefined || name === marksVariable ? [] : [[name, value] as const],
  );
  return { ...Object.fromEntries(kept), [exempt]: true };
}

export function isUnmarked(env: Env): boolean {
  return exempt in env;
}

/** The environment for a child of the runners in this process. */
export function marked(env: Env): Env {
  if (isUnmarked(env)) return env;
  const marks = [process.env[marksVariable], ...liveRunners.keys()].filter(Boolean);
  return marks.length > 0 ? { ...env, [marksVariable]: marks.join(",") } : env;
}
