import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import * as z from "zod";
import { openRepository } from "../../git/repository.ts";
import { Problem } from "../../model/errors.ts";
import { permissionModes } from "../../model/keywords.ts";
import { text } from "../../model/plan.ts";
import { findProfile } from "../../model/rights.ts";
import { Profile } from "../../model/settings.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import { tag } from "../../views/mail.ts";
import { action, keyword } from "../action.ts";
import type { Context } from "../context.ts";
import { readConfig, resolveSettings } from "../teams/settings.ts";

async function rootOf({ cwd }: Context): Promise<string> {
  return (await openRepository(cwd))?.root ?? cwd;
}

export const profileList = action({
  summary: "List the profiles",
  route: "GET /profiles",
  who: ["person", "assistant"],
  input: z.strictObject({}),
  output: z.object({ profiles: z.array(Profile), warnings: z.array(z.string()) }),
  async handle(context) {
    const { config, warnings } = await readConfig(context, await rootOf(context));
    return { profiles: Object.values(config.profiles).sort((a, b) => a.name.localeCompare(b.name)), warnings };
  },
});

export const profileShow = action({
  summary: "Show a profile",
  route: "GET /profiles/:name",
  who: ["person", "assistant"],
  input: z.strictObject({ name: z.string() }),
  output: Profile,
  handle: async (context, { name }): Promise<Profile> =>
    findProfile((await readConfig(context, await rootOf(context))).config, name),
});

export const profileAdd = action({
  summary: "Write a new profile",
  route: "POST /profiles",
  who: ["person"],
  input: z.strictObject({
    name: z.string(),
    description: text.optional(),
    prompt: text.optional(),
    agent: z.string().optional(),
    model: z.string().optional(),
    tools: z.array(z.string()).optional(),
    permissions: keyword(permissionModes).optional(),
    home: z.boolean().optional().describe("For all your repositories"),
  }),
  output: z.object({ name: z.string(), file: z.string() }),
  async handle(context, { home, ...fields }) {
    const { addProfile } = await import("../../config/profiles/write.ts");
    const root = await rootOf(context);
    const folder = home ? join(context.home, "profiles") : join(root, ".teamwright", "profiles");
    const file = await addProfile({ ...fields, folder });
    // Validate the profile by loading the whole configuration, which knows the agents. A bad profile would stop every
    // new team.
    await readConfig(context, root).catch(async (error: unknown) => {
      await rm(file);
      throw error;
    });
    return { name: basename(file, ".md"), file };
  },
});

export const profileDescribe = action({
  summary: "Have a model write a profile's description",
  route: "POST /profiles/:name/describe",
  who: ["person"],
  input: z.strictObject({
    name: z.string(),
    overwrite: z.boolean().optional().describe("Even if a person wrote the one that it has"),
  }),
  output: z.object({ name: z.string(), file: z.string(), description: z.string() }),
  async handle(context, input) {
    const { hasOwnDescription, refuseBuiltIn, setDescription } = await import("../../config/profiles/write.ts");
    const root = await rootOf(context);
    const { config } = await readConfig(context, root);
    const profile = findProfile(config, input.name);
    const { name, file } = profile;
    refuseBuiltIn(profile);
    const refusal = `${file}: a person wrote the description of "${name}". Pass --overwrite to replace it.`;
    if (!input.overwrite && (await hasOwnDescription(profile))) throw new Problem("refused", refusal);
    const answer = await context.consult({
      settings: await resolveSettings(config, root, { readOnly: true }),
      team: null,
      name: "describer",
      folder: null,
      text: briefOf(profile, Object.values(config.profiles)),
      tool: "description_submit",
      answer: z.object({ description: z.string().trim().min(1).max(1_000) }),
      signal: context.signal,
    });
    await setDescription(profile, answer.description);
    return { name, file, description: answer.description };
  },
});

function briefOf(profile: Profile, all: Profile[]): string {
  const { name, permissions, tools, skills, mcpServers } = profile;
  const servers = Object.keys(mcpServers).join(", ");
  const settings = { name, permissions, tools: tools?.join(", "), skills: skills.join(", "), servers };
  const others = all.filter((other) => other !== profile).slice(0, 50);
  return prompt("describe-profile", {
    profile: tag("profile", settings, quote(profile.prompt)),
    others: quote(others.map((other) => `- ${other.name}: ${other.description.slice(0, 300)}`).join("\n")),
  });
}
