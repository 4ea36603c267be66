import type { DenyRules, PermissionMode } from "../../model/settings.ts";

/** All that the guard judges one member's requests by. */
export interface Policy {
  mode: PermissionMode;
  /** In read-only mode: the workspace is a sandboxed copy that is thrown away, so it may be edited and run in. */
  mayExperiment?: boolean;
  workspace: string;
  /** The user's own copy of the project, if the workspace is another. */
  checkout?: string;
  /** Folders that may be edited as well as the workspace. */
  writable: string[];
  /** Folders that stay readable although they lie inside a hidden one. */
  readable: string[];
  /** Hidden as well as the user's keys. */
  hidden: string[];
  allow: string[];
  deny: DenyRules;
  /** Exact commands that a person chose: setup and the checks. */
  trusted: string[];
  hosts: string[];
}

export type Verdict =
  | { kind: "allow" }
  | { kind: "deny"; reason: string }
  /** With `rules` added to `allow`, the same request passes. */
  | { kind: "ask"; text: string; rules: string[] };

export const allowed: Verdict = { kind: "allow" };

export function denied(reason: string): Verdict {
  return { kind: "deny", reason };
}

export function deniedByRule(what: string, rule: { text: string }): Verdict {
  return denied(`${what} is forbidden by the rule ${rule.text}.`);
}

/** The first denial among `verdicts`. If there is none, one ask with this `text` stands for all their asks. */
export function combine(verdicts: readonly Verdict[], text: string): Verdict {
  const asks = verdicts.filter((verdict) => verdict.kind === "ask");
  const rules = [...new Set(asks.flatMap((ask) => ask.rules))];
  return verdicts.find(({ kind }) => kind === "deny") ?? (asks.length > 0 ? { kind: "ask", text, rules } : allowed);
}
