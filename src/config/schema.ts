import * as z from "zod";
import { agentNames } from "../agents/programs/index.ts";
import { permissionModes } from "../model/keywords.ts";
import { limits } from "../model/limits.ts";
import { criterionSpecs, filledText, planNotes, taskSpec, text } from "../model/plan.ts";
import { Budget } from "../model/schemas.ts";
import { parseDuration } from "../model/time.ts";
import { commandLines } from "./conform.ts";

const word = z.string().trim().min(1).max(1_000);
const words = z.array(word);
const minutes = z
  .number()
  .positive()
  .max(7 * 24 * 60);
const price = z.number().min(0);
const count = z.number().int().positive();
const workers = count.max(limits.workers).describe("How many members work at once");

const variable = z
  .string()
  .overwrite((name) => name.replace(/^\$\{?(\w+)\}?$/, "$1"))
  .refine((name) => /^[A-Za-z_]\w*$/.test(name), "must be the name of an environment variable, such as MY_KEY");

const paths = z
  .array(
    word
      .overwrite((path) => path.replace(/^unix:\/\//, "").replace(/^\$(HOME|\{HOME\})(?=\/|$)/, "~"))
      .refine(
        (path) => !/[*$]|^~[^/]/.test(path),
        "must be a plain path, such as ~/data or ../util. A folder covers all that is in it, so it needs no *",
      )
      .refine((path) => !/^\/+$/.test(path), "cannot be the whole machine, which only `permissions: bypass` opens"),
  )
  .default([]);

const url = word.refine(
  (value) => /^https?:\/\//i.test(value) && URL.canParse(value),
  "must be an address that starts with http:// or https://",
);

export const mcpServerSchema = z
  .strictObject({
    type: z
      .enum(["stdio", "http", "streamable-http", "sse"])
      .optional()
      .describe("Default: `stdio` with a `command`, and `http` with a `url`"),
    command: word.optional().describe("The program that serves it on stdio"),
    args: z.array(text).register(commandLines).default([]).describe("The program's arguments"),
    env: z.record(variable, text).default({}).describe("The program's variables"),
    url: word.optional().describe("Its address, in place of a `command`"),
    headers: z.record(word, text).default({}).describe("Headers for requests to `url`"),
  })
  .refine(
    ({ type, command, url }) => (command ? !url && (type ?? "stdio") === "stdio" : url && type !== "stdio"),
    'needs either a "command" (type stdio) or a "url" (type http or sse). Give it one of them.',
  );

const handlerFields = {
  timeout: z.number().positive().max(86_400).optional().describe("In seconds"),
  onFailure: z.enum(["continue", "block"]).optional().describe("Whether a hook that breaks lets the action go on"),
  async: z.boolean().optional().describe("The hook cannot refuse"),
  statusMessage: text.optional(),
};

const handler = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.enum(["command"]),
    command: filledText,
    args: z.array(text).register(commandLines).optional().describe("Makes `command` a program, not a shell line"),
    shell: z.enum(["bash"]).optional(),
    ...handlerFields,
  }),
  z.strictObject({
    type: z.enum(["http"]),
    url,
    headers: z.record(word, text).optional(),
    allowedEnvVars: z.array(variable).optional().describe("The variables that headers may name"),
    ...handlerFields,
  }),
  z.strictObject({ type: z.enum(["prompt", "agent"]), prompt: filledText, model: word.optional(), ...handlerFields }),
]);

export const hookGroups = z.array(z.strictObject({ matcher: text.optional(), hooks: z.array(handler) }));

const provider = z.strictObject({
  api: z.enum(["openai-chat", "openai-responses", "anthropic", "gemini"]).describe("The protocol that it speaks"),
  baseUrl: url.describe("Its address"),
  apiKeyEnv: variable.optional().describe("The variable that holds the key"),
  price: z
    .strictObject({
      input: price.describe("For input tokens"),
      output: price.describe("For output tokens"),
      cacheRead: price.optional().describe("For tokens read from the cache"),
      cacheWrite: price.optional().describe("For tokens written to the cache"),
    })
    .optional()
    .describe("Dollars for a million tokens. Without it, cost is unknown"),
  contextWindow: count.optional().describe("The size of its models' context, in tokens"),
  maxTokens: count.optional().describe("The most tokens in one reply"),
});

const customAgent = z.strictObject({
  acp: z.array(text).min(1).describe("An Agent Client Protocol program and its arguments").register(commandLines),
  keys: z.array(variable).optional().describe("The variables that hold its keys"),
});

/** A length of time such as `60s` or `500ms`, or a number of seconds. Anything else gives 0. */
export function pollMsOf(text: string): number {
  const [, figure, ms] = /^(\d+(?:\.\d+)?) ?(ms)?$/i.exec(text) ?? [];
  return figure ? Number(figure) * (ms ? 1 : 1_000) : (parseDuration(text) ?? 0);
}

const forge = z.strictObject({
  kind: z.enum(["github", "gitea", "forgejo"]).optional().describe("Default: inferred from the remote's host"),
  url: url.optional().describe("Its web address. Default: the remote's host"),
  tokenEnv: variable.optional().describe("The variable that holds the token"),
  poll: word
    .refine(
      (text) => pollMsOf(text) >= 50 && pollMsOf(text) <= 86_400_000,
      "must be a length of time up to a day, such as 60s",
    )
    .default("60s")
    .describe("The pause between two looks at an issue or a pull request"),
  rounds: count.default(5).describe("How many tasks one pull request may cause before you are asked"),
});

const { usd, tokens, turns } = Budget.shape;

export const configSchema = z.strictObject({
  $schema: text.optional(),
  agent: word
    .optional()
    .describe(`${agentNames.join(", ")}, or a name from \`agents\`. Default: the one that is logged in`),
  model: word.optional().describe("PROVIDER/MODEL. Default: the agent's own"),
  fallback: words
    .default([])
    .describe(
      "Profiles whose agent and model take over when a provider is out for long. See docs/profiles.md#fallback",
    ),
  check: filledText.optional().describe("The command that must pass before anything lands. Default: inferred"),
  setup: filledText.optional().describe("The command that makes a workspace ready. Default: inferred"),
  quickCheck: filledText.optional().describe("A faster command that gates each landing, while `check` runs behind it"),
  workers: workers.default(3),
  checkWorkers: count.max(limits.workers).default(1).describe("How many checks of submissions run at once"),
  speculate: z
    .boolean()
    .default(true)
    .describe("An agent's task may start from its prerequisites' submissions while they are being checked"),
  permissions: z
    .enum(permissionModes)
    .optional()
    .describe("What agents may do unasked. Default: `sandbox` where it works, else `ask`"),
  allow: words.default([]).describe("Permission rules in Claude Code's syntax, such as `Bash(npm run *)`"),
  deny: words.default([]).describe("Permission rules that win over `allow`"),
  protect: words.default([]).describe("Globs of files whose changes need a person's review"),
  hosts: words.default([]).describe("Hosts that sandboxed commands may reach, beside the package registries"),
  readable: paths.describe(
    "More files and folders that sandboxed commands may read. See docs/security.md#opening-more",
  ),
  writable: paths.describe("More folders that sandboxed commands may write to. See docs/security.md#opening-more"),
  sockets: paths.describe(
    "This machine's Unix sockets that sandboxed commands may connect to. See docs/security.md#opening-more",
  ),
  env: z
    .array(variable)
    .default([])
    .describe(
      "Secret variables that agents and commands may have, such as `[DATABASE_URL]`. Their values are still masked. See docs/security.md#secrets",
    ),
  review: word.optional().describe("`person`, or the profile that reviews each change. See docs/profiles.md"),
  verify: word.default("verifier").describe('The profile that judges whether the goal is met, or "off"'),
  fixRounds: z.number().int().min(0).max(100).default(2).describe("How often unmet criteria go back as work"),
  notify: filledText.optional().describe("A command that tells you when the team needs you"),
  budget: Budget.extend({
    usd: usd.default(25).describe("Dollars"),
    tokens: tokens.describe("Tokens"),
    turns: turns.default(300).describe("Turns of agents"),
    minutes: Budget.shape.minutes.default(480).describe("Minutes of activity"),
  })
    .prefault({})
    .describe("What the whole team may spend. A measure that you leave out keeps its default"),
  taskBudget: Budget.default({}).describe("The same measures, for each task. They have no defaults"),
  memberBudget: Budget.default({}).describe("The same measures, for each member. They have no defaults"),
  timeouts: z
    .strictObject({
      check: minutes.default(30).describe("For the check"),
      setup: minutes.default(30).describe("For `setup`"),
      command: minutes.default(60).describe("For a task's command"),
      silence: minutes.default(15).describe("How long an agent may give no sign of life"),
      idle: minutes.default(10).describe("How long an idle member keeps its agent running"),
    })
    .prefault({})
    .describe("Time limits, in minutes"),
  providers: z
    .record(word, provider)
    .default({})
    .describe("Model servers of your own, by name. See docs/agents.md#your-own-provider"),
  agents: z.record(word, customAgent).default({}).describe("Agent programs of your own, by name. See docs/agents.md"),
  peers: z
    .record(
      word,
      z.strictObject({
        url: url.describe("Its address"),
        tokenEnv: variable.describe("The variable that holds the token which the two share"),
      }),
    )
    .default({})
    .describe(
      "Other installations, which mail reaches as `bridge:NAME`. See docs/machines.md#mail-between-installations",
    ),
  forge: forge.prefault({}).describe("Where the repository is hosted. See docs/forge.md"),
  mcpServers: z.record(word, mcpServerSchema).default({}).describe("MCP servers for the agents, by name"),
  hooks: z
    .strictObject({ TaskCreated: hookGroups, TaskCompleted: hookGroups, TeammateIdle: hookGroups })
    .partial()
    .default({})
    .describe("See docs/checks.md#hooks"),
});

export const planSchema = z.strictObject({
  $schema: text.optional(),
  goal: filledText.optional(),
  notes: planNotes,
  accept: criterionSpecs.optional(),
  check: configSchema.shape.check,
  setup: configSchema.shape.setup,
  workers: workers.optional(),
  tasks: z
    .array(taskSpec.extend({ foreach: words.min(1).optional().describe("Globs: one task for each file, as {file}") }))
    .min(1)
    .max(limits.planTasks),
});

/** The front matter of one of Claude Code's subagent files, as far as a profile has a use for it. */
export const subagentSchema = z.strictObject({
  name: word.optional(),
  description: text.default(""),
  model: word.optional(),
  tools: words.optional(),
  disallowedTools: words.optional(),
  permissionMode: z
    .enum(["default", "manual", "acceptEdits", "dontAsk", "auto", "plan", "bypassPermissions"])
    .optional(),
  skills: words.default([]),
  mcpServers: z.unknown().optional(),
  color: word.optional(),
});

export const profileSchema = subagentSchema.extend({
  agent: word.optional(),
  permissions: z.enum(permissionModes).optional(),
  env: z.record(variable, text).default({}),
  maxMembers: count.max(limits.members).optional(),
  budget: Budget.optional(),
});
