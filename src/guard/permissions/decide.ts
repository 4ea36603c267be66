import { resolve } from "node:path";
import type { PermissionRequest } from "../../model/rights.ts";
import { withHome } from "../paths.ts";
import { judgeCommand } from "./command.ts";
import { judgeFiles } from "./files.ts";
import { matchesHost, portOf, rulesFor } from "./matching.ts";
import { allowed, combine, denied, deniedByRule, type Policy, type Verdict } from "./policy.ts";
import type { Rule } from "./rules.ts";

/** Says whether an agent may do something, may not, or must ask a person. A deny rule holds in every mode. */
export async function decide(request: PermissionRequest, policy: Policy): Promise<Verdict> {
  const verdict = judge(request, policy);
  if (verdict.kind !== "ask") return verdict;
  if (policy.mode === "bypass") return allowed;
  if (policy.mode !== "read-only") return verdict;
  return denied(
    "Read-only mode allows only reading files and plain commands that change nothing, such as ls, grep and git log.",
  );
}

function judge(request: PermissionRequest, policy: Policy): Verdict {
  switch (request.kind) {
    case "command":
      return judgeCommand(request, policy, judgeFiles(policy));
    case "read":
      return judgePaths(request.searches ? "search" : "read", request.paths, policy);
    case "edit":
      return judgePaths("edit", request.paths, policy);
    case "fetch":
      return judgeFetch(request.url, policy);
    case "tool":
      return judgeTool(request.name, request.input, policy);
  }
}

function judgePaths(kind: "read" | "search" | "edit", typed: string[], policy: Policy): Verdict {
  if (kind === "edit" && typed.length === 0) return { kind: "ask", text: "Edit files that it did not name", rules: [] };
  const files = judgeFiles(policy);
  // Agents' file tools expand `~` themselves, and a search with no path looks at the workspace.
  const paths = (typed.length > 0 ? typed : ["."]).map(withHome);
  // Some tools tidy `link/..` away before they open a path, and some leave it to the system.
  const readings = paths.flatMap((path) => [path, resolve(files.workspace, path)]);
  const verdicts = readings.map((path) => (kind === "edit" ? files.edit : files.search)(path, files.workspace));
  if (kind === "search") verdicts.push(...paths.flatMap((path) => files.forbiddenBelow(path) ?? []));
  const asked = new Set(verdicts.flatMap((verdict) => (verdict.kind === "ask" ? [verdict.text] : [])));
  return combine(verdicts, [...asked].join("; "));
}

function judgeFetch(address: string, policy: Policy): Verdict {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol)) return denied(`${address} is not an http or https address.`);
  const isHost = (pattern: string): boolean => matchesHost(pattern, url.hostname, portOf(url));
  const matches = ({ pattern }: Rule): boolean => pattern === null || isHost(pattern.replace(/^domain:/, ""));
  const rule = rulesFor("WebFetch", policy.deny).find(matches);
  if (rule) return deniedByRule(`Fetching ${url.href}`, rule);
  if (policy.hosts.some(isHost) || rulesFor("WebFetch", policy.allow).some(matches)) return allowed;
  return { kind: "ask", text: `Fetch ${url.href}`, rules: [`WebFetch(domain:${url.hostname})`] };
}

/** Characters of a tool's input that an ask shows. */
const SHOWN_INPUT = 2_000;

function judgeTool(name: string, input: unknown, policy: Policy): Verdict {
  const [rule] = rulesFor(name, policy.deny);
  if (rule) return deniedByRule(`The tool ${name}`, rule);
  if (rulesFor(name, policy.allow).some(({ pattern }) => pattern === null)) return allowed;
  const json = JSON.stringify(input) ?? "";
  const shown = json.length > SHOWN_INPUT ? `${json.slice(0, SHOWN_INPUT)}… (${json.length} characters in all)` : json;
  // A name with `*` or brackets in it would make a rule that allows more than this tool.
  return { kind: "ask", text: `Use ${name} ${shown}`.trim(), rules: /^[\w.-]+$/.test(name) ? [name] : [] };
}
