import { randomUUID } from "node:crypto";
import { renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { homeOf, textOf } from "../../guard/paths.ts";
import type { Env } from "../../process/marks.ts";
import type { Ability } from "../agent.ts";

// What the files of several agent programs share.

/** The time limit that presets set on a tool call. A command may wait a whole weekend for a person's permission. */
export const CALL_LIMIT_MS = 7 * 24 * 60 * 60_000;

/** What AWS's libraries log in with, as they do for Bedrock. */
export const awsLogin: readonly string[] = [
  "AWS_ACCESS_KEY_ID",
  "AWS_SECRET_ACCESS_KEY",
  "AWS_SESSION_TOKEN",
  "AWS_CONTAINER_AUTHORIZATION_TOKEN",
  "AWS_BEARER_TOKEN_BEDROCK",
];

/** The program's own tools for the abilities that it is to have. */
export function toolsFor(abilities: readonly Ability[], tools: Partial<Record<Ability, string[]>>): string[] {
  return [...new Set(abilities.flatMap((ability) => tools[ability] ?? []))];
}

export function inHome(env: Env, ...path: string[]): string {
  return join(homeOf(env), ...path);
}

/** The path below a folder that a variable names, if the variable is set. */
export function below(folder: string | undefined, ...path: string[]): string[] {
  return folder ? [join(folder, ...path)] : [];
}

/** The text of one of a program's own files, or nothing. Claude Code's may grow to many megabytes. */
export function ownFile(...path: string[]): string {
  return textOf(join(...path), Infinity);
}

/** The field at `path` in a value of unknown shape. */
export function fieldAt(value: unknown, ...path: string[]): unknown {
  return path.reduce((holder, key) => (holder as Record<string, unknown> | null | undefined)?.[key], value);
}

/** The variables of `env` that one of a program's own settings files names. */
export function variablesNamedIn(settings: string, env: Env): string[] {
  return [...new Set(settings.match(/\w+/g))].filter((word) => Object.hasOwn(env, word));
}

/** The first of `names` that is set. */
export function firstSet(env: Env, names: readonly string[]): string | null {
  return names.find((name) => env[name]) ?? null;
}

/** Puts a file or a link at `path` in one step, because another member may be reading it. Returns `path`. */
export function place(path: string, content: string | { linkTo: string }): string {
  const draft = `${path}.${randomUUID()}`;
  if (typeof content === "string") writeFileSync(draft, content);
  else symlinkSync(content.linkTo, draft);
  renameSync(draft, path);
  return path;
}
