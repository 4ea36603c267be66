import { relative } from "node:path";
import { pathToFileURL } from "node:url";
import { stringify } from "yaml";
import { programNames } from "../../agents/programs/index.ts";
import type { Commands, Inferred } from "../../config/infer.ts";
import { packageFile } from "../../prompts/prompt.ts";

/** A first `teamwright.yaml` for the repository at `root`. What was not found is there as a comment. */
export function configText(root: string, agent: string | null, { check, setup }: Commands): string {
  return `# yaml-language-server: $schema=${schemaAddress(root)}

# Who does the work: ${programNames.join(", ")} or builtin. Without this key, whichever is logged in.
${agent ? `agent: ${agent}` : "# agent: claude"}

${commandEntry("Nothing lands unless this passes.", "check", check, "npm test")}

${commandEntry("Makes a fresh workspace ready.", "setup", setup, "npm ci")}

# How many members work at once.
# workers: 3

# read-only, ask, sandbox or bypass. Without this key, sandbox where that works, and else ask.
# permissions: sandbox

# Changes to these files wait for your review.
# protect: [".github/**"]

# The team pauses when it reaches one of these.
# budget: { usd: 25, turns: 300, minutes: 480 }
`;
}

function commandEntry(meaning: string, key: string, found: Inferred | undefined, example: string): string {
  return `# ${meaning}\n${found ? stringify({ [key]: found.command }).trimEnd() : `# ${key}: ${example}`}`;
}

/** A relative path holds in every clone, but only if Teamwright is installed in the repository. */
function schemaAddress(root: string): string {
  const schema = packageFile("schemas", "teamwright.schema.json");
  const path = relative(root, schema);
  return /^\.\.|\s/.test(path) ? pathToFileURL(schema).href : `./${path}`;
}
