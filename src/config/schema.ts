import * as z from "zod";
import { agentNames } from "../agents/programs/index.ts";
import { permissionModes } from "../model/keywords.ts";
import { limits } from "../model/limits.ts";
import { filledText, taskSpec, text } from "../model/plan.ts";
import { Budget } from "../model/settings.ts";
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
      .refine((path) => !/^\/+$/.test(path), "cannot be the whole machine. For that, set `permissions: bypass`"),
  )
  .default([]);

const url = word.refine(
  (value) => /^https?:\/\//i.test(value) && URL.canParse(value),
  "must be an address that starts with http:// or https://",
);

export const mcpServerSchema = z
  .strictObject({
    type: z.enum(["stdio", "http", "streamable-http", "sse"]).optional(),
    command: word.optional(),
    args: z.array(text).register(commandLines).default([]),
    env: z.record(variable, text).default({}),
    url: word.optional(),
    headers: z.record(word, text).default({}),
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
  api: z.enum(["openai-chat", "openai-responses", "anthropic", "gemini"]),
  baseUrl: url,
  apiKeyEnv: variable.optional().describe("The variable that holds the key"),
  price: z
    .strictObject({ input: price, output: price, cacheRead: price.optional(), cacheWrite: price.optional() })
    .optional()
    .describe("Dollars for a million tokens"),
  contextWindow: count.optional(),
  maxTokens: count.optional(),
});

const customAgent = z.strictObject({
  acp: z.array(text).min(1).describe("The program and its arguments").register(commandLines),
  keys: z.array(variable).optional().describe("The variables that hold its keys"),
});

export const configSchema = z.strictObject({
  $schema: text.optional(),
  agent: word.optional().describe(`${agentNames.join(", ")}, or a name from \`agents\``),
  model: word.optional().describe("PROVIDER/MODEL"),
  check: filledText.optional().describe("The command that must pass before anything lands"),
  setup: filledText.optional().describe("The command that makes a workspace ready"),
  quickCheck: filledText.optional().describe("A faster command that gates each landing, while `check` runs behind it"),
  workers: workers.default(3),
  checkWorkers: count.max(limits.workers).default(1).describe("How many checks of submissions run at once"),
  permissions: z.enum(permissionModes).optional(),
  allow: words.default([]).describe("Permission rules, such as Bash(npm run *)"),
  deny: words.default([]).describe("Permission rules that win over `allow`"),
  protect: words.default([]).describe("Globs of files whose changes need a person's review"),
  hosts: words.default([]).describe("Hosts that sandboxed commands may reach"),
  readable: paths.describe("More files and folders that sandboxed commands may read"),
  writable: paths.describe("More folders that sandboxed commands may write to"),
  sockets: paths.describe("This machine's Unix sockets that sandboxed commands may connect to"),
  env: z.array(variable).default([]).describe("Secret variables that commands may have. Their values are still masked"),
  review: word.optional().describe('"person", or the profile that reviews each change'),
  notify: filledText.optional().describe("A command that tells you when the team needs you"),
  budget: Budget.default({}).describe("For the whole team"),
  taskBudget: Budget.default({}).describe("For each task"),
  memberBudget: Budget.default({}).describe("For each member"),
  timeouts: z
    .strictObject({ check: minutes, setup: minutes, command: minutes, silence: minutes, idle: minutes })
    .partial()
    .default({})
    .describe("In minutes"),
  providers: z.record(word, provider).default({}),
  agents: z.record(word, customAgent).default({}),
  peers: z.record(word, z.strictObject({ url, tokenEnv: variable })).default({}),
  mcpServers: z.record(word, mcpServerSchema).default({}),
  hooks: z
    .strictObject({ TaskCreated: hookGroups, TaskCompleted: hookGroups, TeammateIdle: hookGroups })
    .partial()
    .default({}),
});

export const planSchema = z.strictObject({
  $schema: text.optional(),
  goal: filledText.optional(),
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
