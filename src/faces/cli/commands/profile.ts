import type { Command } from "commander";
import { permissionModes } from "../../../model/keywords.ts";
import { drawProfile, drawProfiles } from "../../text/profiles.ts";
import { calls, command, group, handler, type Invocation } from "../command.ts";
import { confirm, say, warn } from "../output.ts";
import { filled, idList, keywordOption } from "../values.ts";

export function declare(program: Command): void {
  const profiles = group(program, "profile", "List, show, add and describe profiles");

  command(profiles, "list", "List the profiles").action(
    handler(async ({ call, show }) => {
      const { profiles, warnings } = await call("profile.list", {});
      warn(warnings);
      show(profiles, drawProfiles);
    }),
  );

  command(profiles, "show <name>", "Show a profile").action(calls("profile.show", drawProfile));

  command(profiles, "add <name>", "Write a new profile")
    .option("--description <text>", "what it is good at, by which the planner chooses it")
    .option("--prompt <text>", "its instructions")
    .option("--agent <name>", "its agent", filled)
    .option("--model <provider/model>", "its model", filled)
    .option("--tools <names>", "the only tools that it has, with commas between them", idList)
    .addOption(keywordOption("--permissions <mode>", "what it may do unasked", permissionModes))
    .option("--home", "for all your repositories, not only this one")
    .action(calls("profile.add", ({ file }) => `Wrote ${file}`));

  command(
    profiles,
    "describe <name>",
    "Have a model write a profile's description. It asks before it replaces one that a person wrote",
  )
    .option("--overwrite", "replace a description that a person wrote")
    .option("-y, --yes", "the same as --overwrite")
    .action(handler(describe));
}

async function describe(cli: Invocation<{ overwrite?: boolean; yes?: boolean }>, name: string): Promise<void> {
  const { call, show, options, terminal } = cli;
  const overwrite = options.overwrite || options.yes || (terminal && (await mayOverwrite(cli, name)));
  const described = await call("profile.describe", { name, overwrite });
  show(described, ({ file, description }) => `${description}\n\nWrote ${file}`);
}

async function mayOverwrite({ call }: Invocation, name: string): Promise<boolean> {
  const profile = await call("profile.show", { name });
  const { hasOwnDescription } = await import("../../../config/profiles/write.ts");
  if (profile.source === "built-in" || !(await hasOwnDescription(profile))) return false;
  say(profile.description);
  return confirm("A person wrote this description. Replace it?", false);
}
