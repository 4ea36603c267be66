import { parseRule, ruleFault } from "../guard/permissions/rules.ts";
import type { DenyRules } from "../model/settings.ts";
import { holdsSecret } from "./secrets.ts";
import type { TextSource } from "./source.ts";
import { fault } from "./source.ts";

/** Returns a permission rule if the guard can enforce it and the board may store it. */
export function checkRule(rule: TextSource): string {
  if (holdsSecret(rule.value)) throw fault(rule, [], "this rule seems to hold a secret. Put * in its place.");
  const wrong = ruleFault(rule.value);
  if (wrong !== null) throw fault(rule, [], wrong);
  return rule.value;
}

/** Joins the deny rules of several files. A file with a `!` exception keeps a list of its own, to which alone that applies. */
export function mergeDenyRules(files: string[][]): DenyRules {
  const negates = (rules: string[]): boolean => rules.some((rule) => parseRule(rule)?.pattern?.startsWith("!"));
  return [...files.filter(negates), ...new Set(files.filter((rules) => !negates(rules)).flat())];
}

/** Returns an entry of `hosts` if it could ever match one. */
export function checkHost(host: TextSource): string {
  if (/^([\w*.-]+|\[[\da-f:]+\])(:[\d*]+)?$/i.test(host.value)) return host.value;
  const meant = URL.parse(host.value.includes("://") ? host.value : `http://${host.value}`)?.host || "example.com";
  throw fault(host, [], `an entry of "hosts" is a host's name, with no scheme or path. Write ${meant}.`);
}
